"""Texts that lose their quotes when `aws cloudformation package` or `sam build` writes a template anew.

Both quote only what PyYAML would read as something else, and CloudFormation takes more texts for numbers than it does.
"""

from yaml import ScalarNode
from yaml.resolver import Resolver

from bridge.cloudformation.parsing.scalars import is_respelled
from bridge.document import Scalar

_PYYAML = Resolver()


def loses_quotes(text: str) -> bool:
    """
    >>> [loses_quotes(text) for text in ("1234e56", "012345678909", "007", "1.10", "yes", "prod")]
    [True, True, False, False, False, False]
    """
    if not is_respelled(Scalar(text=text, start=0, end=0, line=0, column=0)):
        return False
    return bool(_PYYAML.resolve(ScalarNode, text, (True, False)) == _PYYAML.DEFAULT_SCALAR_TAG)  # type: ignore[no-untyped-call]


def safe_parts(text: str) -> tuple[str, ...]:
    """The text in parts that each stay text.

    >>> safe_parts("012345678909")
    ('01234567', '8909')
    """
    size = next(size for size in range(len(text), -1, -1) if not loses_quotes(text[:size]))
    return (text,) if size == len(text) else (text[:size], *safe_parts(text[size:]))
