"""Stacks that a Terraform root deploys, through a query with `stack`."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress

from bridge.manifest.scope import Scope
from bridge.model.problems import BridgeError
from bridge.run.external_stack import stack_result
from bridge.run.session import Session
from bridge.status.report import Holding, Verdict
from bridge.terraform.external import Query
from bridge.terraform_state.outputs import StoredQuery


def overrides_by_stack(reads: Iterable[StoredQuery]) -> dict[str, dict[str, str]]:
    """A query's `set` is what `--set` is to `generate-params`."""
    found = {}
    for read in reads:
        if key := read.query.get("stack"):
            with suppress(BridgeError):
                found[key] = Query(set=read.query.get("set")).overrides
    return found


def stack_query_holdings(session: Session, scope: Scope, reads: Iterable[StoredQuery], apply: str) -> Iterator[Holding]:
    for read in reads:
        if key := read.query.get("stack"):
            yield Holding(f"stack {key}", _verdict(session, scope, key, read, apply))


def _verdict(session: Session, scope: Scope, key: str, read: StoredQuery, apply: str) -> Verdict:
    if key not in scope.stack_entries:
        note = f"it deploys the stack {key}, which the manifest does not have here"
        return Verdict("unknown", note, f"add the stack to the manifest, or check {read.address}")
    try:
        expected, _ = stack_result(session, scope.target, key, Query(set=read.query.get("set")).overrides)
    except BridgeError as cause:
        return Verdict("unknown", cause.problems[0].summary_without_value, cause.problems[0].fix or "")
    # Terraform stores every string in Unicode's composed form.
    if all(read.result.get(name) == unicodedata.normalize("NFC", text) for name, text in expected.items()):
        return Verdict()
    return Verdict("differs", "its state holds another template or other parameters", apply)
