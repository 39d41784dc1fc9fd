"""Make a stack's copies, which stand in another folder, find their children's copies and the files that they name."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import UnknownKind
from bridge.cloudformation.parsing.intrinsics import MentionIndex, call_of
from bridge.cloudformation.parsing.local_paths import ComputedPath, is_relative, local_paths, names_a_file
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import Resource, text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy
from bridge.document import Node, Scalar
from bridge.document.editing.changes import Edit
from bridge.document.nodes import members
from bridge.model.dynamic_references import HOLE
from bridge.model.paths import normal, relative_path
from bridge.model.problems import Position
from bridge.resolve import Unresolved

# Only CloudFormation knows these, so they are no paths for a build tool.
_KNOWN_IN_AWS = (UnknownKind.RESOURCE, UnknownKind.EXPORT, UnknownKind.NAME)
_NEEDS_PACKAGE = "W3002"  # cfn-lint's warning of a local path


class LocalFiles:
    """The paths in a stack's copies. Make it before the parameter file, since a path may depend on a parameter."""

    def __init__(self, build: StackBuild, out_dir: Path) -> None:
        self.code_folders: dict[str, Path] = {}  # to copy into `out_dir`, by their names there
        self._build, self._out_dir = build, out_dir
        self._computed: dict[TemplateCopy, dict[ComputedPath, str]] = {}
        for scope in () if build.stack.cdk else build.scopes:  # an assembly keeps its layout
            found = self._computed.setdefault(scope.copy, {})
            for path in scope.template.derived(local_paths).computed:
                with suppress(Unresolved):
                    text = None if path.node in scope.copy.children else self._evaluate(scope, path)
                    if text is not None and found.setdefault(path, text) != text:
                        self._refuse(path, "differs between the nested stacks that share this template")

    def rebase(self) -> None:
        for copy, computed in self._computed.items():
            local, changes = copy.template.derived(local_paths), copy.changes
            self._build.report.problems += local.problems
            for path in local.paths:
                if path.node not in copy.children:
                    moved = self._moved(copy, path.text, is_whole=path.text == path.node.text)
                    changes.edits.add(Edit(path.node, 0, len(path.text), moved))
            for expression, text in computed.items():
                changes.replaced[expression.node] = self._moved(copy, text)
            for properties in local.implicit_code:
                changes.add(properties, ("CodeUri",), self._moved(copy, "."))

    @property
    def listed(self) -> tuple[tuple[str, Position], ...]:
        """Each local path of the top template, as "CodeUri: src/", and where it is."""
        copy = self._build.scopes[0].copy
        local, at = copy.template.derived(local_paths), copy.template.document.at
        found = [(f"{path.property}: {path.node.text}", path.at) for path in local.paths]
        found += ((f"{path.property}: {text}", path.at) for path, text in self._computed.get(copy, {}).items())
        found += (("CodeUri: .", at(node)) for node in local.implicit_code)
        rebased: set[Node] = {path.node for path in local.paths}
        for node, child in copy.children.items():
            if node not in rebased:
                found.append((text_of(node) or child.template.path.name, at(node)))
        return tuple(found)

    def _evaluate(self, scope: StackScope, path: ComputedPath) -> str | None:
        """The relative path that an expression gives in this target, if it gives one."""
        result = scope.evaluate_apart(path.node, {}, fetching=False)
        if not isinstance(result, tuple) or texts.is_absent(result):
            return None
        text = texts.exact(result)
        if text is None:
            if any(piece.unknown and piece.unknown.name.startswith("Rain::") for piece in result):
                return None  # rain works it out first
            # What it starts with may show it to be remote or absolute.
            start = texts.flat(result).partition(HOLE)[0]
            cause = next(piece.unknown for piece in result if piece.unknown)
            is_open = (not start or is_relative(start)) and (path.is_looped or cause.kind not in _KNOWN_IN_AWS)
            if is_open and path.is_code and not texts.is_deferred(result) and self._is_deployed(scope, path):
                self._refuse(path, f"depends on {'a loop' if path.is_looped else cause}")
            return None
        if not is_relative(text) or not (path.is_code or names_a_file(path.property, text, scope.template)):
            return None
        if texts.is_masked(result):
            self._refuse(path, "depends on a NoEcho parameter")
        elif not scope.can_replace(path.node):
            self._refuse(path, "is shared through an alias")
        else:
            self._build.needs |= texts.dependencies_of(result)
            return text
        return None

    def _is_deployed(self, scope: StackScope, path: ComputedPath) -> bool:
        return path.resource not in scope.template.resources or scope.exists(path.resource)

    def _refuse(self, path: ComputedPath, reason: str) -> None:
        message = f"{path.property} {reason}, so the copy cannot adjust it, and a build could take the wrong folder"
        fix = "write the path out, or bind its parameters; for code in S3, write s3:// in the template"
        self._build.report.refuse(path.at, message, fix)

    def _moved(self, copy: TemplateCopy, text: str, *, is_whole: bool = True) -> str:
        path, folder = copy.template.path.parent / text, self._out_dir / copy.folder
        if is_whole and (real := os.path.realpath(path)) in self._above_output:
            path = self._out_dir / self._code_folder(Path(real))
        moved = relative_path(path, folder)
        # Past a symbolic link, tools disagree on where `..` leads.
        if os.path.realpath(folder / moved) != os.path.realpath(normal(path)):
            moved = normal(path).as_posix()
        return moved + ("/" if text.endswith("/") or not text else "")

    @cached_property
    def _above_output(self) -> set[str]:
        """The folders that hold generated files. The manifest's counts whatever --out says: other runs write there."""
        places = (self._out_dir, self._build.stack.at.file)
        return {
            os.path.realpath(folder)
            for place in places
            for folder in (*place.parents, *Path(os.path.realpath(place)).parents)
        }

    def _code_folder(self, source: Path) -> str:
        if source not in self.code_folders.values():
            self.code_folders[f"code-{len(self.code_folders) + 1}" if self.code_folders else "code"] = source
        return next(name for name, folder in self.code_folders.items() if folder == source)


def point_at_children(copy: TemplateCopy) -> None:
    """Put the path of each child's copy in the place of its template's URL."""
    if not copy.children:
        return
    template, changes = copy.template, copy.changes
    for url, child in copy.children.items():
        path = child.file.removeprefix(copy.folder)
        if isinstance(url, Scalar) and not url.tag:
            changes.edits.add(Edit(url, 0, len(url.text), path))
        else:
            changes.replaced[url] = path
    for name, resource in template.resources.items():
        written = resource.child_url
        if written and written in copy.children and name not in template.children:
            _note_the_url(copy, resource, written)


def _note_the_url(copy: TemplateCopy, resource: Resource, url: Node) -> None:
    """Tell cfn-lint that the path is meant, and keep in use the parameters and resources that the URL was made from."""
    metadata = resource.node.values.get("Metadata")
    parent, path = (metadata, ()) if metadata else (resource.node, ("Metadata",))
    if not copy.template.derived(TemplateSplicer).can_add_to(parent):
        return
    if "cfn-lint" not in members(metadata):
        copy.changes.add(parent, (*path, "cfn-lint", "config", "ignore_checks"), (_NEEDS_PACKAGE,))
    if call_of(url) and not copy.template.derived(MentionIndex).of(url).marked:
        copy.changes.add(parent, (*path, "ParambridgeOriginalURL"), replace(url))
