"""Read a repository: its stacks, its roots and its targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridge.adoption.roots.find_roots import AnyRoot, RootSearch
from bridge.adoption.roots.found_root import FoundRoot
from bridge.adoption.stacks.find_stacks import StackSearch
from bridge.adoption.stacks.found_stack import FoundStack
from bridge.adoption.targets import Targets
from bridge.model.naming_conventions import USUAL_ENVS, EnvNames, sibling_envs
from bridge.model.problems import BridgeError, Problem, shown
from bridge.output.user_files import FoundFiles, find_files
from bridge.terraform.roots.environments import RepositoryCode

_PLACEHOLDER_ENV, _PLACEHOLDER_REGION = "dev", "us-east-1"


@dataclass(frozen=True, kw_only=True, slots=True)
class GivenTargets:
    """The targets that the user adds to those that the files name."""

    envs: Sequence[str] = ()
    regions: Sequence[str] = ()  # of every environment
    own_regions: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by environment


@dataclass(frozen=True, kw_only=True, slots=True)
class FoundRepository:
    """The stacks, roots and targets that were found below one folder."""

    top: Path
    files: FoundFiles
    stacks: Sequence[FoundStack]
    roots: Sequence[AnyRoot]
    code: RepositoryCode
    targets: Targets
    without_region: Sequence[str]  # environments whose region is a placeholder


def read_repository(top: Path, given: GivenTargets, problems: list[Problem]) -> FoundRepository:
    files = find_files(top, problems)
    problems += filter(None, [files.git_failure])
    root_problems: list[Problem] = []
    root_search = RootSearch(files, top, root_problems)
    stack_search = StackSearch(files, root_search.code.modules.values(), top, problems)
    problems += root_problems
    if not (stack_search.has_templates or root_search.code.modules):
        message = f"found no CloudFormation template and no Terraform code in {shown(top)}"
        located = [problem for problem in problems if problem.at]
        raise BridgeError(*located, Problem(message=message, fix="name the folder that holds them"))
    siblings = sibling_envs(path.relative_to(top) for path in files.kept)
    env_names = EnvNames(given.envs, [*stack_search.declared_envs, *root_search.declared_envs], siblings)
    stacks, roots = stack_search.stacks(env_names, problems), root_search.roots(env_names)
    consumers: list[FoundStack | AnyRoot] = [*stacks, *roots]
    private = _private_envs(roots)
    named = [*given.envs, *(env for consumer in consumers for env in consumer.own_envs)]
    named += (env for stack in stacks for env in stack.unusable_envs)
    named = [env for env in named if env not in private]
    defaults = (consumer.default_env for consumer in consumers if not consumer.own_envs)
    common = env_names.in_order(named or (env for env in defaults if env and env in USUAL_ENVS))
    placeholder_env = None
    if not common and not (private and all(consumer.own_envs for consumer in consumers)):
        common = [placeholder_env := _PLACEHOLDER_ENV]
        whose = " for some stacks or roots" * bool(private)
        message = f"no file names an environment{whose}, so the manifest has the placeholder {placeholder_env}"
        problems.append(Problem(message=message, fix="run init again with --force and --env"))
    found: dict[str, set[str]] = {env: set() for env in (*common, *private)}
    for consumer in consumers:
        for env in consumer.own_envs or common:
            named_regions = consumer.regions(env) if isinstance(consumer, FoundStack) else consumer.regions(env, found)
            found[env].update(named_regions)
    by_env = {
        env: tuple(dict.fromkeys([*given.own_regions.get(env, given.regions), *sorted(regions)]))
        for env, regions in found.items()
    }
    placeholder = next((regions[0] for regions in by_env.values() if regions), _PLACEHOLDER_REGION)
    if without_region := [env for env, regions in by_env.items() if not regions]:
        unknown = ", ".join(without_region)
        message = f"no file names a region for {unknown}, so the manifest has the placeholder {placeholder}"
        fix = "edit `environments`, or run init again with --force and --region"
        problems.append(Problem(message=message, fix=fix))
    return FoundRepository(
        top=top,
        files=files,
        stacks=stacks,
        roots=roots,
        code=root_search.code,
        targets=Targets(
            {env: regions or (placeholder,) for env, regions in by_env.items()},
            private=frozenset(private),
            regions_from_files=frozenset(env for env, regions in found.items() if regions.difference(given.regions)),
            placeholder_env=placeholder_env,
        ),
        without_region=without_region,
    )


def _private_envs(roots: Sequence[AnyRoot]) -> dict[str, None]:
    """The names of the workspaces that have a prefix, in their roots' order."""
    prefixed = (root for root in roots if isinstance(root, FoundRoot) and root.workspaces and root.workspaces.prefix)
    return dict.fromkeys(env for root in prefixed for env in root.own_envs)
