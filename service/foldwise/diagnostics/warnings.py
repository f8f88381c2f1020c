"""What is allowed but weakens the result. Each warning has a stable code, and their number is bounded."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.dataset.duplicates import Twins, similarity_hint
from foldwise.dataset.groups import Grouping
from foldwise.dataset.model import Dataset
from foldwise.diagnostics.audit import Audit
from foldwise.notices import warning
from foldwise.schemas import Notice
from foldwise.values.columns import brief
from foldwise.values.labels import Classes, class_names
from foldwise.wording import quote, shorten, some

Warnings = Iterator[Notice]

_MOST_NAMED = 20
_FEW_CLASSES, _MANY_CLASSES = 6, 50


def about_ids(keys: tuple[Grouping, ...]) -> Warnings:
    for key in (ids for grouping in keys for ids in grouping.ids if ids.merged):
        spellings = []
        for code in key.merged[:5]:
            rows = np.flatnonzero(key.codes == code)
            _, firsts = np.unique(key.spellings[rows], return_index=True)
            spellings.append(brief(key.values(rows[np.sort(firsts)[:5]])))
        message = (
            f"{len(key.merged):,} ids of {quote(key.name)} have spellings that differ only in case, spacing, padding "
            f'or Unicode form, such as {some(spellings[0])}. Each is one group; `"id_match": "exact"` keeps them apart.'
        )
        yield warning("ids_merged", message, key=shorten(key.name), n_groups=len(key.merged), groups=spellings)


def about_data(data: Dataset) -> Warnings:
    yield from about_ids(data.keys)
    if data.keys and data.weights is None and all(lot.count == data.n_rows * len(lot.codes) for lot in data.lots):
        name = shorten(data.units.name)
        message = (
            f"Every row has an id of its own in {quote(name)}, so it keeps no rows together. "
            "If these are row numbers or file names, send the patient, user or site that they belong to, "
            "or pick it out of them with `id_pattern`."
        )
        yield warning("unique_groups", message, key=name)
    for label in data.labels:
        name = shorten(label.name)
        if n_missing := label.n_missing:
            message = f"{n_missing:,} rows have no value in {quote(name)}. They are balanced as a class of their own."
            yield warning("missing_labels", message, label=name, n_rows=n_missing)
        if isinstance(label, Classes) and (separator := _likely_separator(label)):
            message = (
                f"The classes of {quote(label.name)} look like lists of classes joined by {separator!r}. "
                f"If they are, set `label_separator` to {separator!r}."
            )
            yield warning("joined_labels", message, label=name)
        if (
            isinstance(label, Classes)
            and label.integers
            and label.entries.count > min(_MANY_CLASSES, max(data.n_rows // 2, 20))
        ):
            message = (
                f"{quote(name)} holds whole numbers, read as {label.entries.count:,} classes. "
                'If they are quantities, set `label_kind` to "numeric".'
            )
            yield warning("many_classes", message, label=name, n_classes=label.entries.count)
    if data.twins:
        yield from _about_twins(data.twins)


def _about_twins(twins: Twins) -> Warnings:
    n_rows = len(twins.codes)
    many = max(0.1 * n_rows, 5)
    if twins.n_empty > many:
        message = (
            f"{twins.n_empty:,} rows ({twins.n_empty / n_rows:.0%}) have no words or items in `features`, so they are "
            "duplicates of each other and form one set. Leave them out, or fill them in."
        )
        yield warning("duplicates_chained", message, n_rows=twins.n_empty)
    if twins.is_exact:
        return
    sizes = np.bincount(twins.sets.codes)
    members = np.unique(twins.codes[twins.sets.codes == sizes.argmax()])
    if sizes.max() > many and len(members) > 2:
        remedy = similarity_hint(twins) or "Lower the `duplicates` threshold."
        message = (
            f"Chains of near duplicates join {sizes.max():,} rows ({sizes.max() / n_rows:.0%}) into one set, "
            f"whose far ends need not be alike. {remedy}"
        )
        yield warning("duplicates_chained", message, n_rows=int(sizes.max()))


def _likely_separator(label: Classes) -> str | None:
    """One that cuts many classes into fewer, some of which also stand alone."""
    if label.kind != "class" or label.integers or len(label.texts) < _FEW_CLASSES:
        return None
    texts = label.texts.drop_null()
    sample = set(texts.take(np.linspace(0, len(texts) - 1, min(len(texts), 200)).astype(np.intp)).to_pylist())
    for separator in "|;,/+ ":
        pieces = {piece.strip() for text in sample if separator in text for piece in text.split(separator)}
        n_joined = sum(separator in text for text in sample)
        if 1 < len(pieces) <= n_joined and len(pieces & sample) > 1:
            return separator
    return None


def about_splits(audit: Audit, time_check: str) -> Warnings:
    yield from _about_groups(audit)
    yield from _about_shares(audit)
    yield from _about_classes(audit)
    data = audit.data
    unused = np.concatenate([tally.n_dropped for tally in audit.tallies])
    if unused.any():
        split = int(unused.argmax())
        message = (
            f"Rows were left out to keep the sides apart or within their windows: up to {unused[split]:,} of "
            f"{data.n_rows:,}, in split {split}."
        )
        yield warning("rows_dropped", message, split=split, n_rows=int(unused[split]))
    if data.timeline and time_check == "none":
        message = (
            "These splits take no account of `times`, so a model may train on rows later than those it is tested on. "
            "If it is to predict the future, use the blocked strategy."
        )
        yield warning("time_not_separated", message)


def _about_groups(audit: Audit) -> Warnings:
    data, layout = audit.data, audit.plan.layouts[0]
    groups = data.groups
    if groups is None or layout.one_per_group:
        return
    if layout.tiles or (layout.scheme.is_k_fold and len(data.groupings) > 1):
        n_folds = len(audit.parts[0])
        if groups.count < 3 * n_folds:
            message = (
                f"{groups.count:,} groups in {n_folds:,} folds is under 3 per fold, so scores will vary widely between "
                "folds. Use fewer folds, or leave_one_group_out."
            )
            yield warning("few_groups", message, n_groups=groups.count)
    if layout.tiles or layout.group_buckets is not None:
        sizes = data.table(groups).sizes
        share = float(sizes.max() / sizes.sum())
        room = 1 / len(audit.parts[0]) if layout.shares is None else min(float(layout.shares.max()), 0.5)
        if share > room * (1 + 1e-9):
            (name,) = groups.names(np.array([(groups.codes == sizes.argmax()).argmax()]))
            message = (
                f"Group {quote(name)} holds {share:.0%} of the rows, more than a fold's share, so it sways the result."
            )
            yield warning("dominant_group", message, group=name, share=share)


def _about_shares(audit: Audit) -> Warnings:
    layout = audit.plan.layouts[0]
    if layout.shares is None:
        return
    held = np.bincount(layout.buckets, audit.data.weights) if layout.filters else audit.parts[0][:, 0]
    for part, share, target in zip(
        layout.scheme.bucket_names, (held / held.sum()).tolist(), layout.shares, strict=True
    ):
        if isinstance(part, str) and not target / 2 <= share <= 2 * target:
            message = (
                f"The {part} part has {share:.1%} of the rows, not {target:.1%}: groups and equal times stay whole."
            )
            yield warning("share_missed", message, part=part, share=share)


def _about_classes(audit: Audit) -> Warnings:
    data, layout = audit.data, audit.plan.layouts[0]
    if not data.labels:
        return
    parts = max(audit.parts, key=lambda loads: np.count_nonzero(loads == 0))
    names: Any = range(len(parts))
    if layout.tiles or layout.shares is not None:
        names = layout.scheme.bucket_names
    elif len(audit.plan) == 1:
        names = layout.scheme.sides
    named = 0
    for label, columns in audit.class_columns:
        lacking = np.flatnonzero((parts[:, columns] == 0).any(axis=0))
        if not isinstance(label, Classes) or not len(lacking):
            continue
        by_group = layout.tiles or layout.group_buckets is not None
        holders = (
            data.table(data.units, audit.n_bins).holders[columns] if by_group else np.bincount(label.entries.codes)
        )
        disjoint = layout.tiles or layout.scheme.n_tested == 1
        shown = lacking[: _MOST_NAMED - named]
        named += len(shown)
        for code, name in zip(shown, class_names(label, shown), strict=True):
            folds = [names[fold] for fold in np.flatnonzero(parts[:, columns.start + code] == 0)]
            unavoidable = bool(disjoint and len(audit.parts) == len(audit.tallies) and holders[code] < len(parts))
            noun = "groups" if by_group and data.groups else "rows"
            cause = f" Only {holders[code]:,} {noun} have it, so no split can avoid this." if unavoidable else ""
            more = f" {len(lacking):,} classes in all lack a fold." if len(lacking) > len(shown) else ""
            message = f"Class {quote(name)} has no rows in fold {some(folds)}.{cause}{more}"
            facts = {"class": name, "label": shorten(label.name), "folds": folds[:_MOST_NAMED]}
            yield warning("class_missing_from_fold", message, **facts, unavoidable=unavoidable)
