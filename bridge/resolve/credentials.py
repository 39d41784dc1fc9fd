"""Which of a target's values may be credentials that the manifest has not settled with `sensitive`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from bridge.manifest.model import Binding, Declared
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import AlwaysPlain, SecretSpec, Spec, SsmPathSpec, SsmSpec, spec_of
from bridge.model.address import Address, Entry, bare_parameter_name, fold
from bridge.model.credentials import why_credential
from bridge.model.problems import BridgeError, Problem
from bridge.resolve.value import text_and_items


class Credentials:
    """Judges which of a target's values may be credentials."""

    def __init__(self, scope: Scope, secrecy: Secrecy) -> None:
        self._scope, self._secrecy = scope, secrecy

    def why(self, address: Address, text: str | None, *names: str, hidden_in: str | None = None) -> str | None:
        """Why the text at this address may be a credential. `names` are those of its keys and of what it feeds."""
        if text is None or address.is_path or not spec_of(address).takes_sensitive:
            return None
        # A script's name says what it does, as `RotatePassword` would, and not what it holds.
        names = () if address.is_user_data else (*names, address.name)
        reason = why_credential(*names, text=text, hidden_in=hidden_in)
        return reason if reason and not self.is_settled(address) else None

    def is_read_as_one(self, address: Address, entry: Entry, feeds: str, *, hidden_in: str | None) -> bool:
        """Whether what a template reads may be a credential.

        A pin has no text in a lock, so then only `feeds` tells.
        """
        if (text := text_and_items(entry)[0]) is not None:
            return bool(self.why(address, text, feeds, hidden_in=hidden_in))
        is_plain = not (entry.is_secret or entry.is_absent)
        return is_plain and bool(why_credential(feeds, hidden_in=hidden_in)) and not self.is_settled(address)

    def is_private_override(
        self, name: str, text: str, *, is_hidden: bool, feeds: Sequence[str] = (), binding: Binding | None = None
    ) -> bool:
        """Whether only the deploy tool may see `--set NAME=TEXT`.

        `is_hidden` says that it replaces a secret or NoEcho value. `feeds` names what the parameter is passed to, and
        `binding` is what the stack would give it otherwise.
        """
        if is_hidden or why_credential(name, *feeds, text=text):
            return True
        if binding and binding.field in ("version", "name", "arn"):
            return False
        if self.is_secret_key(name):
            return True
        if not (binding and binding.key):
            return False
        declared = self._scope.keys.get(self._scope.by_folded.get(fold(binding.key), ""))
        is_harmless = declared is not None and declared.spec.is_marked_harmless
        return self.is_secret_key(binding.key) or (not is_harmless and bool(why_credential(binding.key)))

    def is_secret_key(self, name: str) -> bool:
        """Whether a key is secret by its source, or by what the manifest says of it, its path or a key like it."""
        scope = self._scope
        if (key := scope.by_folded.get(fold(name))) is None:
            return any(
                path.spec.sensitive for path in scope.of_kind(SsmPathSpec) if fold(name).startswith(fold(path.name))
            )
        if not isinstance(spec := scope.keys[key].spec, SsmSpec):
            return isinstance(spec, SecretSpec)
        try:
            address = scope.address(key)
        except BridgeError:  # nothing shows that it is none
            return True
        return self._secrecy.covers(address) or (spec.sensitive is None and bool(why_credential(address.name)))

    def is_settled(self, address: Address) -> bool:
        """Whether the manifest gives the source a `sensitive`.

        `true` holds in every environment. `false` holds only in its own, since accounts may share a name.
        """
        return self._secrecy.covers(address) or any(_includes(harmless, address) for harmless in self._harmless)

    def question(self, key: str, address: Address, reason: str, declared: Declared[Spec]) -> Problem:
        """Return the problem that asks the user for a `sensitive`.

        `declared` is the key, or the path that it is under.
        """
        harmless = "`sensitive: false` if its text may be committed"
        if isinstance(declared.spec, AlwaysPlain):
            fix = f"keep the credential in Secrets Manager; or give {key} {harmless}"
        elif isinstance(declared.spec, SsmPathSpec):
            fix = (
                f"add a key such as `{key}Only: {{ssm: {address.name}, sensitive: true}}`, or {harmless}; "
                f"or give {declared.name} one of the two, for all that is below it"
            )
        else:
            fix = f"give {key} `sensitive: true` to pass it as a reference, or {harmless}"
        message = f"{key} may be a credential, so no lock takes its text: {reason}"
        return Problem(at=declared.at, message=message, fix=fix)

    @cached_property
    def _harmless(self) -> list[Address]:
        found = []
        for key, declared in self._scope.keys.items():
            if declared.spec.is_marked_harmless:
                with suppress(BridgeError):  # that key's own readers are told
                    found.append(self._scope.address(key))
        return found


def _includes(declared: Address, address: Address) -> bool:
    """Whether a key's address covers this one. A label or a version picks another text of the same parameter."""
    if not address.is_parameter:
        return declared == address
    if declared.is_path:
        return declared.holds(address.name)
    return declared.is_parameter and bare_parameter_name(declared.name) == bare_parameter_name(address.name)
