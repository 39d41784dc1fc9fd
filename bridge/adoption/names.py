"""Make up the names of stacks, roots and keys from paths and labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path

from bridge.model.naming_conventions import USUAL_ENVS

_GENERIC = {"template", "templates", "main", "stack", "cfn", "cf", "cloudformation", "sam", "terraform", "tf"}
_GENERIC |= {"env", "envs", "environments", "this", "default", "current", "selected", "yaml", "yml", "json"}


def words(text: str) -> list[str]:
    unaccented = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.findall(r"[A-Za-z0-9]+", unaccented)


def hyphenated(text: str) -> str:
    return "-".join(words(text))


def is_specific(name: str) -> bool:
    return bool(words(name)) and name.lower() not in _GENERIC


def key_name(text: str) -> str:
    """
    >>> key_name("db_host"), key_name("2fa")
    ('DbHost', 'Key2fa')
    """
    name = "".join(word[0].upper() + word[1:] for word in words(text))
    return name if name[:1].isalpha() else f"Key{name}"


def name_parts(path: Path) -> list[str]:
    """The parts that are not generic: `services/api/template.yaml` gives services and api."""
    return [kept for part in path.parts if (kept := ".".join(filter(is_specific, part.split("."))))]


def short_name(path: Path) -> str:
    return "".join(name_parts(path)[-1:])


def consumer_names(paths: Iterable[Path]) -> list[str]:
    """Each path's last part, with as many parts before it as make the name unique."""
    options = [list(_options(path)) for path in paths]
    counts = Counter(name.lower() for names in options for name in names)
    chosen: list[str] = []
    taken: set[str] = set()
    for names in options:
        own = [name for name in names if counts[name.lower()] == 1]
        numbered = (f"{names[-1]}-{number}" for number in count(2))
        chosen.append(next(name for name in chain(own, names[-1:], numbered) if name.lower() not in taken))
        taken.add(chosen[-1].lower())
    return chosen


def _options(path: Path) -> Iterator[str]:
    parts = [hyphenated(part) for part in name_parts(path)] or ["main"]
    shortest = 2 if parts[-1].lower() in USUAL_ENVS and len(parts) > 1 else 1
    for length in range(shortest, len(parts) + 1):
        yield "-".join(parts[-length:])[-100:].lstrip("-")
