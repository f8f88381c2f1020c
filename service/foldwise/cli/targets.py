"""The files that the command writes."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from foldwise import formats, media
from foldwise.answer import Answer, SplitsMade
from foldwise.errors import InvalidRequestError, UnsupportedFormatError
from foldwise.listing import fold_column, side_names
from foldwise.roles import ROLES
from foldwise.values.columns import as_text
from foldwise.wording import quote, some

_PART = "{part}"


class Target(NamedTuple):
    path: str
    media_type: str

    @property
    def is_per_part(self) -> bool:
        return _PART in self.path and self.media_type != media.HTML


def answer_type(path: str | None) -> str:
    ending = ".csv" if path in (None, "-") else Path(path or "").suffix.lower()
    if ending not in media.ENDINGS:
        detail = f"The ending of {quote(path)} names no format. Use one of {' '.join(media.ENDINGS)}."
        raise UnsupportedFormatError("unsupported_format", "out", detail)
    return media.ENDINGS[ending]


def check_targets(sources: list[str], paths: list[str]) -> None:
    places = [path if path == "-" else Path(path).resolve() for path in paths]
    if len(set(places)) < len(places) or {Path(source).resolve() for source in sources} & set(places):
        detail = "An output would overwrite an input or another output. Give each a file of its own."
        raise InvalidRequestError("invalid_option", "out", detail)


def write_all(answer: Answer, targets: list[Target], sources: list[str]) -> list[str]:
    """Returns the paths that `{part}` stood for."""
    jobs = [(answer, target) for target in targets if not target.is_per_part]
    parts = [job for target in targets if target.is_per_part for job in _per_part(answer, target)]
    check_targets(sources, [target.path for _, target in [*jobs, *parts]])
    for one, target in [*parts, *jobs]:
        _write(one, target)
    return [target.path for _, target in parts]


def _per_part(answer: Answer, target: Target) -> Iterator[tuple[Answer, Target]]:
    """Rows that a gap leaves out get a file too, so that none is lost."""
    assert isinstance(answer, SplitsMade)
    column = fold_column(answer.plan)
    if column is None and len(answer.plan) == 1:
        column = side_names(answer.plan[0].roles)
    if column is None or target.media_type == media.JSON:
        detail = (
            "{part} needs a table format, and splits that give each row one part or fold. Leave it out, and "
            'ask for `"output": "table"`, which has a column for each split.'
        )
        raise InvalidRequestError("output_not_supported", "out", detail)
    names = pc.fill_null(as_text(column), "unused").dictionary_encode()
    _refuse_stale_files(target, names.dictionary.to_pylist())
    for name in sorted(names.dictionary.to_pylist()):
        rows = np.flatnonzero(names.indices.to_numpy() == names.dictionary.index(name).as_py())
        yield (
            replace(answer, only_rows=rows),
            target._replace(path=target.path.replace(_PART, re.sub(r"^\.|[^\w. =+-]", "_", name))),
        )


def _refuse_stale_files(target: Target, names: list[str]) -> None:
    """A test.csv of an earlier split would leak with the new files beside it."""
    others = [name for name in (*ROLES, "unused", *map(str, range(len(names) + 1))) if name not in names]
    if stale := [path for name in others if Path(path := target.path.replace(_PART, name)).exists()]:
        detail = (
            f"{some(stale)} would be left from other splits, beside the new files. Remove that, or write elsewhere."
        )
        raise InvalidRequestError("invalid_option", "out", detail)


def _write(answer: Answer, target: Target) -> None:
    pieces = formats.write(answer, target.media_type)
    pieces = chain([next(pieces, b""), next(pieces, b"")], pieces)  # a refusal must leave no file behind
    if target.path == "-":
        sys.stdout.buffer.writelines(pieces)
        if target.media_type == media.JSON:
            sys.stdout.buffer.write(b"\n")
        return
    Path(target.path).parent.mkdir(parents=True, exist_ok=True)
    with open(target.path, "wb") as file:
        file.writelines(pieces)
