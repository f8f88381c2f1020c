"""A repaired plan, with the caller's own names for its parts."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from foldwise.arrays import Ints, first_rows
from foldwise.dataset.read import column_of
from foldwise.errors import InvalidRequestError
from foldwise.listing import side_names
from foldwise.names import is_fold_column
from foldwise.options import Part, RepairOptions
from foldwise.plan import Layout, Plan
from foldwise.repairs.regrouping import DROP_INSTEAD
from foldwise.request import Request
from foldwise.roles import TEST, Roles, rows_with
from foldwise.schemes.given import Given
from foldwise.table_back import TableBack
from foldwise.values.columns import MIXED, as_text
from foldwise.wording import some


def repaired(old: Plan, roles: Sequence[Roles], request: Request, options: RepairOptions) -> tuple[Plan, TableBack]:
    """`roles` are those of each split. In the caller's table, the new columns take the place of those they mend."""
    _refuse_blanks(old, roles, request, options)
    layout, given = old.layouts[0], column_of(request, "folds")
    names = _names_of_parts(options.parts) if options.parts else None
    if given:
        names = given.values if given.positions is None else given.values.take(given.positions)
        names = as_text(names).dictionary_encode() if names.type == MIXED else names
    if len(old) == 1:
        plan = Plan([Layout(roles[0], Given(old[0].sides, is_column=True))])
        column = side_names(roles[0]) if names is None else _renamed(names, layout.roles(0), roles[0], unused=0)
        mended = layout.name or (given and given.name)
    elif layout.scheme.is_k_fold and options.mode == "move":
        folds = np.full_like(layout.buckets, layout.scheme.n_buckets - 1)  # a final test set is in no split
        for number, split in enumerate(roles):
            folds[rows_with(split, TEST)] = number
        assert names is not None
        plan, column = Plan([replace(layout, buckets=folds)]), _renamed(names, layout.buckets, folds, unused=-1)
        mended = given and given.name
    else:
        plan = Plan([Layout(new, Given(split.sides)) for new, split in zip(roles, old, strict=True)])
        titles = [split.name if split.name in request.header else f"split_{number}" for number, split in enumerate(old)]
        plan.columns = {str(title): side_names(new) for title, new in zip(titles, roles, strict=True)}
        outdated = given.name if given else next(filter(is_fold_column, request.columns.get("splits", ())), None)
        return plan, replace(TableBack.of(request, None), filled_in=tuple(plan.columns), emptied=outdated)
    title = (
        options.column
        or (mended if mended in request.header or request.original else None)
        or ("part" if options.parts else "fold")
    )
    plan.columns = {title: column}
    back = TableBack.of(request, title)
    return plan, replace(back, filled_in=(mended,) if mended else (), names_files=bool(options.parts))


def _refuse_blanks(old: Plan, roles: Sequence[Roles], request: Request, options: RepairOptions) -> None:
    """A test row without its label is of no use in training."""
    if not request.uneven or "mode" in options.model_fields_set:
        return
    if any((new != split.roles).any() for new, split in zip(roles, old, strict=True)):
        detail = (
            f"Not every table has {some(request.uneven)}, so the rows that move would have blanks. {DROP_INSTEAD} "
            'If the blanks do no harm, set it to "move".'
        )
        raise InvalidRequestError("missing_column", "mode", detail)


def _names_of_parts(parts: list[Part]) -> pa.Array:
    """A file goes by its name without folder and endings, if that tells them apart."""
    names = [
        re.split(r"[/\\]", part.name)[-1].partition(".")[0] if part.name == part.file else part.name for part in parts
    ]
    if len(set(names)) < len(names):
        names = [re.sub(r"\W+", "_", part.name).strip("_") for part in parts]
    return pa.array(names).take(np.repeat(np.arange(len(parts)), [part.n_rows for part in parts]))


def _renamed(names: pa.Array, old: Ints, new: Ints, unused: int) -> pa.Array:
    """A row that moves is called what the first row of its new part was."""
    bound = int(max(old.max(), new.max())) + 1
    sources = np.where(old == new, np.arange(len(old)), first_rows(old, bound).take(new))
    return names.take(pa.array(sources, mask=new == unused))
