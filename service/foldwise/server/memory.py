"""A ceiling on a worker's memory, kept by the kernel: an allocation past it fails before any page is touched."""

import ctypes
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foldwise.limits import MIB

_SLACK = 48 * MIB  # thread stacks and library buffers count as data, but are hardly touched
_LINUX = sys.platform == "linux"  # elsewhere, only the estimates in `Limits.reserve` hold


def _data_bytes() -> int:
    return int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize() if _LINUX else 0


def reuse_freed_memory(n_bytes: int) -> None:
    """Have glibc keep this much freed memory: faulting in fresh pages costs more than parsing them does."""
    if tune := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold, most_arenas = -1, -3, -8
        tune(trim_threshold, n_bytes)
        tune(mmap_threshold, 32 * MIB)
        tune(most_arenas, 1)


class Memory:
    def __init__(self) -> None:
        self._start = _data_bytes()
        self._outer = resource.getrlimit(resource.RLIMIT_DATA)

    @contextmanager
    def ceiling(self, n_bytes: int) -> Iterator[None]:
        soft, hard = self._outer
        most = self._start + n_bytes + _SLACK
        if _LINUX:
            resource.setrlimit(
                resource.RLIMIT_DATA, (most if soft == resource.RLIM_INFINITY else min(most, soft), hard)
            )
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, self._outer)

    def release(self, keep: int) -> None:
        """Hand freed memory back to the system if more than `keep` bytes are held."""
        if _data_bytes() - self._start > keep and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(keep // 2)
