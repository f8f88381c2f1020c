"""The errors that are about the service and not the request, and the headers that go with errors."""

import errno

from foldwise.errors import FoldwiseError, UnavailableError

_RETRY = {"Retry-After": "1"}
_HEADERS = {
    "overloaded": _RETRY,
    "not_ready": _RETRY,
    "worker_lost": _RETRY,
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "upload_stalled": {"Connection": "close"},
}


def headers_for(error: FoldwiseError) -> dict[str, str]:
    return _HEADERS.get(error.code, {})


def is_shortage(error: BaseException) -> bool:
    """Whether the system lacks file descriptors, processes or buffers, which can pass."""
    lacking = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOBUFS, errno.ENOMEM)
    return isinstance(error, OSError) and error.errno in lacking


def busy() -> UnavailableError:
    detail = "The service is at capacity. Try again after the seconds in Retry-After, or add replicas."
    return UnavailableError("overloaded", None, detail)


def shutting_down() -> UnavailableError:
    return UnavailableError("not_ready", None, "The service is shutting down. Send the request to another replica.")


def past_the_deadline(seconds: float) -> UnavailableError:
    detail = (
        f"The request passed its deadline of {seconds:g} s (FOLDWISE_DEADLINE_SECONDS) and was stopped. "
        "Ask for less at a time."
    )
    return UnavailableError("deadline_exceeded", None, detail)


def no_workers() -> UnavailableError:
    detail = (
        "The service cannot start a worker just now, and is recovering. Try again after the seconds in Retry-After. "
        "If this lasts, check its limits on open files and processes."
    )
    return UnavailableError("not_ready", None, detail)


def worker_lost() -> UnavailableError:
    detail = (
        "Two workers in turn ended while they had this request. Try again after the seconds in Retry-After. "
        "If it happens each time, it is a bug: report it with the X-Request-ID of this answer."
    )
    return UnavailableError("worker_lost", None, detail)


def with_status(status: int, code: str, detail: str) -> FoldwiseError:
    error = FoldwiseError(code, None, detail)
    error.status = status
    return error
