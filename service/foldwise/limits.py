"""What one request may cost. Each limit is checked before the cost is paid."""

import sys
from dataclasses import dataclass

from foldwise.errors import TooLargeError

MIB = 1 << 20


class MemoryLimitError(TooLargeError):
    """The request needs more memory than it was granted; the server may run it again with more."""


@dataclass(frozen=True)
class Limits:
    """The three limits on work are each set to about a third of the default deadline, on a slow core."""

    max_body_bytes: int = 256 * MIB
    max_rows: int = 50_000_000
    max_row_numbers: int = 100_000_000
    max_splits: int = 100_000
    max_class_cells: int = 10_000_000
    max_row_visits: int = 2_000_000_000
    max_search_steps: int = 20_000_000_000
    max_duplicate_work: int = 2_500_000_000_000
    memory_bytes: int = sys.maxsize

    def check(self, limit: str, amount: float, what: str, remedy: str, field: str | None = None) -> None:
        """Refuse if `amount` (of `what`) is past the limit with this name."""
        most = getattr(self, limit)
        if amount > most:
            count = f"{int(amount):,}" if amount < 1e18 else "over 10^18"
            detail = f"This request has {count} {what}; the limit is {most:,} (FOLDWISE_{limit.upper()}). {remedy}"
            raise TooLargeError(limit.replace("max_", "too_many_"), field, detail)

    def check_rows(self, n_rows: int) -> None:
        self.check("max_rows", n_rows, "rows", "Send one row per group and label, with the counts as `weights`.")

    def check_body(self, n_bytes: int) -> None:
        if n_bytes > self.max_body_bytes:
            raise TooLargeError(
                "body_too_large",
                None,
                f"The body holds more than {self.max_body_bytes:,} bytes once decompressed (FOLDWISE_MAX_BODY_BYTES). "
                "Send only the columns that the split needs, or one row per group and label with `weights`.",
            )

    def reserve(self, n_bytes: float) -> None:
        """Say that the work ahead needs about this much memory in all."""
        if n_bytes > self.memory_bytes:
            raise out_of_memory(int(n_bytes), self.memory_bytes)


def out_of_memory(needed: int, available: int) -> MemoryLimitError:
    return MemoryLimitError(
        "memory_limit",
        None,
        f"This request needs more than the {available // MIB:,} MiB of memory that one request may use here. "
        "Send fewer rows or columns (a count table with `weights` gives the same folds), "
        "or give the service more memory (FOLDWISE_MEMORY_BYTES).",
        needed_bytes=needed,
    )


# In process the caller owns the memory and the time, and index lists are lazy. What remains stops hours of work.
IN_PROCESS = Limits(
    max_body_bytes=sys.maxsize,
    max_rows=sys.maxsize,
    max_row_numbers=sys.maxsize,
    max_row_visits=10 * Limits.max_row_visits,
    max_search_steps=sys.maxsize,
    max_duplicate_work=4 * Limits.max_duplicate_work,
)
