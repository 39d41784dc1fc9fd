"""How CloudFormation reads a scalar that has no quotes, and which lose theirs in packaging. Templates are YAML 1.1."""

import re
from functools import lru_cache

from yaml import ScalarNode
from yaml.resolver import Resolver

from bridge.document import Node, Scalar

_BOOLEANS = {
    spelling: meaning
    for meaning, words in (("true", ("true", "yes", "on")), ("false", ("false", "no", "off")))
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_NOT_TEXT = {f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null", "timestamp")}
_NUMBER = re.compile(
    r"""[-+]?(?: 0b[01_]+ | 0o[0-7_]+ | 0x[0-9a-fA-F_]+ | \.(?:inf|Inf|INF|nan|NaN|NAN)
        | [0-9][0-9_]* (?::[0-5]?[0-9])+ (?:\.[0-9_]*)?
        | (?:[0-9][0-9_]* (?:\.[0-9_]*)? | \.[0-9][0-9_]*) (?:[eE][-+]?[0-9]+)? )""",
    re.VERBOSE,
)
# Java and Python both write these back as they were typed. Java gives other fractions an exponent.
_STABLE_NUMBER = re.compile(
    r"0|-?[1-9][0-9]*|-?(?:[1-9][0-9]{0,6}\.(?:0|[0-9]{0,7}[1-9])|0\.(?!000)(?:0|[0-9]{0,13}[1-9]))"
)
_TIME_OR_NULL = re.compile(
    r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt]|[ \t]+)[0-9]{1,2}:[0-9]{2}:[0-9]{2}.*|~|null|Null|NULL"
)
_PYYAML = Resolver()


def is_coerced_by_yaml(node: Node | None) -> bool:
    """Whether CloudFormation reads a boolean, a number or the like here, whose text is not the one typed."""
    if not isinstance(node, Scalar):
        return False
    return (node.tag in _NOT_TEXT if node.tag else not node.style) and _is_coerced(node.text)


def boolean_of(text: str) -> str | None:
    """`true` or `false`, for each way to spell them.

    >>> boolean_of("Yes"), boolean_of("yEs")
    ('true', None)
    """
    return _BOOLEANS.get(text)


def parameter_text(node: Scalar) -> str:
    """A Default's or an allowed value's text. A boolean's is known; a number's is not, so it stays as typed."""
    return (is_coerced_by_yaml(node) and boolean_of(node.text)) or node.text


def may_read_alike(one: str, other: str) -> bool:
    """Whether the two could be one text once YAML has read them.

    >>> may_read_alike("3.10", "3.1"), may_read_alike("3.10", "prod"), may_read_alike("Yes", "false")
    (True, False, False)
    """
    if boolean_of(one) or boolean_of(other):
        return boolean_of(one) == boolean_of(other)
    return all(not text or _NUMBER.fullmatch(text) or _TIME_OR_NULL.fullmatch(text) for text in (one, other))


@lru_cache(maxsize=4096)
def _is_coerced(text: str) -> bool:
    if text in _BOOLEANS:
        return text != _BOOLEANS[text]
    return not _STABLE_NUMBER.fullmatch(text) and bool(_NUMBER.fullmatch(text) or _TIME_OR_NULL.fullmatch(text))


def loses_quotes(text: str) -> bool:
    """Whether it changes once `aws cloudformation package` or `sam build` has written the template anew.

    Both quote only what PyYAML would read as something else, and CloudFormation takes more texts for numbers.

    >>> [loses_quotes(text) for text in ("1234e56", "012345678909", "007", "1.10", "yes", "prod")]
    [True, True, False, False, False, False]
    """
    if not is_coerced_by_yaml(Scalar(text=text, start=0, end=0, line=0, column=0)):
        return False
    return bool(_PYYAML.resolve(ScalarNode, text, (True, False)) == _PYYAML.DEFAULT_SCALAR_TAG)  # type: ignore[no-untyped-call]


def safe_parts(text: str) -> tuple[str, ...]:
    """The text in parts that each stay text.

    >>> safe_parts("012345678909")
    ('01234567', '8909')
    """
    size = next(size for size in range(len(text), -1, -1) if not loses_quotes(text[:size]))
    return (text,) if size == len(text) else (text[:size], *safe_parts(text[size:]))
