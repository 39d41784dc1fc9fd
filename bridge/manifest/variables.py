"""`${name}` in the manifest's strings."""

import re
from collections.abc import Callable
from functools import cache

BUILT_IN = ("env", "region", "account")
_VARIABLE = re.compile(r"\$\$\{|\$\{([^}]*)\}|(\$\{)")


@cache
def pieces(text: str) -> tuple[str, ...]:
    """Literal text at even indexes, variable names at odd ones. ValueError for a `${` that is never closed.

    >>> pieces("/a/${env}/$${b}")
    ('/a/', 'env', '/${b}')
    """
    found, end = [""], 0
    for match in _VARIABLE.finditer(text):
        if match[2]:
            raise ValueError("${ is never closed")
        found[-1] += text[end : match.start()]
        if match[1] is None:
            found[-1] += "${"
        else:
            found += [match[1], ""]
        end = match.end()
    found[-1] += text[end:]
    return tuple(found)


def substitute(text: str, lookup: Callable[[str], str]) -> str:
    if "${" not in text:
        return text
    return "".join([lookup(piece) if index % 2 else piece for index, piece in enumerate(pieces(text))])
