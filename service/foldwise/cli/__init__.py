"""The `foldwise` command."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from foldwise.cli.flags import CALLS, parser_for
from foldwise.errors import FoldwiseError, UnavailableError


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    is_one_job = arguments is None and sys.argv[1:2] != ["serve"]
    if is_one_job:
        gc.disable()  # it finds next to nothing, and slows loading and compiling by a fifth
    try:
        code = _run(sys.argv[1:] if arguments is None else arguments)
        if is_one_job:
            # A thread of Arrow's that frees a Python buffer while the interpreter shuts down aborts the process.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)
        sys.exit(code)
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os._exit(141)
    except OSError as error:
        print(f"foldwise: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:  # Python's own exit code would read as a leak
        sys.excepthook(*sys.exc_info())
        sys.exit(4)


def _run(arguments: Sequence[str]) -> int:
    """Return the exit code."""
    given = vars(parser_for(arguments[0] if arguments else "").parse_args(arguments))
    command = given.pop("command")
    try:
        if command == "serve":
            from foldwise.server.run import serve

            serve(given)
            return 0
        from foldwise.cli.files import run_on_files

        return run_on_files(CALLS[command], **given)
    except FoldwiseError as error:
        if given.get("as_json"):
            import json

            print(json.dumps(error.problem()))
        from foldwise.cli.wording import in_flags

        print(f"foldwise: {in_flags(error.detail)}", file=sys.stderr)
        return _exit_code(error)


def _exit_code(error: FoldwiseError) -> int:
    if isinstance(error, UnavailableError) or error.code == "bad_gateway":
        return 3
    return 4 if error.code == "internal_error" else 2
