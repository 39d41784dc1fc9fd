"""Gather the report of `init` as records, which cli/formatters/init.py prints."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.adoption.code_edits.replacements import RootEdits, root_edits
from bridge.adoption.credentials import CREDENTIAL_FIX, credential_question
from bridge.adoption.draft import ManifestDraft
from bridge.adoption.keys import DraftKey, ValueReader, common_spelling
from bridge.adoption.roots.equivalents import sources_of
from bridge.adoption.roots.lookups import unreached
from bridge.adoption.roots.root_needs import RootKeys, RootNeeds, uses_env_credentials
from bridge.adoption.yaml_text import readable
from bridge.manifest.loading import FILE_NAME
from bridge.model.problems import Problem
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.lookups.find import KeepReason
from bridge.terraform.roots.providers import names_credentials


@dataclass(frozen=True, kw_only=True, slots=True)
class StackReport:
    """One row of the report's table of stacks. Unlike a found stack, it holds no parameter's value."""

    name: str
    template: Path  # for a CDK app, its assembly
    environments: Sequence[str]
    files: Mapping[Path, str | None]  # each file that gives it values, and that file's environments


@dataclass(frozen=True, kw_only=True, slots=True)
class SharedKey:
    """A key whose source both tools read."""

    key: str
    source: str
    readers: Sequence[ValueReader]


@dataclass(frozen=True, kw_only=True, slots=True)
class LookupCounts:
    """How many data sources were found and converted. Each counts once, however many roots reach it."""

    found: int
    named: int  # the files determine what they read
    converted: int  # they have a key for every root that reaches them
    with_blanks: int  # of the converted, those whose entries need a variable that the user must give
    reasons: Mapping[KeepReason, int]  # for the rest, the largest first


@dataclass(frozen=True, kw_only=True, slots=True)
class InitReport:
    """The new manifest's text, and all that `init` reports about it."""

    path: Path
    manifest: str
    targets: Mapping[str, Sequence[str]]
    keys: int
    shared: Sequence[SharedKey]
    stacks: Sequence[StackReport]
    roots: Sequence[RootEdits]
    lookups: LookupCounts
    left: Mapping[Problem, KeepReason | None]  # with a reason, it is a look-up that is not converted


def make_report(draft: ManifestDraft, manifest: str, problems: Sequence[Problem]) -> InitReport:
    roots = [root.found for root in draft.roots]
    lookups = [*(lookup for root in roots for lookup in root.lookups), *unreached(draft.repository.code, roots)]
    left: dict[Problem, KeepReason | None] = dict.fromkeys(problems)
    left |= dict.fromkeys(problem for root in draft.roots for problem in _provider_problems(root, draft.root_needs))
    left |= dict.fromkeys(_questions(draft))
    reasons: dict[Block, KeepReason] = {}
    for lookup in lookups:
        if why := lookup.failure:
            message = f"{lookup.name} is not converted: {why.message}"
            left[Problem(message=message, at=lookup.block.at, fix=why.fix)] = why.reason
            reasons.setdefault(lookup.block, why.reason)
    blocks = {lookup.block for lookup in lookups}
    with_blanks = {lookup.block for lookup in lookups if draft.root_needs.blanks_of(lookup)}
    roots_in = Counter(env for root in draft.roots if root.by_lookup for env in root.found.envs)
    return InitReport(
        path=draft.repository.top / FILE_NAME,
        manifest=manifest,
        targets=draft.targets.regions,
        keys=len(draft.keys),
        shared=[_shared(key, draft) for key in draft.shared],
        stacks=[
            StackReport(
                name=needs.stack.name, template=needs.stack.path, environments=needs.deployable, files=needs.stack.files
            )
            for needs in draft.stacks
        ],
        roots=[
            root_edits(root, reasons, shares_envs=any(roots_in[env] > 1 for env in root.found.envs))
            for root in draft.roots
        ],
        lookups=LookupCounts(
            found=len(blocks),
            named=len(blocks - {lookup.block for lookup in lookups if not lookup.has_known_name}),
            converted=len(blocks) - len(reasons),
            with_blanks=len(with_blanks - reasons.keys()),
            reasons=dict(Counter(reasons.values()).most_common()),
        ),
        left={problem: left[problem] for problem in sorted(left, key=_file_and_line)},
    )


def _provider_problems(root: RootKeys, needs: RootNeeds) -> Iterator[Problem]:
    provider = root.found.root.provider
    addresses = (address for lookup in root.by_lookup if not lookup.is_aliased for _, address in sources_of(lookup))
    if provider and names_credentials(provider) and any(map(uses_env_credentials, addresses)):
        message = "this provider may use credentials of its own, which parambridge does not inherit"
        fix = "if it does, set `role_arn` or `profile` on each environment"
        yield Problem(message=message, at=provider.at, fix=fix)
    blanks = {name: lookup for lookup in reversed([*root.by_lookup]) for name in needs.blanks_of(lookup)}
    for name, lookup in blanks.items():
        message = f"the files do not give {name}, which is part of the credentials of this look-up's provider"
        fix = "fill in the blank variable in each environment's `vars`"
        yield Problem(message=message, at=lookup.block.at, fix=fix)


def _questions(draft: ManifestDraft) -> Iterator[Problem]:
    """What `lock` will stop over until the manifest says it."""
    for env, why in draft.accounts_needed.items():
        yield Problem(message=why, fix=f"give {env} its `account`")
    for key in (key for key in draft.keys if key.credential and not key.source.is_parameter):
        yield Problem(message=credential_question(key), at=key.needs[0].reader.at, fix=CREDENTIAL_FIX)


def _file_and_line(problem: Problem) -> tuple[Path, int]:
    return (problem.at.file, problem.at.line or 0) if problem.at else (Path(), 0)


def _shared(key: DraftKey, draft: ManifestDraft) -> SharedKey:
    address, _ = common_spelling(key, draft.targets)
    return SharedKey(key=key.name, source=f"{address.kind}: {readable(address.name)}", readers=draft.shared[key])
