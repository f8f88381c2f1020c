"""What the front process and a worker say to each other over their socket.

A new worker sends its process id. The front sends a Job, then the body. The worker sends a Head. Each of the two is a
frame: its length in eight bytes, then that many bytes. If the answer is not whole in its Head, the front sends the
caller's socket, and the worker writes the rest to that and says whether it all went out.
"""

import msgspec

from foldwise.limits import Limits
from foldwise.media import Format
from foldwise.options import Call

PREFIX = 8
BACKGROUND_NICENESS = 10  # of heavy jobs, so that probes and light requests get the cores first
READY = b"R"  # from the fork server, once it is warm
SMALL, LARGE = b"S", b"L"  # to the fork server, with the ends of a new worker's two sockets
IN_CHUNKS, AS_IT_IS = b"C", b"A"  # to a worker, with the caller's socket
WRITTEN, STOPPED = b"W", b"X"  # from the worker, after that


class Job(msgspec.Struct, frozen=True, array_like=True):
    call: Call
    form: Format
    accept: str
    query: bytes
    body_bytes: int
    limits: Limits
    stall_seconds: float
    takes_anything: bool = False  # the caller named no type, so their own table comes back in its own


class Head(msgspec.Struct, frozen=True, array_like=True):
    status: int
    headers: dict[str, str]
    code: str | None = None  # of the problem, for the log and the metrics
    whole: bytes | None = None  # a short answer, which the front process sends
    # Of a long one. The front process sends it, or a caller with all of the answer could hang up on a busy worker.
    last_byte: bytes = b""
    held_bytes: int = 0  # what the worker keeps while it streams
    needs_bytes: int = 0  # the grant was too small
    fault: str | None = None  # the type and place of an unexpected exception


read_job, read_head = msgspec.msgpack.Decoder(Job).decode, msgspec.msgpack.Decoder(Head).decode


def prefix(length: int) -> bytes:
    return length.to_bytes(PREFIX, "little")


def frame(message: Job | Head) -> bytes:
    payload = msgspec.msgpack.encode(message)
    return prefix(len(payload)) + payload
