"""The memory and cores that this process may use: the container's limits, where it has any."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def memory_bytes(root: Path = Path("/")) -> int:
    import resource  # Windows lacks it, and `foldwise serve --help` loads this module

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for words in _cgroup_files(root, "memory", "memory.max", "memory.limit_in_bytes"):
        limits += map(int, filter(str.isdecimal, words))
    return min(limit for limit in limits if limit > 0)


def cores(root: Path = Path("/")) -> int:
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for words in _cgroup_files(root, "cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
        if len(words) == 2 and words[0].isdecimal():
            counts.append(math.ceil(int(words[0]) / int(words[1])))
    return min(counts)


def memory_kills(root: Path = Path("/")) -> int:
    """How many of the container's processes the kernel has killed for want of memory."""
    for words in _cgroup_files(root, "memory", "memory.events", "memory.oom_control"):
        if "oom_kill" in words:
            return int(words[words.index("oom_kill") + 1])
    return 0


def _cgroup_files(root: Path, controller: str, *names: str) -> Iterator[list[str]]:
    """The words in these files, for this process's cgroup (version 1 or 2) and for each one above it."""
    with suppress(FileNotFoundError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                for level in (own, *own.parents):
                    files = [root / "sys/fs/cgroup" / controllers / level / name for name in names]
                    yield [word for file in files if file.exists() for word in file.read_text().split()]
