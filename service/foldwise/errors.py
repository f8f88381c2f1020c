"""The exception tree. Each error is also a problem document (RFC 9457), and can be rebuilt from one."""

from http import HTTPStatus
from typing import Any

from foldwise.wording import shorten

_LONGEST_DETAIL = 2000
_TITLES = {status.value: status.phrase for status in HTTPStatus}  # gateways also use others, such as 524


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
