"""The calls. HTTP, the Python API and the command line are thin shells over them."""

from collections.abc import Callable

from foldwise.answer import Answer, Shape
from foldwise.engine import folds, inspect, repair, scores, verify
from foldwise.given.joining import with_own_row_numbers
from foldwise.limits import Limits
from foldwise.options import Call
from foldwise.request import Request

CALLS: dict[Call, Callable[[Request, Limits, Shape], Answer]] = {
    "folds": folds.run,
    "verify": verify.run,
    "inspect": inspect.run,
    "repair": repair.run,
    "scores": scores.run,
}


def run(call: Call, request: Request, limits: Limits, shape: Shape) -> Answer:
    with with_own_row_numbers(request):
        return CALLS[call](request, limits, shape)
