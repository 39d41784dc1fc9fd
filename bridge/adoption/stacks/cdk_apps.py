"""Recognise CDK apps, and tell which of an assembly's stacks belong to each environment."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bridge.adoption.names import hyphenated
from bridge.adoption.stacks.found_stack import FoundDeployment, FoundStack
from bridge.adoption.targets import Targets
from bridge.cdk.model import MANIFEST, StackArtifact
from bridge.cdk.reading import read_stacks
from bridge.cloudformation.parsing.template import read_template, text_of
from bridge.document import read_document
from bridge.document.nodes import members
from bridge.manifest import Target
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, Position, Problem

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_SYNTHESIZE = "run `cdk synth` in the app's folder, then init again with --force"


@dataclass(frozen=True, kw_only=True, slots=True)
class FoundAssembly:
    """The cloud assembly that a cdk.json names, which may not be synthesized yet."""

    at: Position  # the app's cdk.json
    folder: Path
    stacks: Sequence[StackArtifact]
    problem: Problem | None  # why it has no stacks


def find_assemblies(paths: Sequence[Path], problems: list[Problem]) -> Iterator[FoundAssembly]:
    for path in (path for path in paths if path.name == "cdk.json"):
        try:
            settings = members(read_document(path).root)
        except BridgeError as cause:
            problems += cause.problems
            continue
        if "app" in settings:
            yield _assembly(normal(path.parent / (text_of(settings.get("output")) or "cdk.out")), Position(path))


def without_synthesized(paths: Sequence[Path], assemblies: Sequence[FoundAssembly]) -> list[Path]:
    """Leave out the files of the apps' output, and of other assemblies such as a test's snapshot."""
    folders = {path.parent for path in paths if path.name == "cdk.out"}
    folders |= {assembly.folder for assembly in assemblies if assembly.folder not in assembly.at.file.parents}
    return [path for path in paths if folders.isdisjoint(path.parents)] if folders else list(paths)


@dataclass(frozen=True, kw_only=True, eq=False)
class CdkApp(FoundStack):
    """A CDK app, which is one entry of the manifest's `stacks`."""

    assembly: FoundAssembly

    @cached_property
    def own_envs(self) -> list[str]:
        return self.env_names.in_order(filter(None, self._env_of.values()))

    @cached_property
    def other_parameters(self) -> Collection[str]:
        names: set[str] = set()
        for stack in self.assembly.stacks:
            with suppress(BridgeError):  # the commands that need the stack say so
                names.update(read_template(stack.template).parameters)
        return names

    def regions(self, env: str) -> list[str]:
        return sorted({stack.region for stack in self._stacks_in(env) if stack.region})

    def only_regions(self, env: str) -> list[str]:
        return self.regions(env) if all(stack.region for stack in self._stacks_in(env)) else []

    def deployment(self, target: Target) -> FoundDeployment:
        globs = dict.fromkeys(_glob(stack) for stack in self._stacks_in(target.env))
        select = tuple(globs) if self.own_envs else ()
        return FoundDeployment(path=self.path, at=self.assembly.at, select=select, is_configured=bool(globs))

    def todos(self, targets: Targets) -> list[Problem]:
        if self.assembly.problem:
            return [self.assembly.problem]
        others = [stack.display_name for stack, env in self._env_of.items() if self.own_envs and not env]
        message = f"no environment selects {', '.join(others)}, whose name tells none"
        fix = "add each to the app's `select`, if parambridge should pin it"
        return [Problem(message=message, at=self.assembly.at, fix=fix)] if others else []

    def _stacks_in(self, env: str) -> list[StackArtifact]:
        return [stack for stack, stack_env in self._env_of.items() if stack_env == env or not self.own_envs]

    @cached_property
    def _env_of(self) -> dict[StackArtifact, str | None]:
        """Each stack's environment, as its stage or its own name tells. Of several stages, each counts as one."""
        stages = {stack.stage for stack in self.assembly.stacks if stack.stage.parent}
        found = {}
        for stack in self.assembly.stacks:
            name = stack.display_name.rpartition("/")[0] if stack.stage.parent else stack.display_name
            spelled = hyphenated(_WORD_START.sub("-", name)).lower()[:100]
            env = self.env_names.spelling(name) or self.env_names.of_file(Path(spelled), None)
            found[stack] = env or (spelled if stack.stage.parent and len(stages) > 1 else None)
        return found


def _glob(stack: StackArtifact) -> str:
    stage = stack.display_name.rpartition("/")[0]
    return f"{glob.escape(stage)}/*" if stack.stage.parent and stage else glob.escape(stack.display_name)


def _assembly(folder: Path, at: Position) -> FoundAssembly:
    try:
        return FoundAssembly(at=at, folder=folder, stacks=read_stacks(folder, at), problem=None)
    except BridgeError as cause:
        unbuilt = Problem(
            message="this CDK app is not synthesized yet, so its stacks are not known", at=at, fix=_SYNTHESIZE
        )
        problem = cause.problems[0] if os.path.isfile(folder / MANIFEST) else unbuilt  # noqa: PTH113 (Path's may raise)
        return FoundAssembly(at=at, folder=folder, stacks=(), problem=problem)
