"""The command's flags. They are made from the option models, so they always match the HTTP API."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from foldwise import __version__

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from foldwise.options import Call

_COMMANDS = {
    "split": ("Make folds that cannot leak.", "split scans.csv --groups patient_id --output table -o out.csv"),
    "verify": ("Check a file's splits for leaks.", "verify train.csv test.csv --groups patient_id"),
    "inspect": ("Find what could leak, with no column named.", "inspect train.csv test.csv"),
    "repair": (
        "Mend splits that leak, changing few rows.",
        "repair train.csv test.csv --groups id -o 'new/{part}.csv'",
    ),
    "scores": ("Give per-row scores honest intervals.", "scores losses.csv --groups patient_id --scores a --scores b"),
    "serve": ("Run the HTTP service.", "serve --host 127.0.0.1 --port 8000"),
}
CALLS: "dict[str, Call]" = {
    "split": "folds",
    "verify": "verify",
    "inspect": "inspect",
    "repair": "repair",
    "scores": "scores",
}
_PLACEHOLDERS = {"pinned": "FILE|COLUMN|JSON", "id_pattern": "REGEX", "column": "NAME"}
_EXIT_CODES = "exit codes: 0 done, 1 the splits leak, 2 bad input, 3 the service or its gateway failed, 4 a bug"


def parser_for(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen command gets its flags, since loading them takes longer than printing the help."""
    about = "Cross-validation folds that cannot leak."
    parser = argparse.ArgumentParser("foldwise", description=about, epilog=_EXIT_CODES)
    parser.add_argument("--version", action="version", version=f"foldwise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands", metavar="COMMAND")
    for name, (purpose, example) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose}\n\n  foldwise {example}",
            usage=f"foldwise {name} {'' if name == 'serve' else 'FILE... '}[options]",
            epilog="Each setting is also a variable, such as FOLDWISE_PORT." if name == "serve" else _EXIT_CODES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if name == chosen == "serve":
            _add_settings(command)
        elif name == chosen:
            _add_call(command, CALLS[name])
    return parser


def _add_settings(parser: argparse.ArgumentParser) -> None:
    from foldwise.server.settings import Settings

    for name, field in Settings.model_fields.items():
        if name != "token":  # other users can read a command line
            parser.add_argument(flag(name), default=argparse.SUPPRESS, metavar="VALUE", help=_help(field))


class _Collect(argparse.Action):
    """Gathers options as (name, text) pairs, as a URL's query has them."""

    def __call__(self, parser: object, namespace: argparse.Namespace, value: object, flag: str | None = None) -> None:
        namespace.pairs = [*namespace.pairs, (self.dest, "true" if self.nargs == 0 else value)]


def _add_call(parser: argparse.ArgumentParser, call: "Call") -> None:
    from foldwise.options import COLUMNS, JSON_OPTIONS, MODELS, choices

    model = MODELS[call]
    parser.set_defaults(pairs=[])
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="A .csv, .tsv, .jsonl, .json, .parquet or .arrow table, also .gz or .zst; a folder of Parquet files; a "
        ".json request; or - for CSV on stdin. Several files are parts, which train=FILE can name.",
    )
    parser.add_argument(
        "-o",
        "--out",
        metavar="FILE",
        help="Write the answer, in the format of the ending; - is CSV on stdout. With {part} in the name, write the "
        "table's rows to a file for each part or fold.",
    )
    parser.add_argument(
        "--json", dest="as_json", action="store_true", help="Print the JSON answer instead of a summary."
    )
    parser.add_argument("--report", metavar="FILE", help="Write the HTML report.")
    parser.add_argument("--strict", action="store_true", help="Fail on a warning that suggests a mistake.")
    parser.add_argument("--charset", default="utf-8", metavar="NAME", help="The charset of a CSV file. Default: utf-8.")
    parser.add_argument("--url", help="Send the named columns to this service, with FOLDWISE_TOKEN if it is set.")
    columns = parser.add_argument_group("columns (repeat a flag for several)")
    for name in model.columns:
        columns.add_argument(
            flag(name), action=_Collect, default=argparse.SUPPRESS, metavar="COLUMN", help=COLUMNS[name]
        )
    options = parser.add_argument_group("options of the call (JSON may be @FILE)")
    for name, field in model.model_fields.items():
        if name == "parts":  # they are the files
            continue
        words = choices(field.annotation)
        placeholder = "CHOICE" if words else "VALUE"
        placeholder = "JSON" if name in JSON_OPTIONS else placeholder
        options.add_argument(
            flag(name),
            action=_Collect,
            default=argparse.SUPPRESS,
            nargs=0 if field.annotation is bool else None,
            metavar=_PLACEHOLDERS.get(name, placeholder),
            help=_help(field, words),
        )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _help(field: "FieldInfo", words: Sequence[str] = ()) -> str:
    listed = f" One of: {' '.join(words)}." if words else ""
    default = "" if field.default in (None, "") or field.default is False else f" Default: {field.default}."
    return f"{field.description}{listed}{default}".replace("%", "%%")
