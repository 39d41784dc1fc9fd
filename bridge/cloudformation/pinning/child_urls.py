"""Make a copy name its children's copies."""

from dataclasses import replace

from bridge.cloudformation.parsing.intrinsics import MentionIndex, call_of
from bridge.cloudformation.parsing.template import Resource, members
from bridge.cloudformation.pinning.changes import Edit
from bridge.cloudformation.pinning.splice import Splicer
from bridge.cloudformation.pinning.stack_scope import TemplateCopy
from bridge.document import Node, Scalar

_NEEDS_PACKAGE = "W3002"  # cfn-lint's warning of a local path


def point_at_children(copy: TemplateCopy) -> None:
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
    if not copy.template.derived(Splicer).can_add_to(parent):
        return
    if "cfn-lint" not in members(metadata):
        copy.changes.add(parent, (*path, "cfn-lint", "config", "ignore_checks"), (_NEEDS_PACKAGE,))
    if call_of(url) and not copy.template.derived(MentionIndex).of(url).marked:
        copy.changes.add(parent, (*path, "ParambridgeOriginalURL"), replace(url))
