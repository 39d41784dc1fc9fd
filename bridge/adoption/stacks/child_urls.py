"""Whether a child's URL can be that of a local template with the same file name."""

import re
from pathlib import Path

from bridge.adoption.names import is_specific
from bridge.document import Node
from bridge.document.nodes import scalars
from bridge.model.naming_conventions import EnvNames

# In both of S3's styles. A bucket whose name is filled in at deploy does not match.
_BUCKET = re.compile(r"(?:https?|s3)://(?:s3[.-][^/]*/)?([a-z0-9][a-z0-9.-]*?)(?:\.s3[.-][^/]*)?/")
_PUBLISHED_BY_AWS = re.compile(r"://(?:s3[.-][^/]*/)?(?:aws-quickstart|aws-ia|solutions-|cloudformation-templates-)")
_VERSION = re.compile(r"v\d[\d.]*|\d+(\.\d+)+")
_USUAL = EnvNames((), ())


def contradicts(url: Node, source: Path, parent: Path) -> bool:
    """Whether the URL's bucket or folders say that it is someone else's template, or another version."""
    text = next((each.text for each in scalars(url) if source.name in each.text), "")
    whole = " ".join(each.text for each in scalars(url))
    remote = {part for part in text.partition(source.name)[0].split("://")[-1].lower().split("/")[:-1] if part}
    common = next(folder for folder in source.parents if parent.is_relative_to(folder))
    local = {part.lower() for part in source.parent.relative_to(common).parts}
    kinds = [
        ({*filter(is_kind, remote)}, {*filter(is_kind, local)}) for is_kind in (_VERSION.fullmatch, _USUAL.spelling)
    ]
    # Uploads often rename folders, so other names count only in a bucket that the URL fixes.
    if bucket := _BUCKET.match(text):
        folders = text[bucket.end() :].lower().split("/")[:-1]
        named = {each for each in folders if is_specific(each) and "${" not in each and not _VERSION.fullmatch(each)}
        around = {part.lower() for part in common.parts[-1:]}
        kinds.append((named, own | around if (own := {*filter(is_specific, local)}) else own))
    return bool(_PUBLISHED_BY_AWS.search(whole)) or any(one and other and one.isdisjoint(other) for one, other in kinds)
