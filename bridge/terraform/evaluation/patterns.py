"""Regular expressions, in the part of the syntax where Go's and Python's agree and Python's cannot take long."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import comb

from bridge.terraform.evaluation.values import MAX_LENGTH, CallingScope, HclValue, ListValue, unsupported

_ESCAPE = r"\\[-!-/:-@\[-`{-~nrt]"
_IN_CLASS = rf"(?:{_ESCAPE}|[^\\\[\]-])"
_TOKEN = re.compile(
    rf"""(?P<atom>{_ESCAPE}|\\[dDwWsS]|[^\\\[\](){{}}|*+?^$]
        | \[\^?-?(?:\\[dws](?!-[^\]])|{_IN_CLASS}(?:-{_IN_CLASS})?)*-?\])
      | (?P<anchor>[$^]|\\[Abz])
      | (?P<open>\((?:\?:|\?P<[A-Za-z_]\w*>)?)
      | (?P<close>\))
      | (?P<bar>\|)
      | (?P<repeat>(?:[*+?]|\{{(?:0|[1-9][0-9]?)(?:,(?:0|[1-9][0-9]?)?)?\}})\??)""",
    re.VERBOSE,
)
_SET_OPERATION = re.compile(r"--|&&|~~|\|\||^\[\^?\]")
_REFERENCE = re.compile(r"\$(?:(\$)|\{(\w+)\}|(\w+))", re.ASCII)
_MAX_PATTERN = 500
_MAX_TRIES = 20_000_000
_TRIES_PER_STEP = 2000
_REFUSAL = "a regular expression that init cannot match as Terraform does"


@dataclass(slots=True)
class _Group:
    alternatives: int = 1
    is_fixed: bool = True  # it has no choice, repeat or anchor
    is_empty: bool = True


@dataclass(frozen=True, slots=True)
class _Pattern:
    compiled: re.Pattern[str]
    choices: int  # the ways through its alternatives and optional parts
    repeats: int  # those of no fixed length


@lru_cache(maxsize=512)
def _translated(pattern: str) -> _Pattern | None:
    offset = 4 if pattern.startswith("(?i)") else 0
    parts, groups, choices, repeats = [pattern[:offset]], [_Group()], 1, 0
    last: _Group | None = None  # what a repeat would apply to
    while offset < len(pattern):
        if not (token := _TOKEN.match(pattern, offset)):
            return None
        text, offset, group, before, last = token[0], token.end(), groups[-1], last, None
        match token.lastgroup:
            case "atom" if not _SET_OPERATION.search(text):
                last, group.is_empty = _Group(is_empty=False), False
            case "anchor":
                text, group.is_fixed = r"\Z" if text in ("$", r"\z") else text, False
            case "open":
                groups.append(_Group())
            case "close" if len(groups) > 1:
                last = groups.pop()
                choices *= last.alternatives
                groups[-1].is_fixed &= last.is_fixed
                groups[-1].is_empty &= last.is_empty
            case "bar":
                group.alternatives, group.is_fixed = group.alternatives + 1, False
            case "repeat" if before and text[0] == "?":
                choices, group.is_fixed = choices * 2, False
            case "repeat" if before and before.is_fixed and not before.is_empty:
                repeats, group.is_fixed = repeats + (text[0] != "{" or "," in text), False
            case _:
                return None
        parts.append(text)
    try:
        return _Pattern(re.compile("".join(parts), re.ASCII), choices * groups[0].alternatives, repeats)
    except re.error:
        return None


def _compiled(pattern: str, text: str, context: CallingScope) -> re.Pattern[str]:
    is_plain = len(pattern) <= _MAX_PATTERN and (pattern + text).isascii() and "\v" not in text
    if not is_plain or not (found := _translated(pattern)):
        raise unsupported(_REFUSAL)
    free = found.repeats + 1  # the start moves too
    if (tries := found.choices * comb(len(text) + free, free)) > _MAX_TRIES:
        raise unsupported(_REFUSAL)
    context.spend(tries // _TRIES_PER_STEP)
    return found.compiled


def first_match(pattern: str, text: str, context: CallingScope) -> re.Match[str] | None:
    return _compiled(pattern, text, context).search(text)


def all_matches(pattern: str, text: str, context: CallingScope) -> list[re.Match[str]]:
    matches = list(_compiled(pattern, text, context).finditer(text))
    if not all(match[0] for match in matches):  # the two go on differently after an empty match
        raise unsupported(_REFUSAL)
    return matches


def captured(match: re.Match[str]) -> HclValue:
    """What `regex` gives for a match."""
    if not match.re.groups:
        return match[0]
    if 0 < len(match.re.groupindex) < match.re.groups or None in match.groups():  # Terraform's versions differ
        raise unsupported(_REFUSAL)
    return {**match.groupdict()} if match.re.groupindex else [*match.groups()]


def all_captured(pattern: str, text: str, context: CallingScope) -> HclValue:
    return ListValue(map(captured, all_matches(pattern, text, context)))


def replaced(text: str, pattern: str, replacement: str, context: CallingScope) -> str:
    result, end = "", 0
    for match in all_matches(pattern, text, context):
        result, end = result + text[end : match.start()] + _expanded(replacement, match), match.end()
        if len(result) > MAX_LENGTH:
            raise unsupported("too long a text")
    return result + text[end:]


def _expanded(replacement: str, match: re.Match[str]) -> str:
    groups = {str(number): text for number, text in enumerate((match[0], *match.groups()))} | match.groupdict()
    if "$" in replacement and not replacement.isascii():
        raise unsupported(_REFUSAL)
    return _REFERENCE.sub(lambda reference: reference[1] or groups.get(reference[2] or reference[3]) or "", replacement)
