"""`external`: answer one query from Terraform."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bridge.estate.consumers import Chosen
from bridge.manifest import Manifest, Target, find, load
from bridge.model.problems import Position, Problem, error, shown, suggest
from bridge.resolve import Value, Values, run_in_rounds
from bridge.resolve.matching import selected_values
from bridge.resolve.resolver import Resolver
from bridge.run.building import results, warnings_of
from bridge.run.session import Session
from bridge.run.settings import RunSettings, is_frozen_by_environment, is_true, manifest_flag, named_manifest
from bridge.terraform.external import Query, metadata_fields, nfc_warnings, result_fields


def answer(query: Query) -> tuple[dict[str, str], list[Problem]]:
    if query.decode is not None:
        return _decoded(query), []
    manifest = load(find(query.manifest))
    target = _target(manifest, query)
    Chosen(roots=[query.root] if query.root else [], stacks=[query.stack] if query.stack else []).narrow(
        manifest, [target]
    )
    # The full path, because Terraform may run us in another folder than the user's shell is in.
    named = str(manifest.path) if named_manifest(query.manifest) else None
    overrides = query.overrides if query.stack else {}
    frozen = is_true(query.frozen or "", "the query's `frozen`") or is_frozen_by_environment()
    session = Session(manifest, RunSettings(manifest=named, overrides=overrides, frozen=frozen, account=query.account))
    if query.stack:
        from bridge.run.external_stack import stack_result

        if query.keys or query.root:
            raise error("a query with `stack` takes neither `keys` nor `root`", fix="ask in two queries")
        fields, warnings = stack_result(session, target, query.stack, query.overrides)
    elif query.set:
        raise error("the query's `set` overrides a stack's parameters, so it needs `stack`", fix="name the stack")
    else:
        chosen = Chosen(roots=[query.root] if query.root and query.keys is None else [])
        fields, warnings = values_result(session.resolver(target, chosen), query.root, query.patterns)
    stored = [_for_state(warning, manifest, query) for warning in warnings]
    return fields | metadata_fields(target.env, target.region, stored), warnings


def _for_state(warning: Problem, manifest: Manifest, query: Query) -> Problem:
    """State is shared between machines, so a fix in it names the query's manifest from Terraform's folder."""
    if not warning.fix:
        return warning
    path = query.manifest
    if path and Path(path).is_absolute():
        path = manifest.path.name if Path(nearby := shown(manifest.path)).is_absolute() else nearby
    return replace(warning, fix=warning.fix.replace(manifest_flag(str(manifest.path)), manifest_flag(path)))


def values_result(
    resolver: Resolver, root: str | None, patterns: Sequence[str] | None = None
) -> tuple[dict[str, str], list[Problem]]:
    """The fields of the keys that the patterns select, or else of the root's `keys`."""

    def job(values: Values) -> list[Value]:
        if root and patterns is None:
            named = values.scope.root(root)
            return selected_values(values, named.keys, named.at)
        return selected_values(values, patterns, None)

    outcomes = run_in_rounds(resolver, {"query": job})
    found = results(outcomes)["query"]
    fields = {name: text for value in found for name, text in result_fields(value).items()}
    changed = [warning for value in found for warning in nfc_warnings(value.key, value.text or "", value.at)]
    return fields, [*warnings_of(outcomes.values()), *changed]


def _target(manifest: Manifest, query: Query) -> Target:
    if query.env is None:
        raise error("the query needs `env`", at=Position(manifest.path), fix=manifest.names.suggest(""))
    targets = manifest.targets([query.env], [query.region] if query.region else [])
    if len(targets) > 1:
        message = f"{query.env} has several regions, so the query needs `region`"
        at = manifest.environments[query.env].at_field("regions")
        raise error(message, at=at, fix=suggest("", [target.region for target in targets]))
    return targets[0]


def _decoded(query: Query) -> dict[str, str]:
    from bridge.userdata.decode import decode

    if query != Query(decode=query.decode):
        raise error("a query with `decode` takes nothing else", fix="ask in two queries")
    decoded = decode(query.decode or "")
    warnings = {"_warnings": "\n".join(decoded.warnings)} if decoded.warnings else {}
    return {"text": decoded.text, "sha1": decoded.sha1, "encoding": decoded.encoding, **warnings}
