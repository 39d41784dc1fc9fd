"""Look at one target: what each consumer should hold, and what it does."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

from bridge.address import Address, Entry
from bridge.cloudformation.stack import BuiltStack
from bridge.errors import Position, Problem, raise_any, shown, suggest
from bridge.manifest import Target
from bridge.manifest.names import matches
from bridge.sources.parallel import side_by_side
from bridge.sources.stacks import describe_stack
from bridge.sources.states import read_state
from bridge.values import Outcome, Values, settle
from bridge.values.selection import all_values
from bridge.values.view import Notes
from bridge.workflows.consumers import Chosen, Consumer, build, root_values
from bridge.workflows.deployed import deployed_stack, holding_reader
from bridge.workflows.session import Session
from bridge.workflows.status.latest import answers, judge_lock, name_versions
from bridge.workflows.status.model import STATES, Holding, Row, Seen, State, Subject, TargetStatus, Verdict
from bridge.workflows.status.roots import root_holdings
from bridge.workflows.status.stacks import stack_holdings


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    chosen: Chosen = field(default_factory=Chosen)
    patterns: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    pins_only: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class _Look:
    """All that could be seen of one consumer."""

    notes: Notes
    holdings: Sequence[Holding] = ()
    verdict: Verdict = field(default_factory=Verdict)


def survey(session: Session, targets: Sequence[Target], request: Request) -> list[TargetStatus]:
    targets = request.chosen.narrow(session.manifest, targets)
    found = session.each(targets, lambda target: _Survey(session, request, target).status(), calls_aws=True)
    keys = {key for target in targets for key in session.manifest.keys[target.env]}
    raise_any(
        Problem(at=Position(session.manifest.path), message=f"no value in use matches {each}", fix=suggest(each, keys))
        for each in request.patterns
        if not any(_is_named(row, each) for status in found for row in status.rows)
    )
    return found


def _is_named(row: Row, pattern: str) -> bool:
    by_name = isinstance(row.subject, Address) and fnmatchcase(row.subject.name, pattern)
    return by_name or any(matches(key, pattern) for key in row.keys)


class _Survey:
    def __init__(self, session: Session, request: Request, target: Target) -> None:
        self._session, self._request, self._target = session, request, target
        stored = session.lock(target)
        self._lock = stored and stored.scrubbed(session.secrecy.covers)
        self._is_locked = session.is_frozen(target) or (request.pins_only and stored is not None)
        self._live = holding_reader(session, target, stored if self._is_locked else None)
        self._expected = session.frozen_reader(target, self._lock) if self._is_locked else self._live
        self._scope = self._expected.scope
        self._place = session.place(target)
        self._account = session.source(target, stored if self._is_locked else None).account

    def status(self) -> TargetStatus:
        if self._request.pins_only and not self._is_locked:
            return TargetStatus(target=self._target, is_locked=False, rows=[], consumers={})
        chosen: list[Consumer | None] = [*self._request.chosen.among(self._scope)]
        chosen += [None] if self._request.chosen.is_all else []
        outcomes = settle(self._expected, {consumer: partial(self._needs, consumer) for consumer in chosen})
        _raise_general([outcome.notes for outcome in outcomes.values()])
        looks = self._looks(outcomes)
        rows = self._rows([*(outcome.notes for outcome in outcomes.values()), *(each.notes for each in looks.values())])
        for consumer, look in looks.items():
            self._add(rows, consumer, look)
        if patterns := self._request.patterns:
            rows = {subject: row for subject, row in rows.items() if any(_is_named(row, each) for each in patterns)}
            looks = {name: look for name, look in looks.items() if any(name in row.holdings for row in rows.values())}
        self._compare_with_aws(rows)
        return TargetStatus(
            target=self._target,
            is_locked=self._is_locked,
            rows=sorted(rows.values(), key=lambda row: (not row.keys, row.title, str(row.subject))),
            consumers={consumer: look.verdict for consumer, look in looks.items()},
        )

    def _needs(self, consumer: Consumer | None, values: Values) -> BuiltStack | None:
        if consumer and consumer.kind == "stack":
            return build(self._session, consumer.key, values, overrides=self._request.overrides)
        _ = root_values(consumer.key, values) if consumer else all_values(values, with_outputs=True)
        return None

    def _looks(self, outcomes: Mapping[Consumer | None, Outcome[BuiltStack | None]]) -> dict[Consumer, _Look]:
        if self._request.pins_only:
            return {}
        self._account()
        stacks = [each for each in outcomes if each and each.kind == "stack"]
        looks = side_by_side(lambda each: self._stack(each.key, outcomes[each]), stacks, workers=4)
        roots = {each: self._root(each.key, outcomes[each].notes) for each in outcomes if each and each.kind == "root"}
        return dict(zip(stacks, looks, strict=True)) | roots

    def _stack(self, key: str, outcome: Outcome[BuiltStack | None]) -> _Look:
        name, notes, aws = self._scope.stack(key).name, outcome.notes, self._session.aws
        redeploy = f"parambridge generate-params --env {self._target.env} --stack {key}  # then deploy it"
        described = describe_stack(aws, self._place, name)
        if described is None or not described.is_deployed:
            note = f"{name} is {described.status}" if described else f"there is no stack {name}"
            return _Look(notes=notes, verdict=Verdict(state="not deployed", note=note, fix=redeploy))
        if not described.is_settled:
            fix = f"aws cloudformation describe-stack-events --stack-name {name} --region {self._target.region}"
            return _Look(notes=notes, verdict=Verdict(state="unknown", note=f"{name} is {described.status}", fix=fix))
        built, deployed = outcome.result, deployed_stack(aws, self._place, described, notes.entries)
        holdings = stack_holdings(built, notes.entries, deployed, redeploy=redeploy) if built else []
        # Its pins may rest on a parameter that nothing feeds here.
        if built and built.problems:
            verdict = Verdict(state="unknown", note=built.problems[0].summary, fix=built.problems[0].fix or "")
            return _Look(notes=notes, holdings=holdings, verdict=verdict)
        return _Look(notes=notes, holdings=holdings)

    def _root(self, key: str, notes: Notes) -> _Look:
        root = self._scope.root(key)
        apply = f"terraform -chdir={shlex.quote(shown(root.folder))} apply"
        if root.state is None:
            fix = f"give root {key} a `state` in the manifest"
            return _Look(notes=notes, verdict=Verdict(state="unknown", note="the manifest names no state", fix=fix))
        state = read_state(self._session.aws, self._place, self._session.manifest.folder, root.state)
        if state is None or state.is_empty:
            note = f"{root.state} {'is empty' if state else 'does not exist'}"
            return _Look(notes=notes, verdict=Verdict(state="not deployed", note=note, fix=apply))
        by_target = [(Target(read.result["_env"], read.result["_region"]), read) for read in state.reads]
        reads = [read for target, read in by_target if target == self._target]
        if not reads:
            others = ", ".join(dict.fromkeys(str(target) for target, _ in by_target))
            note = (
                f"its state holds the values of {others}" if others else "its state has no read of ours, as with tfvars"
            )
            fix = f"check the `state` of root {key}" if others else "read the values through the parameters module"
            return _Look(notes=notes, verdict=Verdict(state="unknown", note=note, fix=fix))
        outcome = settle(self._expected, {key: partial(root_holdings, reads, apply=apply)})[key]
        _raise_general([outcome.notes])
        return _Look(notes=outcome.notes, holdings=outcome.result or ())

    def _rows(self, every: Sequence[Notes]) -> dict[Subject, Row]:
        rows: dict[Subject, Row] = {}
        for notes in every:
            for address in (*notes.entries, *filter(None, notes.problems.values())):
                rows.setdefault(address, Row(subject=address))
            for problem, faulty in notes.problems.items():
                if faulty:
                    state: State = "broken" if self._request.pins_only else "unknown"
                    rows[faulty].verdict = Verdict(state=state, note=problem.message, fix=problem.fix or "")
        named = {key: address for notes in every for key, address in notes.keys.items()}
        for key, declared in self._scope.keys.items() if self._request.chosen.is_all else ():
            if declared.spec.kind != "value":
                named[key] = self._scope.address(key)
            elif not self._request.pins_only:
                rows[key] = Row(subject=key, keys=[key])
        for key, address in named.items():
            if address in rows:
                rows[address].keys.append(key)
        return rows

    def _add(self, rows: dict[Subject, Row], consumer: Consumer, look: _Look) -> None:
        holdings = list(look.holdings)
        if not holdings and look.verdict.state != "ok":
            holdings = [Holding(subject=address, verdict=look.verdict) for address in look.notes.entries]
        for faulty in filter(None, look.notes.problems.values()):
            row = rows[faulty]
            # What is deployed rests on something that the source no longer gives.
            if look.verdict.state == "ok" and not self._is_locked:
                row.verdict = replace(row.verdict, state="broken")
            holdings.append(
                Holding(subject=faulty, verdict=row.verdict if look.verdict.state == "ok" else look.verdict)
            )
        for holding in holdings:
            subject = holding.subject
            row = rows.setdefault(subject, Row(subject=subject, keys=[subject] if isinstance(subject, str) else []))
            row.holdings[consumer] = _worse(row.holdings.get(consumer, holding), holding)

    def _compare_with_aws(self, rows: Mapping[Subject, Row]) -> None:
        locked = self._lock.entries if self._lock else {}
        addressed = {subject: row for subject, row in rows.items() if isinstance(subject, Address)}
        sourced = {address: row for address, row in addressed.items() if address.kind != "user_data"}
        latest = answers(self._live, sourced)
        for address, row in addressed.items():
            now, then = latest.get(address), locked.get(address)
            row.aws = Seen.of(now) if isinstance(now, Entry) else None
            row.lock = Seen.of(then) if then else None
            row.is_secret = self._session.secrecy.covers(address) or any(
                isinstance(entry, Entry) and entry.is_secret for entry in (now, then)
            )
        if self._is_locked:
            judge_lock(self._live, {a: row for a, row in sourced.items() if row.verdict.state == "ok"}, locked)
        name_versions(self._live, sourced)


def _raise_general(every: Sequence[Notes]) -> None:
    """A fault in one value becomes its row. Any other stops the job."""
    raise_any(problem for notes in every for problem, address in notes.problems.items() if address is None)


def _worse(one: Holding, other: Holding) -> Holding:
    """One consumer can hold a value in several forms. The worst counts, with what its equals add to it."""
    first, second = sorted((one, other), key=lambda each: -STATES.index(each.verdict.state))
    if first.verdict.state != second.verdict.state:
        return first
    value = second.seen.value if first.seen.value is None else first.seen.value
    return replace(first, seen=Seen(version=first.seen.version or second.seen.version, value=value))
