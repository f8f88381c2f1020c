"""`test_size` and `validation_size`, each a share or a whole count."""

from foldwise.dataset.model import Dataset
from foldwise.errors import InvalidRequestError
from foldwise.options import Design


def share_of(size: float, data: Dataset, design: Design, field: str = "test_size") -> float:
    """A count is of groups where their number is what is balanced, and else of rows."""
    if size < 1:
        return size
    by_group = design.balance in ("count", "random")
    total = data.units.count if by_group else data.total_weight * data.weight_unit
    if size >= total:
        noun = "groups" if by_group and data.groups else "rows"
        detail = (
            f"`{field}` is {size:g}, but there are only {total:g} {noun}. Give a smaller count, or a share below 1."
        )
        raise InvalidRequestError("invalid_option", field, detail)
    return size / total
