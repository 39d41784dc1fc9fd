"""Which of a root's values go to variables that hide them, so that no lock takes their text."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from bridge.document import read_bytes
from bridge.manifest.root import Root
from bridge.model.address import fold
from bridge.model.problems import BridgeError
from bridge.resolve import Value, Values
from bridge.resolve.key_globs import is_selected
from bridge.resolve.matching import possible_keys

_CODE = (".tf", ".tofu", ".tf.json", ".tofu.json")


def check_variables(root: Root, read: Sequence[Value], values: Values) -> None:
    """Check each value that `tfvars` would give a variable. `read` is all that the root reads."""
    if not (plain := {fold(value.key): value for value in read if value.address and value.text is not None}):
        return
    sensitive = _sensitive_variables(root.folder)
    for name in sorted({*root.variables, *sensitive}):
        if binding := root.variables.get(name):
            value, part = plain.get(fold(binding.key or "")), binding.field or "value"
        else:
            matches = ((plain[key], part) for key, part in possible_keys(name).items() if key in plain)
            value, part = next((each for each in matches if is_selected(values, each[0].key, root.keys)), (None, ""))
        if value and part in ("value", "base64"):
            values.check_credential(value, name, hidden_in=name if name in sensitive else None)


def _sensitive_variables(folder: Path) -> frozenset[str]:
    """A lock needs no Terraform code, so what cannot be read is passed over. `tfvars` reports it."""
    texts = []
    with suppress(OSError):
        for path in sorted(each for each in folder.iterdir() if each.name.endswith(_CODE)):
            with suppress(BridgeError):
                texts.append(read_bytes(path))
    # Most roots are spared the parser, which is slow to load.
    return _declared(folder, tuple(texts)) if any(b"sensitive" in text for text in texts) else frozenset()


@lru_cache(maxsize=2**8)
def _declared(folder: Path, _texts: tuple[bytes, ...]) -> frozenset[str]:
    """Each target asks again, so the answer is kept while the files stay the same."""
    from bridge.terraform.variables import sensitive_variables

    return sensitive_variables(folder)
