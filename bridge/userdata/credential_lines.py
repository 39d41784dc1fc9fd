"""Find what may be a credential in the lines of a script, and mask it."""

import re
from collections.abc import Iterable

from bridge.model.credentials import why_credential

MASK = "<hidden>"
_SHORTEST = 4  # shorter text is in most scripts by chance

# NAME=text, name: text, --name text, <name>text, or `aws configure set name text`.
_ASSIGNED = re.compile(
    r"""(?<![\w.-])(?:(?:--|set )(?P<flag>[\w-]{2,64})(?<!-stdin)[ =]|(?P<name>[\w.-]{2,64})["']?[ \t]{0,9}[=:]"""
    r"""|(?<=<)(?P<tag>[\w.-]{2,64})>)"""
    # A variable, a command or a placeholder is filled in on the instance, unless it is in single quotes.
    r"""[ \t]{0,9}["']?(?=(?P<text>(?:[^\s$%<{\[(`"'\\|>=]|(?<=')\$(?![{(])|%(?!\w+%))(?:(?!</)[^\s"']){0,200}))"""
)
_YAML_BLOCK = re.compile(r"""(?P<margin>[ -]{0,99})["']?(?P<name>[\w.-]{2,64})["']?: +[|>][0-9+-]{0,2} *""")
_WORD = re.compile(r"\S+")


def masked_lines(text: str) -> dict[str, str]:
    """Return each line that may show a credential, with what is shown in its place. Neither has its line end.

    >>> masked_lines("DB_PASSWORD=hunter2\\nTOKEN=$(cat token)\\npsql postgres://app:pw@db -l\\n")
    {'DB_PASSWORD=hunter2': 'DB_PASSWORD=<hidden>', 'psql postgres://app:pw@db -l': 'psql <hidden> -l'}
    >>> masked_lines("mysql --password=7<Kq9")
    {'mysql --password=7<Kq9': 'mysql --password=<hidden>'}
    """
    found, in_block, margin = {}, False, None
    for line in (written.rstrip("\r") for written in text.split("\n")):
        if margin and (line.startswith(margin) or not line.strip()):
            found[line] = line.removesuffix(line.lstrip()) + MASK
            continue
        block = _YAML_BLOCK.fullmatch(line)
        margin = " " * (len(block["margin"]) + 1) if block and why_credential(block["name"]) else None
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


def masked_diff(lines: Iterable[str], *texts: str) -> tuple[str, ...]:
    """Mask the credentials in `lines`, which are a unified diff of these texts."""
    masks = {line: shown for text in texts for line, shown in masked_lines(text).items()}
    return tuple(line[0] + masks.get(line[1:].rstrip("\r"), line[1:]) for line in lines)


def holds_any(text: str, credentials: Iterable[str]) -> bool:
    """Tell whether the text holds one of the credentials.

    A value of several lines may have been indented, so white space is not compared.
    """
    packed = "".join(text.split())
    return any(
        len(credential) >= _SHORTEST and credential in packed
        for credential in ("".join(c.split()) for c in credentials)
    )


def _masked(line: str) -> str:
    for assignment in _ASSIGNED.finditer(line):
        if why_credential(assignment["flag"] or assignment["name"] or assignment["tag"], text=assignment["text"]):
            line = line[: assignment.end()] + MASK
            break
    if why_credential(text=line):
        line = _WORD.sub(lambda word: MASK if why_credential(text=word[0]) else word[0], line)
    return MASK if why_credential(text=line) else line
