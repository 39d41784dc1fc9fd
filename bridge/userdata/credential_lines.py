"""Find what may be a credential in the lines of a script, and mask it."""

import re
from collections.abc import Iterable

from bridge.model.credentials import why_credential

MASK = "<hidden>"
_SHORTEST = 4  # shorter text is in most scripts by chance

# NAME=text, name: text, or --name text. What starts with one of these characters is filled in on the instance.
_ASSIGNED = re.compile(
    r"""(?<![\w.-])(?:--(?P<flag>[\w-]{2,64})(?<!-stdin)[ =]|(?P<name>[\w.-]{2,64})["']?[ \t]{0,9}[=:])"""
    r"""[ \t]{0,9}["']?(?=(?P<text>[^\s$%<{\[(`"'\\|>=/-][^\s"']{0,200}))"""
)
_WORD = re.compile(r"\S+")


def masked_lines(text: str) -> dict[str, str]:
    """Each line that may show a credential, with what is shown in its place. Neither has its line end.

    >>> masked_lines("DB_PASSWORD=hunter2\\nTOKEN=$(cat token)\\npsql postgres://app:pw@db -l\\n")
    {'DB_PASSWORD=hunter2': 'DB_PASSWORD=<hidden>', 'psql postgres://app:pw@db -l': 'psql <hidden> -l'}
    """
    found, in_block = {}, False
    for line in (each.rstrip("\r") for each in text.split("\n")):
        if "-----END" in line and in_block:
            found[line], in_block = MASK, False
        elif in_block or ("-----BEGIN" in line and why_credential(text=line)):
            found[line], in_block = MASK, "-----END" not in line
        elif (shown := _masked(line)) != line:
            found[line] = shown
    return {line: shown for line, shown in found.items() if line.strip()}


def mask(text: str) -> str:
    shown = masked_lines(text)
    return re.sub(r"[^\n]*[^\r\n]", lambda line: shown.get(line[0], line[0]), text) if shown else text


def holds_any(text: str, credentials: Iterable[str]) -> bool:
    """A value of several lines may have been indented, so white space is not compared."""
    packed = "".join(text.split())
    return any(len(each) >= _SHORTEST and each in packed for each in ("".join(c.split()) for c in credentials))


def _masked(line: str) -> str:
    for each in _ASSIGNED.finditer(line):
        if why_credential(each["flag"] or each["name"], text=each["text"]):
            line = line[: each.end()] + MASK
            break
    if why_credential(text=line):
        line = _WORD.sub(lambda word: MASK if why_credential(text=word[0]) else word[0], line)
    return MASK if why_credential(text=line) else line
