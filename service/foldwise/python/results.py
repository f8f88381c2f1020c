"""What the Python calls return. A result is the same whether it was made in process or by the service."""

from functools import cached_property, partial
from html import escape
from typing import Any, Generic, NoReturn, TypeVar

import pyarrow as pa

from foldwise import schemas
from foldwise.answer import Answer, ModelsScored, SplitsChecked, SplitsMade, TableInspected
from foldwise.arrays import Ints, Numbers
from foldwise.errors import InvalidRequestError
from foldwise.formats.summary import summarize
from foldwise.formats.tables import answer_table, callers_table
from foldwise.listing import fold_column, fold_values, group_lists, group_table, inner_folds
from foldwise.python.same_rows import Witness, digest_columns, digest_ids, digest_index
from foldwise.python.splits import Splits
from foldwise.python.tables import Table
from foldwise.values.columns import decoded

Kind = TypeVar("Kind", SplitsMade, SplitsChecked, TableInspected, ModelsScored)


class Result(Generic[Kind]):
    """Each has a `body`: the JSON answer without the lists that grow with the rows."""

    answer: Kind

    @property
    def warnings(self) -> list[schemas.Notice]:
        return self.answer.body["warnings"]

    def to_arrow(self) -> pa.Table:
        """The table that the service answers with."""
        return answer_table(self.answer)

    def report(self) -> str:
        """A self-contained HTML page."""
        from foldwise.formats.report import render

        return render(self.answer)

    def __repr__(self) -> str:
        return summarize(self.answer)

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:0;background:#fff"
        return f'<iframe sandbox title="Foldwise report" style="{style}" srcdoc="{escape(self.report())}"></iframe>'


class Folds(Result[SplitsMade], Splits):
    """`table` is the one that was split, and `index` that of its pandas rows."""

    def __init__(self, answer: Answer, index: Any = None, table: Any = None) -> None:
        assert isinstance(answer, SplitsMade)
        self.answer, self.body = answer, answer.body
        Splits.__init__(self, answer.plan, self.body["n_rows"], partial(_witness, answer, index, table))
        self._show_fields()

    def _show_fields(self) -> None:
        self.strategy = self.body["strategy"]
        self.fingerprint = self.body["fingerprint"]
        self.engine_version = self.body["engine_version"]
        self.diagnostics = self.body["diagnostics"]
        self.verify_options = self.body["verify_options"]
        self.repair = self.body.get("repair")

    @cached_property
    def folds(self) -> Numbers | None:
        """Each row's test fold, or its part in a holdout; None where one column cannot describe the splits."""
        column = fold_column(self.plan)
        return None if column is None else fold_values(column)

    @cached_property
    def groups(self) -> schemas.Groups:
        """Each id and its fold, in the form that `pinned` takes."""
        data = self.answer.dataset()
        groups = group_lists(group_table(data, self.plan))
        if self.plan.inner:
            groups["inner"] = inner_folds(data, self.plan, len(groups["ids"]))
        return groups

    @cached_property
    def table(self) -> Any:
        """The table that was split, of the same kind, with the folds in it; an Arrow table for a file or arrays."""
        back = self.answer.back or _forgotten()
        if isinstance(back.original, Table):
            return back.original.with_added({name: decoded(column) for name, column in back.added(self.plan).items()})
        return callers_table(self.answer)

    def __getstate__(self) -> dict[str, Any]:
        return Splits.__getstate__(self) | {"body": _without_ids(self.body)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.answer = SplitsMade(state["body"], _forgotten, self.plan, "splits")
        self._show_fields()


def _witness(answer: SplitsMade, index: Any, table: Any, rows: Ints | None) -> Witness:
    data = answer.dataset()
    keys = [ids if rows is None else ids.take(rows) for key in data.keys for ids in key.ids]
    index_digest = None if index is None else digest_index(index if rows is None else index[rows])
    return Witness(
        keys=list(map(digest_ids, keys)),
        index=index_digest,
        checks_groups=bool(keys),
        normalized=data.options.id_match != "exact",
        columns=digest_columns(table, rows),
        whole_index=None if rows is None else index,
    )


def _without_ids(part: Any) -> Any:
    """Ids stand only under `group` and `groups`, and in the message beside them."""
    if isinstance(part, list):
        return list(map(_without_ids, part))
    if not isinstance(part, dict):
        return part
    kept = {
        name: item if name.endswith("_labels") else _without_ids(item)
        for name, item in part.items()
        if name not in ("group", "groups")
    }
    if "message" in kept and len(kept) < len(part):
        kept["message"] = "This warning named ids, which are not saved."
    return kept


def _forgotten() -> NoReturn:
    detail = "A result that has been pickled holds no ids or columns. Store its `groups`, `table` or report beforehand."
    raise InvalidRequestError("ids_not_saved", "groups", detail)


class Verdict(Result[SplitsChecked]):
    def __init__(self, answer: Answer) -> None:
        assert isinstance(answer, SplitsChecked)
        self.answer, self.body = answer, answer.body
        self.valid = self.body["valid"]
        self.checked = self.body["checked"]
        self.violations = self.body["violations"]
        self.fingerprint = self.body["fingerprint"]
        self.diagnostics = self.body["diagnostics"]


class Inspection(Result[TableInspected]):
    def __init__(self, answer: Answer) -> None:
        assert isinstance(answer, TableInspected)
        self.answer, self.body = answer, answer.body
        self.findings = self.body["findings"]
        self.request = self.body["request"]


class Scores(Result[ModelsScored]):
    def __init__(self, answer: Answer) -> None:
        assert isinstance(answer, ModelsScored)
        self.answer, self.body = answer, answer.body
        self.models = self.body["models"]
        self.comparisons = self.body["comparisons"]
