"""Which of a root's values its code takes for credentials, so that no lock takes their text."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.document import read_bytes
from bridge.manifest.root import Root
from bridge.model.address import fold
from bridge.model.problems import BridgeError
from bridge.resolve import Value, Values
from bridge.resolve.matching import is_selected
from bridge.terraform.binding import choose_key

if TYPE_CHECKING:
    from bridge.terraform.lookups.flows import Flows, Sink

_CODE = (".tf", ".tofu", ".tf.json", ".tofu.json")


def check_variables(root: Root, read: Sequence[Value], values: Values) -> None:
    """Check each value that `tfvars` would give a variable, or that the code names. `read` is all that it reads."""
    if not (plain := {fold(value.key): value for value in read if value.address and value.text is not None}):
        return
    code = _code(root.folder, tuple(_texts(root.folder)))

    def find_key(name: str) -> str | None:
        # `read` may lack the key that would win. So a lesser match counts, which can only hide more.
        return name if name in plain and is_selected(values, plain[name].key, root.keys) else None

    for name in sorted({*root.variables, *code.words}):
        choice = choose_key(root, name, find_key, lambda _: True)
        if choice and choice.part in ("value", "base64") and (value := plain.get(fold(choice.key or ""))):
            _check(values, value, code.sink(name, is_key=False), name)
    for value in plain.values():
        if sink := code.sink(value.key, is_key=True):
            _check(values, value, sink)


def holds_credential(root: Root, texts: Mapping[str, Value], values: Values) -> bool:
    """Whether a variable gets a text that may be one. `texts` is by variable."""
    code = _code(root.folder, tuple(_texts(root.folder)))
    return any(_check(values, value, code.sink(name, is_key=False), name) for name, value in texts.items())


def _check(values: Values, value: Value, sink: "Sink | None", *names: str) -> bool:
    if sink is None:
        return values.check_credential(value, *names)
    return values.check_credential(value, *names, sink.name, hidden_in=sink.name if sink.is_hidden else None)


class _Code:
    """A lock needs no Terraform code, so what cannot be read is passed over. `tfvars` reports it."""

    def __init__(self, folder: Path, words: set[str]) -> None:
        self._folder, self.words = folder, words
        self._sinks: dict[tuple[str, bool], Sink | None] = {}
        self._turn = threading.Lock()  # a flow that is being followed has no answer yet

    def sink(self, name: str, *, is_key: bool) -> "Sink | None":
        """What takes this key or variable for a credential. Code that does not name it is never parsed."""
        if name in self.words and (name, is_key) not in self._sinks:
            from bridge.terraform.lookups.flows import Sink

            found = None
            with self._turn, suppress(BridgeError, RecursionError):
                if not is_key and name in self._sensitive:
                    found = Sink(name, is_hidden=True)
                elif flows := self._flows:
                    found = flows.of_key(name) if is_key else flows.of_variable(name)
            self._sinks[name, is_key] = found
        return self._sinks.get((name, is_key))

    @cached_property
    def _sensitive(self) -> frozenset[str]:
        from bridge.terraform.variables import sensitive_variables

        return frozenset() if self.words.isdisjoint(("sensitive", "ephemeral")) else sensitive_variables(self._folder)

    @cached_property
    def _flows(self) -> "Flows | None":
        from bridge.terraform.lookups.flows import Flows
        from bridge.terraform.roots.modules import read_with_children

        modules = read_with_children(self._folder)
        return Flows(modules[self._folder], modules) if modules else None


def _texts(folder: Path) -> Iterator[bytes]:
    with suppress(OSError):
        for path in sorted(file for file in folder.iterdir() if file.name.endswith(_CODE)):
            with suppress(BridgeError):
                yield read_bytes(path)


@lru_cache(maxsize=2**8)
def _code(folder: Path, texts: tuple[bytes, ...]) -> _Code:
    """Each target asks again, so the answers are kept while the files stay the same."""
    return _Code(folder, {word for text in texts for word in re.findall(r"[\w-]+", text.decode(errors="replace"))})
