"""Jobs whose cost is known to be tiny, which the front process does itself: a worker would add a third to that."""

import time
from dataclasses import replace

import msgspec

from foldwise import media
from foldwise.limits import Limits
from foldwise.server.admission import SMALL_GRANT
from foldwise.server.jobs import respond
from foldwise.server.memory import Memory
from foldwise.server.protocol import Head, Job

_LARGEST_BODY = 32 * 1024
_LIMITS = {"max_rows": 2000, "max_splits": 20, "max_class_cells": 500}
# No weights, repeats, nesting, features or patterns: with those, a few rows can ask for much work.
_FIELDS = {
    "groups",
    "labels",
    "times",
    "folds",
    "strategy",
    "n_splits",
    "seed",
    "balance",
    "output",
    "test_size",
    "gap",
}
_PLAIN_JSON = media.Format(media.JSON)
_SLOW_SECONDS, _REST = 0.02, 100  # after a job that took longer, all go to workers for this many times as long

_fields_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class TinyJobs:
    """Nothing can stop a job here, and nothing else is served meanwhile."""

    def __init__(self, limits: Limits, memory: Memory) -> None:
        lowered = {name: min(most, getattr(limits, name)) for name, most in _LIMITS.items()}
        self._limits, self._memory = replace(limits, memory_bytes=SMALL_GRANT, **lowered), memory
        self._resting_until = 0.0

    def answer(self, job: Job, pieces: list[bytes | memoryview]) -> Head | None:
        """None if the job is for a worker."""
        if time.monotonic() < self._resting_until or not _may_be_tiny(job) or not _is_plain(body := b"".join(pieces)):
            return None
        began = time.thread_time()  # a job that waits for a core is not heavy
        head, _ = respond(msgspec.structs.replace(job, limits=self._limits), [body], self._memory)
        if (seconds := time.thread_time() - began) > _SLOW_SECONDS:
            self._resting_until = time.monotonic() + _REST * seconds
        return None if head.status == 413 or head.whole is None else head


def _may_be_tiny(job: Job) -> bool:
    is_json = job.form == _PLAIN_JSON and job.accept == media.JSON
    return is_json and job.call in ("folds", "verify") and job.body_bytes <= _LARGEST_BODY and not job.query


def _is_plain(body: bytes) -> bool:
    """Whether it has only the simplest fields, and one column in each."""
    try:
        fields = _fields_of(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False
    return fields.keys() <= _FIELDS and all(memoryview(value)[0] != ord("{") for value in fields.values())
