"""Column names: when two are the same, and the one rule by which /verify finds the splits in a table."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

_BEGINS = re.compile(r"split[_.]?[0-9]")
_NUMBERED = re.compile(r"split[_.]?([0-9]{1,9})(?:[_.]?inner[_.]?([0-9]{1,9}))?")


class SplitNumber(NamedTuple):
    outer: int
    inner: int | None


def loosely(name: str) -> str:
    """A column's name without its case, its stray spaces, and the choice between space, dash and underscore."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).casefold().strip().strip("\ufeff\u200b"))


def find_split_columns(header: Iterable[str]) -> list[str]:
    """The columns that begin like `split_0`, and with them a `fold` column, which /folds writes beside them."""
    names = list(dict.fromkeys(header))
    found = [name for name in names if _BEGINS.match(loosely(name))]
    return found + list(filter(is_fold_column, names)) if found else []


def is_fold_column(name: str) -> bool:
    return loosely(name) == "fold"


def split_number(name: str) -> SplitNumber | None:
    """None for a name such as `split_0_x`, which a join leaves, or `split_0_score`."""
    if match := _NUMBERED.fullmatch(loosely(name)):
        return SplitNumber(int(match[1]), None if match[2] is None else int(match[2]))
    return None
