"""Whether AWS still has what CloudFormation reads for itself: floating sources, and a deployed stack's versions."""

from collections.abc import Callable, Collection, Mapping

from bridge.estate.consumers import Consumer
from bridge.manifest.specs import spec_of
from bridge.model.address import Address, Entry
from bridge.sources.protocol import Answer, Failure
from bridge.status.report import ConsumerStatus, Observed, Row, Verdict, worst


def judge_sources(rows: Mapping[Address, Row], latest: Mapping[Address, Answer]) -> None:
    for address, row in rows.items():
        if isinstance(now := latest.get(address), Entry) and address.is_parameter:
            _judge_type(address, row, now)
        if not isinstance(now, Failure):
            continue
        verdict = Verdict("unknown" if now.request_rejected else "broken", now.message, now.fix or "")
        if now.request_rejected or any(holding.needs_source for holding in row.holdings.values()):
            row.verdict = worst(row.verdict, verdict)
        for holding in row.holdings.values():
            is_gone = row.verdict.state == "broken" and holding.verdict.state == "floating"
            if (
                holding.needs_source
                or is_gone
                or (now.request_rejected and holding.verdict.state in ("ok", "floating"))
            ):
                holding.verdict = worst(holding.verdict, row.verdict)


def _judge_type(address: Address, row: Row, now: Entry) -> None:
    """CloudFormation reads a SecureString only by `ssm-secure`, and nothing else by it."""
    service = "ssm-secure" if now.is_secret else "ssm"
    note = f"{address.name} is a {now.type}, which CloudFormation refuses to read in this way"
    verdict = Verdict("broken", note, f"read it by an {service} reference, or change its type")
    for holding in row.holdings.values():
        if holding.needs_source and holding.floating_services - {service}:
            row.verdict = worst(row.verdict, verdict)
            holding.verdict = verdict


def judge_deployed_versions(
    rows: Mapping[Address, Row],
    statuses: Mapping[Consumer, ConsumerStatus],
    latest: Mapping[Address, Answer],
    ask: Callable[[Collection[Address]], Mapping[Address, Answer]],
) -> None:
    """A rollback reads the versions that the stack held before, and fails if one is gone."""
    older = [
        (row, consumer, address.at_version(version))
        for address, row in rows.items()
        if spec_of(address).has_reference
        for consumer, holding in row.holdings.items()
        for version in sorted(holding.versions)
        if not (isinstance(now := latest.get(address), Entry) and now.version == version)
    ]
    found = ask({exact for _, _, exact in older})
    for row, consumer, exact in older:
        holding, answer = row.holdings[consumer], found[exact]
        if isinstance(answer, Failure) and answer.request_rejected:
            holding.verdict = worst(holding.verdict, Verdict("unknown", answer.message, answer.fix or ""))
        elif isinstance(answer, Failure):
            fix = row.verdict.fix if row.verdict.state == "broken" else statuses[consumer].redeploy
            holding.verdict = Verdict("broken", f"a rollback would fail: {answer.message}", fix)
            if holding.observed.version != exact.get("version"):
                holding.observed = Observed(version=exact.get("version"))
