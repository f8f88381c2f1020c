"""Who may run now. Small and large requests have lanes of their own, so the small never wait behind the large."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from itertools import count

from foldwise.limits import MIB
from foldwise.server.refusals import busy
from foldwise.server.settings import Settings

SMALL_BODY = 256 * 1024
SMALL_GRANT = 32 * MIB
TRIAL_SECONDS = 0.035  # of processor time
IDLE_HEAP = 160 * MIB  # what an idle worker may keep, to spare the next request its page faults
FRONT_HEAP = 64 * MIB  # the same for the front process

_PROGRAM = 320 * MIB  # the front process, the libraries that the workers share, and the job on trial
_ENGINE, _ROOM_FOR_TWO_ENGINES = 80 * MIB, 1_500_000_000  # with this much, the front process does tiny jobs itself
_SMALL_QUEUE = 256
_LIGHT_SECONDS = 0.02
_LIGHT_BODY, _LIGHT_ROOM = 2 * MIB, 8 * MIB  # bodies up to the first size have this much room that no other may take


@dataclass
class Lane:
    """First come, first served, as long as there is a free place and enough memory."""

    name: str
    places: int
    capacity: int  # requests that run or wait
    memory: int
    queue_seconds: float
    slice_seconds: float | None = None  # a job that takes longer is stopped, and starts again in the next lane
    running: int = 0
    waiting: deque["Ticket"] = field(default_factory=deque)
    holders: list["Ticket"] = field(default_factory=list)

    @property
    def granted(self) -> int:
        return sum(holder.grant for holder in self.holders)

    def refuse_if_full(self) -> None:
        if self.running + len(self.waiting) >= self.capacity:
            raise busy()

    async def admit(self, grant: int) -> "Ticket":
        self.refuse_if_full()
        ticket = Ticket(self, grant)
        self.waiting.append(ticket)
        self.advance()
        try:
            if not ticket.turn.done() and not (await asyncio.wait([ticket.turn], timeout=self.queue_seconds))[0]:
                raise busy()
        except BaseException:
            ticket.close()
            raise
        return ticket

    def advance(self) -> None:
        while self.waiting and self.running < self.places and (ticket := self._next()):
            self.waiting.remove(ticket)
            self.running += 1
            self.holders.append(ticket)
            ticket.turn.set_result(None)

    def has_room(self, ticket: "Ticket", grant: int) -> bool:
        """Whether the ticket could hold this much in all."""
        return grant + sum(other.grant for other in self.holders if other is not ticket) <= self.memory

    def is_free(self, grant: int) -> bool:
        return not self.waiting and self.running < self.places and self.granted + grant <= self.memory

    def _next(self) -> "Ticket | None":
        first = self.waiting[0]
        return first if self.has_room(first, first.grant) else None


@dataclass
class TrialLane(Lane):
    """A short try for each small body that finds the small lane full, since its size does not tell its cost."""

    last_seconds: float = 0  # that the last job here took

    def _next(self) -> "Ticket | None":
        """Heavy requests come in batches. After one, the newest goes first, so that it need not wait for them all."""
        ticket = self.waiting[-1 if self.last_seconds > _LIGHT_SECONDS else 0]
        return ticket if self.has_room(ticket, ticket.grant) else None


class UploadLane(Lane):
    """An upload holds its room for as long as its sender likes, so others may pass one that waits for room."""

    @property
    def largest(self) -> int:
        return self.memory - _LIGHT_ROOM

    def has_room(self, ticket: "Ticket", grant: int) -> bool:
        heavy = sum(other.grant for other in self.holders if other is not ticket and other.grant > _LIGHT_BODY)
        return super().has_room(ticket, grant) and (grant <= _LIGHT_BODY or heavy + grant <= self.largest)

    def _next(self) -> "Ticket | None":
        """Those that pass take only room that the first will not need, so its wait gets no longer."""
        first = self.waiting[0]
        if self.has_room(first, first.grant):
            return first
        passed = sum(holder.grant for holder in self.holders if holder.number > first.number)
        for ticket in self.waiting:
            room = self.memory if ticket.grant <= _LIGHT_BODY else self.largest
            if first.grant + passed + ticket.grant <= room and self.has_room(ticket, ticket.grant):
                return ticket
        return None


@dataclass(eq=False)
class Ticket:
    """A request's place in a lane, and its grant of memory. Either can be given back early."""

    lane: Lane
    grant: int
    has_place: bool = True
    number: int = field(default_factory=count().__next__)  # in order of arrival
    turn: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def keep(self, grant: int, *, place: bool) -> None:
        self.lane.running -= self.has_place and not place
        self.grant, self.has_place = grant, self.has_place and place
        self.lane.advance()

    def grow(self, grant: int) -> None:
        if not self.lane.has_room(self, grant):
            raise busy()
        self.keep(grant, place=True)

    def close(self) -> None:
        if self.turn.done():
            self.lane.holders.remove(self)
            self.keep(0, place=False)
        else:
            self.lane.waiting.remove(self)
            self.lane.advance()


class Admission:
    """Splits the service's memory between the program, the small lane, large bodies, and the large lane."""

    def __init__(self, settings: Settings) -> None:
        memory, self.cores = settings.resources()
        few, many, wait = min(max(self.cores, 2), 4), self.cores + settings.queue_size, settings.queue_seconds
        self.front_has_engine = memory >= _ROOM_FOR_TWO_ENGINES
        program = _PROGRAM + _ENGINE * self.front_has_engine
        rest = max(memory - program - few * SMALL_GRANT - (self.cores - 1) * IDLE_HEAP, 128 * MIB)
        bodies = min(rest // 5, (self.cores + 2) * settings.max_body_bytes)
        self.small = Lane("small", few, few + _SMALL_QUEUE, 2 * few * SMALL_GRANT, wait, slice_seconds=1.0)
        self.trial = TrialLane("trial", 1, _SMALL_QUEUE, 4 * SMALL_GRANT, wait, slice_seconds=1.0)
        self.upload = UploadLane("upload", many, many, bodies + _LIGHT_ROOM, wait)
        self.large = Lane("large", self.cores, many, rest - bodies - _LIGHT_ROOM, wait)
        self.lanes = self.trial, self.small, self.upload, self.large

    def first_grant(self, body_bytes: int, *, packed: bool) -> int:
        """A guess at the memory that a body needs. A request that outgrows it is run again with more."""
        if body_bytes <= SMALL_BODY:
            return SMALL_GRANT
        likely = min(body_bytes * (60 if packed else 16), self.large.memory // self.cores)  # so that all cores are used
        return self.large_grant(max(likely, 4 * body_bytes))

    def large_grant(self, wanted: int) -> int:
        least = min(self.large.memory // (2 * self.cores), 512 * MIB)  # this leaves room beside slow downloads
        return min(max(wanted, least, 2 * SMALL_GRANT), self.large.memory)

    def first_lane(self, grant: int) -> Lane:
        if grant > SMALL_GRANT:
            return self.large
        return self.small if self.small.is_free(grant) else self.trial
