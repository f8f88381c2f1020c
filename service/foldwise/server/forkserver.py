"""The process that workers are forked from. It is reached over a socket pair, so no file can go missing under it."""

import os
import signal
import socket
import sys
import traceback
from contextlib import suppress

from foldwise.server.protocol import LARGE, READY


def main() -> None:
    """Fork a worker for each order, until the front process closes the socket."""
    # A signal to the whole process group must leave the workers to finish; they end when the front process does.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from foldwise.server import warm, worker

    warm.up()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel then reaps the workers
    with socket.socket(fileno=int(sys.argv[1])) as orders, suppress(ConnectionError):
        orders.sendall(READY)
        while True:
            kind, ends, _, _ = socket.recv_fds(orders, 1, 2)
            if len(ends) != 2:  # the front process has gone, or no file descriptor is free
                return
            # If there is no room for a process, closing the ends tells the front process so.
            with socket.socket(fileno=ends[0]) as jobs, socket.socket(fileno=ends[1]) as lifeline, suppress(OSError):
                if os.fork() == 0:
                    try:
                        orders.close()
                        worker.work(jobs, lifeline, large=kind == LARGE)
                    except BaseException:
                        traceback.print_exc()
                    finally:
                        os._exit(0)
