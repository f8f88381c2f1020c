"""The exception tree. Each error is also a problem document (RFC 9457), and can be rebuilt from one."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any

_LONGEST_DETAIL = 2000
_TITLES = {status.value: status.phrase for status in HTTPStatus}  # gateways also use others, such as 524

# The warnings that suggest a mistake in the request, and not just a limit of the data.
_SUSPECT = {"unique_groups", "ids_merged", "missing_labels", "many_classes", "time_not_separated", "assumed_utc"}
_SUSPECT |= {"pins_ignored", "few_partitions", "share_missed", "duplicates_chained"}


class FoldwiseError(Exception):
    """`detail` gives the problem, its cause and the remedy; `code` is stable; `field` is the input at fault."""

    status = 500

    def __init__(self, code: str, field: str | None, detail: str, **extra: Any) -> None:
        super().__init__(code, field, detail)
        self.code = code
        self.field = None if field is None else shorten(field)
        self.detail = shorten(detail, _LONGEST_DETAIL)
        self.extra = extra

    def __str__(self) -> str:
        return self.detail

    def problem(self) -> dict[str, Any]:
        head = {"type": "about:blank", "title": _TITLES.get(self.status, "Error"), "status": self.status}
        return {**head, "code": self.code, "field": self.field, "detail": self.detail, **self.extra}

    @staticmethod
    def from_problem(problem: dict[str, Any]) -> "FoldwiseError":
        """The error whose `problem()` this is."""
        status, code = problem["status"], problem["code"]
        kinds = {kind.status: kind for kind in FoldwiseError.__subclasses__() if kind is not LeakageError}
        kind = LeakageError if code == "leakage" else kinds.get(status, FoldwiseError)
        standard = ("type", "title", "status", "code", "field", "detail")
        error = kind(code, problem["field"], problem["detail"])
        error.extra = {name: value for name, value in problem.items() if name not in standard}
        error.status = status
        return error


class UnreadableError(FoldwiseError):
    """The bytes are not what their format says."""

    status = 400


class UnauthorizedError(FoldwiseError):
    """The service wants a bearer token."""

    status = 401


class TooLargeError(FoldwiseError):
    """The request is past a limit."""

    status = 413


class UnsupportedFormatError(FoldwiseError):
    """The format, charset or compression is unknown."""

    status = 415


class InvalidRequestError(FoldwiseError, ValueError):
    """The columns or options are at fault, or no such split exists."""

    status = 422


class LeakageError(FoldwiseError):
    """The splits leak."""

    status = 422

    @property
    def violations(self) -> list[dict[str, Any]]:
        return list(self.extra["violations"])

    @property
    def diagnostics(self) -> dict[str, Any]:
        return dict(self.extra["diagnostics"])


class UnavailableError(FoldwiseError):
    """The service is full, out of time or out of reach, or a gateway answered in its place. Later it may work."""

    status = 503


class FoldwiseWarning(UserWarning):
    """The result stands, but the request looks like a mistake."""


def shorten(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quote(value: object) -> str:
    """A caller's value, cut short, for a message."""
    if isinstance(value, int) and value.bit_length() > 1000:
        return "a huge number"
    return repr(shorten(value)) if isinstance(value, str) else shorten(repr(value))


def some(values: Sequence[Any] | Any, most: int = 5) -> str:
    """The first few of `values` in prose: `4 and 5`, or `1, 2, 3, 4, 5 and 70 more`."""
    shown = [quote(value.item() if hasattr(value, "item") else value) for value in values[:most]]
    if len(values) > most:
        shown.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def rows_text(rows: Sequence[int] | Any) -> str:
    return f"row{'s' if len(rows) > 1 else ''} {some(rows)}"


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that suggests the closest valid name, if one is close."""
    by_folded = {choice.casefold(): choice for choice in valid}
    matches = get_close_matches(shorten(name).casefold(), by_folded, n=1, cutoff=0.55)
    return f" Did you mean {quote(by_folded[matches[0]])}?" if matches else ""


def warning(code: str, message: str, **facts: Any) -> dict[str, Any]:
    return {"code": code, "message": message, **facts}


def likely_mistakes(warnings: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The first message of each code that suggests a mistake."""
    found: dict[str, str] = {}
    for notice in warnings:
        if notice["code"] in _SUSPECT:
            found.setdefault(notice["code"], notice["message"])
    return found
