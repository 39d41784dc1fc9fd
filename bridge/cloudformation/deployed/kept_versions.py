"""Find what an earlier copy put in a Lambda version that must stay as it is deployed."""

import re
from collections.abc import Iterator, Mapping

from bridge.cloudformation.parsing.resources import VERSION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.stamps.sam_hash import ALL_PROPERTIES, hashed_parameters, versioned_nodes
from bridge.cloudformation.stamps.stamp import VARIABLE
from bridge.document.nodes import scalars

_STAMP = re.compile(r"v[0-9a-f]{12}")
_IN_DESCRIPTION = re.compile(rf"\(parambridge {_STAMP.pattern}\)")
_REFERENCE = re.compile(r"\{\{resolve:(?:\$\{[^{}]*\}|[^{}])*\}\}")
_PIN = re.compile(r"(?::\d+|::[\w-]{32,64})\}\}")
_ENDING = re.compile(r"(?::SecretString)?:*(?::\d+|:[\w-]{32,64}|:AWS[A-Z]+)?\}\}")


def edits_that_keep(name: str, deployed: Template, copy: Template) -> Iterator[str]:
    """The edits of the user's template after which a deploy does not replace the version."""
    old, new = (template.derived(written_resources).get(name) for template in (deployed, copy))
    if old is None or new is None:
        return
    before, after = _texts(old), _texts(new)
    unpinned = {_ENDING.sub("", each) for each in _REFERENCE.findall(" ".join(after)) if not _PIN.search(each)}
    for text in before:
        if _STAMP.fullmatch(text) and text not in after:
            yield f"add `{VARIABLE}: {text}` to the variables of {name}"
        elif _IN_DESCRIPTION.fullmatch(text) and not any(text in each for each in after):
            is_alone = text_of(old.get("Description")) == text
            written = text if is_alone else f'!Join [" ", [<its Description>, {text}]]'
            also = "" if old.type == VERSION else f" and `{ALL_PROPERTIES}: true`"
            yield f"give {name} `Description: {written}`{also}"
        for reference in _REFERENCE.findall(text):
            if _PIN.search(reference) and _ENDING.sub("", reference) in unpinned:
                yield f"write `{reference}` in {name}, with that version"


def bindings_that_keep(name: str, copy: Template, before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[str]:
    """The edits of the manifest, where SAM hashes a parameter whose reference would gain, lose or change a pin."""
    version = copy.derived(written_resources).get(name)
    for parameter in hashed_parameters(copy, version) if version else ():
        old, new = before.get(parameter, ""), after.get(parameter, "")
        if old != new and _REFERENCE.fullmatch(old) and _ENDING.sub("", old) == _ENDING.sub("", new):
            yield f"bind {parameter} to a key with `value: '{old}'`"


def _texts(version: WrittenResource) -> list[str]:
    if version.type == VERSION:
        return [scalar.text for node in version.merged("Description") for scalar in scalars(node)]
    return [text for node in versioned_nodes(version) if (text := text_of(node))]
