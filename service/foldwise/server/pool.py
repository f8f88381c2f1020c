"""The workers that jobs are given to, and the task that replaces whatever ends."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foldwise.errors import UnavailableError
from foldwise.limits import Limits
from foldwise.server import machine
from foldwise.server.admission import TRIAL_SECONDS, Admission, Lane
from foldwise.server.memory import Memory
from foldwise.server.observe import log
from foldwise.server.processes import ForkServer, Worker, WorkerLostError, set_up_libraries
from foldwise.server.protocol import Head, Job
from foldwise.server.refusals import no_workers

if TYPE_CHECKING:
    from foldwise.server.tiny import TinyJobs

_ROUND_SECONDS = 0.25  # between two looks at the processes


@dataclass
class _Crew:
    """The workers of one kind."""

    large: bool
    most_idle: int
    idle: list[Worker] = field(default_factory=list)
    busy: set[Worker] = field(default_factory=set)
    last_fork_failed: bool = False

    def has_idle(self) -> bool:
        while self.idle and not self.idle[-1].alive():
            self.idle.pop().kill()
        return bool(self.idle)


class Pool:
    """A new worker is a fork of a warm process, so it is ready in milliseconds."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._small = _Crew(large=False, most_idle=admission.small.places + admission.trial.places + 1)
        self._large = _Crew(large=True, most_idle=admission.large.places)
        self._memory_kills = machine.memory_kills()
        self._spare_wanted = asyncio.Event()
        self._tiny: TinyJobs | None = None

    async def start(self, limits: Limits, memory: Memory) -> None:
        set_up_libraries(self._admission.cores)
        self._fork_server = ForkServer()
        if self._admission.front_has_engine:
            from foldwise.server import tiny, warm  # while the fork server loads the same
        await self._fork_server.wait_until_warm()  # it fills the cache of compiled kernels
        if self._admission.front_has_engine:
            warm.for_tiny_jobs()
            memory.count_from_now()
            self._tiny = tiny.TinyJobs(limits, memory)
        await self._add_spares()
        self._keeper = asyncio.create_task(self._keep())

    def close(self) -> None:
        self._keeper.cancel()
        self._fork_server.kill()
        for crew in (self._small, self._large):
            for worker in (*crew.idle, *crew.busy):
                worker.kill()

    def can_work(self) -> bool:
        """Whether small and large jobs both have a worker, or can get one."""
        return all(
            crew.has_idle()
            or any(worker.alive() for worker in crew.busy)
            or (self._fork_server.ready and not crew.last_fork_failed)
            for crew in (self._small, self._large)
        )

    def do_if_tiny(self, job: Job, body: list[bytes | memoryview]) -> Head | None:
        return self._tiny.answer(job, body) if self._tiny else None

    async def lend(self, lane: Lane) -> Worker:
        """A worker for one job."""
        crew = self._crew_for(lane)
        if lane is self._admission.trial:
            for other in crew.busy:
                other.step_back_if_slow(TRIAL_SECONDS)
        worker = crew.idle.pop() if crew.has_idle() else await self._fork(crew)
        crew.busy.add(worker)
        if lane is self._admission.trial and not crew.idle:  # this worker may well be killed soon
            self._spare_wanted.set()
        return worker

    def take_back(self, worker: Worker, lane: Lane) -> None:
        """Unless it has finished its job, it is killed."""
        crew = self._crew_for(lane)
        crew.busy.remove(worker)
        if worker.idle and not worker.stepped_back and len(crew.idle) < crew.most_idle:
            crew.idle.append(worker)
        else:
            worker.kill()

    def _crew_for(self, lane: Lane) -> _Crew:
        return self._large if lane is self._admission.large else self._small

    def ran_out_of_memory(self, lost: Worker) -> bool:
        with suppress(OSError):
            return lost.said_out_of_memory() or machine.memory_kills() > self._memory_kills
        return False

    async def _fork(self, crew: _Crew) -> Worker:
        if not self._fork_server.ready:
            raise no_workers()
        try:
            worker = await self._fork_server.fork(large=crew.large)
        except (OSError, WorkerLostError) as error:
            if not crew.last_fork_failed:
                log.warning("A worker could not be started: %r", error)
            crew.last_fork_failed = True
            raise no_workers() from None
        crew.last_fork_failed = False
        return worker

    async def _add_spares(self) -> None:
        """Also shows the probes when workers can be had again, though no request comes."""
        if not self._small.has_idle():
            self._small.idle.append(await self._fork(self._small))
        if not self._large.has_idle() and not self._large.busy:
            self._large.idle.append(await self._fork(self._large))

    async def _keep(self) -> None:
        recovering = False
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_ROUND_SECONDS):
                    await self._spare_wanted.wait()
            self._spare_wanted.clear()
            with suppress(OSError, UnavailableError):  # the next round tries again
                if not self._fork_server.ready:
                    if not recovering:
                        log.warning("The fork server has ended. Another is being started.")
                    recovering = True
                    self._fork_server.kill()
                    self._fork_server = ForkServer()
                    await self._fork_server.wait_until_warm()
                    recovering = False
                await self._add_spares()
                self._memory_kills = machine.memory_kills()
