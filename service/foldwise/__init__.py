"""Cross-validation folds that cannot leak, and a check that rejects splits that do."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foldwise.errors import (
    FoldwiseError,
    FoldwiseWarning,
    InvalidRequestError,
    LeakageError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
    UnreadableError,
    UnsupportedFormatError,
)

if TYPE_CHECKING:
    from foldwise.python.calls import inspect, repair, scores, split, verify
    from foldwise.python.client import Client
    from foldwise.python.frames import assign_folds
    from foldwise.python.results import Folds, Inspection, Scores, Verdict
    from foldwise.python.splitter import Splitter

__version__ = "0.2.0"

__all__ = [
    "Client",
    "Folds",
    "FoldwiseError",
    "FoldwiseWarning",
    "Inspection",
    "InvalidRequestError",
    "LeakageError",
    "Scores",
    "Splitter",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
    "UnreadableError",
    "UnsupportedFormatError",
    "Verdict",
    "assign_folds",
    "inspect",
    "repair",
    "scores",
    "split",
    "verify",
]

# Loaded on first use, so that `foldwise --help` and the server's front process start without NumPy and Arrow.
_HOMES = {
    **dict.fromkeys(["split", "verify", "inspect", "repair", "scores"], "calls"),
    **dict.fromkeys(["Folds", "Verdict", "Inspection", "Scores"], "results"),
    "Client": "client",
    "Splitter": "splitter",
    "assign_folds": "frames",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.python.{_HOMES[name]}"), name)
