"""Find the YAML documents in user data, and what cloud-init would drop when it merges several cloud-config parts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bridge import document
from bridge.document import Node, Scalar
from bridge.document.nodes import children_of
from bridge.document.yaml_tree import parse_yaml
from bridge.model.problems import BridgeError, Position, Problem
from bridge.userdata.decode import readable_parts
from bridge.userdata.kinds import CLOUD_CONFIG, is_jinja, is_launch_document, part_type

_OTHER_YAML = ("text/cloud-config-archive", "text/cloud-config-jsonp", "application/node.eks.aws")
_JINJA = re.compile(r"(?s)\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)")

# With this header, a part adds to the earlier parts' lists and mappings. Their other settings stay as they are.
MERGE_HEADER = "Merge-Type: list(append)+dict(no_replace,recurse_list)+str()"
_OWN_RULES = ("merge_how", "merge_type")

_Name = tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class YamlDocument:
    written: str
    text: str  # as written, less a Jinja template's own syntax; every other character keeps its line and column
    is_cloud_config: bool
    is_template: bool
    says_how_to_merge: bool  # in its MIME header


def yaml_documents(text: str) -> list[YamlDocument]:
    parts = readable_parts(text)
    found = [_document(text)] if parts is None else [_document(*part) for part in parts]
    return [candidate for candidate in found if candidate]


def _document(written: str, content_type: str | None = None, settings: tuple[str, ...] = ()) -> YamlDocument | None:
    text, kind = written, part_type(written) or content_type
    if is_template := is_jinja(written):
        kind = part_type(written.lstrip().partition("\n")[2])
        text = "\n".join(line.rstrip() for line in _JINJA.sub(_blanked, written).split("\n"))
    if kind != CLOUD_CONFIG and kind not in _OTHER_YAML and not is_launch_document(written):
        return None
    return YamlDocument(
        written=written,
        text=text,
        is_cloud_config=kind == CLOUD_CONFIG,
        is_template=is_template,
        says_how_to_merge=any(header.startswith(("merge-type:", "x-merge-type:")) for header in settings),
    )


def _blanked(jinja: re.Match[str]) -> str:
    """An expression becomes a word, and a statement or a comment becomes space."""
    return re.sub(r"[^\n]", "j" if jinja[0].startswith("{{") else " ", jinja[0])


class _Setting(NamedTuple):
    node: Node
    file: Path


def merge_problems(parts: Sequence[tuple[Path, str]], merge: bool | None, at: Position | None) -> Iterator[Problem]:
    """Find the settings that one part would lose to another.

    `parts` are files with their filled texts, and `at` is their key.
    """
    earlier: dict[_Name, _Setting] = {}
    for file, text in parts if merge is not False else ():
        for config in (found for found in yaml_documents(text) if found.is_cloud_config):
            settings = _settings(config.text, file)
            # A header of ours cannot reach a part of a file that is MIME already.
            is_ours = config.written == text
            joins = bool(merge) and is_ours
            has_own_rules = config.says_how_to_merge or any((name,) in settings for name in _OWN_RULES)
            for name, setting in settings.items():
                first = earlier.get(name)
                if first and not has_own_rules and _loses(first.node, setting.node, name, joins=joins):
                    yield _clash(".".join(name), first.file, file, at, joins=joins, is_ours=is_ours)
                if not first or (_is_empty(first.node) and not joins):
                    earlier[name] = setting


def _settings(text: str, file: Path) -> dict[_Name, _Setting]:
    """Return a cloud-config's settings by name, with those inside its mappings."""
    try:
        waiting = [(_Name(), parse_yaml(text, file)[0])]
    except BridgeError:  # `compose` reports it, unless only Jinja makes it YAML
        return {}
    for name, node in waiting:
        if isinstance(node, document.Mapping):
            waiting += (((*name, key), value) for key, value in node.values.items())
    return {name: _Setting(node, file) for name, node in waiting[1:]}


def _loses(first: Node, second: Node, name: _Name, *, joins: bool) -> bool:
    if joins:
        is_joined = type(first) is type(second) and not isinstance(first, Scalar)
        return not (is_joined or _is_empty(second) or _is_same(first, second))
    return len(name) == 1 and not (_is_empty(first) or _is_same(first, second))


def _is_empty(node: Node) -> bool:
    return node.is_null if isinstance(node, Scalar) else not children_of(node)


def _is_same(first: Node, second: Node) -> bool:
    """Tell whether two settings are equal. Lists never are: a command that two parts have may be meant to run twice."""
    if isinstance(first, document.Mapping) and isinstance(second, document.Mapping):
        theirs = second.values
        return first.values.keys() == theirs.keys() and all(_is_same(v, theirs[k]) for k, v in first.values.items())
    return isinstance(first, Scalar) and isinstance(second, Scalar) and first.text == second.text


def _clash(name: str, first: Path, second: Path, at: Position | None, *, joins: bool, is_ours: bool) -> Problem:
    both = f"two parts of {first.name}" if first == second else f"{first.name} and {second.name}"
    if joins:
        message = f"{both} both set {name}, and cloud-init joins only lists and mappings, so it would drop the second"
        return Problem(at=at, message=message, fix="keep one of the two")
    join = "give the key `merge: true`" if is_ours else f"give the later part the header `{MERGE_HEADER}`"
    return Problem(
        at=at,
        message=f"{both} both set {name}, and cloud-init would drop the first",
        fix=f"to join them, {join}; if the last is to replace the others, write `merge: false`",
    )
