"""The three calls. HTTP, the Python API and the command line are thin shells over them."""

from importlib import import_module

from foldwise.answer import Answer, Shape
from foldwise.limits import Limits
from foldwise.options import Call
from foldwise.request import Request


def run(call: Call, request: Request, limits: Limits, shape: Shape) -> Answer:
    # Imported on use: only /folds needs the compiler, and only /scores needs the statistics.
    answer: Answer = import_module(f"{__name__}.{call}").run(request, limits, shape)
    return answer
