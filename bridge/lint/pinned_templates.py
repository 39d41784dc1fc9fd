"""Which templates a manifest pins, and which of their references pinning skips."""

import glob as file_globs
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bridge.cloudformation.built_stack import Skipped
from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.cloudformation.parsing.template import Template, Templates
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.estate.conflicts import conflicts
from bridge.estate.estate import Codebase, Estate, read_estate
from bridge.lock import Lock, read_lock
from bridge.manifest import Manifest, Target
from bridge.manifest.environment_names import STAR, star_pattern
from bridge.manifest.scope import Scope
from bridge.model.consumer import Consumer
from bridge.model.problems import BridgeError, Problem
from bridge.run.settings import is_frozen_by_environment


class PinningStack(NamedTuple):
    """One of the manifest's stacks in one target, with one of the templates that it pins."""

    estate: Estate
    consumer: Consumer
    template: Template  # by the path that this stack names it by

    @property
    def skipped(self) -> list[Skipped]:
        """What pinning skips in the template. A broken one gives none: it is reported when it is itself linted."""
        return [
            skipped
            for skipped in self.estate.deployment(self.consumer).skipped
            if skipped.cause is not SkipReason.UNUSED and skipped.at.file == self.template.path
        ]


class ManifestTemplates:
    """A manifest's templates, nested ones too. `problems` has those that are missing or broken."""

    def __init__(self, manifest: Manifest, templates: Templates) -> None:
        self.problems: list[Problem] = []
        self._stacks: dict[Path, list[PinningStack]] = {}  # by the template's real path
        self.manifest = manifest
        self._codebase = Codebase(
            manifest=manifest, templates=templates, command="lint", is_frozen=is_frozen_by_environment()
        )
        self._estates = self._estates_of(manifest.targets())
        self._keep(self._read(self._estates, self.problems))
        for glob in manifest.names.globs:
            self._read_previews(glob)

    @property
    def templates(self) -> list[Template]:
        return [self._stacks[path][0].template for path in sorted(self._stacks)]

    def stacks(self, path: Path) -> list[PinningStack]:
        """The stacks that pin this file, each with its own reading of it."""
        return self._stacks.get(path.resolve(), [])

    def conflicts(self, paths: list[Path] | None) -> Iterator[Problem]:
        """The conflicts that a stack with one of these templates has a part in. With None, every conflict."""
        involved: dict[Estate, dict[Consumer, None]] = {estate: {} for estate in self._estates}
        for stack in (found for path in paths or () for found in self.stacks(path)):
            involved.get(stack.estate, {})[stack.consumer] = None  # a preview's sample has none of its own
        for estate, among in involved.items():
            yield from conflicts(estate, None if paths is None else among)

    def _read_previews(self, glob: str) -> None:
        """A sample stands for them all. A problem that a second sample lacks, such as no file of its name, is none."""
        manifest = self.manifest
        own = dict.fromkeys(_previews_with_own_template(manifest, glob))
        for name, key in own:
            self._keep(self._read(self._estates_of(manifest.targets_of([name])), self.problems, only=key))
        if len(samples := manifest.names.samples(glob)) < 2:
            return
        first: list[Problem] = []
        second: list[Problem] = []
        found = self._read(self._estates_of(manifest.targets_of(samples[:1])), first)
        self._keep([stack for stack in found if (samples[0], stack.consumer.key) not in own])
        self._read(self._estates_of(manifest.targets_of(samples[1:])), second)
        repeated = {(problem.at, problem.message) for problem in second}
        self.problems += [problem for problem in first if (problem.at, problem.message) in repeated]

    def _estates_of(self, targets: list[Target]) -> list[Estate]:
        return [read_estate(self._codebase, target, self._lock) for target in targets]

    def _lock(self, target: Target) -> Lock | None:
        with suppress(BridgeError):  # a damaged lock is for `lock --check` to report
            return read_lock(self.manifest.lock_path(target), env=target.env)
        return None

    def _read(self, estates: list[Estate], problems: list[Problem], *, only: str | None = None) -> list[PinningStack]:
        found: list[PinningStack] = []
        for estate in estates:
            for key in [only] if only else estate.scope.stack_keys:
                try:
                    stack = estate.stack(key)
                except BridgeError as cause:
                    problems += cause.problems
                    continue
                problems += stack.files.problems
                templates = every_template(stack, self._codebase.templates, problems)
                found += (PinningStack(estate, Consumer("stack", key), template) for _, template in templates)
        return found

    def _keep(self, found: list[PinningStack]) -> None:
        for stack in found:
            self._stacks.setdefault(stack.template.path.resolve(), []).append(stack)


def _previews_with_own_template(manifest: Manifest, glob: str) -> Iterator[tuple[str, str]]:
    """Each preview and stack for which a `template` that holds `${env}` leads to a file."""
    for target in manifest.targets_of([glob]):
        scope = Scope(manifest, target)
        for key in scope.stack_entries:
            stack = manifest.stacks[key]
            with suppress(BridgeError):  # the glob's samples report it
                path = scope.expand(stack.spec.template or "", stack.at)
                for star in _stars(manifest, path) if STAR in path else ():
                    if manifest.names.find(name := glob.replace(STAR, star)) == glob:
                        yield name, key


def _stars(manifest: Manifest, path: str) -> list[str]:
    pattern = STAR.join(map(file_globs.escape, path.split(STAR)))
    files = sorted(file_globs.glob(pattern, root_dir=manifest.folder))  # noqa: PTH207  # the path may be absolute
    return [match["star"] for file in files if (match := re.fullmatch(star_pattern(path), file.replace("\\", "/")))]
