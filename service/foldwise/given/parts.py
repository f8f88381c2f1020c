"""Splits given as separate tables, such as train.csv and test.csv, whose rows follow each other."""

import re
from itertools import accumulate, combinations

import numpy as np

from foldwise.arrays import narrow
from foldwise.errors import InvalidRequestError
from foldwise.given.columns import SIDE_WORDS
from foldwise.options import Part
from foldwise.plan import Layout, Placed, Plan
from foldwise.roles import ROLES, TEST, TRAIN, TWO_SIDES, VALIDATION
from foldwise.schemes.combinations import Combinations
from foldwise.schemes.given import Given

_SIDE_WORD = re.compile(rf"(?<![a-z])({'|'.join(SIDE_WORDS)})(?:val|set|data|ed)?(?![a-z])")
_UNUSED = "unused"  # as the command names the file of the rows in a gap


def _side_word(steps: list[str]) -> str | None:
    """The word for a side in the steps of a path. A file's name counts before its folders'."""
    for step in reversed(steps):
        text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", step).casefold()
        if text.partition(".")[0] == _UNUSED:
            return _UNUSED
        words = _SIDE_WORD.findall(text)
        if len({SIDE_WORDS[word] for word in words}) == 1:
            return str(words[0])
    return None


def _roles(words: list[str | None]) -> list[int | None]:
    """Parts are one side only if one word names them, as shards are. dev and eval are checked against each other."""
    roles = {word: SIDE_WORDS.get(word, 0) for word in words if word}
    if "eval" in roles and TEST not in roles.values():
        roles["eval"] = TEST
    first_word = {role: word for word, role in reversed(roles.items())}
    known = {word: role for word, role in roles.items() if role == TRAIN or first_word[role] == word}
    return [known.get(word or "") for word in words]


def place(parts: list[Part], n_rows: int) -> list[Placed]:
    """The parts in use, from training to test. Those whose names do not say stay in their order, in the middle."""
    ends = list(accumulate(part.n_rows for part in parts))
    if ends[-1] != n_rows:
        detail = f"The `parts` have {ends[-1]:,} rows together, but the columns have {n_rows:,}. Correct their sizes."
        raise InvalidRequestError("length_mismatch", "parts", detail)
    paths = [re.split(r"[/\\]", part.name) for part in parts]
    while all(len(steps) > 1 and steps[0] == paths[0][0] for steps in paths):  # a folder of them all says nothing
        paths = [steps[1:] for steps in paths]
    placed = [
        Placed(part.name, part.file, end - part.n_rows, end, role)
        for part, role, end in zip(parts, _roles(list(map(_side_word, paths))), ends, strict=True)
    ]
    return sorted((part for part in placed if part.role != 0), key=lambda part: part.role or VALIDATION)


def pairs_to_check(parts: list[Placed]) -> list[tuple[Placed, Placed]]:
    return [(one, other) for one, other in combinations(parts, 2) if one.role is None or one.role != other.role]


def from_parts(parts: list[Placed], n_rows: int) -> Plan:
    """One split if the names or their order give the sides; else each part is a fold."""
    if not pairs_to_check(parts):
        detail = 'The `parts` are all one side. Send at least two, with names such as "train" and "test".'
        raise InvalidRequestError("invalid_splits", "parts", detail)
    named = [part.role for part in parts if part.role]
    if len(named) == len(parts):
        first, last = named[0], named[-1]
        roles = [{first: TRAIN, last: TEST}.get(role, VALIDATION) for role in named]
    elif len(parts) <= len(ROLES):
        roles = [TRAIN, TEST] if len(parts) == 2 else list(ROLES.values())
    else:
        return _as_folds(parts, n_rows)
    by_row = np.zeros(n_rows, np.int8)
    for part, role in zip(parts, roles, strict=True):
        by_row[part.start : part.stop] = role
    return Plan([Layout(by_row, Given(tuple(ROLES) if VALIDATION in roles else TWO_SIDES, is_column=True))])


def _as_folds(parts: list[Placed], n_rows: int) -> Plan:
    folds = np.full(n_rows, -1)
    for number, part in enumerate(parts):
        folds[part.start : part.stop] = number
    if (folds < 0).any():
        raise InvalidRequestError("invalid_splits", "parts", f"Folds have no {_UNUSED} rows. Leave that part out.")
    return Plan([Layout(narrow(folds, len(parts)), Combinations(len(parts)), names=[part.title for part in parts])])
