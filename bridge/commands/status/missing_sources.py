"""Whether AWS still has what CloudFormation reads for itself: floating sources, and a deployed stack's versions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from bridge.commands.choice import Consumer
from bridge.commands.status.report import ConsumerStatus, Holding, Row, Verdict, worst
from bridge.manifest.specs import spec_of
from bridge.model.address import Address, Entry
from bridge.model.problems import Problem, raise_any
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.sources.protocol import Answer, Failure

_SECRET_BY_PARAMETER = "/aws/reference/"


def answers_or_refusals(new_resolver: Callable[[], Resolver], addresses: Collection[Address]) -> dict[Address, Answer]:
    """Generation does not read these, so a role may well be denied them. Any other call that fails stops the job."""
    found: dict[Address, Answer] = {
        address: Failure(message=f"{address.name} can be read only with decryption", is_general=True, is_refused=True)
        for address in addresses
        if address.is_parameter and address.name.startswith(_SECRET_BY_PARAMETER)
    }
    asked = ask_all(new_resolver(), [address for address in addresses if address not in found])
    # One name that is denied fails its whole batch.
    if len(again := [address for address, each in asked.items() if address.is_parameter and is_refused(each)]) > 1:
        reader = new_resolver()
        for address in again:
            asked |= ask_all(reader, [address])
    raise_any(
        Problem(message=each.message, fix=each.fix)
        for each in asked.values()
        if isinstance(each, Failure) and each.is_general and not each.is_refused
    )
    return found | asked


def is_refused(answer: Answer | None) -> bool:
    return isinstance(answer, Failure) and answer.is_refused


def judge_sources(rows: Mapping[Address, Row], latest: Mapping[Address, Answer]) -> None:
    for address, row in rows.items():
        if isinstance(now := latest.get(address), Entry) and address.is_parameter:
            _judge_type(address, row, now)
        if not isinstance(now, Failure):
            continue
        verdict = Verdict(state="unknown" if now.is_refused else "broken", note=now.message, fix=now.fix or "")
        if now.is_refused or any(holding.needs_source for holding in row.holdings.values()):
            row.verdict = worst(row.verdict, verdict)
        for consumer, holding in row.holdings.items():
            is_cut_off = row.verdict.state == "broken" and holding.verdict.state == "floating"
            if holding.needs_source or is_cut_off or (now.is_refused and holding.verdict.state in ("ok", "floating")):
                row.holdings[consumer] = replace(holding, verdict=worst(holding.verdict, row.verdict))


def _judge_type(address: Address, row: Row, now: Entry) -> None:
    """CloudFormation reads a SecureString only by `ssm-secure`, and nothing else by it."""
    kind, service = ("SecureString", "ssm-secure") if now.is_secret else ("String", "ssm")
    note = f"{address.name} is a {now.type}, which CloudFormation refuses to read in this way"
    verdict = Verdict(state="broken", note=note, fix=f"read it by an {service} reference, or change its type")
    for consumer, holding in row.holdings.items():
        if holding.needs_source and holding.floating_types - {kind}:
            row.verdict = worst(row.verdict, verdict)
            row.holdings[consumer] = replace(holding, verdict=verdict)


def judge_deployed_versions(
    rows: Mapping[Address, Row],
    statuses: Mapping[Consumer, ConsumerStatus],
    latest: Mapping[Address, Answer],
    ask: Callable[[Collection[Address]], Mapping[Address, Answer]],
) -> None:
    """A rollback reads the versions that the stack held before, and fails if one is gone."""

    def older_versions(address: Address, holding: Holding) -> list[Address]:
        now = latest.get(address)
        versions = holding.versions - {now.version if isinstance(now, Entry) else None}
        return [address.at_version(version) for version in sorted(versions)] if spec_of(address).has_reference else []

    found = ask(
        {
            each
            for address, row in rows.items()
            for holding in row.holdings.values()
            for each in older_versions(address, holding)
        }
    )
    for address, row in rows.items():
        for consumer, holding in row.holdings.items():
            for exact in older_versions(address, holding):
                if isinstance(answer := found[exact], Failure):
                    holding = _without_version(holding, exact, answer, row, statuses[consumer].redeploy)
            row.holdings[consumer] = holding


def _without_version(holding: Holding, exact: Address, failure: Failure, row: Row, redeploy: str) -> Holding:
    if failure.is_refused:
        verdict = Verdict(state="unknown", note=failure.message, fix=failure.fix or "")
        return replace(holding, verdict=worst(holding.verdict, verdict))
    note = f"a rollback would fail: {failure.message}"
    verdict = Verdict(state="broken", note=note, fix=row.verdict.fix if row.verdict.state == "broken" else redeploy)
    version = exact.get("version")
    observed = (
        holding.observed
        if holding.observed.version == version
        else replace(holding.observed, version=version, value=None)
    )
    return replace(holding, observed=observed, verdict=verdict)
