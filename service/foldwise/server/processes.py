"""The front process's handles on the fork server and the workers. Killing a worker is how its work is stopped."""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from foldwise.limits import MIB
from foldwise.server.protocol import (
    AS_IT_IS,
    BACKGROUND_NICENESS,
    IN_CHUNKS,
    LARGE,
    PREFIX,
    READY,
    SMALL,
    WRITTEN,
    Head,
    Job,
    frame,
    read_head,
)

_WARMING_SECONDS = 300  # it compiles the kernels if they are not in the cache
_FORKING_SECONDS = 3
_AT_ONCE = 1 << 16  # bytes of a body that are sent in one piece with its job, so that the worker is woken once
# What Python, C++, Rust, OpenBLAS and the C library print as they give up.
_OUT_OF_MEMORY = re.compile(rb"(?i)MemoryError|bad_alloc|out of memory|memory allocation|cannot allocate")


class WorkerLostError(Exception):
    """The worker ended without an answer. Unless it `had_the_job`, that job cannot have been the cause."""

    def __init__(self, *, had_the_job: bool) -> None:
        self.had_the_job = had_the_job


class Worker:
    """Jobs go over one socket. The other, its lifeline, is its standard error, and closes when either side ends."""

    def __init__(self, jobs: socket.socket, lifeline: socket.socket) -> None:
        self._socket, self._lifeline = jobs, lifeline
        self._pid = 0
        self._last_words = b""
        self._asked = 0.0
        self.idle = True
        self.stepped_back = False

    async def wait_until_ready(self) -> None:
        self._pid = await self._number()

    async def ask(self, job: Job, body: Sequence[bytes | memoryview]) -> Head:
        loop = asyncio.get_running_loop()
        self.idle, self._last_words, self._asked = False, b"", time.monotonic()
        pieces = [frame(job), *body]
        try:
            for piece in [b"".join(pieces)] if job.body_bytes < _AT_ONCE else pieces:
                await loop.sock_sendall(self._socket, piece)
        except OSError:
            raise WorkerLostError(had_the_job=False) from None
        head = read_head(await self._exactly(await self._number()))
        self.idle = head.whole is not None
        return head

    async def write_the_rest(self, caller: int, *, in_chunks: bool) -> bool:
        """Have it write the answer's body to this socket. False if the caller did not take all of it."""
        try:
            socket.send_fds(self._socket, [IN_CHUNKS if in_chunks else AS_IT_IS], [caller])
        except OSError:
            raise WorkerLostError(had_the_job=True) from None
        outcome = await self._receive(1)
        self.idle = True
        return outcome == WRITTEN

    async def _number(self) -> int:
        return int.from_bytes(await self._exactly(PREFIX), "little")

    async def _exactly(self, n_bytes: int) -> bytes:
        found = await self._receive(n_bytes)
        while len(found) < n_bytes:
            found += await self._receive(n_bytes - len(found))
        return found

    async def _receive(self, most: int) -> bytes:
        try:
            try:
                piece = self._socket.recv(most)
            except BlockingIOError:
                piece = await asyncio.get_running_loop().sock_recv(self._socket, most)
        except OSError:  # a socket is reset when its other end closes with bytes unread
            raise WorkerLostError(had_the_job=False) from None
        if not piece:
            raise WorkerLostError(had_the_job=True)
        return piece

    def alive(self) -> bool:
        try:
            while words := self._lifeline.recv(1 << 16):
                self._last_words = (self._last_words + words)[-4096:]
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def said_out_of_memory(self) -> bool:
        self.alive()
        return bool(_OUT_OF_MEMORY.search(self._last_words))

    def seconds_worked(self) -> float:
        """Processor time where the system tells it, so that a job which waits for a core does not look heavy."""
        try:
            fields = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            return time.monotonic()
        in_user_mode, in_the_kernel = map(int, fields[11:13])
        return (in_user_mode + in_the_kernel) / os.sysconf("SC_CLK_TCK")

    def step_back_if_slow(self, seconds: float) -> None:
        """Give the cores to others first. A process cannot take its priority back, so this is its last job."""
        if not self.idle and not self.stepped_back and time.monotonic() - self._asked > seconds and self.alive():
            self.stepped_back = True
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._pid, os.nice(0) + BACKGROUND_NICENESS)

    def kill(self) -> None:
        if self._pid and self.alive():  # the id of one that has ended may be another process's by now
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        self._socket.close()
        self._lifeline.close()


def set_up_libraries(cores: int) -> None:
    """Before they are loaded, here or in the fork server."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pools reserve far more than they use
    os.environ.setdefault("OPENBLAS_NUM_THREADS", str(min(cores, 4)))
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or each new worker's threads spin for 2^28 cycles
    os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")  # small pages take longer to fault than to fill


class ForkServer:
    def __init__(self) -> None:
        environment = dict(os.environ) | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self._orders, theirs = socket.socketpair()
        self._orders.setblocking(False)
        self._warm = False
        program = "from foldwise.server.forkserver import main; main()"
        try:
            with theirs:
                command = [sys.executable, "-P", "-c", program, str(theirs.fileno())]
                self._process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, env=environment, pass_fds=[theirs.fileno()]
                )
        except OSError:
            self._orders.close()
            raise

    async def wait_until_warm(self) -> None:
        async with asyncio.timeout(_WARMING_SECONDS):
            if await asyncio.get_running_loop().sock_recv(self._orders, 1) != READY:
                raise ConnectionError("The fork server ended as it started.")
        self._warm = True

    @property
    def ready(self) -> bool:
        return self._warm and self._process.poll() is None

    async def fork(self, *, large: bool) -> Worker:
        """Raises OSError or WorkerLostError if no worker can be had."""
        with ExitStack() as unless_started:
            with ExitStack() as once_sent:
                ours, theirs = [], []
                for _ in range(2):
                    near, far = socket.socketpair()
                    ours.append(unless_started.enter_context(near))
                    theirs.append(once_sent.enter_context(far).fileno())
                    near.setblocking(False)
                    for end in (near, far):
                        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MIB)
                socket.send_fds(self._orders, [LARGE if large else SMALL], theirs)
            worker = Worker(*ours)
            try:
                await asyncio.wait_for(worker.wait_until_ready(), _FORKING_SECONDS)
            except TimeoutError:
                self.kill()
                raise
            unless_started.pop_all()
        return worker

    def kill(self) -> None:
        self._warm = False
        self._process.kill()
        self._process.wait()
        self._orders.close()
