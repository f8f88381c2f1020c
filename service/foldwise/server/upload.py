"""A request's body, while the front process holds it."""

import mmap
from contextlib import suppress

from foldwise.server.admission import FRONT_HEAP


class Upload:
    def __init__(self) -> None:
        self.pieces: list[bytes | memoryview] = []
        self.size = 0
        self._block: mmap.mmap | None = None

    def expect(self, n_bytes: int) -> None:
        """Once room is granted. What the heap will not keep goes into huge pages, which fault far less often."""
        if n_bytes > FRONT_HEAP and hasattr(mmap, "MADV_HUGEPAGE"):
            self._block = mmap.mmap(-1, n_bytes - self.size, mmap.MAP_PRIVATE)
            with suppress(OSError):  # the kernel has none
                self._block.madvise(mmap.MADV_HUGEPAGE)
            self.pieces.append(memoryview(self._block))

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        if self._block is None:
            self.pieces.append(piece)
        else:
            self._block.write(piece)
