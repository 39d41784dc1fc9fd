"""Which templates a manifest pins, and which of their references it leaves alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from bridge.cloudformation.checks import Fault, Kind
from bridge.cloudformation.lint.prospects import BY_HAND, Hindrance, hindrance
from bridge.cloudformation.lint.rehearsal import ACCOUNT, Rehearsal, rehearse
from bridge.cloudformation.skips import Reason, Skip
from bridge.cloudformation.template import Template, Templates
from bridge.cloudformation.uses import Use
from bridge.errors import BridgeError, Position, Problem
from bridge.manifest import Manifest
from bridge.manifest.scope import Scope, Stack
from bridge.manifest.specs import SecretSpec
from bridge.references import HOLE, SecretReference
from bridge.values.secrets import may_be_same

NO_ENTRY, UNPINNED = str(Skip(Reason.NO_ENTRY)), str(Skip(Reason.UNPINNED))


@dataclass(frozen=True, kw_only=True, eq=False)
class Deployment:
    """One stack in one target."""

    scope: Scope
    stack: Stack
    templates: Templates

    @cached_property
    def rehearsal(self) -> Rehearsal:
        return rehearse(self.scope, self.stack, self.templates)

    def leaves_alone(self, template: Template, fault: Fault, uses: Sequence[Use]) -> Hindrance | None:
        """`template` is as this stack names it. What only floats is not worth a rehearsal for each target."""
        at = Position(template.path, fault.at.line, fault.at.column)
        evident = next(filter(None, (self._evident(template, use) for use in uses)), None)
        if fault.kind is Kind.UNVERSIONED:
            return evident
        if reason := self.rehearsal.left_alone.get(at):
            return evident or (_unpinned(fault.kind) if reason == UNPINNED else Hindrance(reason=reason))
        if at in self.rehearsal.pinned:
            return None
        if fault.kind is Kind.SPLIT and at in self.rehearsal.refused:
            fix = "use the secret whole, or store each item on its own"
            return evident or Hindrance(reason="the manifest marks it as sensitive", fix=fix)
        return evident

    def _evident(self, template: Template, use: Use) -> Hindrance | None:
        """What holds whatever the unknown parts of the name turn out to be."""
        reference, found = use.reference, hindrance(template, use)
        names = (reference.name, reference.name.split(":", 6)[-1]) if reference else (HOLE,)
        if any(fnmatchcase(name, glob) for name in names for glob in self.stack.unpinned):
            return found or _unpinned(Kind.SPLIT if use.under_split else Kind.LABEL)
        may_opt_in = any(HOLE in name or fnmatchcase(name, glob) for name in names for glob in self.stack.pinned)
        if found and not (found.can_opt_in and may_opt_in):
            return found
        if not isinstance(reference, SecretReference):
            return None
        choices = set(self._pin_choices(reference.secret_id))
        if choices - {False}:
            return None
        return Hindrance(reason="its entry has `pin: false`" if choices else NO_ENTRY)

    def _pin_choices(self, secret_id: str) -> Iterator[bool | None]:
        """The `pin` of each entry that may name this secret."""
        parts = secret_id.rpartition(":secret:")[2].split(HOLE)
        for declared in self.scope.of_kind("secret"):
            assert isinstance(declared.spec, SecretSpec)
            with suppress(BridgeError):
                entry = self.scope.address(declared.name)
                if may_be_same(secret_id, entry) or (HOLE in secret_id and _may_fit(parts, entry.name)):
                    yield declared.spec.pin


class Coverage:
    """`problems` are those met on the way to the templates: a path that leads nowhere, a broken file."""

    def __init__(self, manifest: Manifest, templates: Templates) -> None:
        self.problems: list[Problem] = []
        self.templates: dict[Path, Template] = {}  # by real path
        self._deployments: dict[Path, list[tuple[Deployment, Template]]] = {}
        self._reader = templates
        trees: dict[Path, list[tuple[Path, Template]]] = {}
        for deployment in self._each(manifest):
            stack = deployment.stack
            if stack.template not in trees:
                trees[stack.template] = self._tree(stack)
            for real, template in trees[stack.template]:
                self.templates.setdefault(real, template)
                self._deployments.setdefault(real, []).append((deployment, template))

    def deployments(self, path: Path) -> list[tuple[Deployment, Template]]:
        """Each that pins this file, with the template as it reads it."""
        return self._deployments.get(path.resolve(), [])

    def _each(self, manifest: Manifest) -> Iterator[Deployment]:
        for target in manifest.targets():
            scope = Scope(manifest, target, lambda: ACCOUNT)
            for key in scope.stack_keys:
                try:
                    stack = scope.stack(key)
                except BridgeError as cause:
                    self.problems += cause.problems
                    continue
                if ACCOUNT in str(stack.template) and not scope.environment.spec.account:
                    message = f"the template of stack {key} depends on the account, and lint does not ask AWS"
                    self.problems.append(Problem(at=stack.at, message=message, fix=f"give {target.env} an `account`"))
                else:
                    yield Deployment(scope=scope, stack=stack, templates=self._reader)

    def _tree(self, stack: Stack) -> list[tuple[Path, Template]]:
        found: dict[Path, Template] = {}
        waiting = [(stack.template, stack.at)]
        for path, named_at in waiting:
            try:
                template = self._reader.read(path, named_at)
            except BridgeError as cause:
                self.problems += cause.problems
                continue
            if (real := path.resolve()) not in found:
                found[real] = template
                waiting += ((child.path, template.document.at(child.node)) for child in template.children.values())
        return list(found.items())


def _unpinned(kind: Kind) -> Hindrance:
    return Hindrance(reason=UNPINNED, fix=f"take it out of `unpinned`, or {BY_HAND[kind]}")


def _may_fit(parts: list[str], name: str) -> bool:
    """Whether a name holds the known parts of another, less the suffix of an ARN."""
    return all(re.sub(r"-\w{6}$", "", part) in name for part in parts)
