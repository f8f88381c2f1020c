"""The front process's side of the workers. Killing one is how its work is stopped, whatever it is doing."""

import asyncio
import multiprocessing
import os
import pickle
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from foldwise.limits import MIB
from foldwise.server.admission import Admission, Lane
from foldwise.server.protocol import PREFIX, Head, Job, frame
from foldwise.server.worker import work


class WorkerLostError(Exception):
    """The worker ended without an answer, as some libraries do when they run out of memory."""


class Worker:
    def __init__(self, *, large: bool) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            for end in (self._socket, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MIB)
            context = multiprocessing.get_context("forkserver")
            self._process = context.Process(target=work, args=(theirs,), kwargs={"large": large})
            self._process.start()
            self._socket.recv(PREFIX, socket.MSG_WAITALL)  # it says when it is ready
        self._socket.setblocking(False)
        self.idle = True

    async def ask(self, job: Job, body: Sequence[bytes]) -> Head:
        loop = asyncio.get_running_loop()
        self.idle = False
        try:
            for piece in (frame(job), *body):
                await loop.sock_sendall(self._socket, piece)
        except OSError:
            raise WorkerLostError from None
        head: Head = pickle.loads(b"".join([piece async for piece in self._frame()]))
        self.idle = head.whole is not None
        return head

    async def pieces(self) -> AsyncIterator[bytes]:
        """The rest of an answer that is not whole in its head."""
        while not self.idle:
            empty = True
            async for piece in self._frame():
                empty = False
                yield piece
            self.idle = empty

    async def _frame(self) -> AsyncIterator[bytes]:
        length = b""
        while len(length) < PREFIX:
            length += await self._receive(PREFIX - len(length))
        left = int.from_bytes(length, "little")
        while left:
            piece = await self._receive(min(left, MIB))
            left -= len(piece)
            yield piece

    async def _receive(self, most: int) -> bytes:
        try:
            try:
                piece = self._socket.recv(most)
            except BlockingIOError:
                piece = await asyncio.get_running_loop().sock_recv(self._socket, most)
        except OSError:
            piece = b""
        if not piece:
            raise WorkerLostError
        return piece

    def alive(self) -> bool:
        """An idle worker says nothing, so anything to read is the end of its socket."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def kill(self) -> None:
        self._process.kill()
        self._socket.close()


class Pool:
    """Idle workers for each lane. A new one is a fork of a warm process, so it is ready in milliseconds."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._idle: dict[str, list[Worker]] = {admission.small.name: [], admission.large.name: []}
        self._forking = asyncio.Lock()

    async def start(self) -> None:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pools reserve far more than they use
        os.environ.setdefault("OPENBLAS_NUM_THREADS", str(min(self._admission.cores, 4)))
        multiprocessing.set_forkserver_preload(["foldwise.server.warm"])
        for lane in (self._admission.small, self._admission.large):
            async with self.worker(lane):
                pass

    @asynccontextmanager
    async def worker(self, lane: Lane) -> AsyncIterator[Worker]:
        """A worker for one job. Unless it has finished that job by the end, it is killed."""
        idle = self._idle[lane.name]
        while idle and not idle[-1].alive():
            idle.pop().kill()
        if idle:
            worker = idle.pop()
        else:
            async with self._forking:
                worker = await asyncio.to_thread(Worker, large=lane is self._admission.large)
        try:
            yield worker
        finally:
            if worker.idle and len(idle) < lane.places:
                idle.append(worker)
            else:
                worker.kill()

    def close(self) -> None:
        for process in multiprocessing.active_children():
            process.kill()
