"""The options of the three calls. HTTP, Python and the command line all validate through these models."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from foldwise.errors import InvalidRequestError
from foldwise.wording import nearest, quote


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must not be true or false")
    return value


def _share_or_count(size: float) -> float:
    if size > 1 and size % 1:
        raise ValueError("it should be a share below 1, or a whole count")
    return size


Whole = Annotated[int, BeforeValidator(_no_boolean)]
Number = Annotated[float, BeforeValidator(_no_boolean)]
Size = Annotated[float, BeforeValidator(_no_boolean), AfterValidator(_share_or_count)]
Span = Annotated[int | float | str, BeforeValidator(_no_boolean)]
Seed = Annotated[int, Field(ge=0, lt=2**64, description="Settles every tie and shuffle."), BeforeValidator(_no_boolean)]

StrategyName = Literal[
    "group_kfold", "stratified_group_kfold", "leave_one_group_out", "blocked", "purged_kfold", "holdout", "kfold"
]
Call = Literal["folds", "verify", "inspect", "repair", "scores"]
Output = Literal["splits", "folds", "groups", "table", "diagnostics"]
RepairMode = Literal["move", "drop_train", "drop_test"]
SharedGroups = Literal["drop_train", "drop_test", "partition"]

TIME_FIELDS = ("times", "end_times")
SPANS = ("gap", "embargo", "train_span", "test_span", "step", "min_train_span")
JSON_OPTIONS = ("links", "duplicates", "buffer", "pinned", "inner", "splits", "parts")  # as JSON in a query or a flag
COLUMNS = {
    "groups": "Ids that must stay on one side. Several columns are several keys.",
    "labels": "Classes, numbers or lists of classes to balance. Several columns are each balanced.",
    "times": "Numbers or timestamps.",
    "end_times": "When each row's label is known.",
    "per": "Entities whose histories are each cut on their own. Only for a model per entity.",
    "weights": "How many rows each row stands for.",
    "features": "A vector, text or set per row, used only to find duplicates or to measure a buffer.",
    "folds": "Each row's fold, or its part: train, validation or test.",
    "scores": "A score or loss per row; null if the row has none. Several columns are several models.",
}


def option(description: str, default: Any = None, **rules: Any) -> Any:
    return Field(default, description=description, **rules)


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_not_given(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None or name not in cls.model_fields}


class Duplicates(Model):
    metric: Literal["exact", "euclidean", "cosine", "jaccard"] = option(
        "Jaccard (Tanimoto) compares texts, sets and binary vectors. It and cosine are 1 - similarity.", "exact"
    )
    threshold: Number | None = option(
        "Rows at this distance or less are linked. Not a similarity: for 80% alike, use 0.2.", ge=0, le=1e100
    )


class Buffer(Model):
    metric: Literal["haversine", "euclidean", "cosine", "jaccard", "exact", "links"] = option(
        "Haversine is in km, on latitude and longitude. `links` takes the pairs of rows that were sent.", "links"
    )
    threshold: Number | None = option("Rows at this distance or less are never on two sides.", ge=0, le=1e100)


class Parsed(Model):
    """All the options of a call."""

    columns: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """Validate `fields`, in which null means not given."""
        try:
            for name in fields:
                if name not in cls.model_fields and name not in cls.columns:
                    cls.model_validate({name: None})  # an unknown field is reported before any other fault
            return cls.model_validate({name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise _refusal(cls, error.errors(include_url=False)[0]) from None


class Options(Parsed):
    """How to read ids and numbers."""

    combine_groups: Literal["linked", "composite", "crossed"] = option("How several group keys combine.", "linked")
    id_match: Literal["normalized", "exact"] = option(
        "Whether ids that differ only in case, surrounding space, Unicode form or zero padding are one.", "normalized"
    )
    missing_groups: Literal["refuse", "together", "separate"] = option(
        "Rows with no group id: refused, all one group, or each a group.", "refuse"
    )
    id_space: Literal["shared", "separate"] | None = option(
        "Whether an id is one thing in whichever key column it stands. Default: no reading that could be meant leaks."
    )
    id_pattern: str | list[str] | dict[str, str] | None = option(
        r"A regular expression whose capture group is the id, such as patient(\d+); or one for each key."
    )
    decimal: Literal[".", ","] | None = option("The decimal mark of numbers sent as text, if it is ambiguous.")
    header: bool | None = option("false if a CSV file has no header line; its columns are then 0, 1, 2 and so on.")


class Part(Model):
    """A run of rows that came from one table."""

    name: str = option("Such as train or test.", ..., max_length=4096)
    n_rows: Whole = option("How many rows came from it.", ..., ge=1)
    file: str | None = option("What messages call it.", max_length=4096)


class DatasetOptions(Options):
    parts: list[Part] | None = option("The tables that the rows came from, in order.", min_length=1, max_length=1000)
    n_rows: Whole | None = option("The row count, when no column is sent.", ge=1)
    links: SkipValidation[list[tuple[int, int]] | None] = option("Pairs of rows that are known duplicates.")
    duplicates: Duplicates | None = option("How near rows of `features` must be to be linked. Default: exact.")
    buffer: Buffer | None = option("Leaves out the training rows near a test row, by `features` or `links`.")
    label_kind: Literal["auto", "class", "numeric"] = option(
        "`auto`: numeric for fractions, or rare whole numbers.", "auto"
    )
    n_bins: Whole | None = option("Quantile bins of a numeric label. Default: groups per fold, 2 to 10.", ge=2, le=1000)
    label_separator: str | None = option("Splits a text label into several classes.", min_length=1, max_length=16)
    time_format: str | None = option("A strptime format for the times, such as %d/%m/%Y.", min_length=1, max_length=80)
    timezone: str | None = option("The zone of times that have no offset, such as Europe/Paris.", max_length=80)
    time_unit: Literal["s", "ms", "us", "ns"] | None = option("The unit of times that are numbers counted from 1970.")

    def spans(self) -> dict[str, int | float | str]:
        """Every length of time that the request gives, by its field."""
        holders = {"": self, "inner.": getattr(self, "inner", None)}
        found = {place + name: getattr(holder, name, None) for place, holder in holders.items() for name in SPANS}
        return {name: span for name, span in found.items() if span is not None}


class Design(Model):
    """A strategy and its options."""

    strategy: StrategyName | None = option(
        "Default: blocked with times, else stratified with labels, else group_kfold."
    )
    n_splits: Whole | None = option("The number of folds or time blocks. Default: 5.", ge=1)
    seed: Seed = 0
    balance: Literal["size", "greedy", "count", "random", "hash"] | None = option(
        "What group_kfold and holdout even out. Default: size."
    )
    test_size: Size | None = option(
        "A share, or a whole count: of a holdout's test part (default: 0.2), a final test set, or a time block.",
        ge=1e-9,
    )
    validation_size: Size | None = option("The same for a holdout's validation part. Default: 0.", ge=0)
    independent_rows: bool = option("Allows a holdout with neither groups nor times.", False)
    gap: Span | None = option("The least time between training and test: a number, or a duration such as 7d.")
    embargo: Span | None = option("More time dropped after each test block of purged_kfold.")
    train_span: Span | None = option("The length of blocked's sliding training window.")
    test_span: Span | None = option("The length of blocked's test windows, counted back from the last time.")
    step: Span | None = option("How far apart those windows are. Default: `test_span`.")
    min_train_span: Span | None = option("The least history that blocked's first split trains on.")
    cutoffs: list[Span] | None = option(
        "The start of each of blocked's test blocks, or of a holdout's later parts.", min_length=1
    )
    shared_groups: SharedGroups | None = option("How a time split keeps groups apart.")
    n_repeats: Whole = option("How many different partitions to make.", 1, ge=1, le=1000)
    n_test_folds: Whole = option("Each split tests one combination of this many folds.", 1, ge=1)
    pinned: SkipValidation[dict[str, Any] | list[Any] | str | None] = option(
        "Groups that keep their folds: an earlier answer or table, {id: fold}, or a column that is blank for new rows."
    )


class Listing(Model):
    output: Output = option("What the answer lists. `table` is the rows that were sent, with their folds.", "splits")
    column: str | None = option("The name of the fold column in tables. Default: fold.", min_length=1, max_length=200)


class SplitOptions(Listing, DatasetOptions, Design):
    columns = ("groups", "labels", "times", "end_times", "per", "weights", "features")

    inner: Design | None = option("Nested splits of each training side.")


class TimeCheck(Model):
    time_check: Literal["forward", "purged", "none"] | None = option("How times are checked. Default: forward.")
    gap: Span | None = option("The least time between training and test.")
    embargo: Span | None = option("More time after each test block, for the purged check.")
    n_test_folds: Whole = option("How many separate time blocks a test side may have, for the purged check.", 1, ge=1)


class GivenOptions(DatasetOptions, TimeCheck):
    """What the calls that take a caller's splits have in common."""

    columns = (*SplitOptions.columns, "folds")

    splits: SkipValidation[list[dict[str, Any]] | None] = option("The row numbers or ids of each side.")
    independent_rows: bool = option("Allows a check of row numbers alone, with no groups or times.", False)


class VerifyOptions(GivenOptions):
    inner: TimeCheck | None = option("The time check of inner splits. Default: that of the outer ones.")
    output: Literal["diagnostics", "rows"] = option("`rows` lists every offending row, not a sample.", "diagnostics")


class RepairOptions(Listing, GivenOptions):
    mode: RepairMode = option("Move as few rows as can be, or drop training rows, or drop test rows.", "move")
    seed: Seed = 0


class InspectOptions(Parsed):
    columns = ("labels", "folds")

    parts: list[Part] | None = DatasetOptions.model_fields["parts"]  # type: ignore[assignment]
    header: bool | None = Options.model_fields["header"]  # type: ignore[assignment]


class ScoreOptions(Options):
    columns = ("scores", "groups", "folds")

    confidence: Number = option("The level of the intervals.", 0.95, ge=0.5, le=0.9999)
    n_resamples: Whole = option("How many times the groups are resampled.", 2000, ge=100, le=100_000)
    seed: Seed = 0


MODELS: dict[Call, type[Parsed]] = {
    "folds": SplitOptions,
    "verify": VerifyOptions,
    "inspect": InspectOptions,
    "repair": RepairOptions,
    "scores": ScoreOptions,
}


def _refusal(model: type[Parsed], error: ErrorDetails) -> InvalidRequestError:
    path = [str(step) for step in error["loc"]]
    names = [*model.model_fields, *model.columns]
    annotation = model.model_fields[path[0]].annotation if path and path[0] in model.model_fields else None
    nested = next((kind for kind in get_args(annotation) if isinstance(kind, type) and issubclass(kind, Model)), None)
    if nested is not None and len(path) > 1:
        names, field = list(nested.model_fields), ".".join(path[:2])
        annotation = nested.model_fields[path[1]].annotation if path[1] in names else None
    else:
        field = ".".join(path[:1])
    if error["type"] == "extra_forbidden":
        hint = nearest(path[-1], names)
        detail = f"{quote(field)} is not a field of this request.{hint} The fields are: {', '.join(sorted(names))}."
        return InvalidRequestError("unknown_field", field, detail)
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if error["type"] == "model_type" and nested:
        reason = f"it should be a JSON object, with fields such as {', '.join(list(nested.model_fields)[:3])}"
    if Span in get_args(annotation) or len(path) > 2:
        reason = "it should be a number, or text such as a duration or a timestamp"
    hint = nearest(error["input"], choices(annotation)) if isinstance(error["input"], str) else ""
    return InvalidRequestError("invalid_option", field, f"`{field}` is {quote(error['input'])}, but {reason}.{hint}")


def choices(annotation: Any) -> list[str]:
    """The words that a field accepts, if it is a choice."""
    return [word for part in get_args(annotation) for word in ([part] if isinstance(part, str) else choices(part))]
