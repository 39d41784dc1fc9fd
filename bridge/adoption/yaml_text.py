"""Write pieces of the manifest's YAML. Whatever they are given stays a string."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count

from bridge.adoption.targets import Targets, with_env
from bridge.manifest.specs import IMAGE_FILTER, image_filters
from bridge.model.address import ONE_LEVEL, Address
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION
from bridge.terraform.roots.providers import CLOSE, OPEN

_VARIABLES = str.maketrans({ENV: "${env}", REGION: "${region}", ACCOUNT: "${account}", OPEN: "${", CLOSE: "}"})
_PLAIN = re.compile(
    r"(?!(true|false|null|yes|no|on|off|y|n)\Z)[A-Za-z/$][\w/.*${}@=+-]*(:[\w/.*${}@=+:-]*[\w}])?", re.A | re.I
)


def variable_text(name: str) -> str:
    """The placeholder that `scalar` writes as ${name}."""
    return OPEN + name + CLOSE


def flow_mapping(address: Address) -> str:
    return "{" + ", ".join(fields(address, in_flow=True)) + "}"


def fields(address: Address, *, in_flow: bool) -> Iterator[str]:
    for name, text in ((address.kind, address.name), *address.selectors):
        if name in ONE_LEVEL:
            yield f"{name}: {text}"
        elif not name.startswith(IMAGE_FILTER):
            yield f"{name}: {flow_list(text.split(',')) if name == 'owners' else scalar(text, in_flow=in_flow)}"
    if filters := image_filters(address):
        pairs = (f"{scalar(name, in_flow=True)}: {scalar(text, in_flow=True)}" for name, text in filters.items())
        yield "filters: {" + ", ".join(pairs) + "}"


def list_field(name: str, items: Sequence[str]) -> str:
    line = f"    {name}: {flow_list(items)}"
    return line if len(line) <= 120 else f"    {name}:" + "".join(f"\n      - {scalar(item)}" for item in items)


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def readable(text: str) -> str:
    """The text with its placeholders as the manifest spells them."""
    return text.replace("${", "$${").translate(_VARIABLES)


def scalar(text: str, *, in_flow: bool = False) -> str:
    text = readable(text)
    if _PLAIN.fullmatch(text) and not (in_flow and any(sign in text for sign in "{}:")):
        return text
    return '"' + _printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def flow_list(items: Iterable[str]) -> str:
    return f"[{', '.join(scalar(item, in_flow=True) for item in items)}]"


def comment_text(text: str) -> str:
    return f"# {_printable(text)}"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)


class EnvVariables:
    """The `vars` that the manifest's environments need, for fields whose values differ by environment."""

    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._texts: dict[str, Mapping[str, str]] = {}  # by name and environment

    def spelling(self, stem: str, texts: Mapping[str, str]) -> str:
        """A text that is right in each environment: plain, with ${env}, or else a variable named after `stem`."""
        filled = {env: self._targets.fill(text, env) for env, text in texts.items()}
        for candidate in (*texts.values(), *(with_env(text, env) for env, text in filled.items())):
            if all(self._targets.fill(candidate, env) == text for env, text in filled.items()):
                return candidate
        names = (f"{stem}{number}" for number in count(1))
        return variable_text(next(name for name in names if self._texts.setdefault(name, filled) == filled))

    def of(self, env: str) -> dict[str, str]:
        return {name: texts[env] for name, texts in self._texts.items() if env in texts}
