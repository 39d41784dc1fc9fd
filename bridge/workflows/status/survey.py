"""Look at one target: what each consumer should hold, and what it does."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from bridge.address import Address, Entry
from bridge.cloudformation.stack import BuiltStack
from bridge.errors import Position, Problem, raise_any, shown, suggest
from bridge.manifest import Target
from bridge.manifest.names import matches
from bridge.resolver import VERSIONED
from bridge.sources.parallel import side_by_side
from bridge.sources.stacks import describe_stack
from bridge.sources.states import read_state
from bridge.values import Outcome, Value, Values, settle
from bridge.values.selection import all_values
from bridge.values.view import Notes
from bridge.workflows.consumers import Chosen, Consumer, build, check_overrides_ahead, root_values
from bridge.workflows.deployed import deployed_stack, holding_reader
from bridge.workflows.session import Session
from bridge.workflows.status.latest import answers, judge_age, judge_lock, name_versions
from bridge.workflows.status.model import (
    Holding,
    Look,
    Row,
    Seen,
    Subject,
    TargetStatus,
    Verdict,
    subject_of,
)
from bridge.workflows.status.roots import root_holdings
from bridge.workflows.status.rows import gather
from bridge.workflows.status.secrecy import mark_secrets
from bridge.workflows.status.stacks import stack_holdings

Needs = BuiltStack | list[Value]


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    chosen: Chosen = field(default_factory=Chosen)
    patterns: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    pins_only: bool = False


def survey(session: Session, targets: Sequence[Target], request: Request) -> list[TargetStatus]:
    targets = request.chosen.narrow(session.manifest, targets)
    check_overrides_ahead(session, targets, request.chosen, request.overrides)
    found = session.each(targets, lambda target: _Survey(session, request, target).status(), calls_aws=True)
    keys = {key for target in targets for key in session.manifest.keys[target.env]}
    raise_any(
        Problem(at=Position(session.manifest.path), message=f"no value in use matches {each}", fix=suggest(each, keys))
        for each in request.patterns
        if not any(row.is_named(each) for status in found for row in status.rows)
        and not (request.pins_only and any(matches(key, each) for key in keys))
    )
    return found


class _Survey:
    def __init__(self, session: Session, request: Request, target: Target) -> None:
        self._session, self._request, self._target = session, request, target
        stored = session.lock(target)
        self._lock = stored and stored.scrubbed(session.secrecy.covers)
        self._is_locked = session.is_frozen(target) or (request.pins_only and stored is not None)
        self._live = holding_reader(session, target, stored if self._is_locked else None)
        flags = request.chosen.lock_flags(request.overrides)
        self._expected = session.frozen_reader(target, stored, flags) if self._is_locked else self._live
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
        needs = [outcome.notes for outcome in outcomes.values()]
        rows = gather(needs, looks, is_locked=self._is_locked, gaps_break=self._request.pins_only)
        if self._request.pins_only:
            rows = {subject: row for subject, row in rows.items() if isinstance(subject, Address)}
        if patterns := self._request.patterns:
            rows = {subject: row for subject, row in rows.items() if any(row.is_named(each) for each in patterns)}
            looks = {name: look for name, look in looks.items() if any(name in row.holdings for row in rows.values())}
        self._compare_with_aws(rows)
        return TargetStatus(
            target=self._target,
            is_locked=self._is_locked,
            rows=sorted(rows.values(), key=lambda row: (not row.keys, row.title, str(row.subject))),
            consumers={consumer: look.verdict for consumer, look in looks.items()},
        )

    def _needs(self, consumer: Consumer | None, values: Values) -> Needs:
        if consumer and consumer.kind == "stack":
            return build(self._session, consumer.key, values, overrides=self._request.overrides)
        return root_values(consumer.key, values) if consumer else all_values(values, with_outputs=True)

    def _looks(self, outcomes: Mapping[Consumer | None, Outcome[Needs]]) -> dict[Consumer, Look]:
        if self._request.pins_only:
            return {}
        self._account()
        stacks = [each for each in outcomes if each and each.kind == "stack"]
        looks = side_by_side(lambda each: self._stack(each.key, outcomes[each]), stacks, workers=4)
        roots = {each: self._root(each.key, outcomes[each]) for each in outcomes if each and each.kind == "root"}
        return dict(zip(stacks, looks, strict=True)) | roots

    def _stack(self, key: str, outcome: Outcome[Needs]) -> Look:
        name, notes, aws = self._scope.stack(key).name, outcome.notes, self._session.aws
        frozen = " --frozen" if self._is_locked and not self._scope.environment.spec.locked else ""
        redeploy = f"parambridge generate-params {self._live.target_flags} --stack {key}{frozen}  # then deploy it"
        described = describe_stack(aws, self._place, name)
        if described is None or not described.is_deployed:
            note = f"{name} is {described.status}" if described else f"there is no stack {name}"
            return Look(notes=notes, verdict=Verdict(state="not deployed", note=note, fix=redeploy))
        if not described.is_settled:
            fix = f"aws cloudformation describe-stack-events --stack-name {name} --region {self._target.region}"
            return Look(notes=notes, verdict=Verdict(state="unknown", note=f"{name} is {described.status}", fix=fix))
        built = outcome.result if isinstance(outcome.result, BuiltStack) else None
        deployed = deployed_stack(aws, self._place, described, notes.entries)
        holdings = stack_holdings(key, built, notes.entries, deployed, redeploy=redeploy) if built else []
        holdings = [judge_age(each, notes.entries, described.changed, self._live.target_flags) for each in holdings]
        # Its pins may rest on a parameter that nothing feeds here.
        if built and built.problems:
            verdict = Verdict(state="unknown", note=built.problems[0].summary, fix=built.problems[0].fix or "")
            return Look(notes=notes, holdings=holdings, verdict=verdict)
        return Look(notes=notes, holdings=holdings)

    def _root(self, key: str, needs: Outcome[Needs]) -> Look:
        root, notes = self._scope.root(key), needs.notes
        wanted = needs.result if isinstance(needs.result, list) else []
        apply = f"terraform -chdir={shlex.quote(shown(root.folder))} apply"
        if root.state is None:
            fix = f"give root {key} a `state` in the manifest"
            return Look(notes=notes, verdict=Verdict(state="unknown", note="the manifest names no state", fix=fix))
        state = read_state(self._session.aws, self._place, self._session.manifest.folder, root.state)
        if state is None or state.is_empty:
            note = f"{root.state} {'is empty' if state else 'does not exist'}"
            return Look(notes=notes, verdict=Verdict(state="not deployed", note=note, fix=apply))
        by_target = [(Target(read.result["_env"], read.result["_region"]), read) for read in state.reads]
        reads = [read for target, read in by_target if target == self._target]
        if not reads:
            others = ", ".join(dict.fromkeys(str(target) for target, _ in by_target))
            note = (
                f"its state holds the values of {others}" if others else "its state has no read of ours, as with tfvars"
            )
            fix = f"check the `state` of root {key}" if others else "read the values through the parameters module"
            return Look(notes=notes, verdict=Verdict(state="unknown", note=note, fix=fix))
        outcome = settle(self._expected, {key: partial(root_holdings, reads, apply=apply)})[key]
        _raise_general([outcome.notes])
        holdings = outcome.result or []
        held = {holding.subject for holding in holdings}
        only_deploys_stacks = root.keys is None and all(read.query.get("stack") for read in reads)
        unseen = [
            subject
            for subject in dict.fromkeys(map(subject_of, wanted))
            if subject not in held and not only_deploys_stacks
        ]
        if not unseen:
            return Look(notes=outcome.notes, holdings=holdings)
        note = f"no read in its state holds {len(unseen)} of its keys, as with tfvars"
        verdict = Verdict(state="unknown", note=note, fix=f"read them, or take them out of the `keys` of root {key}")
        holdings += [Holding(subject=subject, verdict=verdict) for subject in unseen]
        return Look(notes=outcome.notes, holdings=holdings, verdict=verdict)

    def _compare_with_aws(self, rows: Mapping[Subject, Row]) -> None:
        locked = self._lock.entries if self._lock else {}
        addressed = {subject: row for subject, row in rows.items() if isinstance(subject, Address)}
        sourced = {address: row for address, row in addressed.items() if address.kind != "user_data"}
        if self._request.pins_only:  # the lock holds the whole of a value that has no version
            sourced = {address: row for address, row in sourced.items() if address.kind in VERSIONED}
        latest = answers(self._live, sourced)
        for address, row in addressed.items():
            now, then = latest.get(address), locked.get(address)
            row.aws = Seen.of(now) if isinstance(now, Entry) else None
            row.lock = Seen.of(then) if then else None
        mark_secrets(rows, self._live, self._lock, latest)
        if self._is_locked:
            judge_lock(self._live, {a: row for a, row in sourced.items() if row.verdict.state == "ok"}, locked)
        name_versions(self._live, sourced)


def _raise_general(every: Sequence[Notes]) -> None:
    """A fault in one value becomes its row. Any other stops the job."""
    raise_any(problem for notes in every for problem, address in notes.problems.items() if address is None)
