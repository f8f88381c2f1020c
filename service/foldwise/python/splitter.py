"""A scikit-learn splitter that splits the rows it is given, so that it cannot go stale and it nests."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import count
from math import comb
from typing import Any, Self, Unpack

from foldwise import strategies
from foldwise.answer import Answer
from foldwise.dataset.keys import suiting_both
from foldwise.dataset.read import read_dataset
from foldwise.errors import InvalidRequestError
from foldwise.limits import IN_PROCESS
from foldwise.options import Call, SplitOptions
from foldwise.python.calls import Calls
from foldwise.python.inputs import to_request
from foldwise.python.keywords import SplitterKeywords
from foldwise.python.splits import Pair
from foldwise.python.splitter_options import ROUTED, check_design, needs_times, read_options
from foldwise.python.targets import as_labels, as_matrix
from foldwise.request import Request

_UNCHANGED = "$UNCHANGED$"  # scikit-learn's own value for it
_LABEL_OPTIONS = ("label_kind", "n_bins", "label_separator")
_ROUTING = "sklearn.set_config(enable_metadata_routing=True)"

_serials = count()
# The codes that each splitter has warned of. Clones, and the copies sent to a worker, keep its serial number.
_warned: dict[int, set[str]] = {}


class Splitter:
    """A `cv` for scikit-learn that calls `foldwise.split`, with these options, on whichever rows it is given.

    `groups`, `labels`, `times` and the other column options name columns of a frame X. Left out, groups and times are
    those passed to `split`, and `y` is the labels, unless `stratify` is False or the strategy does not stratify.
    """

    def __init__(self, *, stratify: bool = True, **options: Unpack[SplitterKeywords]) -> None:
        self._names, self._options = read_options(dict(options))
        self._stratify = stratify
        self._requests: dict[str, bool | str | None] = {}
        self._serial = next(_serials)
        check_design(self._design, self._names, stratify=stratify)

    def split(
        self,
        X: Any,  # noqa: N803
        y: Any = None,
        groups: Any = None,
        *,
        times: Any = None,
        end_times: Any = None,
    ) -> Iterator[Pair]:
        """(train, test) positions in X."""
        data, arguments = self._arguments(X, y, {"groups": groups, "times": times, "end_times": end_times})
        with _with_our_remedies():
            folds = _Unrepeated(_warned.get(self._serial, set())).split(data, **arguments)
        for notice in folds.warnings:
            _warned.setdefault(self._serial, set()).add(notice["code"])
        return iter(folds)

    def get_n_splits(
        self,
        X: Any = None,  # noqa: N803
        y: Any = None,
        groups: Any = None,
        *,
        times: Any = None,
        end_times: Any = None,
    ) -> int:
        """How many pairs `split` yields. Few designs need the data for that, and none makes the splits."""
        design = self._design
        if design.strategy == "holdout":
            return design.n_repeats
        if not _counts_by_data(design):
            n_folds = len(design.cutoffs) if design.cutoffs else design.n_splits or 5
            return comb(n_folds, design.n_test_folds) * design.n_repeats
        data, arguments = self._arguments(X, None, {"groups": groups, "times": times, "end_times": end_times})
        with _with_our_remedies():
            return _count_splits(to_request("folds", data, arguments))

    @property
    def n_splits(self) -> int:
        """As in scikit-learn, which takes it for the k of a k-fold, other designs have only `get_n_splits`."""
        design = self._design
        if _counts_by_data(design) or design.n_repeats > 1 or design.n_test_folds > 1:
            raise AttributeError("This Splitter has no `n_splits`, as it is no plain k-fold. Call `get_n_splits`.")
        return self.get_n_splits()

    def set_split_request(
        self,
        *,
        groups: bool | str | None = _UNCHANGED,
        times: bool | str | None = _UNCHANGED,
        end_times: bool | str | None = _UNCHANGED,
    ) -> Self:
        """Under metadata routing: True to be sent a column, False not to be, or the other name that it goes by."""
        aliases = {"groups": groups, "times": times, "end_times": end_times}
        changed = {field: alias for field, alias in aliases.items() if not _is_unchanged(alias)}
        for field, alias in changed.items():
            if not (isinstance(alias, bool | None) or (isinstance(alias, str) and alias.isidentifier())):
                detail = f"The request for `{field}` is no flag or name. Pass True here, and the values to `fit`."
                raise InvalidRequestError("invalid_option", field, detail)
            if alias and field in self._names:
                raise _given_twice(field)
        self._requests = self._requests | changed
        return self

    def get_metadata_routing(self) -> Any:
        """What scikit-learn is to send to `split`."""
        routing = import_module("sklearn.utils.metadata_routing").MetadataRequest(owner=type(self).__name__)
        for field, alias in (self._default_requests() | self._requests).items():
            routing.split.add_request(param=field, alias=alias)
        return routing

    def __repr__(self) -> str:
        given = self._names | self._options | ({} if self._stratify else {"stratify": False})
        listed = ", ".join(f"{name}={value!r}" for name, value in sorted(given.items()))
        return f"{type(self).__name__}({listed})"

    @property
    def _design(self) -> SplitOptions:
        return SplitOptions.parse(self._options)

    def _default_requests(self) -> dict[str, bool | str | None]:
        """None makes scikit-learn refuse a column that is passed, until the caller says whether it is meant for us."""
        design = self._design
        if design.strategy == "kfold" or design.independent_rows:
            return {}
        requests: dict[str, bool | str | None] = {"groups": True, "times": None, "end_times": None}
        if needs_times(design):
            requests["times"] = True
        return {field: alias for field, alias in requests.items() if field not in self._names}

    def _arguments(self, table: Any, y: Any, passed: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The table and the keywords for `foldwise.split`."""
        columns = {field: as_matrix(values) for field, values in passed.items() if values is not None}
        self._check_sources(table, columns)
        columns |= {field: _keyed(names) for field, names in self._names.items()}
        if "times" not in columns and needs_times(self._design):
            raise _missing("times")
        if y is not None and self._stratifies_by_y(columns) and (labels := as_labels(y)) is not None:
            columns["labels"] = labels
        idle = () if "labels" in columns else _LABEL_OPTIONS
        options = {name: value for name, value in self._options.items() if name not in idle}
        return (table if self._names else None), columns | options | {"n_rows": _count_rows(table)}

    def _check_sources(self, table: Any, passed: Mapping[str, Any]) -> None:
        """A column that was meant to count must not be dropped in silence."""
        for field in self._names:
            if not hasattr(table, "columns") and not isinstance(table, Mapping):
                raise _no_frame(field, table)
            if field in passed:
                raise _given_twice(field)
        for field, alias in self._requests.items():
            if alias and field not in passed:
                keyword = field if alias is True else alias
                detail = (
                    f"The Splitter requests `{field}`, but none reached it. Call {_ROUTING}, and pass `{keyword}` to "
                    "`fit`, or in the `params` of cross_validate. Stacking, and calibration with ensemble=False, hand "
                    f"on nothing: there, drop the request and name a column of the frame X as `{field}`."
                )
                raise InvalidRequestError("missing_column", field, detail)

    def _stratifies_by_y(self, columns: Mapping[str, Any]) -> bool:
        design = self._design
        if not self._stratify or "labels" in columns:
            return False
        if design.strategy is None:
            return "times" not in columns and design.balance is None
        if design.strategy == "holdout":
            return "times" not in columns
        return design.strategy in ("stratified_group_kfold", "kfold")


class _Unrepeated(Calls):
    """Leaves out the warnings that were given before. Filtering them instead would not be safe in threads."""

    def __init__(self, codes: set[str]) -> None:
        self.codes = codes

    def answer(self, call: Call, request: Request) -> Answer:
        answer = super().answer(call, request)
        notices = answer.body["warnings"]
        notices[:] = [notice for notice in notices if notice["code"] not in self.codes]
        return answer


def _counts_by_data(design: SplitOptions) -> bool:
    as_many_as_fit = design.min_train_span and design.test_span and not (design.n_splits or design.cutoffs)
    return design.strategy == "leave_one_group_out" or bool(as_many_as_fit)


def _count_splits(request: Request) -> int:
    options = SplitOptions.parse(request.options)
    data = read_dataset(request, options, IN_PROCESS)
    return strategies.draft(data.read_as(suiting_both(data.arrangement, data.wider)), options).n_splits


def _count_rows(table: Any) -> int | None:
    if table is None or isinstance(table, Mapping):
        return None
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def _keyed(names: Any) -> Any:
    """A bare list would be taken for ids whenever X has as many rows as it has names."""
    return {name: name for name in names} if isinstance(names, list) else names


def _is_unchanged(alias: object) -> bool:
    return isinstance(alias, str) and alias == _UNCHANGED


@contextmanager
def _with_our_remedies() -> Iterator[None]:
    """The engine says to send a missing column, but a search has its own ways of doing so."""
    try:
        yield
    except InvalidRequestError as error:
        if error.code in ("missing_column", "no_columns") and error.field in ("groups", "times", "labels"):
            raise _missing(error.field) from None
        raise


def _missing(field: str) -> InvalidRequestError:
    details = {
        "groups": (
            "The Splitter was given no `groups`, and a split by row would leak. Name a column of the frame X, as in "
            'Splitter(groups="patient_id"), or pass `groups` to `fit` or cross_validate. scikit-learn hands them on to '
            f"an inner loop only after {_ROUTING}; stacking, and calibration with ensemble=False, need the named "
            'column even then. If the rows really are independent, use Splitter(strategy="kfold").'
        ),
        "times": (
            "The Splitter was given no `times`, which its options need. Name a column of the frame X, as in "
            f'Splitter(times="date"). Or call {_ROUTING} and its set_split_request(times=True), and pass `times` to '
            "`fit`."
        ),
        "labels": (
            "stratified_group_kfold was given no `y` that it can balance: a value, up to 100 targets, or a row of 0/1 "
            "flags for each row. Pass one, or leave out `strategy`."
        ),
    }
    return InvalidRequestError("missing_column", field, details[field])


def _given_twice(field: str) -> InvalidRequestError:
    detail = f"The Splitter names a column of X as `{field}`, so it takes no other `{field}`. Leave out one of the two."
    return InvalidRequestError("invalid_option", field, detail)


def _no_frame(field: str, table: Any) -> InvalidRequestError:
    remedy = f"Pass a pandas or polars frame, or else leave `{field}` out of the Splitter"
    if field in ROUTED:
        remedy += f", call {_ROUTING} and its set_split_request({field}=True), and pass `{field}` to `fit`"
    detail = (
        f"The Splitter names a column of X as `{field}`, but X reached it as {type(table).__name__}, with no column "
        f"names. Transformers, and estimators such as LassoCV and RFECV, turn a frame into an array. {remedy}."
    )
    return InvalidRequestError("unknown_column", field, detail)


# Registered and not inherited, so that the class, and a pickle of it, are the same without scikit-learn.
with suppress(ImportError):
    import_module("sklearn.model_selection").BaseCrossValidator.register(Splitter)
