"""The keywords of the Python calls. Written by `make spec` from `options.py`; change them there."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

Span: TypeAlias = float | str | timedelta | np.timedelta64 | np.number[Any]


class DuplicatesKeywords(TypedDict, total=False):
    metric: Literal["exact", "euclidean", "cosine", "jaccard"] | None
    r"""Jaccard (Tanimoto) compares texts, sets and binary vectors. It and cosine are 1 - similarity."""
    threshold: float | None
    r"""Rows at this distance or less are linked. Not a similarity: for 80% alike, use 0.2."""


class BufferKeywords(TypedDict, total=False):
    metric: Literal["haversine", "euclidean", "cosine", "jaccard", "exact", "links"] | None
    r"""Haversine is in km, on latitude and longitude. `links` takes the pairs of rows that were sent."""
    threshold: float | None
    r"""Rows at this distance or less are never on two sides."""


class DesignKeywords(TypedDict, total=False):
    strategy: (
        Literal[
            "group_kfold",
            "stratified_group_kfold",
            "leave_one_group_out",
            "blocked",
            "purged_kfold",
            "holdout",
            "kfold",
        ]
        | None
    )
    r"""Default: blocked with times, else stratified with labels, else group_kfold."""
    n_splits: int | None
    r"""The number of folds or time blocks. Default: 5."""
    seed: int | None
    r"""Settles every tie and shuffle."""
    balance: Literal["size", "greedy", "count", "random", "hash"] | None
    r"""What group_kfold and holdout even out. Default: size."""
    test_size: float | None
    r"""A share, or a whole count: of a holdout's test part (default: 0.2), a final test set, or a time block."""
    validation_size: float | None
    r"""The same for a holdout's validation part. Default: 0."""
    independent_rows: bool | None
    r"""Allows a holdout with neither groups nor times."""
    gap: Span | None
    r"""The least time between training and test: a number, or a duration such as 7d."""
    embargo: Span | None
    r"""More time dropped after each test block of purged_kfold."""
    train_span: Span | None
    r"""The length of blocked's sliding training window."""
    test_span: Span | None
    r"""The length of blocked's test windows, counted back from the last time."""
    step: Span | None
    r"""How far apart those windows are. Default: `test_span`."""
    min_train_span: Span | None
    r"""The least history that blocked's first split trains on."""
    cutoffs: Iterable[Any] | None
    r"""The start of each of blocked's test blocks, or of a holdout's later parts."""
    shared_groups: Literal["drop_train", "drop_test", "partition"] | None
    r"""How a time split keeps groups apart."""
    n_repeats: int | None
    r"""How many different partitions to make."""
    n_test_folds: int | None
    r"""Each split tests one combination of this many folds."""
    pinned: Any
    r"""Groups that keep their folds: an earlier answer or table, {id: fold}, or a column that is blank for [...]"""


class TimeCheckKeywords(TypedDict, total=False):
    time_check: Literal["forward", "purged", "none"] | None
    r"""How times are checked. Default: forward."""
    gap: Span | None
    r"""The least time between training and test."""
    embargo: Span | None
    r"""More time after each test block, for the purged check."""
    n_test_folds: int | None
    r"""How many separate time blocks a test side may have, for the purged check."""


class SplitKeywords(TypedDict, total=False):
    strategy: (
        Literal[
            "group_kfold",
            "stratified_group_kfold",
            "leave_one_group_out",
            "blocked",
            "purged_kfold",
            "holdout",
            "kfold",
        ]
        | None
    )
    r"""Default: blocked with times, else stratified with labels, else group_kfold."""
    n_splits: int | None
    r"""The number of folds or time blocks. Default: 5."""
    seed: int | None
    r"""Settles every tie and shuffle."""
    balance: Literal["size", "greedy", "count", "random", "hash"] | None
    r"""What group_kfold and holdout even out. Default: size."""
    test_size: float | None
    r"""A share, or a whole count: of a holdout's test part (default: 0.2), a final test set, or a time block."""
    validation_size: float | None
    r"""The same for a holdout's validation part. Default: 0."""
    independent_rows: bool | None
    r"""Allows a holdout with neither groups nor times."""
    gap: Span | None
    r"""The least time between training and test: a number, or a duration such as 7d."""
    embargo: Span | None
    r"""More time dropped after each test block of purged_kfold."""
    train_span: Span | None
    r"""The length of blocked's sliding training window."""
    test_span: Span | None
    r"""The length of blocked's test windows, counted back from the last time."""
    step: Span | None
    r"""How far apart those windows are. Default: `test_span`."""
    min_train_span: Span | None
    r"""The least history that blocked's first split trains on."""
    cutoffs: Iterable[Any] | None
    r"""The start of each of blocked's test blocks, or of a holdout's later parts."""
    shared_groups: Literal["drop_train", "drop_test", "partition"] | None
    r"""How a time split keeps groups apart."""
    n_repeats: int | None
    r"""How many different partitions to make."""
    n_test_folds: int | None
    r"""Each split tests one combination of this many folds."""
    pinned: Any
    r"""Groups that keep their folds: an earlier answer or table, {id: fold}, or a column that is blank for [...]"""
    combine_groups: Literal["linked", "composite", "crossed"] | None
    r"""How several group keys combine."""
    id_match: Literal["normalized", "exact"] | None
    r"""Whether ids that differ only in case, surrounding space, Unicode form or zero padding are one."""
    missing_groups: Literal["refuse", "together", "separate"] | None
    r"""Rows with no group id: refused, all one group, or each a group."""
    id_space: Literal["shared", "separate"] | None
    r"""Whether an id is one thing in whichever key column it stands. Default: no reading that could be meant leaks."""
    id_pattern: str | re.Pattern[str] | Sequence[str] | Mapping[str, str] | None
    r"""A regular expression whose capture group is the id, such as patient(\d+); or one for each key."""
    decimal: Literal[".", ","] | None
    r"""The decimal mark of numbers sent as text, if it is ambiguous."""
    header: bool | None
    r"""false if a CSV file has no header line; its columns are then 0, 1, 2 and so on."""
    parts: Mapping[Any, Any] | None
    r"""The tables that the rows came from, in order."""
    n_rows: int | None
    r"""The row count, when no column is sent."""
    links: Iterable[Any] | None
    r"""Pairs of rows that are known duplicates."""
    duplicates: DuplicatesKeywords | None
    r"""How near rows of `features` must be to be linked. Default: exact."""
    buffer: BufferKeywords | None
    r"""Leaves out the training rows near a test row, by `features` or `links`."""
    label_kind: Literal["auto", "class", "numeric"] | None
    r"""`auto`: numeric for fractions, or rare whole numbers."""
    n_bins: int | None
    r"""Quantile bins of a numeric label. Default: groups per fold, 2 to 10."""
    label_separator: str | None
    r"""Splits a text label into several classes."""
    time_format: str | None
    r"""A strptime format for the times, such as %d/%m/%Y."""
    timezone: str | None
    r"""The zone of times that have no offset, such as Europe/Paris."""
    time_unit: Literal["s", "ms", "us", "ns"] | None
    r"""The unit of times that are numbers counted from 1970."""
    output: Literal["splits", "folds", "groups", "table", "diagnostics"] | None
    r"""What the answer lists. `table` is the rows that were sent, with their folds."""
    column: str | None
    r"""The name of the fold column in tables. Default: fold."""
    inner: DesignKeywords | None
    r"""Nested splits of each training side."""


class VerifyKeywords(TypedDict, total=False):
    labels: Any
    r"""Classes, numbers or lists of classes to balance. Several columns are each balanced."""
    end_times: Any
    r"""When each row's label is known."""
    per: Any
    r"""Entities whose histories are each cut on their own. Only for a model per entity."""
    weights: Any
    r"""How many rows each row stands for."""
    features: Any
    r"""A vector, text or set per row, used only to find duplicates or to measure a buffer."""
    time_check: Literal["forward", "purged", "none"] | None
    r"""How times are checked. Default: forward."""
    gap: Span | None
    r"""The least time between training and test."""
    embargo: Span | None
    r"""More time after each test block, for the purged check."""
    n_test_folds: int | None
    r"""How many separate time blocks a test side may have, for the purged check."""
    combine_groups: Literal["linked", "composite", "crossed"] | None
    r"""How several group keys combine."""
    id_match: Literal["normalized", "exact"] | None
    r"""Whether ids that differ only in case, surrounding space, Unicode form or zero padding are one."""
    missing_groups: Literal["refuse", "together", "separate"] | None
    r"""Rows with no group id: refused, all one group, or each a group."""
    id_space: Literal["shared", "separate"] | None
    r"""Whether an id is one thing in whichever key column it stands. Default: no reading that could be meant leaks."""
    id_pattern: str | re.Pattern[str] | Sequence[str] | Mapping[str, str] | None
    r"""A regular expression whose capture group is the id, such as patient(\d+); or one for each key."""
    decimal: Literal[".", ","] | None
    r"""The decimal mark of numbers sent as text, if it is ambiguous."""
    header: bool | None
    r"""false if a CSV file has no header line; its columns are then 0, 1, 2 and so on."""
    parts: Mapping[Any, Any] | None
    r"""The tables that the rows came from, in order."""
    n_rows: int | None
    r"""The row count, when no column is sent."""
    links: Iterable[Any] | None
    r"""Pairs of rows that are known duplicates."""
    duplicates: DuplicatesKeywords | None
    r"""How near rows of `features` must be to be linked. Default: exact."""
    buffer: BufferKeywords | None
    r"""Leaves out the training rows near a test row, by `features` or `links`."""
    label_kind: Literal["auto", "class", "numeric"] | None
    r"""`auto`: numeric for fractions, or rare whole numbers."""
    n_bins: int | None
    r"""Quantile bins of a numeric label. Default: groups per fold, 2 to 10."""
    label_separator: str | None
    r"""Splits a text label into several classes."""
    time_format: str | None
    r"""A strptime format for the times, such as %d/%m/%Y."""
    timezone: str | None
    r"""The zone of times that have no offset, such as Europe/Paris."""
    time_unit: Literal["s", "ms", "us", "ns"] | None
    r"""The unit of times that are numbers counted from 1970."""
    independent_rows: bool | None
    r"""Allows a check of row numbers alone, with no groups or times."""
    inner: TimeCheckKeywords | None
    r"""The time check of inner splits. Default: that of the outer ones."""
    output: Literal["diagnostics", "rows"] | None
    r"""`rows` lists every offending row, not a sample."""


class RepairKeywords(TypedDict, total=False):
    labels: Any
    r"""Classes, numbers or lists of classes to balance. Several columns are each balanced."""
    end_times: Any
    r"""When each row's label is known."""
    per: Any
    r"""Entities whose histories are each cut on their own. Only for a model per entity."""
    weights: Any
    r"""How many rows each row stands for."""
    features: Any
    r"""A vector, text or set per row, used only to find duplicates or to measure a buffer."""
    time_check: Literal["forward", "purged", "none"] | None
    r"""How times are checked. Default: forward."""
    gap: Span | None
    r"""The least time between training and test."""
    embargo: Span | None
    r"""More time after each test block, for the purged check."""
    n_test_folds: int | None
    r"""How many separate time blocks a test side may have, for the purged check."""
    combine_groups: Literal["linked", "composite", "crossed"] | None
    r"""How several group keys combine."""
    id_match: Literal["normalized", "exact"] | None
    r"""Whether ids that differ only in case, surrounding space, Unicode form or zero padding are one."""
    missing_groups: Literal["refuse", "together", "separate"] | None
    r"""Rows with no group id: refused, all one group, or each a group."""
    id_space: Literal["shared", "separate"] | None
    r"""Whether an id is one thing in whichever key column it stands. Default: no reading that could be meant leaks."""
    id_pattern: str | re.Pattern[str] | Sequence[str] | Mapping[str, str] | None
    r"""A regular expression whose capture group is the id, such as patient(\d+); or one for each key."""
    decimal: Literal[".", ","] | None
    r"""The decimal mark of numbers sent as text, if it is ambiguous."""
    header: bool | None
    r"""false if a CSV file has no header line; its columns are then 0, 1, 2 and so on."""
    parts: Mapping[Any, Any] | None
    r"""The tables that the rows came from, in order."""
    n_rows: int | None
    r"""The row count, when no column is sent."""
    links: Iterable[Any] | None
    r"""Pairs of rows that are known duplicates."""
    duplicates: DuplicatesKeywords | None
    r"""How near rows of `features` must be to be linked. Default: exact."""
    buffer: BufferKeywords | None
    r"""Leaves out the training rows near a test row, by `features` or `links`."""
    label_kind: Literal["auto", "class", "numeric"] | None
    r"""`auto`: numeric for fractions, or rare whole numbers."""
    n_bins: int | None
    r"""Quantile bins of a numeric label. Default: groups per fold, 2 to 10."""
    label_separator: str | None
    r"""Splits a text label into several classes."""
    time_format: str | None
    r"""A strptime format for the times, such as %d/%m/%Y."""
    timezone: str | None
    r"""The zone of times that have no offset, such as Europe/Paris."""
    time_unit: Literal["s", "ms", "us", "ns"] | None
    r"""The unit of times that are numbers counted from 1970."""
    independent_rows: bool | None
    r"""Allows a check of row numbers alone, with no groups or times."""
    output: Literal["splits", "folds", "groups", "table", "diagnostics"] | None
    r"""What the answer lists. `table` is the rows that were sent, with their folds."""
    column: str | None
    r"""The name of the fold column in tables. Default: fold."""
    mode: Literal["move", "drop_train", "drop_test"] | None
    r"""Move as few rows as can be, or drop training rows, or drop test rows."""
    seed: int | None
    r"""Settles every tie and shuffle."""


class InspectKeywords(TypedDict, total=False):
    parts: Mapping[Any, Any] | None
    r"""The tables that the rows came from, in order."""
    header: bool | None
    r"""false if a CSV file has no header line; its columns are then 0, 1, 2 and so on."""


class ScoreKeywords(TypedDict, total=False):
    combine_groups: Literal["linked", "composite", "crossed"] | None
    r"""How several group keys combine."""
    id_match: Literal["normalized", "exact"] | None
    r"""Whether ids that differ only in case, surrounding space, Unicode form or zero padding are one."""
    missing_groups: Literal["refuse", "together", "separate"] | None
    r"""Rows with no group id: refused, all one group, or each a group."""
    id_space: Literal["shared", "separate"] | None
    r"""Whether an id is one thing in whichever key column it stands. Default: no reading that could be meant leaks."""
    id_pattern: str | re.Pattern[str] | Sequence[str] | Mapping[str, str] | None
    r"""A regular expression whose capture group is the id, such as patient(\d+); or one for each key."""
    decimal: Literal[".", ","] | None
    r"""The decimal mark of numbers sent as text, if it is ambiguous."""
    header: bool | None
    r"""false if a CSV file has no header line; its columns are then 0, 1, 2 and so on."""
    confidence: float | None
    r"""The level of the intervals."""
    n_resamples: int | None
    r"""How many times the groups are resampled."""
    seed: int | None
    r"""Settles every tie and shuffle."""


class SplitterKeywords(TypedDict, total=False):
    groups: Any
    r"""Ids that must stay on one side. Several columns are several keys."""
    labels: Any
    r"""Classes, numbers or lists of classes to balance. Several columns are each balanced."""
    times: Any
    r"""Numbers or timestamps."""
    end_times: Any
    r"""When each row's label is known."""
    per: Any
    r"""Entities whose histories are each cut on their own. Only for a model per entity."""
    weights: Any
    r"""How many rows each row stands for."""
    features: Any
    r"""A vector, text or set per row, used only to find duplicates or to measure a buffer."""
    strategy: (
        Literal[
            "group_kfold",
            "stratified_group_kfold",
            "leave_one_group_out",
            "blocked",
            "purged_kfold",
            "holdout",
            "kfold",
        ]
        | None
    )
    r"""Default: blocked with times, else stratified with labels, else group_kfold."""
    n_splits: int | None
    r"""The number of folds or time blocks. Default: 5."""
    seed: int | None
    r"""Settles every tie and shuffle."""
    balance: Literal["size", "greedy", "count", "random", "hash"] | None
    r"""What group_kfold and holdout even out. Default: size."""
    test_size: float | None
    r"""A share, or a whole count: of a holdout's test part (default: 0.2), a final test set, or a time block."""
    independent_rows: bool | None
    r"""Allows a holdout with neither groups nor times."""
    gap: Span | None
    r"""The least time between training and test: a number, or a duration such as 7d."""
    embargo: Span | None
    r"""More time dropped after each test block of purged_kfold."""
    train_span: Span | None
    r"""The length of blocked's sliding training window."""
    test_span: Span | None
    r"""The length of blocked's test windows, counted back from the last time."""
    step: Span | None
    r"""How far apart those windows are. Default: `test_span`."""
    min_train_span: Span | None
    r"""The least history that blocked's first split trains on."""
    cutoffs: Iterable[Any] | None
    r"""The start of each of blocked's test blocks, or of a holdout's later parts."""
    shared_groups: Literal["drop_train", "drop_test", "partition"] | None
    r"""How a time split keeps groups apart."""
    n_repeats: int | None
    r"""How many different partitions to make."""
    n_test_folds: int | None
    r"""Each split tests one combination of this many folds."""
    combine_groups: Literal["linked", "composite", "crossed"] | None
    r"""How several group keys combine."""
    id_match: Literal["normalized", "exact"] | None
    r"""Whether ids that differ only in case, surrounding space, Unicode form or zero padding are one."""
    missing_groups: Literal["refuse", "together", "separate"] | None
    r"""Rows with no group id: refused, all one group, or each a group."""
    id_space: Literal["shared", "separate"] | None
    r"""Whether an id is one thing in whichever key column it stands. Default: no reading that could be meant leaks."""
    id_pattern: str | re.Pattern[str] | Sequence[str] | Mapping[str, str] | None
    r"""A regular expression whose capture group is the id, such as patient(\d+); or one for each key."""
    decimal: Literal[".", ","] | None
    r"""The decimal mark of numbers sent as text, if it is ambiguous."""
    header: bool | None
    r"""false if a CSV file has no header line; its columns are then 0, 1, 2 and so on."""
    duplicates: DuplicatesKeywords | None
    r"""How near rows of `features` must be to be linked. Default: exact."""
    buffer: BufferKeywords | None
    r"""Leaves out the training rows near a test row, by `features` or `links`."""
    label_kind: Literal["auto", "class", "numeric"] | None
    r"""`auto`: numeric for fractions, or rare whole numbers."""
    n_bins: int | None
    r"""Quantile bins of a numeric label. Default: groups per fold, 2 to 10."""
    label_separator: str | None
    r"""Splits a text label into several classes."""
    time_format: str | None
    r"""A strptime format for the times, such as %d/%m/%Y."""
    timezone: str | None
    r"""The zone of times that have no offset, such as Europe/Paris."""
    time_unit: Literal["s", "ms", "us", "ns"] | None
    r"""The unit of times that are numbers counted from 1970."""


class AssignKeywords(TypedDict, total=False):
    strategy: (
        Literal[
            "group_kfold",
            "stratified_group_kfold",
            "leave_one_group_out",
            "blocked",
            "purged_kfold",
            "holdout",
            "kfold",
        ]
        | None
    )
    r"""Default: blocked with times, else stratified with labels, else group_kfold."""
    n_splits: int | None
    r"""The number of folds or time blocks. Default: 5."""
    seed: int | None
    r"""Settles every tie and shuffle."""
    balance: Literal["size", "greedy", "count", "random", "hash"] | None
    r"""What group_kfold and holdout even out. Default: size."""
    test_size: float | None
    r"""A share, or a whole count: of a holdout's test part (default: 0.2), a final test set, or a time block."""
    validation_size: float | None
    r"""The same for a holdout's validation part. Default: 0."""
    independent_rows: bool | None
    r"""Allows a holdout with neither groups nor times."""
    gap: Span | None
    r"""The least time between training and test: a number, or a duration such as 7d."""
    embargo: Span | None
    r"""More time dropped after each test block of purged_kfold."""
    train_span: Span | None
    r"""The length of blocked's sliding training window."""
    test_span: Span | None
    r"""The length of blocked's test windows, counted back from the last time."""
    step: Span | None
    r"""How far apart those windows are. Default: `test_span`."""
    min_train_span: Span | None
    r"""The least history that blocked's first split trains on."""
    cutoffs: Iterable[Any] | None
    r"""The start of each of blocked's test blocks, or of a holdout's later parts."""
    shared_groups: Literal["drop_train", "drop_test", "partition"] | None
    r"""How a time split keeps groups apart."""
    pinned: Any
    r"""Groups that keep their folds: an earlier answer or table, {id: fold}, or a column that is blank for [...]"""
    combine_groups: Literal["linked", "composite", "crossed"] | None
    r"""How several group keys combine."""
    id_match: Literal["normalized", "exact"] | None
    r"""Whether ids that differ only in case, surrounding space, Unicode form or zero padding are one."""
    missing_groups: Literal["refuse", "together", "separate"] | None
    r"""Rows with no group id: refused, all one group, or each a group."""
    id_space: Literal["shared", "separate"] | None
    r"""Whether an id is one thing in whichever key column it stands. Default: no reading that could be meant leaks."""
    id_pattern: str | re.Pattern[str] | Sequence[str] | Mapping[str, str] | None
    r"""A regular expression whose capture group is the id, such as patient(\d+); or one for each key."""
    decimal: Literal[".", ","] | None
    r"""The decimal mark of numbers sent as text, if it is ambiguous."""
    header: bool | None
    r"""false if a CSV file has no header line; its columns are then 0, 1, 2 and so on."""
    label_kind: Literal["auto", "class", "numeric"] | None
    r"""`auto`: numeric for fractions, or rare whole numbers."""
    n_bins: int | None
    r"""Quantile bins of a numeric label. Default: groups per fold, 2 to 10."""
    label_separator: str | None
    r"""Splits a text label into several classes."""
    time_format: str | None
    r"""A strptime format for the times, such as %d/%m/%Y."""
    timezone: str | None
    r"""The zone of times that have no offset, such as Europe/Paris."""
    time_unit: Literal["s", "ms", "us", "ns"] | None
    r"""The unit of times that are numbers counted from 1970."""
