"""The last step of reading, whatever the format: other ways to give pins and splits become the engine's own."""

from dataclasses import replace

from foldwise.given.joining import with_own_row_numbers
from foldwise.given.named import with_row_numbers
from foldwise.given.pins import ReadTable, of_table, with_pins
from foldwise.limits import Limits
from foldwise.options import Call, Options
from foldwise.request import Request


def settle(call: Call, request: Request, limits: Limits, stored: ReadTable | None = None) -> Request:
    """`stored` reads a table of earlier folds."""
    options = request.options
    if (
        stored is None
        and options.get("pinned") is None
        and "pinned" not in request.columns
        and options.get("splits") is None
    ):
        return request
    id_pattern = Options.parse({"id_pattern": options.get("id_pattern")}).id_pattern
    if stored is not None:
        return replace(request, options=options | {"pinned": of_table(stored, request, id_pattern)})
    with with_own_row_numbers(request):
        return with_pins(request, id_pattern) if call == "folds" else with_row_numbers(request, id_pattern, limits)
