"""One call, from its upload to its last byte: admitted, handed to a worker, and stopped if it must be."""

import asyncio
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from msgspec import structs
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from foldwise import media
from foldwise.errors import FoldwiseError
from foldwise.limits import Limits, out_of_memory
from foldwise.options import Call
from foldwise.server.admission import SMALL_BODY, TRIAL_SECONDS, Admission, Lane, Ticket
from foldwise.server.line import LINE, Line
from foldwise.server.memory import Memory
from foldwise.server.observe import log
from foldwise.server.pool import Pool
from foldwise.server.problems import problem
from foldwise.server.processes import Worker, WorkerLostError
from foldwise.server.protocol import Head, Job
from foldwise.server.refusals import busy, is_shortage, past_the_deadline, shutting_down, with_status, worker_lost
from foldwise.server.settings import Settings
from foldwise.server.upload import Upload

_MOST_LOSSES = 8  # of workers that were already ending when they were given the job
_STREAM_SECONDS = 1.0  # after this a download waits on its reader, and gives back its core and unused memory


class _ClientLeftError(Exception):
    pass


class _TooSlowError(Exception):
    """The job used up its lane's slice of time."""


class _NeedsMemoryError(Exception):
    def __init__(self, n_bytes: int) -> None:
        self.n_bytes = n_bytes


@dataclass(frozen=True)
class Endpoint:
    call: Call
    settings: Settings
    limits: Limits
    admission: Admission
    pool: Pool
    memory: Memory

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _Exchange(self, scope, receive, send).run()


@lru_cache(maxsize=16)
def _granting(limits: Limits, n_bytes: int) -> Limits:
    return replace(limits, memory_bytes=n_bytes)


async def _end_if_heavy(worker: Worker, time_slice: asyncio.Timeout) -> None:
    before = worker.seconds_worked()
    while True:
        await asyncio.sleep(TRIAL_SECONDS / 4)
        if worker.seconds_worked() - before >= TRIAL_SECONDS and not time_slice.expired():
            return time_slice.reschedule(0)


class _Exchange:
    def __init__(self, endpoint: Endpoint, scope: Scope, receive: Receive, send: Send) -> None:
        self.endpoint, self.settings, self.admission = endpoint, endpoint.settings, endpoint.admission
        self.scope, self.receive, self.send = scope, receive, send
        self.line: Line = scope[LINE]
        self.body = Upload()
        self.room: Ticket | None = None  # for a large body
        self.started = False

    async def run(self) -> None:
        try:
            async with asyncio.timeout(self.settings.deadline_seconds) as deadline:
                job = await self._upload()
                if self.line.is_only_request and (head := self.endpoint.pool.do_if_tiny(job, self.body.pieces)):
                    await self._send_whole(head)
                    return
                watcher = asyncio.create_task(self._stop_when_client_leaves(deadline))
                try:
                    await self._work(job)
                finally:
                    watcher.cancel()
            return
        except FoldwiseError as refusal:
            error = refusal
        except _ClientLeftError:
            self.scope["foldwise.code"] = "client_left"
            return
        except asyncio.CancelledError:  # the grace period is over; uvicorn itself would answer 500
            error = shutting_down()
        except TimeoutError:
            error = past_the_deadline(self.settings.deadline_seconds)
        except OSError as failure:
            if not is_shortage(failure):
                raise
            error = busy()
        finally:
            self._drop_body()
        if self.started:  # returning with the answer unfinished breaks the connection, so it cannot pass for whole
            self.scope.setdefault("foldwise.code", "download_stopped")
        elif self.scope.get("foldwise.code") != "client_left":
            await problem(self.scope, error)(self.scope, self.receive, self.send)

    async def _upload(self) -> Job:
        headers, limits = Headers(scope=self.scope), self.endpoint.limits
        form = media.Format.from_headers(headers.get("content-type", ""), headers.get("content-encoding", ""))
        wishes = ",".join(headers.getlist("accept"))
        accept = media.negotiate(wishes)
        self._check_size(declared := int(headers.get("content-length", 0)))
        if declared > SMALL_BODY:
            self.admission.upload.refuse_if_full()
        more = True
        while more:
            piece, more = await self._next_piece()
            self.body.add(piece)
            self._check_size(size := self.body.size)
            if size > SMALL_BODY and self.room is None:  # until now, a stalled upload has cost nobody a turn
                self.room = await self.admission.upload.admit(declared or size)
                self.body.expect(declared)
            if self.room and size > self.room.grant:  # of unknown length; waiting here could deadlock
                self.room.grow(size)
        query, stall_seconds = self.scope["query_string"], self.settings.stall_seconds
        return Job(self.endpoint.call, form, accept, query, size, limits, stall_seconds, media.takes_anything(wishes))

    async def _next_piece(self) -> tuple[bytes, bool]:
        try:
            async with asyncio.timeout(self.settings.stall_seconds):
                message = await self.receive()
        except TimeoutError:
            detail = f"No part of the body came for {self.settings.stall_seconds:g} s. Send the request again."
            raise with_status(408, "upload_stalled", detail) from None
        if message["type"] == "http.disconnect":
            raise _ClientLeftError
        return message.get("body", b""), message.get("more_body", False)

    def _check_size(self, n_bytes: int) -> None:
        self.endpoint.limits.check_body(n_bytes)
        if n_bytes > self.admission.upload.largest:
            raise out_of_memory(5 * n_bytes, self.admission.large.memory)

    def _drop_body(self) -> None:
        self.body = Upload()
        if self.room:
            self.room.close()
            self.room = None
            if not self.admission.upload.running:
                self.endpoint.memory.release()

    async def _stop_when_client_leaves(self, deadline: asyncio.Timeout) -> None:
        await self.receive()
        self.scope["foldwise.code"] = "client_left"
        if not deadline.expired():
            deadline.reschedule(0)

    async def _work(self, job: Job) -> None:
        """Run the job, and again whenever it outgrows its grant of memory or its slice of time."""
        admission = self.admission
        grant = admission.first_grant(job.body_bytes, packed=job.form.is_packed)
        lane = admission.first_lane(grant)
        losses: list[WorkerLostError] = []
        while True:
            try:
                return await self._attempt(structs.replace(job, limits=_granting(job.limits, grant)), lane)
            except _TooSlowError:
                if lane is admission.trial:
                    lane = admission.small
                    continue
                needed = grant + 1
            except _NeedsMemoryError as shortfall:
                needed = shortfall.n_bytes
                if needed > admission.large.memory:
                    raise out_of_memory(needed, admission.large.memory) from None
            except WorkerLostError as loss:
                log.warning("A worker ended without an answer.")
                losses.append(loss)
                if sum(loss.had_the_job for loss in losses) == 2 or len(losses) == _MOST_LOSSES:
                    raise worker_lost() from None
                if not loss.had_the_job:
                    continue
                needed = grant  # more all the same: some libraries crash in silence when they get none
            lane, grant = admission.large, admission.large_grant(max(2 * needed, 4 * grant))

    async def _ask(self, job: Job, lane: Lane, worker: Worker) -> Head:
        began, judge = time.monotonic(), None
        try:
            async with asyncio.timeout(lane.slice_seconds) as time_slice:
                if lane is self.admission.trial:
                    judge = asyncio.create_task(_end_if_heavy(worker, time_slice))
                head = await worker.ask(job, self.body.pieces)
        except TimeoutError:
            raise _TooSlowError from None
        except WorkerLostError:
            if self.endpoint.pool.ran_out_of_memory(worker):
                raise _NeedsMemoryError(job.limits.memory_bytes + 1) from None
            raise
        finally:
            if judge:
                judge.cancel()
                self.admission.trial.last_seconds = time.monotonic() - began
        if head.needs_bytes:
            raise _NeedsMemoryError(head.needs_bytes)
        return head

    async def _attempt(self, job: Job, lane: Lane) -> None:
        grant, pool = job.limits.memory_bytes, self.endpoint.pool
        with closing(await lane.admit(grant)) as ticket:
            worker = await pool.lend(lane)
            try:
                head = await self._ask(job, lane, worker)
                self._drop_body()
                if head.whole is None:
                    step_aside = partial(ticket.keep, min(head.held_bytes, grant), place=False)
                    timer = asyncio.get_running_loop().call_later(lane.slice_seconds or _STREAM_SECONDS, step_aside)
                    try:
                        await self._stream(head, worker)
                    finally:
                        timer.cancel()
            finally:
                pool.take_back(worker, lane)
        if head.whole is None:
            self.line.note_body_written(len(head.last_byte))
            await self.send({"type": "http.response.body", "body": head.last_byte})
        else:
            await self._send_whole(head)

    async def _send_whole(self, head: Head) -> None:
        self.line.hold_the_head()
        await self._start(head)
        await self.send({"type": "http.response.body", "body": head.whole})

    async def _start(self, head: Head) -> None:
        self.started, self.scope["foldwise.fault"] = True, head.fault
        if head.code:
            self.scope["foldwise.code"] = head.code
        headers = [(name.encode(), value.encode()) for name, value in head.headers.items()]
        await self.send({"type": "http.response.start", "status": head.status, "headers": headers})

    async def _stream(self, head: Head, worker: Worker) -> None:
        in_chunks = self.line.choose_framing(has_length="content-length" in head.headers)
        await self._start(head)
        async with asyncio.timeout(self.settings.stall_seconds):
            caller = await self.line.flushed_socket()
        with suppress(WorkerLostError):
            if caller is not None and await worker.write_the_rest(caller, in_chunks=in_chunks):
                return
        raise busy()
