"""Answer a query of the `external` data source: its target, the values of its keys, or decoded user data."""

from collections.abc import Callable, Sequence

from bridge.manifest import Manifest, Target
from bridge.model.consumer import Consumer
from bridge.model.problems import Position, Problem, error, suggest
from bridge.resolve import Value, Values, run_in_rounds
from bridge.resolve.matching import selected_values
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import results, warnings_of
from bridge.resolve.usage import Usage
from bridge.terraform.external import Query, nfc_warnings, result_fields


def values_result(
    resolver: Resolver,
    root: str | None,
    patterns: Sequence[str] | None = None,
    *,
    on_read: Callable[[Usage], None] = lambda usage: None,
) -> tuple[dict[str, str], list[Problem]]:
    """Return the fields of the keys that the patterns select, or else of the root's `keys`."""

    def job(values: Values) -> list[Value]:
        values.reader = Consumer("root", root) if root else None
        if root and patterns is None:
            named = values.scope.root(root)
            return selected_values(values, named.keys, named.at)
        return selected_values(values, patterns, None)

    outcomes = run_in_rounds(resolver, {"query": job})
    on_read(usage := outcomes["query"].usage)
    found = results(outcomes)["query"]
    fields = {name: text for value in found for name, text in result_fields(value).items()}
    changed = [warning for value in found for warning in nfc_warnings(value.key, value.text or "", value.at)]
    left_out = (Problem(message=f"{wait.name} is left out: it waits for {wait.publisher}") for wait in usage.left_out)
    return fields, [*warnings_of(outcomes.values()), *changed, *dict.fromkeys(left_out)]


def target_of(manifest: Manifest, query: Query) -> Target:
    if query.env is None:
        raise error("the query needs `env`", at=Position(manifest.path), fix=manifest.names.suggest(""))
    targets = manifest.targets([query.env], [query.region] if query.region else [])
    if len(targets) > 1:
        message = f"{query.env} has several regions, so the query needs `region`"
        at = manifest.environments[query.env].at_field("regions")
        raise error(message, at=at, fix=suggest("", [target.region for target in targets]))
    return targets[0]


def decode_result(query: Query) -> dict[str, str]:
    from bridge.userdata.decode import decode

    if query != Query(decode=query.decode):
        raise error("a query with `decode` takes nothing else", fix="ask in two queries")
    decoded = decode(query.decode or "")
    warnings = {"_warnings": "\n".join(decoded.warnings)} if decoded.warnings else {}
    return {"text": decoded.text, "sha1": decoded.sha1, "encoding": decoded.encoding, **warnings}
