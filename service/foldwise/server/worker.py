"""A worker process: it answers one job at a time until its socket closes, or until it is killed."""

import gc
import os
import select
import socket
import sys
import threading
from contextlib import suppress

from foldwise.formats.codec import Pieces
from foldwise.limits import MIB
from foldwise.server.admission import IDLE_HEAP, SMALL_GRANT
from foldwise.server.jobs import rehearse, respond, start_threads
from foldwise.server.memory import Memory
from foldwise.server.protocol import BACKGROUND_NICENESS, IN_CHUNKS, PREFIX, STOPPED, WRITTEN, frame, prefix, read_job


def _end_with_the_front_process(lifeline: socket.socket) -> None:
    """The front process never writes to the lifeline, so it becomes readable only by being closed."""
    select.select([lifeline], [], [])
    os._exit(1)


def _write_to_the_caller(front: socket.socket, pieces: Pieces, stall_seconds: float) -> bytes:
    """Through the front process, a long answer would take twice as long."""
    framing, sockets, _, _ = socket.recv_fds(front, 1, 1)
    if not sockets:  # the front process has gone, or no file descriptor is free
        return STOPPED
    with socket.socket(fileno=sockets[0]) as caller:
        caller.settimeout(stall_seconds)
        for piece in pieces:
            for start in range(0, len(piece), MIB):
                part = memoryview(piece)[start : start + MIB]
                try:
                    caller.sendall(b"".join([b"%x\r\n" % len(part), part, b"\r\n"]) if framing == IN_CHUNKS else part)
                except OSError:
                    return STOPPED
    return WRITTEN


def work(connection: socket.socket, lifeline: socket.socket, *, large: bool) -> None:
    # A library's last words tell whether memory ran out. They may also quote ids, so they must not reach the log.
    lifeline.setblocking(False)
    os.dup2(lifeline.fileno(), sys.stderr.fileno())
    threading.Thread(target=_end_with_the_front_process, args=(lifeline,), daemon=True).start()
    start_threads()
    memory = Memory(IDLE_HEAP if large else SMALL_GRANT)
    if large:
        os.nice(BACKGROUND_NICENESS)
        gc.disable()  # it would scan the lists of a large JSON body over and over as they are made
    else:
        rehearse(memory)
    connection.setblocking(True)
    with connection.makefile("rb") as incoming, suppress(ConnectionError):
        connection.sendall(prefix(os.getpid()))
        while length := incoming.read(PREFIX):
            job = read_job(incoming.read(int.from_bytes(length, "little")))
            head, pieces = respond(job, [incoming.read(job.body_bytes)], memory)
            connection.sendall(frame(head))
            if head.whole is None:
                with memory.ceiling(job.limits.memory_bytes):
                    connection.sendall(_write_to_the_caller(connection, pieces, job.stall_seconds))
            del head, pieces
            if large:
                gc.collect()
                memory.release()
