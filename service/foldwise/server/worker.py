"""A worker process: it answers one job at a time until its socket closes, or until it is killed."""

import gc
import os
import pickle
import select
import socket
import sys
import threading
from contextlib import suppress

from foldwise.server.admission import IDLE_HEAP, SMALL_GRANT
from foldwise.server.jobs import rehearse, respond, start_threads
from foldwise.server.memory import Memory
from foldwise.server.protocol import BACKGROUND_NICENESS, PREFIX, frame, prefix


def _end_with_the_front_process(lifeline: socket.socket) -> None:
    """The front process never writes to the lifeline, so it becomes readable only by being closed."""
    select.select([lifeline], [], [])
    os._exit(1)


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
            job = pickle.loads(incoming.read(int.from_bytes(length, "little")))
            head, pieces = respond(job, [incoming.read(job.body_bytes)], memory)
            connection.sendall(frame(head))
            if head.whole is None:
                with memory.ceiling(job.limits.memory_bytes):
                    for piece in pieces:
                        connection.sendall(prefix(len(piece)))
                        connection.sendall(piece)
                connection.sendall(prefix(0))
            del head, pieces
            if large:
                gc.collect()
                memory.release()
