"""Compare what a manifest gives each stack with what the repository's own files give it. It needs no AWS."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

from bridge.adoption.stacks.find_templates import child_file_names
from bridge.adoption.stacks.found_stack import LITERAL, FoundDeployment, FoundStack, why_hidden
from bridge.adoption.stacks.stack_needs import StackNeeds
from bridge.adoption.verify.comparisons import Agreement, Comparison
from bridge.cloudformation.built_stack import BuildReport
from bridge.cloudformation.parameters.binding import ParameterInput, bind, items_read
from bridge.cloudformation.parameters.choice import ParameterChoice, choose
from bridge.cloudformation.parsing.nested_templates import nested_key
from bridge.cloudformation.parsing.template import Parameter, Template, Templates
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import UNKNOWN_ACCOUNT, with_account_variable
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.stack import Stack
from bridge.model.address import Address, Entry
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, shown
from bridge.resolve import Values
from bridge.resolve.resolver import FrozenResolver
from bridge.sources.protocol import Answer

# What is compared besides parameters. No parameter can have such a name.
STACK, NAME, REGION, TEMPLATE = "(stack)", "(deployed name)", "(region)", "(template)"

_Record = Callable[..., Comparison]


@dataclass(frozen=True, eq=False, slots=True)
class _Expected:
    """A stack that the repository's files deploy in one target."""

    stack: FoundStack
    deployment: FoundDeployment
    is_left_out: bool


class _StandInResolver(FrozenResolver):
    """The offline resolver, with a stand-in for every entry that a lock would hold.

    `choose` names a parameter's key, but only `bind` tells whether the parameter's type takes that key, and as what.
    """

    def find(self, address: Address, *, with_value: bool) -> Answer:
        if address.is_path:
            return Entry(type="Path", value=(f"{address.name.rstrip('/')}/stand-in",))
        if address.is_in_secrets_manager:
            return Entry(type="Secret", version="1", arn=address.name)
        return Entry(type="String", version="1", value="stand-in", arn=address.name)


def compare_stacks(manifest: Manifest, stacks: Sequence[StackNeeds]) -> Iterator[Comparison]:
    templates, secrecy = Templates(), Secrecy(manifest)
    expected = _by_target(manifest, stacks)
    for target in dict.fromkeys([*manifest.targets(), *expected]):
        wanted = expected.get(target, [])
        if not manifest.has_target(target):
            yield from (_absent(wanted_stack, target, manifest) for wanted_stack in wanted)
            continue
        resolver = _StandInResolver.offline(manifest, target, secrecy, None)
        entries: list[Stack] = []
        for key in resolver.scope.stack_entries:
            try:
                entries.append(resolver.scope.stack_entry(key))
            except BridgeError as cause:
                yield _stopped(_record(key, target), Agreement.DIFFERS, cause)
        matches = _matches(wanted, entries)
        for candidate in wanted:
            if entry := matches.get(candidate):
                yield from _compare(candidate, entry, Values(resolver), templates)
            else:
                yield _absent(candidate, target, manifest)
        for entry in entries:
            if entry.key not in {matched.key for matched in matches.values()}:
                yield _unexpected(entry, target, stacks)


def _by_target(manifest: Manifest, stacks: Sequence[StackNeeds]) -> dict[Target, list[_Expected]]:
    """The stacks that the files deploy in each target. Where they name no region, the manifest's regions count."""
    found: dict[Target, list[_Expected]] = {}
    for needs in stacks:
        for env in dict.fromkeys(target.env for target in needs.deployments):
            assumed = [target.region for target in needs.deployments if target.env == env]
            for region in needs.stack.only_regions(env) or manifest.regions_of(env) or assumed:
                target = Target(env, region)
                deployment = needs.stack.deployment(target)
                found.setdefault(target, []).append(_Expected(needs.stack, deployment, env in needs.left_out))
    return found


def _matches(wanted: Sequence[_Expected], entries: Sequence[Stack]) -> dict[_Expected, Stack]:
    """Each stack's entry in the manifest. The likeliest pairs are made first."""
    pairs = []
    for expected, entry in product(wanted, entries):
        deployment = expected.deployment
        has_template, has_name = _is_same_file(entry.template, deployment.path), entry.name == deployment.name
        if has_template or has_name:
            has_files = not set(deployment.files).isdisjoint(entry.files.paths)
            rank = has_name, has_template, has_files, entry.key == expected.stack.name, not expected.is_left_out
            pairs.append((rank, expected, entry))
    matches: dict[_Expected, Stack] = {}
    for _, expected, entry in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if expected not in matches and all(entry is not other for other in matches.values()):
            matches[expected] = entry
    return matches


def _is_same_file(one: Path, other: Path) -> bool:
    return normal(one) == normal(other)


def _record(consumer: str, target: Target) -> _Record:
    return partial(Comparison, kind="stack", consumer=consumer, env=target.env, region=target.region)


def _stopped(record: _Record, outcome: Agreement, cause: BridgeError) -> Comparison:
    problem = cause.problems[0]
    return record(name=STACK, outcome=outcome, reason=replace(problem, at=None).summary_without_value, at=problem.at)


def _absent(expected: _Expected, target: Target, manifest: Manifest) -> Comparison:
    stack, deployment = expected.stack, expected.deployment
    record = partial(_record(stack.name, target), at=deployment.at)
    if expected.is_left_out:
        return record(name=STACK, outcome=Agreement.UNKNOWN, reason="it is left out, since a value is not known")
    if not deployment.is_configured:
        return record(name=STACK, outcome=Agreement.UNKNOWN, reason="the manifest has no stack of this template here")
    if (regions := manifest.regions_of(target.env)) and target.region not in regions:
        return record(name=REGION, outcome=Agreement.DIFFERS, in_files=target.region, in_manifest=", ".join(regions))
    return record(name=STACK, outcome=Agreement.DIFFERS, reason="the files deploy it here, and the manifest does not")


def _unexpected(entry: Stack, target: Target, stacks: Sequence[StackNeeds]) -> Comparison:
    record = partial(_record(entry.key, target), at=entry.at)
    regions = {
        region
        for needs in stacks
        for place, deployment in needs.deployments.items()
        if place.env == target.env and _is_same_file(deployment.path, entry.template)
        if deployment.name in (None, entry.name) or needs.stack.name == entry.key
        for region in needs.stack.only_regions(target.env) or [target.region]
    }
    if regions and target.region not in regions:
        in_files = ", ".join(sorted(regions))
        return record(name=REGION, outcome=Agreement.DIFFERS, in_files=in_files, in_manifest=target.region)
    return record(name=STACK, outcome=Agreement.UNKNOWN, reason="no file that init reads deploys it here")


def _compare(expected: _Expected, entry: Stack, values: Values, templates: Templates) -> Iterator[Comparison]:
    deployment, target = expected.deployment, values.target
    record = partial(_record(entry.key, target), at=deployment.at)

    def texts(name: str, in_files: str, in_manifest: str) -> Comparison:
        row = partial(record, name=name, in_files=in_files, in_manifest=with_account_variable(in_manifest))
        if in_files != in_manifest and UNKNOWN_ACCOUNT in in_manifest:
            return row(outcome=Agreement.UNKNOWN, reason="it depends on the account")
        return row(outcome=Agreement.SAME if in_files == in_manifest else Agreement.DIFFERS)

    if deployment.template is None:
        yield record(name=STACK, outcome=Agreement.UNKNOWN, reason="a CDK app's values are in its code")
        return
    if expected.stack.only_regions(target.env):
        yield texts(REGION, target.region, target.region)
    if not _is_same_file(entry.template, deployment.path):
        yield texts(TEMPLATE, shown(deployment.path), shown(entry.template))
        return
    try:
        template = templates.read(entry.template, entry.at)
        bound = bind(entry, template, values, {}, BuildReport()).bound
    except BridgeError as cause:
        is_known = deployment.template.parameters.keys() - deployment.missing
        yield _stopped(record, Agreement.DIFFERS if is_known else Agreement.UNKNOWN, cause)
        return
    if deployment.name:
        yield texts(NAME, deployment.name, entry.name)
    yield from _compare_nested(expected, template, entry, record)
    for name, parameter in template.parameters.items():
        choice = choose(parameter, entry, values.scope)
        found = _compare_parameter(parameter, deployment, choice, bound.get(name), record)
        if found.outcome is Agreement.SAME and choice.origin != "binding" and any(key.paths for key in choice.keys):
            found = replace(found, outcome=Agreement.UNKNOWN, reason="a parameter under an ssm_path may have its name")
        if _is_hidden(parameter, deployment, bound.get(name)):
            what = "NoEcho" if name in deployment.no_echo else "hidden"
            reason = found.reason or (f"its {what} value differs" if found.outcome is Agreement.DIFFERS else None)
            found = replace(found, in_files=None, in_manifest=None, reason=reason)
        yield found


def _is_hidden(parameter: Parameter, deployment: FoundDeployment, bound: ParameterInput | None) -> bool:
    """Whether either side's text may be a credential."""
    given, after = deployment.given.get(parameter.name), bound and _source_of(parameter, bound)
    texts = [given.text if given and not given.is_assumed else parameter.default]
    texts += [after.name] if after and after.kind == LITERAL else []
    is_any = any(text and why_hidden(parameter, text, is_no_echo=False) for text in texts)
    return is_any or parameter.name in deployment.no_echo


def _compare_nested(expected: _Expected, template: Template, entry: Stack, record: _Record) -> Iterator[Comparison]:
    sources, templates = expected.deployment.nested, expected.stack.templates
    keys = {ids: nested_key(entry, tuple(ids.split("/"))) for ids in sources}
    keys |= {ids: ids for ids in entry.nested if ids not in keys.values()}
    for ids, key in keys.items():
        row = partial(record, name=f"(nested {ids})")
        if key is None:
            yield row(outcome=Agreement.UNKNOWN, reason="the manifest leaves this child in S3")
            continue
        path = entry.nested[key].path
        names = child_file_names(template, ids.split("/"), templates) & {file.name for file in templates}
        if source := sources.get(ids):
            outcome = Agreement.SAME if _is_same_file(source, path) else Agreement.DIFFERS
            yield row(outcome=outcome, in_files=shown(source), in_manifest=shown(path))
        elif names and path.name not in names:
            yield row(outcome=Agreement.DIFFERS, in_files=", ".join(sorted(names)), in_manifest=shown(path))
        else:
            yield row(outcome=Agreement.UNKNOWN, reason="the files do not tell this child's source")


def _compare_parameter(
    parameter: Parameter,
    deployment: FoundDeployment,
    choice: ParameterChoice,
    bound: ParameterInput | None,
    record: _Record,
) -> Comparison:
    given = deployment.given.get(parameter.name)
    record = partial(record, name=parameter.name, at=given.at if given else parameter.at)
    if given and given.keeps_previous:
        if choice.origin == "supplied":
            return record(outcome=Agreement.SAME)
        if bound is None or bound.field == "default":
            reason = "the files keep its previous value, and the manifest does not list it under `supplied`"
            return record(outcome=Agreement.DIFFERS, reason=reason)
        return record(outcome=Agreement.UNKNOWN, reason="the files keep its previous value, which is not known")
    if choice.origin == "supplied":
        return record(outcome=Agreement.UNKNOWN, reason="the manifest leaves it to the pipeline")
    if given and given.problem:
        if bound and bound.field == "default" and not given.may_be_unset:
            reason = "the files set it, and the manifest leaves it to its default"
            return record(outcome=Agreement.DIFFERS, in_manifest=bound.text, reason=reason)
        return record(outcome=Agreement.UNKNOWN, reason="the files set it to a value that is not known")
    if given and not given.is_assumed:
        before = given.source
    else:
        before = None if parameter.default is None else Address(LITERAL, parameter.default)
    if before is None:
        return record(outcome=Agreement.UNKNOWN, reason="no file gives it a value")
    if bound is None:
        return record(outcome=Agreement.DIFFERS, in_files=_shown(before), reason="the manifest gives it no value")
    after = _source_of(parameter, bound)
    record = partial(record, in_files=_shown(before), in_manifest=with_account_variable(_shown(after)))
    if before.kind == after.kind == LITERAL and items_read(parameter, before.name) == items_read(parameter, after.name):
        return record(outcome=Agreement.SAME)
    if before == after:
        return record(outcome=Agreement.SAME)
    if UNKNOWN_ACCOUNT in _shown(after):
        return record(outcome=Agreement.UNKNOWN, reason="it depends on the account")
    if before.kind == LITERAL and bound.is_secret and _is_hidden(parameter, deployment, None):
        return record(outcome=Agreement.UNKNOWN, reason="the manifest reads it from a secret")
    return record(outcome=Agreement.DIFFERS)


def _source_of(parameter: Parameter, bound: ParameterInput) -> Address:
    """The text that the parameter gets, or the source in AWS where that gives the text."""
    address = bound.value.address if bound.value else None
    if address is None or (bound.field == "name" and not address.selectors):
        return Address(LITERAL, bound.text or "")
    is_whole = bound.field in ("value", "ref") or parameter.ssm_value_type
    return address if is_whole else address.changed(field=bound.field)


def _shown(source: Address) -> str:
    return source.name if source.kind == LITERAL else str(source)
