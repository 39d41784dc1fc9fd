"""The report of `init`, as records."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.adoption.credentials import CREDENTIAL_FIX, credential_question
from bridge.adoption.inventory import Inventory
from bridge.adoption.keys import Key, ValueReader, common_spelling
from bridge.adoption.roots.lookups import unreached
from bridge.adoption.roots.report import RootReport, credential_problems, root_report
from bridge.adoption.stacks.report import StackReport, stack_report
from bridge.adoption.yaml_text import readable
from bridge.manifest.loading import FILE_NAME
from bridge.model.problems import Problem
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.lookups.reasons import Reason


@dataclass(frozen=True, kw_only=True, slots=True)
class SharedKey:
    """A key whose source both tools read."""

    key: str
    source: str
    readers: Sequence[ValueReader]


@dataclass(frozen=True, kw_only=True, slots=True)
class LookupCounts:
    """Data sources, each counted once, however many roots reach it."""

    found: int
    named: int  # the files determine what they read
    converted: int  # they have a key for every root that reaches them
    with_blanks: int  # of the converted, those whose entries need a variable that the user must give
    reasons: Mapping[Reason, int]  # for the rest, the largest first


@dataclass(frozen=True, kw_only=True, slots=True)
class Adoption:
    path: Path
    manifest: str
    targets: Mapping[str, Sequence[str]]
    keys: int
    shared: Sequence[SharedKey]
    stacks: Sequence[StackReport]
    roots: Sequence[RootReport]
    lookups: LookupCounts
    left: Mapping[Problem, Reason | None]  # with a reason, it is a look-up that is not converted


def make_report(inventory: Inventory, manifest: str, problems: Sequence[Problem]) -> Adoption:
    roots = [root.found for root in inventory.roots]
    lookups = [*(lookup for root in roots for lookup in root.lookups), *unreached(inventory.repository.code, roots)]
    left: dict[Problem, Reason | None] = dict.fromkeys(problems)
    left |= dict.fromkeys(each for root in inventory.roots for each in credential_problems(root, inventory.root_needs))
    left |= dict.fromkeys(_questions(inventory))
    reasons: dict[Block, Reason] = {}
    for lookup in lookups:
        if why := lookup.failure:
            message = f"{lookup.name} is not converted: {why.message}"
            left[Problem(message=message, at=lookup.block.at, fix=why.fix)] = why.reason
            reasons.setdefault(lookup.block, why.reason)
    blocks = {lookup.block for lookup in lookups}
    with_blanks = {lookup.block for lookup in lookups if inventory.root_needs.blanks_of(lookup)}
    roots_in = Counter(env for root in inventory.roots if root.of for env in root.found.envs)
    return Adoption(
        path=inventory.repository.top / FILE_NAME,
        manifest=manifest,
        targets=inventory.targets.regions,
        keys=len(inventory.keys),
        shared=[_shared(key, inventory) for key in inventory.shared],
        stacks=[stack_report(each) for each in inventory.stacks],
        roots=[
            root_report(root, reasons, shares_envs=any(roots_in[env] > 1 for env in root.found.envs))
            for root in inventory.roots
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


def _questions(inventory: Inventory) -> Iterator[Problem]:
    """What `lock` will stop over until the manifest says it."""
    for env, why in inventory.accounts_needed.items():
        yield Problem(message=why, fix=f"give {env} its `account`")
    for key in (each for each in inventory.keys if each.credential and not each.source.is_parameter):
        yield Problem(message=credential_question(key), at=key.needs[0].reader.at, fix=CREDENTIAL_FIX)


def _file_and_line(problem: Problem) -> tuple[Path, int]:
    return (problem.at.file, problem.at.line or 0) if problem.at else (Path(), 0)


def _shared(key: Key, inventory: Inventory) -> SharedKey:
    address, _ = common_spelling(key, inventory.targets)
    return SharedKey(key=key.name, source=f"{address.kind}: {readable(address.name)}", readers=inventory.shared[key])
