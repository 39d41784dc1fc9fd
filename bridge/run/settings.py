"""What the user asked of a run, and the flags that make a printed command ask the same."""

import os
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.manifest.scope import Scope, entry_of
from bridge.manifest.secrecy import Secrecy
from bridge.model.problems import BridgeError, error
from bridge.resolve.credentials import Credentials

if TYPE_CHECKING:
    from bridge.cloudformation.parsing.template import Template, Templates

_TRUE, _FALSE = ("1", "true", "yes"), ("", "0", "false", "no")


@dataclass(frozen=True, kw_only=True, slots=True)
class RunSettings:
    """The options of a run that hold for all its targets."""

    manifest: str | None = None  # as the user named it; None for the nearest one
    profile: str | None = None  # replaces each environment's own, and "" stands for none
    overrides: Mapping[str, str] = field(default_factory=dict)  # --set
    frozen: bool = False
    no_verify: bool = False
    is_query: bool = False  # Terraform runs it, so the user has no flags to add
    max_rate: float | None = None
    jobs: int | None = None  # None lets the size of the work decide
    account: str | None = None  # the account that Terraform's provider uses
    has_several_targets: bool = False

    @property
    def how_to_skip_check(self) -> str:
        return "set PARAMBRIDGE_NO_VERIFY=1" if self.is_query else "add --no-verify"


def is_frozen_by_environment() -> bool:
    return is_switched_on("PARAMBRIDGE_FROZEN")


def is_switched_on(variable: str) -> bool:
    return is_true(os.environ.get(variable, ""), variable)


def is_true(text: str, name: str) -> bool:
    """Read a switch. A mistyped switch must not pass for "off"."""
    if text.lower() not in (*_TRUE, *_FALSE):
        raise error(f"{name} must be true or false, not {text!r}", fix="use true, false, 1 or 0")
    return text.lower() in _TRUE


def named_manifest(given: str | Path | None) -> str | None:
    """Return the manifest that the user named.

    PARAMBRIDGE_MANIFEST counts as naming one, since it may have been set for one command only.
    """
    return str(given or os.environ.get("PARAMBRIDGE_MANIFEST", "")) or None


def manifest_flag(path: str | None) -> str:
    return f" --manifest {_shell_word(path)}" if path else ""


def fix_flags(
    settings: RunSettings, scope: Scope, stacks: Collection[str], templates: Callable[[], "Templates"]
) -> str:
    """The flags for a command over these stacks, each after a space.

    A --set that none of them takes is left out, because the command would refuse it. One whose value must not be
    printed keeps only its name: the command then refuses to run until the value is added.
    """
    flags = manifest_flag(settings.manifest)
    if settings.profile is not None:
        flags += f" --profile {_shell_word(settings.profile)}" if settings.profile else " --no-profile"
    if not settings.overrides:
        return flags
    declared: set[str] = set()
    hidden: set[str] = set()
    credentials = Credentials(scope, Secrecy(scope.manifest))
    for key in (key for entry in scope.manifest.stacks for key in scope.keys_of(entry) or [entry]):
        is_chosen = any(name in stacks for name in (key, entry_of(key))) or key in map(entry_of, stacks)
        try:
            names, hidden_names = _overridden(scope, key, templates(), credentials, settings.overrides)
        except BridgeError:  # any name may be NoEcho in a template that cannot be read
            names = hidden_names = set(settings.overrides if is_chosen else ())
        declared.update(names if is_chosen else ())
        hidden |= hidden_names
    for name, value in settings.overrides.items():
        if name in declared:
            is_printed = name not in hidden and _fits_a_shell_word(value)
            flags += f" --set {_shell_word(f'{name}={value}' if is_printed else name)}"
    return flags


def _overridden(
    scope: Scope, key: str, templates: "Templates", credentials: Credentials, overrides: Mapping[str, str]
) -> tuple[set[str], set[str]]:
    """Return the stack's parameters that --set names, and those of them whose text is private."""
    from bridge.cloudformation.parsing.nested_templates import StackPath, nested_templates
    from bridge.cloudformation.passes import receivers_of

    def read_child(parent: "Template", path: StackPath) -> "Template | None":
        child = nested_templates(stack, parent, path[:-1]).get(path[-1])
        return templates.read(child.path, parent.document.at(child.node)) if child else None

    stack = scope.stack(key)
    template = templates.read(stack.template, stack.at)
    names, hidden = overrides.keys() & template.parameters.keys(), set()
    for name in names:
        fed, binding = receivers_of(template, name, read_child), stack.parameters.get(name)
        if credentials.is_private_override(
            name, overrides[name], is_hidden=bool(fed.hidden_in), feeds=fed.names, binding=binding
        ):
            hidden.add(name)
    return names, hidden


def _fits_a_shell_word(text: str) -> bool:
    """Whether a shell can pass the text on.

    No argument holds a NUL or half a character, and `$(...)` drops a last line break.
    """
    return not text.endswith("\n") and not any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text)


def _shell_word(text: str) -> str:
    """Text quoted for a POSIX shell. It uses printf for characters that a report would escape or cut at."""
    if text.isprintable() and "##" not in text and "`" not in text:
        return shlex.quote(text)
    spelled = (
        chr(byte) if bytes([byte]).isalnum() or byte in b" =/._" else f"\\{byte:03o}" for byte in os.fsencode(text)
    )
    return f"\"$(printf '{''.join(spelled)}')\""
