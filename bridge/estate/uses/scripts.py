"""What user-data scripts read, and who reads a value through one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bridge.estate.uses.keys import TargetKeys
from bridge.estate.uses.model import Reader, Reads, Use
from bridge.manifest.specs import UserDataSpec
from bridge.userdata.compose import read_script


def read_scripts(name: str, keys: TargetKeys, reads: Reads) -> None:
    scope, reader = keys.scope, Reader("script", name)
    spec, at = scope.keys[name].spec, scope.keys[name].at
    assert isinstance(spec, UserDataSpec)
    for file in spec.files(partial(scope.expand, at=at)):
        for each in read_script(scope.manifest.folder / file, named_at=at).placeholders:
            if key := keys.named(each.key):
                what, is_pinned = f"{{{{ bridge.{each.key} }}}}", keys.is_pinned(key)
                use = Use(reader=reader, at=each.at, how="placeholder", what=what, key=key, is_pinned=is_pinned)
                reads.uses.append(use)


def through_scripts(key: str, by_key: Mapping[str, Sequence[Use]]) -> Iterator[Use]:
    """The key's own uses, then those of each script that holds it."""
    waiting: list[tuple[str, tuple[str, ...]]] = [(key, ())]
    seen = {key}
    for name, through in waiting:
        for use in by_key.get(name, ()):
            yield replace(use, through=through)
            if use.reader.kind == "script" and use.reader.key not in seen:
                seen.add(use.reader.key)
                waiting.append((use.reader.key, (*through, use.reader.key)))
