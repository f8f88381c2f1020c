"""Prints `keywords.py` from the option models, since an editor reads source and cannot run them. See `make spec`."""

import types
from collections.abc import Iterator
from textwrap import shorten
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from foldwise.options import (
    COLUMNS,
    Buffer,
    Design,
    Duplicates,
    InspectOptions,
    Model,
    RepairOptions,
    ScoreOptions,
    Span,
    SplitOptions,
    TimeCheck,
    VerifyOptions,
)

_HEAD = '''"""The keywords of the Python calls. Written by `make spec` from `options.py`; change them there."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

Span: TypeAlias = float | str | timedelta | np.timedelta64 | np.number[Any]'''

# Python takes more forms of these than JSON can carry.
_WIDER = {
    "pinned": "Any",
    "links": "Iterable[Any] | None",
    "splits": "Iterable[Any] | None",
    "cutoffs": "Iterable[Any] | None",
    "parts": "Mapping[Any, Any] | None",
    "id_pattern": "str | re.Pattern[str] | Sequence[str] | Mapping[str, str] | None",
}
_OF_ROWS = {"links", "n_rows", "parts", "inner", "output", "column"}
_NOT_COUNTED = {
    "groups",
    "labels",
    "weights",
    "times",
    "end_times",
    "per",
    "features",
    "duplicates",
    "buffer",
    "n_repeats",
    "n_test_folds",
}
# Each class, its model, and what the call does not take or has a parameter of its own for.
_CLASSES: list[tuple[str, type[Model], set[str]]] = [
    ("DuplicatesKeywords", Duplicates, set()),
    ("BufferKeywords", Buffer, set()),
    ("DesignKeywords", Design, set()),
    ("TimeCheckKeywords", TimeCheck, set()),
    ("SplitKeywords", SplitOptions, set(SplitOptions.columns)),
    ("VerifyKeywords", VerifyOptions, {"groups", "times", "folds", "splits"}),
    ("RepairKeywords", RepairOptions, {"groups", "times", "folds", "splits"}),
    ("InspectKeywords", InspectOptions, set(InspectOptions.columns)),
    ("ScoreKeywords", ScoreOptions, set(ScoreOptions.columns)),
    ("SplitterKeywords", SplitOptions, _OF_ROWS | {"pinned", "validation_size"}),
    ("AssignKeywords", SplitOptions, _OF_ROWS | _NOT_COUNTED),
]


def source() -> str:
    return "\n\n\n".join([_HEAD, *("\n".join(_lines(*entry)) for entry in _CLASSES)])


def _lines(name: str, model: type[Model], left_out: set[str]) -> Iterator[str]:
    fields = {column: ("Any", COLUMNS[column]) for column in getattr(model, "columns", ())}
    for option, field in model.model_fields.items():
        written = _WIDER.get(option) or _written(field.annotation).removesuffix(" | None") + " | None"
        fields[option] = written, field.description or ""
    yield f"class {name}(TypedDict, total=False):"
    for option, (written, description) in fields.items():
        if option not in left_out:
            yield f"    {option}: {written}"
            yield f'    r"""{shorten(description, 108)}"""'


def _written(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation == Span:
        return "Span"
    if origin is Annotated:
        return _written(parts[0])
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin in (Union, types.UnionType):
        return " | ".join(map(_written, parts))
    if origin is list:
        return f"Sequence[{_written(parts[0])}]"
    if annotation is types.NoneType:
        return "None"
    return f"{annotation.__name__}Keywords" if issubclass(annotation, Model) else str(annotation.__name__)


if __name__ == "__main__":
    print(source())
