"""`lint`: find the templates, find the manifests that pin them, and gather the findings."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from bridge.cloudformation.parsing.template import Template, Templates
from bridge.cloudformation.references.silencing import unknown_rule
from bridge.document import read_document
from bridge.document.nodes import members
from bridge.lint.findings import TemplateFindings, lint_template
from bridge.lint.pinned_templates import ManifestTemplates, PinningStack
from bridge.lint.rules import RULES
from bridge.lint.template_files import SUFFIXES, template_in
from bridge.manifest import find, load
from bridge.manifest.loading import FILE_NAME
from bridge.model.problems import BridgeError, Position, Problem, error, raise_any
from bridge.output.record import RECORD
from bridge.output.user_files import find_files


@dataclass(kw_only=True, slots=True)
class LintReport(TemplateFindings):
    templates: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # named files that are generated, or are not templates
    warnings: list[Problem] = field(default_factory=list)


def lint(
    paths: Sequence[Path], *, manifest: Path | None = None, use_manifest: bool = True, ignored: Collection[str] = ()
) -> LintReport:
    """A file that cannot be read is among the result's problems, beside the other files' findings."""
    raise_any(unknown_rule(rule) for rule in ignored if rule not in RULES)
    linted = LintReport()
    manifests = _Manifests(manifest, use_manifest, linted.problems)
    for template in _named(paths, linted) if paths else manifests.own_templates():
        try:
            result = lint_template(template, manifests.stacks(template.path), ignored)
        except BridgeError as cause:
            linted.problems += cause.problems
            continue
        linted.templates.append(template.path)
        linted.findings += dict.fromkeys(result.findings)
        linted.silenced += dict.fromkeys(result.silenced)
        linted.floating += dict.fromkeys(result.floating)
        linted.problems += result.problems
    linted.warnings += dict.fromkeys(manifests.conflicts(linted.templates if paths else None))
    linted.problems = list(dict.fromkeys(linted.problems))
    return linted


class _Manifests:
    """The manifest that is named, or else the nearest above the working directory and above each template."""

    def __init__(self, given: Path | None, is_enabled: bool, problems: list[Problem]) -> None:
        self._is_enabled, self._problems = is_enabled, problems
        self._reader = Templates()
        self._loaded: dict[Path, ManifestTemplates | None] = {}  # None for one that cannot be read
        self._is_manifest = cache(_is_manifest)
        self._named = find(given) if is_enabled and (given or os.environ.get("PARAMBRIDGE_MANIFEST")) else None
        if self._named:
            self._templates_of(self._named)

    def own_templates(self) -> list[Template]:
        path = self._named or (self._above(Path.cwd()) if self._is_enabled else None)
        fix = "name files or folders, as in `parambridge lint .`"
        if path is None:
            raise error("there is nothing to lint: no file is named, and no manifest lists any", fix=fix)
        if (listed := self._templates_of(path)) is None:
            raise BridgeError(*self._problems)
        # A manifest of roots alone deploys no template, so none goes unchecked.
        if not (listed.templates or listed.problems or (listed.manifest.roots and not listed.manifest.stacks)):
            raise error("there is nothing to lint: no file is named, and the manifest has no stacks", fix=fix)
        self._problems += listed.problems
        return listed.templates

    def stacks(self, template: Path) -> list[PinningStack] | None:
        """The stacks that pin a template, or None if a manifest that might is unreadable."""
        if not self._is_enabled:
            return []
        paths = [self._named] if self._named else [self._above(Path.cwd()), self._above(template.parent)]
        manifests = [self._templates_of(path) for path in dict.fromkeys(paths) if path]
        found = [stack for listed in manifests if listed for stack in listed.stacks(template)]
        return found if found or all(manifests) else None

    def conflicts(self, templates: list[Path] | None) -> list[Problem]:
        return [problem for listed in self._loaded.values() if listed for problem in listed.conflicts(templates)]

    def _templates_of(self, path: Path) -> ManifestTemplates | None:
        if path not in self._loaded:
            try:
                self._loaded[path] = ManifestTemplates(load(path), self._reader)
            except BridgeError as cause:
                self._loaded[path] = None
                self._problems += cause.problems
        return self._loaded[path]

    def _above(self, folder: Path) -> Path | None:
        return next(filter(self._is_manifest, (above / FILE_NAME for above in (folder, *folder.parents))), None)


def _is_manifest(path: Path) -> bool:
    """Other tools have a params.yaml too. One that does not parse counts, so that it is reported."""
    with suppress(BridgeError):
        return path.is_file() and not {"environments", "stacks"}.isdisjoint(members(read_document(path).root))
    return True


def _named(paths: Sequence[Path], linted: LintReport) -> Iterator[Template]:
    """A named file may be no template, since a hook names every changed one. A named folder must have one."""
    is_template: dict[str, bool] = {}  # by real path; a broken one counts
    for given in paths:
        top = Path(os.path.realpath(given)) if ".." in given.parts else given.absolute()
        files = _files_under(top, linted) if top.is_dir() else [top]
        for path in files:
            if (real := os.path.realpath(path)) in is_template:
                continue
            is_template[real] = True
            try:
                template = template_in(path)
            except BridgeError as cause:
                linted.problems += cause.problems
                continue
            if template and not _is_generated(path):
                yield template
                continue
            is_template[real] = False
            linted.skipped += [path] if path == top else []
        if top.is_dir() and not any(is_template[os.path.realpath(path)] for path in files):
            fix = "name a folder that has one; generated, hidden and git-ignored files are passed over"
            linted.problems.append(Problem(message=f"there is no template to lint in {Position(top)}", fix=fix))


def _files_under(folder: Path, linted: LintReport) -> list[Path]:
    files = find_files(folder, linted.problems)
    if failure := files.git_failure:  # only a warning: ignored files are linted too
        linted.warnings.append(Problem(at=failure.at, message=failure.message))
    return [path for path in files.kept if path.suffix.lower() in SUFFIXES]


def _is_generated(path: Path) -> bool:
    """Whether it is in a target's output folder, wherever --out put that."""
    return any((folder / RECORD).is_file() for folder in path.parent.parents)
