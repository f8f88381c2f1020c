"""The warnings of an answer."""

from collections.abc import Iterable
from typing import Any, cast

from foldwise.schemas import Notice

# The warnings that suggest a mistake in the request, and not just a limit of the data.
_SUSPECT = {"unique_groups", "ids_merged", "missing_labels", "many_classes", "time_not_separated", "assumed_utc"}
_SUSPECT |= {"pins_ignored", "few_partitions", "share_missed", "duplicates_chained", "joined_labels"}


def warning(code: str, message: str, **facts: Any) -> Notice:
    return cast(Notice, {"code": code, "message": message, **facts})


def likely_mistakes(warnings: Iterable[Notice]) -> dict[str, str]:
    """The first message of each code that suggests a mistake."""
    found: dict[str, str] = {}
    for notice in warnings:
        if notice["code"] in _SUSPECT:
            found.setdefault(notice["code"], notice["message"])
    return found
