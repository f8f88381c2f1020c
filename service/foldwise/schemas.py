"""The shapes of answers: the types of the Python results, and the source of the OpenAPI schemas."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

Time = float | str
LabelTotals = dict[str, Any] | float | None
LabelKind = Literal["class", "multilabel", "numeric"]
LeakKind = Literal["group_overlap", "row_overlap", "empty_side", "duplicate_overlap", "buffer_overlap", "time_order"]


class Notice(TypedDict):
    """A warning. Other fields name the class, group or fold."""

    code: str
    message: str
    outer_split: NotRequired[int]


class Balance(TypedDict):
    """`optimal` is true only when it is proven that no partition has a lower `imbalance`.

    A single split with neither target shares nor labels has nothing to be balanced against, and no `imbalance`.
    """

    size_spread: float
    size_cv: float
    imbalance: float | None
    lower_bound: float
    optimal: bool


class TimeRange(TypedDict):
    start: Time
    end: Time


class Boundaries(TypedDict):
    """Where a time split was cut, in the caller's zone. A start is inside its side and an end is not; null is open."""

    train_start: Time | None
    train_end: Time | None
    validation_start: NotRequired[Time]
    test_start: Time
    test_end: Time | None
    train_resumes_after: NotRequired[Time]


class SplitDiagnostics(TypedDict):
    """`test_labels` is a count per class, or the mean. `gap` is in the unit of the times, or in seconds."""

    n_train: int
    n_test: int
    n_unused: int
    n_train_groups: int | None
    n_test_groups: int | None
    n_validation: NotRequired[int]
    n_validation_groups: NotRequired[int | None]
    train_weight: NotRequired[float]
    validation_weight: NotRequired[float]
    test_weight: NotRequired[float]
    train_labels: NotRequired[LabelTotals]
    validation_labels: NotRequired[LabelTotals]
    test_labels: NotRequired[LabelTotals]
    train_times: NotRequired[TimeRange | None]
    validation_times: NotRequired[TimeRange | None]
    test_times: NotRequired[TimeRange | None]
    gap: NotRequired[float | None]
    boundaries: NotRequired[Boundaries]
    group: NotRequired[Any]
    groups: NotRequired[list[Any]]
    fold: NotRequired[Any]
    name: NotRequired[str]
    repeat: NotRequired[int]
    inner: NotRequired[list["SplitDiagnostics"]]
    inner_balance: NotRequired[Balance]


class GroupSize(TypedDict):
    min: float
    max: float
    mean: float
    std: float


class DuplicateCounts(TypedDict):
    n_sets: int
    n_rows: int
    share_of_rows: float
    largest_set: int


class LabelDiagnostics(TypedDict):
    name: str
    kind: LabelKind
    n_classes: NotRequired[int]
    n_classes_listed: NotRequired[int]
    n_bins: NotRequired[int]
    icc: NotRequired[float | None]
    effective_sample_size: NotRequired[float | None]


class FinalTest(TypedDict):
    """The rows that no split uses, because they are kept for the last score."""

    n_rows: int
    n_groups: int | None
    labels: NotRequired[LabelTotals]


class Entities(TypedDict):
    """A model that all entities share would train on other entities' future for `share_of_test_rows_exposed`."""

    n_entities: int
    n_never_tested: int
    share_of_test_rows_exposed: float


class Diagnostics(TypedDict):
    """`n_never_tested` counts rows. With several labels, `icc` is the highest; with repeats, `balance` the worst."""

    n_groups: int | None
    n_never_tested: int
    n_groups_never_tested: int | None
    group_size: GroupSize | None
    splits: list[SplitDiagnostics]
    balance: Balance
    final_test: NotRequired[FinalTest]
    per: NotRequired[Entities]
    repeats: NotRequired[list[Balance]]
    keys: NotRequired[dict[str, int]]
    duplicates: NotRequired[DuplicateCounts]
    labels: NotRequired[list[LabelDiagnostics]]
    icc: NotRequired[float | None]
    effective_sample_size: NotRequired[float | None]


class Split(TypedDict):
    """Row numbers, from 0."""

    train: list[int]
    test: list[int]
    validation: NotRequired[list[int]]
    repeat: NotRequired[int]
    inner: NotRequired[list["Split"]]


class Groups(TypedDict):
    """Each id as it was sent, and its fold. With several `keys`, each id is a list.

    Of a nested result, `inner` has each id's inner fold for each split, or null where no such column describes them.
    """

    ids: list[Any]
    folds: list[int | str | None]
    keys: NotRequired[list[str]]
    inner: NotRequired[list[list[int | str | None] | None]]


class Repair(TypedDict):
    """No repair within the `tolerance` on the parts' balance changes fewer rows than `lower_bound`."""

    mode: Literal["move", "drop_train", "drop_test"]
    n_rows_changed: int
    lower_bound: int
    optimal: bool
    tolerance: float | None


class FoldsAnswer(TypedDict):
    strategy: str
    n_splits: int
    n_rows: int
    seed: int
    engine_version: int
    fingerprint: str
    label_kind: LabelKind | None
    verify_options: dict[str, Any]
    repair: NotRequired[Repair]
    splits: NotRequired[list[Split]]
    folds: NotRequired[list[int | float | str | bool | None] | None]
    groups: NotRequired[Groups]
    table: NotRequired[list[dict[str, Any]]]
    diagnostics: Diagnostics
    warnings: list[Notice]


class Violation(TypedDict):
    """The counts are exact; `groups`, `rows` (held out) and `train_rows` are samples. `name` is the caller's.

    Between two `parts`, `rows` are numbered within `part`, and `train_rows` within `train_part`.
    """

    kind: LeakKind
    split: int
    inner: NotRequired[int]
    name: NotRequired[str]
    part: NotRequired[str]
    file: NotRequired[str]
    train_part: NotRequired[str]
    train_file: NotRequired[str]
    key: str | None
    n_groups: int
    n_test_rows: int
    share_of_test_rows: float
    n_train_rows: int
    groups: list[Any]
    rows: list[int]
    train_rows: list[int]
    class_shares: NotRequired[dict[str, float]]
    message: str


class VerifyAnswer(TypedDict):
    valid: bool
    checked: list[LeakKind]
    n_splits: int
    n_rows: int
    fingerprint: str
    violations: list[Violation]
    diagnostics: Diagnostics
    warnings: list[Notice]


class Finding(TypedDict):
    """A suspicion. `within` names the keys in which this one nests. The last two are null if no split was given."""

    kind: Literal["group", "duplicate_rows", "similar_text", "time"]
    column: str | None
    id_pattern: str | None
    within: list[str]
    evidence: str
    crosses_split: bool | None
    share_of_test_rows: float | None


class NextRequest(TypedDict):
    """What to send with the same table. Its column fields name the table's columns."""

    path: Literal["/folds", "/verify"]
    options: dict[str, Any]


class InspectAnswer(TypedDict):
    n_rows: int
    n_columns: int
    findings: list[Finding]
    request: NextRequest | None
    warnings: list[Notice]


class ModelScores(TypedDict):
    """`ci` resamples whole groups, and is null for a single one. `naive_ci` treats rows as independent."""

    mean: float
    ci: list[float] | None
    naive_ci: list[float] | None
    n_rows: int
    n_groups: int
    fold_means: NotRequired[list[float | None]]
    fold_std: NotRequired[float | None]
    fold_spread: NotRequired[float | None]


class Test(TypedDict):
    statistic: float | None
    p_value: float


class Comparison(TypedDict):
    """The first model minus the second. The tests and Cohen's d are on each group's mean difference."""

    models: list[str]
    mean_difference: float | None
    ci: list[float] | None
    group_mean_difference: float | None
    t_test: Test | None
    wilcoxon: Test | None
    cohens_d: float | None
    n_rows: int
    n_groups: int


class ScoresAnswer(TypedDict):
    n_rows: int
    n_groups: int
    confidence: float
    fold_names: NotRequired[list[Any]]
    models: dict[str, ModelScores]
    comparisons: list[Comparison]
    warnings: list[Notice]


class Problem(TypedDict):
    """RFC 9457. A leak has the code `leakage`, and every field of a verdict."""

    type: str
    title: str
    status: int
    code: str
    field: str | None
    detail: str
    valid: NotRequired[bool]
    violations: NotRequired[list[Violation]]
    diagnostics: NotRequired[Diagnostics]
