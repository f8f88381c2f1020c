"""The calls. HTTP, the Python API and the command line are thin shells over them."""

from collections.abc import Callable

from foldwise.answer import Answer, Shape
from foldwise.engine import folds, scores, verify
from foldwise.limits import Limits
from foldwise.options import Call
from foldwise.request import Request

CALLS: dict[Call, Callable[[Request, Limits, Shape], Answer]] = {
    "folds": folds.run,
    "verify": verify.run,
    "scores": scores.run,
}
