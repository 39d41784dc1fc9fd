"""The YAML documents in user data: the text itself, or its MIME parts."""

import re
from contextlib import suppress
from dataclasses import dataclass

from bridge.model.problems import BridgeError
from bridge.userdata.decode import decode
from bridge.userdata.kinds import CLOUD_CONFIG, is_jinja, is_launch_document, part_type
from bridge.userdata.mime import looks_like_mime

_OTHER_YAML = ("text/cloud-config-archive", "text/cloud-config-jsonp", "application/node.eks.aws")
_JINJA = re.compile(r"(?s)\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)")


@dataclass(frozen=True, kw_only=True, slots=True)
class YamlDocument:
    written: str
    text: str  # as written, less a Jinja template's own syntax; every other character keeps its line and column
    is_cloud_config: bool
    is_template: bool
    says_how_to_merge: bool  # in its MIME header


def yaml_documents(text: str) -> list[YamlDocument]:
    found = [_document(text)]
    if looks_like_mime(text.encode()):
        with suppress(BridgeError):  # `script_problems` reports it
            found = [_document(each.text, each.content_type, each.settings) for each in decode(text).mime_parts]
    return [each for each in found if each]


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
        says_how_to_merge=any(each.startswith(("merge-type:", "x-merge-type:")) for each in settings),
    )


def _blanked(jinja: re.Match[str]) -> str:
    """An expression becomes a word, and a statement or a comment becomes space."""
    return re.sub(r"[^\n]", "j" if jinja[0].startswith("{{") else " ", jinja[0])
