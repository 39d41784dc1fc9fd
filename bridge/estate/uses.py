"""An estate's reads grouped by value: who reads each key and each source, and who might."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.estate.deployment import Deployment, broken_code_warning, unread_warning
from bridge.estate.estate import Estate
from bridge.estate.keys import state_name
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.model.address import EXPORT, SECRET, SSM, Address
from bridge.model.consumer import Consumer, Publisher
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position, Problem
from bridge.model.reads import DEPENDENCY, STACK_OUTPUT, TERRAFORM_OUTPUT, How, Read, UnreadKind, with_placeholders
from bridge.model.source_matching import (
    ACCOUNT,
    NameIndex,
    Names,
    may_be_same_source,
    may_overlap,
    plain_names,
    source_names,
)

_NOT_FOLLOWED = (
    SkipReason.REMOTE_CHILD,
    SkipReason.LOOPED_CHILD,
    SkipReason.STACK_SET_URL,
    SkipReason.REMOTE_INCLUDE,
    SkipReason.LOCAL_INCLUDE,
    SkipReason.NOT_WRITTEN_OUT,
)
_ANY_SOURCE = tuple(Address(kind, HOLE) for kind in (SSM, SECRET, EXPORT, STACK_OUTPUT))
# Why pinning has no say in a read of this form, so that it floats unless it names a version itself.
_WHY_FLOATING: dict[How, str] = {
    "include": str(Skip(SkipReason.LOCAL_INCLUDE)),
    "image_id": "EC2 reads the latest when it launches an instance",
    "value_from": "a container reads the latest when it starts",
    "import": "CloudFormation reads it",
    "data_source": "Terraform reads it",
    "dependency": "it only sets the order",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Use:
    """One row of the report."""

    reader: Consumer
    at: Position
    how: How
    what: str  # the parameter, the variable or the reference
    path: tuple[str, ...] = ()  # the logical ids of the nested stacks above it
    is_pinned: bool | None = None  # None where only AWS could tell
    reason: str | None = None  # why it is not pinned
    is_versioned: bool = False  # the text itself names a version
    through: tuple[str, ...] = ()  # the scripts between the value and the reader


@dataclass(frozen=True, kw_only=True, slots=True)
class ValueUses:
    key: str | None  # None for a source that no key names
    address: Address | None  # None for a `value:`, or where it cannot be worked out
    version: str | None
    is_held: bool
    publisher: Publisher | None  # as the lock names it
    is_waiting: bool
    uses: tuple[Use, ...]
    doubts: tuple[Problem, ...]  # what might read it too


@dataclass(frozen=True, kw_only=True, slots=True)
class TargetUses:
    target: Target
    values: list[ValueUses]
    warnings: list[Problem]  # what could not be worked out
    unread: list[Problem]  # the warnings that put no key in doubt


class UnreadKey(NamedTuple):
    key: str
    at: Position
    is_held: bool
    doubts: tuple[Problem, ...]  # what might read it; a key is unused only if there is none


class _Doubt(NamedTuple):
    """A place that might read values which cannot be named."""

    problem: Problem
    sources: tuple[Address, ...] | None = None  # with a HOLE for each unknown part; None stands for any key at all
    is_warning: bool = True  # if not, it is told only of the values that it is about


def uses_in(estate: Estate) -> TargetUses:
    """Every key of the target, and then every source that is read without one."""
    rows = _Rows(estate)
    for deployment in (*estate.deployments, *estate.scripts):
        rows.add(deployment)
    warnings = [doubt.problem for doubt in rows.doubts if doubt.is_warning]
    return TargetUses(target=estate.target, values=_by_value(estate, rows), warnings=warnings, unread=rows.unread)


def unread_keys(manifest: Manifest, found: Sequence[TargetUses], *, is_all: bool) -> list[UnreadKey]:
    """The keys that nobody reads in any of the targets. A path is read if any of its parameters is."""
    outside = _outside_every_target(manifest, found) if is_all else []
    read = {value.key for uses in found for value in uses.values if value.uses}
    unread: dict[str, UnreadKey] = {}
    for uses in found:
        declared = manifest.keys[uses.target.env]
        for value in uses.values:
            if value.key and value.key in declared and value.key not in read:
                first = unread.get(value.key) or UnreadKey(value.key, declared[value.key].at, False, tuple(outside))
                doubts = tuple(dict.fromkeys((*first.doubts, *value.doubts)))
                unread[value.key] = first._replace(is_held=first.is_held or value.is_held, doubts=doubts)
    return [unread[key] for key in sorted(unread)]


class _Rows:
    """Turns each deployment's reads into uses, and what is not known of them into doubts."""

    def __init__(self, estate: Estate) -> None:
        self.uses: dict[Consumer, list[tuple[str | Address, Use]]] = {}  # each with the key or the source that it reads
        self.doubts: list[_Doubt] = []
        self.unread: list[Problem] = []  # unread code that puts no key in doubt
        self._estate, self._keys = estate, estate.keys

    def add(self, deployment: Deployment) -> None:
        """The stacks must come before the roots."""
        reader, keys = deployment.consumer, self._keys
        uses = self.uses[reader] = []
        pins = {(pin.path, pin.at, pin.reference) for pin in deployment.pins}
        skips = {(skipped.path, skipped.at, skipped.reference): skipped for skipped in deployment.skipped}
        # A line that names a key says more than the list that gives it to the root, and that says more than a call.
        named = {read.key for read in deployment.reads if not read.is_direct}
        given = {key for read in deployment.reads if read.how == "keys" for key in keys.read_by(read)}
        listed_elsewhere = {"keys": named, "code": named | given}
        for read in _in_order_of_warnings(deployment) if reader.kind == "stack" else deployment.reads:
            what = _what(read)
            row = partial(
                Use, reader=reader, at=read.at, how=read.how, what=what, path=read.path, is_versioned=read.is_versioned
            )
            skipped = skips.get(place := (read.path, read.at, what))
            reason = skipped.reason if skipped else None
            for key in keys.read_by(read):
                if not (read.is_direct and key in listed_elsewhere.get(read.how, ())):
                    uses.append((key, row(is_pinned=False if skipped else keys.is_pinned(key), reason=reason)))
            for source in self._sources(reader, read, what):
                is_pinned, reason = (not skipped, reason) if skipped or place in pins else self._own_verdict(read)
                uses.append((source, row(is_pinned=is_pinned, reason=reason)))
        for key, _, at in deployment.stacks:
            for subject, use in self.uses[Consumer("stack", key)]:
                uses.append((subject, replace(use, reader=reader, at=at, how="code", what=f"the stack {key}", path=())))
        self._add_doubts(deployment)

    def _sources(self, reader: Consumer, read: Read, what: str) -> list[Address]:
        """What to list the read under, other than its keys. A name that is not all known gives a doubt."""
        estate, keys, source = self._estate, self._keys, read.masked or read.source
        if source is None or (read.key and not source.is_path) or read.key in keys.unlisted:
            return []
        if source.kind == DEPENDENCY:
            owners = [read.maker] if read.maker else [made.owner for made in estate.makers_of(reader, read)]
            return [Address(DEPENDENCY, owner.key) for owner in owners]
        if read.key or read.is_implied:
            # These matter only where another deployment makes them: a new parameter under a path, for one.
            listed = set(keys.read_by(read))
            return [
                made.source for made in estate.makers_of(reader, read) if listed.isdisjoint(keys.reading(made.source))
            ]
        if any(HOLE in name for name in plain_names(source)):
            below = [Address(SSM, f"{source.name.rstrip('/')}/{HOLE}")] if source.is_path else []
            message = f"{reader} reads a name that is not known here, in {what}"
            self.doubts.append(_Doubt(Problem(at=read.at, message=message), (source, *below)))
            # It may be an edge all the same: the part is only NoEcho, or is the output of a stack that is known.
            return [source._replace(name=with_placeholders(source.name))] if estate.makers_of(reader, read) else []
        if source.name.startswith("arn:") and ":${AWS::AccountId}:" in read.written:  # as the template leaves it open
            source = source._replace(name=source.name.replace(f":{estate.scope.account()}:", f":{HOLE}:", 1))
        if read.how == "typed_parameter" and read.pin:
            return [source.changed(version=read.pin)]
        is_elsewhere = read.how == "data_source" and read.region not in (None, HOLE, estate.target.region)
        return [source.changed(region=read.region) if is_elsewhere else source]

    def _own_verdict(self, read: Read) -> tuple[bool | None, str | None]:
        """Whether a read by a source's name is pinned, and why not, where pinning says nothing of it."""
        if read.how == "typed_parameter" or read.key:
            return None if self._estate.is_locked else False, None
        if read.is_versioned:
            return True, None
        return (False, _WHY_FLOATING[read.how]) if read.how in _WHY_FLOATING else (None, None)

    def _add_doubts(self, deployment: Deployment) -> None:
        reader = deployment.consumer
        included = {part.at for part in deployment.unread if part.kind is UnreadKind.INCLUDED_RESOURCES}
        for skipped in deployment.skipped:
            if skipped.cause in _NOT_FOLLOWED and skipped.at not in included:
                message = f"{reader} may read more in {skipped.reference}: {skipped.skip}"
                self.doubts.append(_Doubt(Problem(at=skipped.at, message=message), _ANY_SOURCE))
            elif skipped.cause is SkipReason.UNUSED and skipped.address:
                message = f"{reader} has {skipped.reference}, which other parameter values may put to use"
                problem = Problem(at=skipped.at, message=message)
                self.doubts.append(_Doubt(problem, (skipped.address,), is_warning=False))
        problems = deployment.problems
        if reader.kind == "root":
            for part in deployment.unread:
                if part.may_read_keys:
                    self.doubts.append(_Doubt(unread_warning(part, f"{reader} might read any key")))
                else:
                    self.unread.append(unread_warning(part, f"{reader} might read more"))
            if problems:
                self.doubts.append(_Doubt(broken_code_warning(deployment, f"{reader} might read any key")))
            manifest = self._estate.scope.manifest.path  # a fault in its code is Terraform's to explain
            problems = [problem for problem in problems if problem.at is None or problem.at.file == manifest]
        for problem in problems:
            why = problem.message.replace(problem.quote, "", 1)
            message = f"{reader} could not be read, so it might read any key: {why}"
            self.doubts.append(_Doubt(Problem(at=problem.at, message=message, fix=problem.fix)))


def _in_order_of_warnings(stack: Deployment) -> Iterator[Read]:
    """Each template's parameters, and its properties from the last up. Then the references of all the templates."""
    for _, group in groupby((read for read in stack.reads if read.how != "reference"), lambda read: read.path):
        reads = list(group)
        yield from (read for read in reads if read.how == "typed_parameter" or read.key)
        yield from (read for read in reversed(reads) if not (read.how == "typed_parameter" or read.key))
    yield from (read for read in stack.reads if read.how == "reference")


def _what(read: Read) -> str:
    match read.how:
        case "parameter" | "typed_parameter":
            return f"the parameter {read.written}"
        case "variable":
            return f"the variable {read.written}"
        case "keys":
            return "every key, since it has no `keys`" if read.is_implied else "its `keys`"
        case "code":
            return "every key, since the call has no `keys`" if read.is_implied else "its code"
        case "placeholder":
            return f"{{{{ bridge.{read.written} }}}}"
        case "dependency":
            return f"the dependency {read.written}"
    return read.written


def _by_value(estate: Estate, rows: _Rows) -> list[ValueUses]:
    keys, lock = estate.keys, estate.lock
    reading = cache(partial(_keys_reading, estate))
    by_key: dict[str, list[Use]] = {key: [] for key in keys.names}
    by_source: dict[Address, list[Use]] = {}
    doubts: dict[str, list[Problem]] = {key: [] for key in keys.names}
    for subject, use in (row for uses in rows.uses.values() for row in uses):
        if isinstance(subject, str):
            by_key[subject].append(use)
            continue
        for key in reading(subject):
            by_key[key].append(use)
        if not reading(subject) or (subject.is_path and subject not in keys.addresses.values()):
            by_source.setdefault(subject, []).append(use)
        for key in keys.without_address(subject.kind):
            message = f"the source of {key} is not known here, so a template may name it"
            doubts[key].append(Problem(at=keys.scope.keys[key].at, message=message, fix="lock this environment"))
    for doubt in rows.doubts:
        maybe = {
            key for source in doubt.sources or () for key in (*reading(source), *keys.without_address(source.kind))
        }
        for key in keys.names if doubt.sources is None else maybe:
            doubts[key].append(doubt.problem)
    for child, path in keys.parents.items():
        by_key[path] += by_key[child]
        doubts[path] += doubts[child]
    for address in lock.held - set(keys.addresses.values()) if lock else ():
        by_source.setdefault(address, [])

    def value(key: str | None, address: Address | None, uses: Sequence[Use], maybe: Sequence[Problem]) -> ValueUses:
        entry = lock.entries.get(address) if lock and address else None
        publisher = lock.publishers.get(address) if lock and address else None
        if lock and address and lock.follows(address):
            uses = [_following(use, lock.publishers[address]) for use in uses]
        return ValueUses(
            key=key,
            address=address and _shown_address(address, estate.scope),
            version=entry.version if entry else None,
            is_held=bool(lock and address in lock.held),
            publisher=publisher,
            is_waiting=bool(publisher and entry and entry.is_absent),
            uses=tuple(sorted(dict.fromkeys(uses), key=_row_order)),
            doubts=tuple(dict.fromkeys(maybe)),
        )

    doubts_by_source = NameIndex(rows.doubts, _doubted_names)

    def doubts_of(source: Address) -> list[Problem]:
        return [
            doubt.problem
            for doubt in doubts_by_source.candidates(source_names(source))
            if doubt.sources is None or any(may_be_same_source(source, maybe) for maybe in doubt.sources)
        ]

    keyed = (value(key, keys.addresses.get(key), _through_scripts(key, by_key), doubts[key]) for key in sorted(by_key))
    return [*keyed, *(value(None, source, by_source[source], doubts_of(source)) for source in sorted(by_source))]


def _following(use: Use, publisher: Publisher) -> Use:
    """The lock does not fix a published value."""
    is_settled = use.is_pinned is False or use.is_versioned
    return use if is_settled else replace(use, is_pinned=False, reason=f"it follows {publisher}")


def _row_order(use: Use) -> tuple[object, ...]:
    return use.through, use.reader, use.path, use.at.file, use.at.order


def _keys_reading(estate: Estate, source: Address) -> list[str]:
    """The keys whose source is the one that a template or a root names, or is under it."""
    keys = estate.keys
    if source.kind in (STACK_OUTPUT, TERRAFORM_OUTPUT):  # a root may take all the outputs together
        source = source._replace(name=source.name.replace("*", HOLE))
    found = keys.reading(source)
    if source.is_path:
        found += (key for key, address in keys.addresses.items() if address.is_parameter and source.holds(address.name))
    if source.kind == TERRAFORM_OUTPUT:
        state = source.get("state") or HOLE
        return [key for key in found if may_overlap(state, _state_of(estate, keys.addresses[key]))]
    return found


def _state_of(estate: Estate, output: Address) -> str:
    if root := output.get("root"):
        makes = estate.deployment(Consumer("root", root)).makes
        return next((made.source.name for made in makes if made.source.kind == TERRAFORM_OUTPUT), HOLE)
    return state_name(estate.scope, output.get("state") or "")


def _shown_address(address: Address, scope: Scope) -> Address:
    """The address with `*` for each part that is not known, and with a local state's path from the manifest."""
    if (state := address.get("state")) and state.startswith(os.sep):
        address = address.changed(state=os.path.relpath(state, os.path.realpath(scope.manifest.folder)))
    selectors = tuple((name, text.replace(HOLE, "*")) for name, text in address.selectors)
    return Address(address.kind, address.name.replace(HOLE, "*").replace(ACCOUNT, "*"), selectors)


def _through_scripts(key: str, by_key: dict[str, list[Use]]) -> list[Use]:
    """The key's own uses, then those of each script that holds it."""
    found, seen = [], {key}
    waiting: list[tuple[str, tuple[str, ...]]] = [(key, ())]
    for name, through in waiting:
        for use in by_key.get(name, ()):
            found.append(replace(use, through=through) if through else use)
            if use.reader.kind == "script" and use.reader.key not in seen:
                seen.add(use.reader.key)
                waiting.append((use.reader.key, (*through, use.reader.key)))
    return found


def _doubted_names(doubt: _Doubt) -> Names:
    names = [source_names(source) for source in doubt.sources or ()]
    return None if doubt.sources is None or None in names else [name for its in names for name in its or ()]


def _outside_every_target(manifest: Manifest, found: Sequence[TargetUses]) -> list[Problem]:
    scopes = [Scope(manifest, uses.target) for uses in found]
    stacks = manifest.stacks.keys() - {key for scope in scopes for key in scope.stack_entries}
    roots = manifest.roots.keys() - {key for scope in scopes for key in scope.root_keys}
    outside = [(f"stack {key}", manifest.stacks[key].at) for key in sorted(stacks)]
    outside += [(f"root {key}", manifest.roots[key].at) for key in sorted(roots)]
    fix = "see its `environments` and `regions`"
    return [Problem(at=at, message=f"{name} is in none of these targets", fix=fix) for name, at in outside]
