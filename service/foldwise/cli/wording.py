"""The engine's messages name options as the API does. On the command line they are flags."""

import json
import re
import shlex

from foldwise.cli.flags import flag
from foldwise.options import COLUMNS, MODELS
from foldwise.schemas import NextRequest

_NAMES = "|".join({*COLUMNS, *(name for model in MODELS.values() for name in model.model_fields)} - {"parts"})
_MENTION = re.compile(
    r"(?<!\w)'[^'\n]*'(?!\w)"  # a caller's own text, which stays as it is
    rf'|`"(?P<paired>{_NAMES})": "(?P<choice>\w+)"`'
    rf"|`(?P<quoted>{_NAMES})`"
    rf'|\b(?P<set>{_NAMES})="?(?P<value>\w+)"?'
    r"|(?<![\w/])/(?P<call>folds|verify|inspect|repair|scores)\b"
)


def in_flags(message: str) -> str:
    return _MENTION.sub(_as_flag, message).replace("repeat the parameter", "repeat the flag")


def _as_flag(mention: re.Match[str]) -> str:
    if mention["paired"]:
        return f"{flag(mention['paired'])} {mention['choice']}"
    if mention["quoted"]:
        return flag(mention["quoted"])
    if mention["set"]:
        return f"{flag(mention['set'])} {mention['value']}"
    if mention["call"]:
        return f"`foldwise {mention['call'].replace('folds', 'split')}`"
    return mention[0]


def command_line(request: NextRequest, files: list[str], charset: str) -> str:
    """The command that makes this request of these files, ready to paste."""
    words = ["foldwise", "split" if request["path"] == "/folds" else "verify", *files]
    options = request["options"] | ({} if charset == "utf-8" else {"charset": charset})
    for name, value in options.items():
        for one in value if isinstance(value, list) else [value]:
            text = one if isinstance(one, str) else json.dumps(one)
            words += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    line = shlex.join(words)
    return line if line.isprintable() else ascii(line)  # a column's name must not drive the terminal
