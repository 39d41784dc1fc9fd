"""Read `parameters`: each key's source in each environment."""

from collections.abc import Iterator
from collections.abc import Mapping as ByName
from dataclasses import replace

from bridge.document import Mapping, Node, Scalar
from bridge.manifest.model import Declared
from bridge.manifest.names import KEY
from bridge.manifest.specs import SPECS, AlwaysPlain, Spec
from bridge.manifest.validation import Validator, is_blank
from bridge.model.problems import error, suggest

MAX_KEYS = 5_000_000  # in all environments together
_RIVALS = {
    "label": {"version"},
    "version": {"label"},
    "state": {"root"},
    "root": {"state", "region", "profile", "role_arn"},
}
_FIELDS = {"environments", *(field for spec in SPECS.values() for field in spec.model_fields)}


def read_keys(
    validator: Validator, section: Node | None, lineages: ByName[str, list[str]]
) -> dict[str, dict[str, Declared[Spec]]]:
    """Return each environment's keys. A lineage is what an environment extends, oldest first, and then itself."""
    entries = validator.members(section, "key", KEY, "letters, digits and _, starting with a letter")
    if section and len(entries) * len(lineages) > MAX_KEYS:
        message = f"the manifest has more than {MAX_KEYS:,} keys, counting each once for each environment"
        raise error(message, at=validator.document.at(section), fix="split the manifest")
    shared: dict[str, Declared[Spec] | None] = {}
    overridden: dict[str, dict[str, Declared[Spec] | None]] = {env: {} for env in lineages}
    for key, node in entries:
        base = _long_form(validator, key, node)
        if base and "environments" in base.values:
            shared[key.text] = None  # keeps the key's place in the order
            for env, declared in _by_environment(validator, key, base, lineages):
                overridden[env][key.text] = declared
        elif base and (declared := _spec(validator, key, key, base)):
            shared[key.text] = declared
    return {
        env: {key: declared for key, declared in (shared | own).items() if declared} for env, own in overridden.items()
    }


def _by_environment(
    validator: Validator, key: Scalar, base: Mapping, lineages: ByName[str, list[str]]
) -> Iterator[tuple[str, Declared[Spec] | None]]:
    overrides = _overrides(validator, key, base, lineages)
    base = _without(base, {"environments"})
    by_overrides: dict[tuple[str, ...], Declared[Spec] | None] = {}
    # A key whose overrides alone name a source exists only in their environments.
    by_overrides[()] = _spec(validator, key, key, base) if _kinds(base) or not overrides else None
    for env, lineage in lineages.items():
        applied = tuple(name for name in lineage if name in overrides)
        if applied not in by_overrides:
            merged = base
            for name in applied:
                merged = _merge(merged, overrides[name][1])
            by_overrides[applied] = _spec(validator, key, overrides[applied[-1]][0], merged)
        yield env, by_overrides[applied]


def _long_form(validator: Validator, key: Scalar, node: Node) -> Mapping | None:
    if isinstance(node, Mapping):
        return node
    if isinstance(node, Scalar) and not is_blank(node):
        return Mapping(values={"ssm": node}, keys={"ssm": key}, start=0, end=0, line=key.line, column=key.column)
    validator.report(key, f"{key.text} names no source", "write a parameter's name, or `value: ...` below it")
    return None


def _overrides(
    validator: Validator, key: Scalar, base: Mapping, lineages: ByName[str, list[str]]
) -> dict[str, tuple[Scalar, Mapping]]:
    written = validator.mapping(base.values.get("environments"), f"environments of {key.text}")
    overrides = {}
    for env, node in written.values.items():
        name = written.keys[env]
        if env not in lineages:
            validator.report(name, f"there is no environment named {env}", suggest(env, lineages))
        elif not isinstance(node, Mapping) and _kinds(base) not in ([], ["ssm"]):
            message = f"the override of {key.text} for {env} does not say whether it is a value or a parameter's name"
            validator.report(name, message, f"write `{env}: {{{_kinds(base)[0]}: ...}}` or `{env}: {{ssm: ...}}`")
        elif override := _long_form(validator, name, node):
            overrides[env] = (name, override)
    return overrides


def _merge(base: Mapping, override: Mapping) -> Mapping:
    """Apply an override's fields.

    If it names another kind of source, only `decode` and a parameter's `sensitive` stay.
    """
    dropped = {rival for field in override.values for rival in _RIVALS.get(field, ())}
    if _kinds(base) and (kinds := _kinds(override)) and kinds != _kinds(base):
        spec = SPECS[kinds[0]]
        shared = {"decode"} if issubclass(spec, AlwaysPlain) else {"decode", "sensitive"}
        dropped = set(base.values) - (shared & set(spec.model_fields))
    kept = _without(base, dropped)
    return replace(kept, values=kept.values | override.values, keys={**kept.keys, **override.keys})


def _spec(validator: Validator, key: Scalar, name_node: Scalar, pairs: Mapping) -> Declared[Spec] | None:
    kinds = _kinds(pairs)
    if len(kinds) == 1:
        declared = validator.section(SPECS[kinds[0]], name_node, pairs, key.text)
        return declared if declared is None or name_node is key else replace(declared, name=key.text)
    if kinds:
        validator.report(name_node, f"{key.text} names more than one source: {', '.join(kinds)}", "keep one of them")
    elif unknown := [field for field in pairs.keys if field not in _FIELDS]:
        for field in unknown:
            validator.report(pairs.keys[field], f"{key.text} has no field {field}", suggest(field, _FIELDS))
    else:
        validator.report(name_node, f"{key.text} names no source", f"add one of {', '.join(SPECS)}")
    return None


def _kinds(pairs: Mapping) -> list[str]:
    return [field for field in pairs.values if field in SPECS]


def _without(pairs: Mapping, fields: set[str]) -> Mapping:
    if fields.isdisjoint(pairs.values):
        return pairs
    values = {field: node for field, node in pairs.values.items() if field not in fields}
    return replace(pairs, values=values, keys={field: pairs.keys[field] for field in values})
