"""Who may run now. Small and large requests have lanes of their own, so the small never wait behind the large."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from foldwise.errors import UnavailableError
from foldwise.limits import MIB
from foldwise.server.settings import Settings

SMALL_BODY = 256 * 1024
SMALL_GRANT = 32 * MIB
IDLE_HEAP = 160 * MIB  # what an idle worker may keep, to spare the next request its page faults

_PROGRAM = 256 * MIB  # the front process, and the libraries that the workers share
_SMALL_QUEUE = 256


def busy() -> UnavailableError:
    detail = "The service is at capacity. Try again after the seconds in Retry-After, or add replicas."
    return UnavailableError("overloaded", None, detail)


@dataclass
class Lane:
    """First come, first served, as long as there is a free core and enough memory."""

    name: str
    cores: int
    memory: int
    queue_size: int
    queue_seconds: float
    running: int = 0
    granted: int = 0
    waiting: deque[tuple[int, asyncio.Future[None]]] = field(default_factory=deque)

    def refuse_if_full(self, grant: int) -> None:
        if len(self.waiting) >= self.queue_size and (self.waiting or not self._fits(grant)):
            raise busy()

    @asynccontextmanager
    async def admit(self, grant: int) -> AsyncIterator[Callable[[], None]]:
        """Hold a core and `grant` bytes. The function that this yields gives the core back early."""
        self.refuse_if_full(grant)
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.waiting.append((grant, turn))
        self._advance()
        holds_core = True

        def free_core() -> None:
            nonlocal holds_core
            self.running -= holds_core
            holds_core = False
            self._advance()

        try:
            if not turn.done() and not (await asyncio.wait([turn], timeout=self.queue_seconds))[0]:
                raise busy()
            yield free_core
        finally:
            if turn.done():
                self.granted -= grant
                free_core()
            else:
                self.waiting.remove((grant, turn))
                self._advance()

    def _fits(self, grant: int) -> bool:
        return self.running < self.cores and self.granted + grant <= self.memory

    def _advance(self) -> None:
        while self.waiting and self._fits(self.waiting[0][0]):
            grant, turn = self.waiting.popleft()
            self.running += 1
            self.granted += grant
            turn.set_result(None)


class Admission:
    """Splits the service's memory between the program, the small lane, uploads and the large lane."""

    def __init__(self, settings: Settings) -> None:
        memory, self.cores = settings.resources()
        small_cores = min(max(self.cores, 2), 4)
        rest = max(memory - _PROGRAM - 2 * small_cores * SMALL_GRANT - (self.cores - 1) * IDLE_HEAP, 160 * MIB)
        self.upload_room, self.uploaded = rest // 5, 0
        self.small = Lane("small", small_cores, 2 * small_cores * SMALL_GRANT, _SMALL_QUEUE, settings.queue_seconds)
        self.large = Lane("large", self.cores, rest - self.upload_room, settings.queue_size, settings.queue_seconds)

    def first_grant(self, body_bytes: int, *, packed: bool) -> int:
        """A guess at the memory that a body needs. A request that outgrows it is run again with more."""
        if body_bytes <= SMALL_BODY:
            return SMALL_GRANT
        return self.large_grant(body_bytes * (60 if packed else 16))

    def large_grant(self, wanted: int) -> int:
        fair = min(self.large.memory // self.cores, 512 * MIB)
        return min(max(wanted, fair), self.large.memory)

    def lane_for(self, grant: int) -> Lane:
        return self.small if grant <= SMALL_GRANT else self.large
