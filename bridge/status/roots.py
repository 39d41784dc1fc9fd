"""Check one Terraform root by the `external` results in its state."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.names import matches, may_match_child
from bridge.manifest.root import LOCAL_WORKSPACES, Cli, Root, StateFile
from bridge.manifest.scope import Scope
from bridge.manifest.specs import SsmPathSpec
from bridge.model.address import ABSENT, fold
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import BridgeError, shown
from bridge.resolve import Unresolved, Value, Values, run_in_rounds
from bridge.resolve.matching import is_selected
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import results
from bridge.resolve.usage import Usage
from bridge.run.external_stack import stack_result
from bridge.run.handout import Handout
from bridge.run.session import Session
from bridge.run.snapshots import snapshot_of
from bridge.sources.terraform_states import read_state
from bridge.status.known_keys import usage_of_key
from bridge.status.report import (
    ConsumerStatus,
    ConsumerValue,
    Observed,
    Subject,
    Verdict,
    subject_of,
    unknowable,
    worst,
)
from bridge.status.repository import Repository
from bridge.terraform.external import Query, result_fields
from bridge.terraform_state.outputs import State, StoredQuery

_COMPARED = ("", ".version", ".ref", ".json", ".name", ".arn")
_IsIdle = Callable[[str, Sequence[str] | None], bool]  # of a key, and the patterns of the query that gives it


def stored_reads(session: Session, scope: Scope, key: str) -> list[StoredQuery]:
    """Return the reads in the root's state that are for this target."""
    state = _state(session, scope, scope.root(key))
    return [read for read in (state.reads if state else ()) if _target(read) == scope.target]


def overrides_by_stack(reads: Iterable[StoredQuery]) -> dict[str, dict[str, str]]:
    """A query's `set` is what `--set` is to `generate-params`."""
    found = {}
    for read in reads:
        if key := read.query.get("stack"):
            with suppress(BridgeError):
                found[key] = Query(set=read.query.get("set")).overrides
    return found


def check_root(
    session: Session, expected: Resolver, code: Repository, key: str, selected: Sequence[Value] | None, usage: Usage
) -> ConsumerStatus:
    """`selected` is what the root's `keys` select, and None where some of that could not be read."""
    scope = expected.scope
    root = scope.root(key)
    apply = root.cli.command("apply")
    reads, state = stored_reads(session, scope, key), _state(session, scope, root)
    applied = state.reads if state else ()
    reads_no_keys = root.keys == () and selected == []
    if state and not (state.is_empty or applied):
        if reads_no_keys or (root.keys is None and code.reads_nothing(key)):
            return ConsumerStatus(usage=Usage(), is_deployed=True, redeploy=apply)
        if code.has_query(key):
            verdict = Verdict("differs", "its code reads values, and its state records none", apply)
            return ConsumerStatus(usage=usage, verdict=verdict, redeploy=apply)
    if not reads and (fault := _without_reads(scope, root, state, apply, reads_no_keys=reads_no_keys)):
        return ConsumerStatus(usage=usage, verdict=fault, redeploy=apply)
    direct = [read for read in reads if not read.query.get("stack")]
    itself, idle = Consumer("root", key), set[Subject]()

    def is_idle(name: str, patterns: Sequence[str] | None) -> bool:
        """Whether a published key only comes along with a query, and the code makes no use of it.

        The root's copy is rightly old or missing if it is the publisher. So it is if the query names no keys, since the
        root may then be applied before the publisher.
        """
        own = usage_of_key(expected, name)
        publishers = _publishers(expected, own)
        may_lag = Publisher(itself) in publishers or (
            publishers and patterns is None and not code.has_variable_for(key, name)
        )
        if not may_lag or code.uses(key, name, [read.address for read in applied]):
            return False
        idle.add(own.asked[name])
        return True

    def job(values: Values) -> list[ConsumerValue]:
        values.reader = itself
        found = [value for read in direct for value in _compare_read(read, root, values, apply, is_idle)]
        return [*found, *_bound_variables(root, values)]

    outcome = run_in_rounds(expected, {key: job})[key]
    compared = [*(outcome.result or []), *_compare_stack_queries(session, scope, reads, apply)]
    compared += _compare_other_targets(session, scope, root, applied, apply)
    covered = {*(value.subject for value in compared), *outcome.usage.problems.values(), *idle}
    needed: list[Subject] = (
        [*usage.asked.values(), *usage.literals] if selected is None else [*map(subject_of, selected)]
    )
    only_deploys_stacks = root.keys is None and not direct
    missing = [subject for subject in dict.fromkeys(needed) if subject not in covered and not only_deploys_stacks]
    if missing and root.keys is None:
        missing = list(filter(code.asked_by(key), missing))
    verdict = Verdict()
    if missing:
        note = f"its state has no record of {len(missing)} of its keys; a tfvars file leaves no record"
        fix = "read them through a module, and apply it; if it needs none of them, list the others as its `keys`"
        verdict = Verdict("unknown", note, fix)
    compared += [ConsumerValue(subject, verdict) for subject in missing]
    if stale := _stale_snapshot(session, expected, root, usage, is_idle):
        # An apply would not mend these until the snapshot is written again.
        compared = [
            replace(value, verdict=replace(value.verdict, fix=stale.fix)) if value.verdict.state == "differs" else value
            for value in compared
        ]
        verdict = worst(stale, verdict)
    return ConsumerStatus(usage=outcome.usage, values=compared, verdict=verdict, is_deployed=True, redeploy=apply)


def _bound_variables(root: Root, values: Values) -> Iterator[ConsumerValue]:
    """A state shows no variable's value, even where a read in it holds the same key."""
    for name, binding in root.variables.items():
        with suppress(Unresolved):
            if binding.key:
                note = f"the variable {name} gets it by tfvars, which a state does not show"
                fix = f"read it through a module, and take it out of the `variables` of root {root.key}"
                yield ConsumerValue(subject_of(values.get(binding.key, at=binding.at)), Verdict("unknown", note, fix))


def _publishers(expected: Resolver, usage: Usage) -> set[Publisher]:
    """Return those who set a key's value, or a value that it is made from."""
    held = expected.lock.held if expected.lock else ()
    sources = (source for source in usage.entries if not (source.is_path or source in held))
    return set(filter(None, map(expected.publisher, sources)))


def _stale_snapshot(session: Session, expected: Resolver, root: Root, usage: Usage, is_idle: _IsIdle) -> Verdict | None:
    """`usage` is that of the root's `keys`, and so has the present value of each that is published."""
    if not (root.snapshot and (lock := expected.lock)):
        return None
    if snapshot_of(session, expected.scope, lock, root.key).differs:
        note = "does not hold what the lock and the manifest give"
    elif lagging := [key for key in _moved_keys(lock, usage) if not is_idle(key, root.keys)]:
        note = f"does not hold the present value of {', '.join(lagging)}"
    else:
        return None
    fix = f"parambridge lock {expected.fixes.target_flags}  # then apply it"
    return Verdict("differs", f"{shown(root.snapshot)} {note}", fix)


def _moved_keys(lock: Lock, usage: Usage) -> Iterator[str]:
    for key, address in usage.keys.items():
        then, now = lock.entries.get(address, ABSENT), usage.entries.get(address, ABSENT)
        # The lock of a sensitive value may still hold its text.
        is_same = then.version == now.version and (now.value is None or then.value == now.value)
        if not (address.is_path or now.is_absent or is_same):
            yield key


def _state(session: Session, scope: Scope, root: Root) -> State | None:
    connection = session.accounts.connection(scope.target)
    return read_state(session.aws, connection, session.manifest.folder, root.state) if root.state else None


def _target(read: StoredQuery) -> Target:
    return Target(read.result["_env"], read.result["_region"])


def _without_reads(scope: Scope, root: Root, state: State | None, apply: str, *, reads_no_keys: bool) -> Verdict | None:
    """Say why a state has none of this target's values. None if the root rightly reads only another target's."""
    if root.state is None:
        return Verdict(
            "unknown", "the manifest names no state", f"give root {root.key} a `state` or a `cli` in the manifest"
        )
    if state is None or state.is_empty:
        note = f"{root.state.title} {'is empty' if state else 'does not exist'}"
        env = scope.target.env
        if root.cli.workspace is None and (root.folder / LOCAL_WORKSPACES / env).is_dir():
            fix = f"give root {root.key} `workspace: ${{env}}` in the manifest"
            return Verdict("unknown", f"{note}, but the root has a workspace named {env}", fix)
        return Verdict("not deployed", note, f"{apply}  # or, if its state is elsewhere, correct the manifest")
    if not (others := dict.fromkeys(map(_target, state.reads))):
        note = f"{root.state.title} records no values from parambridge; a tfvars file leaves no record"
        fix = f"read them through a module or a snapshot; if it reads none, give root {root.key} `keys: []`"
        return Verdict("unknown", note, fix)
    note = f"{root.state.title} holds the values of {', '.join(map(str, others))}"
    if any(_place_in(other, scope, root) not in (None, _place(root)) for other in others):
        # No command is given: if two backends share one state, an apply would replace the other's resources.
        fix = (
            f"first check that the backend gives {scope.target} a state of its own; "
            "if it does, correct the module's `env`, `region` or `file`"
        )
        return Verdict("differs", note, fix)
    fix = f"check the `state` and `workspace` of root {root.key}; if it is meant to read only those, give it `keys: []`"
    return None if reads_no_keys else Verdict("unknown", note, fix)


def _place_in(other: Target, scope: Scope, root: Root) -> str | Cli | None:
    """Return the state that the manifest gives the root in another target, if it has the root there."""
    if not scope.manifest.has_target(other):
        return None
    theirs = Scope(scope.manifest, other, scope.account)
    with suppress(BridgeError):
        return _place(theirs.root(root.key)) if root.key in theirs.root_keys else None
    return None


def _place(root: Root) -> str | Cli | None:
    """Other credentials for one file do not make it another state."""
    return root.state.location if isinstance(root.state, StateFile) else root.state


def _compare_read(
    read: StoredQuery, root: Root, values: Values, apply: str, is_idle: _IsIdle
) -> Iterator[ConsumerValue]:
    stored = [name.removesuffix(".type") for name in read.result if name.endswith(".type")]
    patterns, folded = root.keys if read.is_snapshot else _patterns(read, values), set(map(fold, stored))
    offered = values.unless_waiting if patterns is None else values.get
    for name in stored:
        with suppress(Unresolved):
            if key := values.find(name):
                value = offered(key)
                found = value and _compare_value(read, name, value, apply, is_frozen=values.stops_at_gaps)
                if found and found.verdict.state == "ok":
                    yield found
                elif not is_idle(key, patterns):
                    # A value that is gone is put on record as one that the root waits for.
                    yield found or ConsumerValue(subject_of(values.get(key)))
            elif path := next((p for p in values.scope.of_kind(SsmPathSpec) if name.startswith(p.name)), None):
                verdict = Verdict("differs", f"it still holds {name}", apply)
                yield ConsumerValue(values.scope.address(path.name), verdict, aliases=(name,))
            else:
                yield ConsumerValue(name, _without_key(read, root, values, apply))
    # Code that loops over the result would silently miss a new key.
    for key in _keys(values, patterns):
        with suppress(Unresolved):
            is_new = fold(key) not in folded and is_selected(values, key, patterns)
            if is_new and (value := offered(key)) and not is_idle(key, patterns):
                yield ConsumerValue(subject_of(value), Verdict("differs", "it does not have it yet", apply))


def _without_key(read: StoredQuery, root: Root, values: Values, apply: str) -> Verdict:
    manifest = root.folder / read.query.get("manifest", "")
    with suppress(OSError, ValueError):
        if manifest.is_file() and not manifest.samefile(values.scope.manifest.path):
            note = f"it reads it from another manifest, {shown(manifest)}"
            return replace(unknowable(note), fix="run status with that manifest")
    return Verdict("differs", "it still holds it, and the manifest has no such key", apply)


def _keys(values: Values, patterns: Sequence[str] | None) -> Iterator[str]:
    """Yield every key, but of paths only those that the patterns can reach."""
    for key, declared in values.scope.keys.items():
        if not isinstance(declared.spec, SsmPathSpec):
            yield key
        elif patterns is None or any(matches(key, glob) or may_match_child(key, glob) for glob in patterns):
            with suppress(Unresolved):
                yield from [child.key for child in values.children(key).values()]


def _compare_value(read: StoredQuery, name: str, value: Value, apply: str, *, is_frozen: bool) -> ConsumerValue:
    fields = result_fields(value)
    # An older release stored no `wo_version`, and outside a lock gzipped bytes differ between builds of zlib.
    optional = (".wo_version", ".base64") if is_frozen else (".wo_version",)
    compared = (*_COMPARED, *(field for field in optional if name + field in read.result))
    is_same = all(
        _composed(read.result.get(name + field)) == _composed(fields.get(value.key + field)) for field in compared
    )
    # A state may be older than the mark that made its value secret.
    observed = Observed(
        version=read.result.get(f"{name}.version"), value=None if value.secret else read.result.get(name)
    )
    looks_same = observed == Observed(version=value.version, value=value.text)
    note = "it holds it from another source, or in another form" if looks_same else ""
    return ConsumerValue(
        subject_of(value), Verdict() if is_same else Verdict("differs", note, apply), observed=observed
    )


def _patterns(read: StoredQuery, values: Values) -> Sequence[str] | None:
    root = read.query.get("root")
    if keys := read.query.get("keys"):
        return Query(keys=keys).patterns
    return values.scope.root(root).keys if root and root in values.scope.manifest.roots else None


def _compare_other_targets(
    session: Session, scope: Scope, root: Root, reads: Sequence[StoredQuery], apply: str
) -> Iterator[ConsumerValue]:
    """Compare what the root reads of other targets, unless their own reports look at this state."""
    for other in dict.fromkeys(map(_target, reads)):
        if other != scope.target and _place_in(other, scope, root) != _place(root):
            theirs = [read for read in reads if _target(read) == other]
            yield ConsumerValue(f"values of {other}", _other_target_verdict(session, other, root, theirs, apply))


def _other_target_verdict(
    session: Session, other: Target, root: Root, reads: Sequence[StoredQuery], apply: str
) -> Verdict:
    if not session.manifest.has_target(other):
        return unknowable("the manifest has no such target")

    def job(values: Values) -> list[ConsumerValue]:
        direct = (read for read in reads if not read.query.get("stack"))
        return [value for read in direct for value in _compare_read(read, root, values, apply, lambda *_: False)]

    try:
        resolver = session.resolver(other)
        compared = results(run_in_rounds(resolver, {root.key: job}))[root.key]
    except BridgeError as cause:
        return Verdict("unknown", cause.problems[0].summary_without_value, cause.problems[0].fix or "")
    compared += _compare_stack_queries(session, resolver.scope, reads, apply)
    verdict = worst(Verdict(), *(value.verdict for value in compared))
    names = ", ".join(str(value.subject) for value in compared if value.verdict.state == "differs")
    return replace(verdict, note=f"it does not hold what it should of {names}") if names else verdict


def _compare_stack_queries(
    session: Session, scope: Scope, reads: Iterable[StoredQuery], apply: str
) -> Iterator[ConsumerValue]:
    """Compare the stacks that the root deploys, through a query with `stack`."""
    for read in reads:
        if key := read.query.get("stack"):
            yield ConsumerValue(f"stack {key}", _stack_verdict(session, scope, key, read, apply))


def _stack_verdict(session: Session, scope: Scope, key: str, read: StoredQuery, apply: str) -> Verdict:
    if key not in scope.stack_entries:
        note = f"it deploys the stack {key}, which the manifest does not have here"
        return Verdict("unknown", note, f"add the stack to the manifest, or check {read.address}")
    # What `external` would answer now, which depends on the deployed stack where a parameter was created again.
    overrides, handout = Query(set=read.query.get("set")).overrides, Handout(is_checked=not session.settings.frozen)
    try:
        expected, _ = stack_result(session, scope.target, key, overrides, handout=handout)
    except BridgeError as cause:
        return Verdict("unknown", cause.problems[0].summary_without_value, cause.problems[0].fix or "")
    if all(read.result.get(name) == _composed(text) for name, text in expected.items()):
        return Verdict()
    return Verdict("differs", "its state holds another template or other parameters", apply)


def _composed(text: str | None) -> str | None:
    """Terraform stores every string in Unicode's composed form."""
    return text and unicodedata.normalize("NFC", text)
