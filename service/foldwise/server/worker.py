"""A worker process: it answers one job at a time until its socket closes, or until it is killed."""

import gc
import multiprocessing
import os
import pickle
import socket
import threading
from contextlib import suppress

from foldwise.server.admission import IDLE_HEAP, SMALL_GRANT
from foldwise.server.memory import Memory
from foldwise.server.protocol import PREFIX, frame, prefix


def _end_with_the_front_process() -> None:
    if front := multiprocessing.parent_process():
        front.join()
        os._exit(1)


def work(connection: socket.socket, *, large: bool) -> None:
    # The process that workers are forked from has the engine loaded and warm; the front process never loads it.
    from foldwise.server.jobs import respond, start_threads

    if large:
        os.nice(5)  # probes and small requests get the cores first
        gc.disable()  # it would scan the lists of a large JSON body over and over as they are made
    threading.Thread(target=_end_with_the_front_process, daemon=True).start()
    start_threads()
    connection.setblocking(True)
    memory = Memory(IDLE_HEAP if large else SMALL_GRANT)
    with connection.makefile("rb") as incoming, suppress(ConnectionError):
        connection.sendall(prefix(0))
        while length := incoming.read(PREFIX):
            job = pickle.loads(incoming.read(int.from_bytes(length, "little")))
            head, pieces = respond(job, [incoming.read(job.body_bytes)], memory)
            connection.sendall(frame(head))
            if head.whole is None:
                for piece in pieces:
                    connection.sendall(prefix(len(piece)))
                    connection.sendall(piece)
                connection.sendall(prefix(0))
            del head, pieces
            if large:
                gc.collect()
                memory.release()
