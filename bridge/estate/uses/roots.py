"""What a Terraform root reads, and the lines of its code that name it."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.document import read_bytes
from bridge.estate.keys import TargetKeys
from bridge.estate.root_queries import root_queries
from bridge.estate.uses.model import How, Reader, Reads, Use
from bridge.manifest.names import matches, may_match_child
from bridge.manifest.root import Root
from bridge.model.problems import Position
from bridge.terraform.hcl.module import code_files
from bridge.terraform.roots.code import TerraformCode

_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|(?:#|//)[^\n]*|(?<!\S)/\*.*?\*/', re.DOTALL)
_VARIABLE = re.compile(r'(?:\bvar\.|\bvariable\s+"?)([\w-]+)')
_MEMBER = re.compile(r'(?:\[\s*\\?"|\.|,\s*")([A-Za-z]\w*)')
_QUERIED_KEYS = re.compile(r'\bkeys"?\s*[=:]\s*(\[[^\]]*\]|"[^"\n]*")')
_PATTERN = re.compile(r"[\w*?]+")
_LOCAL_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*"(\.\.?/[^"\n\0]{0,200})"')

_Found = tuple[str, Position, How, str]  # the key, where and how it is read, and by what


def read_root(name: str, keys: TargetKeys, code: TerraformCode, reads: Reads) -> None:
    """The stacks must have been read already."""
    root, reader = keys.scope.root(name), Reader("root", name)

    def add(key: str, at: Position, how: How, what: str) -> None:
        reads.uses.append(Use(reader=reader, at=at, how=how, what=what, key=key, is_pinned=keys.is_pinned(key)))

    bound = {name: key for name, each in root.variables.items() if each.key and (key := keys.named(each.key))}
    for variable, key in bound.items():
        add(key, root.variables[variable].at, "variable", f"the variable {variable}")
    queries = root_queries(keys.resolver, name, code)
    for part in queries.unknown:
        reads.doubt(part.at, f"{part.message} is not read, so {reader} might read any key", fix=part.fix)
    reads.unread += (
        replace(part, message=f"{part.message} is not read, so {reader} might read more") for part in queries.unread
    )
    for stack, _, at in queries.stacks:
        deployed = [use for use in reads.uses if use.reader == Reader("stack", stack)]
        reads.uses += [
            replace(use, reader=reader, at=at, how="code", what=f"the stack {stack}", path=()) for use in deployed
        ]
    selected, named = _selected(root.keys, keys), set()
    try:
        for path, text in _code(root):
            found = list(_named_keys(path, text, keys, selected))
            if path.parent == root.folder:  # a child module's variables are not the root's
                found += _variables(path, text, root, keys, selected, bound)
            for key, at, how, what in found:
                named.add(key)
                add(key, at, how, what)
    finally:  # the manifest's word holds even if the code cannot be read
        at = keys.scope.manifest.roots[name].at_field("keys")
        for key in sorted(selected - named):
            add(key, at, "keys", "its `keys`" if root.keys is not None else "every key, since it has no `keys`")
        for patterns, at in queries.keys:
            for key in sorted(_selected(patterns, keys) - selected - named):
                add(key, at, "code", "its code" if patterns is not None else "every key, since the call has no `keys`")


def _selected(patterns: Sequence[str] | None, keys: TargetKeys) -> set[str]:
    if patterns is None:
        outputs = {key for key, declared in keys.scope.keys.items() if declared.spec.is_output}
        return set(keys.names) - outputs - set(keys.parents.values())
    return {key for pattern in patterns for key in _matching(pattern, keys)}


def _matching(pattern: str, keys: TargetKeys) -> set[str]:
    found = {key for key in keys.names if matches(key, pattern) or matches(keys.parents.get(key, key), pattern)}
    return (found - set(keys.parents.values())) | {path for path in keys.unlisted if may_match_child(path, pattern)}


def _code(root: Root) -> Iterator[tuple[Path, str]]:
    """The files of the root and of its local modules, without their comments."""
    folders = [root.folder]
    for folder in folders:
        for path in (*code_files(folder, named_at=root.at), *sorted(folder.glob("terragrunt*.hcl"))):
            text = read_bytes(path).decode("utf-8-sig", "replace")
            text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
            yield path, text
            for child in (Path(os.path.normpath(folder / source)) for source in _LOCAL_SOURCE.findall(text)):
                if child.is_dir() and not any(map(child.samefile, folders)):
                    folders.append(child)


def _named_keys(path: Path, text: str, keys: TargetKeys, selected: set[str]) -> Iterator[_Found]:
    # A module's own `keys` may ask for more than the manifest gives the root.
    for query in _QUERIED_KEYS.finditer(text):
        for pattern in _PATTERN.finditer(text, *query.span(1)):
            at = _at(path, text, pattern.start())
            yield from ((key, at, "code", "its code") for key in _matching(pattern[0], keys))
    known = set(keys.names)
    for number, line in enumerate(text.split("\n"), 1):
        for name in _MEMBER.findall(_VARIABLE.sub("", line)):
            if name in known and (name in selected or name != name.lower() or f'["{name}' in line):
                yield name, Position(path, number), "code", "its code"


def _variables(
    path: Path, text: str, root: Root, keys: TargetKeys, selected: set[str], bound: dict[str, str]
) -> Iterator[_Found]:
    for number, line in enumerate(text.split("\n"), 1):
        for name in _VARIABLE.findall(line):
            key = bound.get(name) if name in root.variables else keys.bound_by_name(name)
            if key and (name in bound or key in selected):
                yield key, Position(path, number), "variable", f"the variable {name}"


def _at(path: Path, text: str, offset: int) -> Position:
    return Position(path, text.count("\n", 0, offset) + 1)
