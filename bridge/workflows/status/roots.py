"""What a Terraform root holds: the `external` results in its state."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bridge.address import fold
from bridge.manifest.names import matches, may_match_child
from bridge.terraform.external import Query, result_fields
from bridge.tfstate import StoredRead
from bridge.values import Unresolved, Value, Values
from bridge.values.selection import is_selected
from bridge.workflows.status.model import Holding, Seen, Verdict, subject_of

# Not the bytes of gzipped user data: outside a lock they differ between builds of zlib.
_COMPARED = ("", ".version", ".ref", ".json")


def root_holdings(reads: Sequence[StoredRead], values: Values, *, apply: str) -> list[Holding]:
    return [holding for read in reads if not read.query.get("stack") for holding in _of_read(read, values, apply)]


def _of_read(read: StoredRead, values: Values, apply: str) -> Iterator[Holding]:
    stored = [name.removesuffix(".type") for name in read.result if name.endswith(".type")]
    for name in stored:
        with suppress(Unresolved):
            if key := values.find(name):
                yield _compared(read, name, values.get(key), apply)
            elif path := next((p for p in values.scope.of_kind("ssm_path") if name.startswith(p.name)), None):
                verdict = Verdict(state="differs", note=f"it still holds {name}", fix=apply)
                yield Holding(subject=values.scope.address(path.name), verdict=verdict)
    # Code that loops over the result misses a new key without a word.
    patterns, held = _patterns(read, values), set(map(fold, stored))
    for key in _keys(values, patterns):
        with suppress(Unresolved):
            if fold(key) not in held and is_selected(values, key, patterns):
                verdict = Verdict(state="differs", note="it does not have it yet", fix=apply)
                yield Holding(subject=subject_of(values.get(key)), verdict=verdict)


def _keys(values: Values, patterns: Sequence[str] | None) -> Iterator[str]:
    """Every key, but of paths only those that the patterns can reach."""
    for key, declared in values.scope.keys.items():
        if declared.spec.kind != "ssm_path":
            yield key
        elif patterns is None or any(matches(key, each) or may_match_child(key, each) for each in patterns):
            with suppress(Unresolved):
                yield from [child.key for child in values.children(key).values()]


def _compared(read: StoredRead, name: str, value: Value, apply: str) -> Holding:
    wanted = result_fields(value)
    is_same = all(read.result.get(name + field) == wanted.get(value.key + field) for field in _COMPARED)
    # A state may be older than the mark that made its value secret.
    seen = Seen(version=read.result.get(f"{name}.version"), value=None if value.secret else read.result.get(name))
    if is_same:
        return Holding(subject=subject_of(value), seen=seen)
    looks_same = seen == Seen(version=value.version, value=value.text)
    note = "it holds it from another source, or in another form" if looks_same else ""
    return Holding(subject=subject_of(value), seen=seen, verdict=Verdict(state="differs", note=note, fix=apply))


def _patterns(read: StoredRead, values: Values) -> Sequence[str] | None:
    root = read.query.get("root")
    if keys := read.query.get("keys"):
        return Query(keys=keys).patterns
    return values.scope.root(root).keys if root and root in values.scope.manifest.roots else None
