"""Splits given as columns: of folds, of part names, or of flags."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import first_rows, narrow
from foldwise.errors import InvalidRequestError
from foldwise.given.size import check_size
from foldwise.limits import Limits
from foldwise.names import SplitNumber, loosely, split_number
from foldwise.plan import Layout, Plan
from foldwise.roles import ROLES, TEST, TRAIN, TWO_SIDES, VALIDATION
from foldwise.schemes.combinations import Combinations
from foldwise.schemes.final_test import FoldsAndTest
from foldwise.schemes.given import Given
from foldwise.values.columns import Column, brief, is_text
from foldwise.values.ids import Ids, read_ids
from foldwise.wording import quote, some

SIDE_WORDS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["validation", "validate", "valid", "val", "dev", "eval"], VALIDATION),
    **dict.fromkeys(["test", "testing", "holdout"], TEST),
}
_YES, _NO = {"true", "t", "yes", "y"}, {"false", "f", "no", "n"}
_FLAG_NAME = re.compile(rf"(?:is_?|in_)?({'|'.join(SIDE_WORDS)})(?:_set|_flag|_mask)?")
_ALWAYS_TRAINS = "-1"  # as in scikit-learn's PredefinedSplit


def from_folds(column: Column, n_rows: int, limits: Limits) -> Plan:
    """Part names make one split, and so does a flag; any other values make a k-fold."""
    ids = read_ids(column, normalize=True)
    texts = ids.texts.to_pylist() if ids.count <= len(SIDE_WORDS) else [""]
    if texts and all(text in SIDE_WORDS for text in texts):
        return Plan([_by_name(ids, is_column=True)])
    if flagged := _by_flag(ids, texts):
        return Plan([flagged])
    if {SIDE_WORDS.get(text) for text in texts} >= {TRAIN, TEST}:
        unknown = some([text for text in texts if text not in SIDE_WORDS])
        detail = (
            f"{column.title} holds train and test, but also {unknown}, so it is neither one split nor a k-fold. "
            "Name every row train, validation or test, and leave unused rows empty."
        )
        raise InvalidRequestError("invalid_splits", "folds", detail)
    if ids.has_missing:
        remedy = "In a k-fold every row needs one. Fill them in, or send `splits`, which can leave rows out."
        column.refuse_rows("missing_folds", ids.codes == ids.count, "no fold", remedy, show=False)
    limits.check("max_splits", ids.count, "folds", "Check that `folds` is the right column.", "folds")
    names = brief(ids.values(first_rows(ids.codes, ids.count)))
    k_fold = Plan([Layout(narrow(ids.codes, ids.count), Combinations(ids.count), names=names)])
    never_tested, final = (ids.texts.index(name).as_py() for name in (_ALWAYS_TRAINS, "test"))
    if final >= 0 and never_tested < 0 and ids.count > 2:
        order = np.argsort(np.arange(ids.count) == final, kind="stable")
        buckets = narrow(np.argsort(order), ids.count).take(ids.codes)
        return Plan([Layout(buckets, FoldsAndTest(ids.count - 1), names=[names[fold] for fold in order])])
    if never_tested < 0 or ids.count == 1:
        return k_fold
    check_size(ids.count, n_rows, limits)
    tested = [fold for fold in range(ids.count) if fold != never_tested]
    return Plan([Layout(k_fold[fold].roles, Given(TWO_SIDES), name=str(names[fold])) for fold in tested])


def _by_flag(ids: Ids, texts: list[str]) -> Layout | None:
    """True marks the test rows, unless the column's name says train. 0 and 1 are a flag only under a flag's name."""
    name = loosely(ids.name)
    yes, no = ({*_YES, "1"}, {*_NO, "0"}) if _FLAG_NAME.fullmatch(name) else (_YES, _NO)
    if not texts or not set(texts) <= yes | no:
        return None
    marks_train = "train" in name and "test" not in name
    roles = [TRAIN if (text in yes) == marks_train else TEST for text in texts]
    return Layout(np.array([*roles, 0], np.int8).take(ids.codes), Given(TWO_SIDES, is_column=True))


def from_split_columns(columns: list[Column]) -> Plan:
    outer: list[tuple[float, Layout]] = []
    inner: list[tuple[SplitNumber, Layout]] = []
    for column in columns:
        number = split_number(column.name)
        if (layout := _of_sides(column, required=number is not None)) is None:
            continue
        if number is None or number.inner is None:
            outer.append((np.inf if number is None else number.outer, layout))
        else:
            inner.append((number, layout))
    outer.sort(key=lambda numbered: numbered[0])
    counts = Counter(number for number, _ in outer)
    nested: dict[float, list[Layout]] = {}
    for number, layout in sorted(inner, key=lambda numbered: numbered[0]):
        if counts[number.outer] != 1:
            detail = (
                f"The table has {quote(layout.name)}, but {counts[number.outer]} columns for split_{number.outer}. "
                "It needs exactly one, to be checked against."
            )
            raise InvalidRequestError("invalid_splits", "splits", detail)
        nested.setdefault(number.outer, []).append(layout)
    plan = Plan([layout for _, layout in outer])
    if nested:
        plan.inner = [Plan(nested[number]) if number in nested else None for number, _ in outer]
    return plan


def _of_sides(column: Column, *, required: bool) -> Layout | None:
    """A column whose name only begins like a split's is one if it names a side."""
    if not required and not (is_text(column.values) and _names_a_side(column.distinct().values)):
        return None
    ids = read_ids(column, normalize=True)
    unknown = np.array([text not in SIDE_WORDS for text in ids.texts.to_pylist()], bool)
    if unknown.any():
        remedy = "Each cell must be train, validation, test or empty."
        column.refuse_rows("invalid_splits", np.append(unknown, False)[ids.codes], "a value that is no side", remedy)
    return replace(_by_name(ids), name=column.name)


def names_the_sides(values: pa.Array) -> bool:
    """Whether a column holds nothing but the names of two or three sides."""
    if not is_text(values.dictionary if pa.types.is_dictionary(values.type) else values):
        return False
    for part in values[:100], values:
        words = {text.strip().casefold() for text in part.unique().to_pylist() if text}
        if not words <= SIDE_WORDS.keys():
            return False
    return len(words) == len({SIDE_WORDS[word] for word in words}) > 1


def _names_a_side(texts: pa.Array) -> bool:
    return bool(pc.any(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(texts)), pa.array(list(SIDE_WORDS)))).as_py())


def _by_name(ids: Ids, *, is_column: bool = False) -> Layout:
    roles = [SIDE_WORDS[text] for text in ids.texts.to_pylist()]
    if len(set(roles)) < len(roles):
        names = some([text for text in ids.texts.to_pylist() if roles.count(SIDE_WORDS[text]) > 1])
        detail = f"{quote(ids.name)} holds {names}, which mean the same side. Use train, validation and test."
        raise InvalidRequestError("invalid_splits", "folds", detail)
    if TEST not in roles:  # the only part that is held out is the test side, whatever its name
        roles = [TEST if role == VALIDATION else role for role in roles]
    sides = tuple(ROLES) if VALIDATION in roles else TWO_SIDES
    return Layout(np.array([*roles, 0], np.int8).take(ids.codes), Given(sides, is_column))
