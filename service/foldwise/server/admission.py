"""Who may run now. Small and large requests have lanes of their own, so the small never wait behind the large."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from foldwise.errors import UnavailableError
from foldwise.limits import MIB
from foldwise.server.settings import Settings

SMALL_BODY = 256 * 1024
SMALL_GRANT = 32 * MIB
IDLE_HEAP = 160 * MIB  # what an idle worker may keep, to spare the next request its page faults
FRONT_HEAP = 64 * MIB  # the same for the front process

_PROGRAM = 320 * MIB  # the front process, and the libraries that the workers share
_SMALL_QUEUE = 256


def busy() -> UnavailableError:
    detail = "The service is at capacity. Try again after the seconds in Retry-After, or add replicas."
    return UnavailableError("overloaded", None, detail)


@dataclass
class Lane:
    """First come, first served, as long as there is a free place and enough memory."""

    name: str
    places: int
    capacity: int  # requests that run or wait
    memory: int
    queue_seconds: float
    running: int = 0
    granted: int = 0
    waiting: deque["Ticket"] = field(default_factory=deque)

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
        while self.waiting and self.running < self.places and self.granted + self.waiting[0].grant <= self.memory:
            ticket = self.waiting.popleft()
            self.running += 1
            self.granted += ticket.grant
            ticket.turn.set_result(None)


@dataclass(eq=False)
class Ticket:
    """A request's place in a lane, and its grant of memory. Either can be given back early."""

    lane: Lane
    grant: int
    has_place: bool = True
    turn: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def keep(self, grant: int, *, place: bool) -> None:
        self.lane.granted -= self.grant - grant
        self.lane.running -= self.has_place and not place
        self.grant, self.has_place = grant, self.has_place and place
        self.lane.advance()

    def grow(self, grant: int) -> None:
        if self.lane.granted + grant - self.grant > self.lane.memory:
            raise busy()
        self.keep(grant, place=True)

    def close(self) -> None:
        if self.turn.done():
            self.keep(0, place=False)
        else:
            self.lane.waiting.remove(self)
            self.lane.advance()


class Admission:
    """Splits the service's memory between the program, the small lane, large bodies, and the large lane."""

    def __init__(self, settings: Settings) -> None:
        memory, self.cores = settings.resources()
        few, many, wait = min(max(self.cores, 2), 4), self.cores + settings.queue_size, settings.queue_seconds
        rest = max(memory - _PROGRAM - few * SMALL_GRANT - (self.cores - 1) * IDLE_HEAP, 128 * MIB)
        bodies = min(rest // 5, (self.cores + 2) * settings.max_body_bytes)
        self.small = Lane("small", few, few + _SMALL_QUEUE, 2 * few * SMALL_GRANT, wait)
        self.upload = Lane("upload", many, many, bodies, wait)
        self.large = Lane("large", self.cores, many, rest - bodies, wait)

    def first_grant(self, body_bytes: int, *, packed: bool) -> int:
        """A guess at the memory that a body needs. A request that outgrows it is run again with more."""
        if body_bytes <= SMALL_BODY:
            return SMALL_GRANT
        likely = min(body_bytes * (60 if packed else 16), self.large.memory // self.cores)  # so that all cores are used
        return self.large_grant(max(likely, 4 * body_bytes))

    def large_grant(self, wanted: int) -> int:
        least = min(self.large.memory // (2 * self.cores), 512 * MIB)  # this leaves room beside slow downloads
        return min(max(wanted, least, 2 * SMALL_GRANT), self.large.memory)

    def lane_for(self, grant: int) -> Lane:
        return self.small if grant <= SMALL_GRANT else self.large
