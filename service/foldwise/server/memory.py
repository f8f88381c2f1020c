"""A ceiling on a worker's memory, kept by the kernel: an allocation past it fails before any page is touched."""

import ctypes
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from foldwise.limits import MIB

_SLACK = 48 * MIB  # library buffers count as data, but are hardly touched
_RESIDENT, _DATA = 1, 5  # fields of /proc/self/statm
_LINUX = sys.platform == "linux"  # elsewhere, only the estimates in `Limits.reserve` hold


class Memory:
    """Up to `keep` freed bytes are held for reuse: faulting in fresh pages costs more than parsing them does."""

    def __init__(self, keep: int, *, has_ceiling: bool = True) -> None:
        self._keep, self._has_ceiling, self._libc = keep, has_ceiling and _LINUX, ctypes.CDLL(None)
        # Kept open, so that it can still be read when file descriptors run short.
        self._statm = os.open("/proc/self/statm", os.O_RDONLY) if _LINUX else -1
        self.count_from_now()
        self._outer = resource.getrlimit(resource.RLIMIT_DATA)
        if tune := getattr(self._libc, "mallopt", None):
            trim_threshold, mmap_threshold, most_arenas = -1, -3, -8
            tune(trim_threshold, keep)
            tune(mmap_threshold, 32 * MIB)
            tune(most_arenas, 1)

    def count_from_now(self) -> None:
        """What is in use so far is the program's own."""
        self._start, self._resident = self._bytes(_DATA), self._bytes(_RESIDENT)

    def _bytes(self, field: int) -> int:
        return int(os.pread(self._statm, 200, 0).split()[field]) * resource.getpagesize() if _LINUX else 0

    def ceiling(self, n_bytes: int) -> AbstractContextManager[None]:
        return self._limited(n_bytes) if self._has_ceiling else nullcontext()

    @contextmanager
    def _limited(self, n_bytes: int) -> Iterator[None]:
        soft, hard = self._outer
        # An earlier job may have left the heap wider than this grant, though empty; the slack must come on top of it.
        most = max(self._start + n_bytes, self._bytes(_DATA)) + _SLACK
        resource.setrlimit(resource.RLIMIT_DATA, (most if soft == resource.RLIM_INFINITY else min(most, soft), hard))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, self._outer)

    def held(self) -> int:
        return max(self._bytes(_RESIDENT) - self._resident, 0)

    def release(self) -> None:
        """Hand freed memory back to the system, if too much is held."""
        if self.held() > self._keep and (trim := getattr(self._libc, "malloc_trim", None)):
            trim(0)
