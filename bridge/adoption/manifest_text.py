"""Write the manifest as a person would, with comments."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from bridge.adoption.credentials import CREDENTIAL_FIX, credential_question
from bridge.adoption.draft import ManifestDraft
from bridge.adoption.keys import DraftKey, common_spelling
from bridge.adoption.roots.root_entries import backend_files, roots_section
from bridge.adoption.stacks.stack_entries import stacks_section
from bridge.adoption.targets import Targets
from bridge.adoption.yaml_text import (
    EnvVariables,
    comment_text,
    fields,
    first_few,
    flow_list,
    flow_mapping,
    readable,
    scalar,
)
from bridge.model.naming_conventions import looks_like_production

# The schema has no public address, so the line for editors names a file that the user makes.
_HEADER = """\
# yaml-language-server: $schema=./params.schema.json
# For completion in your editor, run `parambridge schema > params.schema.json` in this folder.
# Written by `parambridge init`, and yours to edit. Paths are relative to this file.
# Entries were worked out for these environments: check them before adding another. Review each TODO.
version: 1"""

_States = frozenset[tuple[str, str]]  # environments, each with a state's location


def render_manifest(draft: ManifestDraft) -> str:
    groups = _key_groups(draft)
    repeated, variables = _repeated_states(draft.keys, draft.targets), EnvVariables(draft.targets)
    lines: list[str] = []
    for number, (heading, keys) in enumerate(groups.items()):
        lines += [""] if number else ["", "parameters:"]
        lines.append(f"  {comment_text(heading)}")
        for key, comment in keys.items():
            lines += _entry(_with_state_variable(key, repeated, variables), comment, draft.targets)
    key_names = {need: key.name for need, key in draft.key_of.items()}
    lines += stacks_section(draft.stacks, key_names, draft.targets, variables)
    files = backend_files(draft.repository.files.kept, draft.repository.top)
    lines += roots_section(draft.roots, draft.targets, variables, files)
    return "\n".join([_HEADER, "", "environments:", *_environments(draft, variables), *lines]) + "\n"


def _key_groups(draft: ManifestDraft) -> dict[str, dict[DraftKey, str]]:
    """The keys under each heading, each with its comment."""
    groups: dict[str, dict[DraftKey, str]] = {}
    for key, readers in draft.shared.items():
        comment = first_few(list(dict.fromkeys(str(reader.consumer) for reader in readers)))
        groups.setdefault("Read by both CloudFormation and Terraform", {})[key] = comment
    for key in draft.keys:
        if key not in draft.shared:
            first, *others = dict.fromkeys(str(need.reader.consumer) for need in key.needs)
            groups.setdefault(f"For {first}", {})[key] = f"also {first_few(others)}" if others else ""
    return groups


def _with_state_variable(key: DraftKey, repeated: Container[_States], variables: EnvVariables) -> DraftKey:
    if (states := _states(key)) not in repeated:
        return key
    state = variables.spelling("state", dict(states))
    return replace(key, sources={env: address.changed(state=state) for env, address in key.sources.items()})


def _states(key: DraftKey) -> _States:
    return frozenset((env, state) for env, address in key.sources.items() if (state := address.get("state")))


def _repeated_states(keys: Iterable[DraftKey], targets: Targets) -> set[_States]:
    """A state that several keys read, and that ${env} cannot spell, is written once for each environment."""
    counts = Counter(
        _states(key) for key in keys if _states(key) and len(common_spelling(key, targets)[1]) < len(key.sources)
    )
    return {states for states, count in counts.items() if count > 1}


def _environments(draft: ManifestDraft, variables: EnvVariables) -> Iterator[str]:
    repository = draft.repository
    for env, regions in repository.targets.regions.items():
        todo = "  # TODO: a placeholder; no file names an environment" * (env == repository.targets.placeholder_env)
        yield f"  {scalar(env)}:{todo}"
        todo = "  # TODO: a placeholder; no file names a region" * (env in repository.without_region)
        yield f"    regions: {flow_list(regions)}{todo}"
        if looks_like_production(env):
            yield "    locked: true  # it looks like production, so its values move only by `parambridge update`"
        if why := draft.accounts_needed.get(env):
            yield "    " + comment_text(f'TODO: add `account: "<its 12 digits>"`, since {why}.')
        for name, text in draft.credentials.get(env, {}).items():
            yield f"    {name}: {scalar(text)}  # as your own files name it"
        own = [f"{name}: {scalar(text)}" for name, text in variables.of(env).items()]
        blanks = draft.root_needs.blanks.get(env, {}).values()
        own += (f"{name}:  # TODO: part of a provider's credentials, which the files do not give" for name in blanks)
        yield from ("    vars:", *(f"      {line}" for line in own)) if own else ()


def _entry(key: DraftKey, comment: str, targets: Targets) -> Iterator[str]:
    base, covered = common_spelling(key, targets)
    # An override changes only the fields that it names, so a base must have none that an override lacks.
    has_base = (
        len(key.sources) == len(targets.regions)
        and len(covered) >= min(2, len(key.sources))
        and len({tuple(dict(address.selectors)) for address in key.sources.values()}) == 1
    )
    overrides = {
        env: base if env in covered and len(covered) > 1 else key.sources[env]
        for env in targets.regions
        if env in key.sources and not (has_base and env in covered)
    }
    tail = f"  {comment_text(comment)}" if comment else ""
    if has_base and not overrides and base.is_parameter and not base.selectors and not key.credential:
        yield f"  {scalar(key.name)}: {scalar(base.name)}{tail}"
        return
    yield f"  {scalar(key.name)}:{tail}"
    if has_base:
        yield from (f"    {pair}" for pair in fields(base, in_flow=False))
    if key.credential and base.is_parameter:
        why = f"it may be a credential: {readable(key.credential)}. Write false if its text may be committed"
        yield f"    sensitive: true  {comment_text(why)}"
    elif key.credential:
        yield f"    {comment_text(f'TODO: {credential_question(key)}; {CREDENTIAL_FIX}.')}"
    if overrides:
        yield "    environments:"
        for env, address in overrides.items():
            yield f"      {scalar(env)}: {flow_mapping(address)}"
