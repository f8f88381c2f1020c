"""What a format is: a way to read a request, and a way to write an answer."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from foldwise.answer import Answer, Shape
from foldwise.limits import Limits
from foldwise.options import Call
from foldwise.request import Request

Pieces: TypeAlias = Iterator[bytes | memoryview]  # each is made only when it is asked for


@dataclass(frozen=True)
class Deferred:
    """A piece whose length is known before it is made, so that an answer's length can be sent ahead of it."""

    n_bytes: int
    make: Callable[[], bytes | memoryview]

    def __len__(self) -> int:
        return self.n_bytes


Outline: TypeAlias = Iterator[bytes | memoryview | Deferred]


def made(outline: Iterable[bytes | memoryview | Deferred]) -> Pieces:
    return (piece.make() if isinstance(piece, Deferred) else piece for piece in outline)


class Source(NamedTuple):
    """A body without its compression, and in UTF-8 if it is text. `options` came from outside it."""

    call: Call
    body: bytes
    options: Mapping[str, Any]
    limits: Limits
    had_bom: bool = False


@dataclass(frozen=True)
class Codec:
    read: Callable[[Source], Request]
    write: Callable[[Answer], Outline]
    shape: Shape = "table"
