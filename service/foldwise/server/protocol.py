"""What the front process and a worker say to each other over their socket.

A new worker sends its process id. The front sends a Job, then the body. The worker sends a Head, then the answer in
frames, the last of them empty. A frame is its length in eight bytes, then that many bytes.
"""

import pickle
from dataclasses import dataclass

from foldwise.limits import Limits
from foldwise.media import Format
from foldwise.options import Call

PREFIX = 8
BACKGROUND_NICENESS = 10  # of heavy jobs, so that probes and light requests get the cores first
READY = b"R"  # from the fork server, once it is warm
SMALL, LARGE = b"S", b"L"  # to the fork server, with the ends of a new worker's two sockets


@dataclass(frozen=True)
class Job:
    call: Call
    form: Format
    accept: str
    query: bytes
    body_bytes: int
    limits: Limits
    takes_anything: bool = False  # the caller named no type, so their own table comes back in its own


@dataclass(frozen=True)
class Head:
    status: int
    headers: dict[str, str]
    code: str | None = None  # of the problem, for the log and the metrics
    whole: bytes | None = None  # a short answer, after which no frames follow
    held_bytes: int = 0  # what the worker keeps while it streams
    needs_bytes: int = 0  # the grant was too small
    fault: str | None = None  # the type and place of an unexpected exception


def prefix(length: int) -> bytes:
    return length.to_bytes(PREFIX, "little")


def frame(message: Job | Head) -> bytes:
    payload = pickle.dumps(message)
    return prefix(len(payload)) + payload
