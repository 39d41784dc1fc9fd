"""What a deployed stack reads and the local templates do not: they have dropped it, or are not at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.cloudformation.deployed.reads import StackRead, may_be_same_source
from bridge.cloudformation.deployed.stack import HIDDEN
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.commands.status.comparison import Comparison
from bridge.commands.status.known_keys import KnownKeys
from bridge.commands.status.model import Doubt, Holding, Subject, Verdict, subject_of, types_read_by
from bridge.commands.status.parameters import may_be_version
from bridge.commands.status.stack_tree import Member, StackPath
from bridge.model.address import SSM, Address, fold
from bridge.model.dynamic_references import find_references, parse_reference
from bridge.resolve.matching import possible_keys

_INCLUDES = (Reason.LOCAL_INCLUDE, Reason.REMOTE_INCLUDE)
_DROPPED = "the deployed stack still reads it, and the local template does not"


def deployed_only_holdings(sides: Comparison, keys: KnownKeys, compared: Sequence[Holding]) -> Iterator[Holding]:
    """`compared` is what the local templates account for."""
    for path, member in sides.deployed.items():
        for read in dict.fromkeys(member.reads):
            if holding := _reference(sides, path, read, compared):
                floats = holding.verdict.state == "floating"
                yield replace(holding, floating_types=types_read_by(read.text)) if floats else holding
        yield from _parameters(sides, path, member, keys)


def doubts(sides: Comparison, keys: KnownKeys, compared: Sequence[Holding]) -> Iterator[Doubt]:
    """The deployed parameters that do not say which key fed them."""
    vouched = {each.subject for each in compared if each.seen.version and each.verdict.state == "ok"}
    for path, member in sides.deployed.items():
        for name, held in member.stack.parameters.items():
            is_hidden = held == HIDDEN or bool((declared := member.declared(name)) and declared.no_echo)
            if _is_dropped(sides, path, name):
                is_read = not is_hidden and (_typed_read(member, name, may_guess=True) or find_references(held))
                if not (is_read or _key_for(sides, path, name, keys) or _with_text(sides, held, keys)):
                    note = f"the deployed stack still has the parameter {name}, which cannot be traced to a key"
                    yield Doubt(note=note, among="any")
            elif not path and is_hidden:
                bound = sides.built.bound.get(name)
                if not (bound and bound.value and subject_of(bound.value) in vouched):
                    yield Doubt(note=f"{name} is NoEcho, so it may still hold this secret", among="unused secrets")
            elif not path and held != sides.built.parameters.get(name, held):
                note = f"the deployed parameter {name} has the same text, so it may have come from here"
                yield Doubt(note=note, among=tuple(_with_text(sides, held, keys)))


def _reference(sides: Comparison, path: StackPath, read: StackRead, compared: Sequence[Holding]) -> Holding | None:
    local = [each for each in sides.local[path].reads if each.may_read(read.address)] if path in sides.local else []
    # The copy shows no name where it holds the value itself, or gets a reference through NoEcho.
    unnamed = [pin.address for pin in sides.built.pins if pin.path == path]
    hidden = (bound.value for bound in sides.built.bound.values() if bound.no_echo and not path)
    unnamed += (value.address for value in hidden if value and value.address)
    is_unnamed = any(map(read.may_read, unnamed))
    if not (read.is_known and read.address):
        return None if local or is_unnamed else _unmatched(sides, path, read.text, None)
    if not all(each.is_known for each in local):
        return None  # it may be the one whose name the copy leaves open
    same = [each for each in compared if isinstance(each.subject, Address) and read.may_read(each.subject)]
    same.sort(key=lambda each: not _has_name(each.subject, read.address))
    if not (local or is_unnamed):
        return _unmatched(sides, path, read.address, read.version)
    if read.version is None:
        is_listed = same or not any(skip.floats and skip.path == path for skip in sides.built.skipped)
        return None if is_listed else _floating(read.address, "only the deployed stack shows its name")
    if any(read.version in each.versions for each in same):
        return None
    subject = same[0].subject if same else _among_problems(sides, read) or read.address
    if any(each.version == read.version for each in local):
        return sides.versioned(subject, "ok", read.version)
    if not sides.is_built_whole:
        return sides.versioned(subject, "unknown", read.version, "the copy could not be made whole")
    return sides.versioned(subject, "differs", read.version, "the copy does not name this version")


def _parameters(sides: Comparison, path: StackPath, member: Member, keys: KnownKeys) -> Iterator[Holding]:
    for name, held in member.stack.parameters.items():
        typed = _typed_read(member, name, may_guess=not _is_declared(sides, path, name))
        if typed and typed.address and not _is_read_locally(sides, path, name, typed.address):
            yield replace(_unmatched(sides, path, typed.address, typed.version), aliases=(name,))
        if not _is_dropped(sides, path, name):
            continue
        note = f"the deployed stack still has the parameter {name}, and the local template does not"
        if subject := _key_for(sides, path, name, keys):
            is_version = fold(name).endswith("version") and not keys.is_key(name)
            if is_version and held != HIDDEN and may_be_version(held, subject):
                yield sides.versioned(subject, "differs", held, note)
            else:
                yield sides.holding(subject, "differs", note)
        elif not typed:
            holding = sides.holding(".".join((sides.key, *path, name)), "differs", note)
            yield replace(holding, aliases=tuple(possible_keys(name)))
            note = f"the deployed stack still has its value in the parameter {name}, which the local template dropped"
            yield from (sides.holding(address, "differs", note) for address in _with_text(sides, held, keys))


def _is_declared(sides: Comparison, path: StackPath, name: str) -> bool:
    return name in sides.declared if not path else path in sides.local and bool(sides.local[path].declared(name))


def _is_dropped(sides: Comparison, path: StackPath, name: str) -> bool:
    return not _is_declared(sides, path, name) and (not path or _is_followed(sides, path))


def _key_for(sides: Comparison, path: StackPath, name: str, keys: KnownKeys) -> Subject | None:
    return keys.subject_named(name if path else sides.bindings.get(name, name))


def _with_text(sides: Comparison, held: str, keys: KnownKeys) -> list[Address]:
    """A value that the stack still uses is compared where it is used."""
    return [] if held == HIDDEN else [each for each in keys.with_text(held) if each not in sides.usage.entries]


def _typed_read(member: Member, name: str, *, may_guess: bool) -> StackRead | None:
    """Where the name does not show, the default is the best guess."""
    declared = member.declared(name)
    if declared is None or not declared.ssm_value_type or declared.no_echo:
        return None
    given = member.stack.parameters[name] if name in member.stack.resolved else may_guess and declared.default
    if not given:
        return None
    if given.startswith("arn:"):
        return StackRead(address=Address(SSM, given))
    return StackRead.of(parse_reference(f"{{{{resolve:ssm:{given}}}}}"), given)


def _is_read_locally(sides: Comparison, path: StackPath, name: str, address: Address) -> bool:
    sources = [pin.address for pin in sides.built.pins if pin.path == path and pin.parameter == name]
    if not path and name in sides.declared:
        if (bound := sides.built.bound.get(name)) is None:
            return True  # its value could not be read, which is reported
        sources += [bound.value.address] if bound.value and bound.value.address else []
    local = sides.local.get(path)
    if local and (declared := local.declared(name)) and declared.ssm_value_type:
        if name not in local.stack.parameters:
            return True  # the name is not known before a deploy
        given = local.stack.parameters[name]
        sources.append(Address(SSM, given if given.startswith("arn:") else given.partition(":")[0]))
    return any(may_be_same_source(source, address) for source in sources)


def _unmatched(sides: Comparison, path: StackPath, subject: Subject, version: str | None) -> Holding:
    has_includes = any(skip.cause in _INCLUDES and skip.path == path for skip in sides.built.skipped)
    if _is_followed(sides, path) and not has_includes:
        if version:
            return sides.versioned(subject, "differs", version, _DROPPED)
        return replace(sides.holding(subject, "differs", _DROPPED), needs_source=isinstance(subject, Address))
    note = f"the nested stack {'/'.join(path)} reads it" if path else "the deployed stack reads it"
    if version is None:
        return _floating(subject, f"{note} with no version")
    verdict = Verdict(state="unknown", note=f"{note}, and there is no local text to compare with")
    return replace(sides.versioned(subject, "unknown", version), verdict=verdict)


def _floating(subject: Subject, note: str) -> Holding:
    verdict = Verdict(state="floating", note=note)
    return Holding(subject=subject, verdict=verdict, needs_source=isinstance(subject, Address))


def _is_followed(sides: Comparison, path: StackPath) -> bool:
    """Whether the local templates say what the stack at this path should read, if only that it should be gone."""
    depth = next((depth for depth in range(len(path), -1, -1) if path[:depth] in sides.local), None)
    if depth is None or (above := sides.local[path[:depth]]).template is None:
        return False
    if depth == len(path):
        return True
    if path[depth] in above.template.resources:
        return not above.stack.evaluator.exists(path[depth])
    may_make_it = (Reason.LOOPED_CHILD, *_INCLUDES)
    return not any(skip.cause in may_make_it and skip.path == path[:depth] for skip in sides.built.skipped)


def _has_name(subject: Subject, address: Address | None) -> bool:
    return isinstance(subject, Address) and address is not None and subject.name == address.name


def _among_problems(sides: Comparison, read: StackRead) -> Address | None:
    return next((address for address in sides.usage.problems.values() if address and read.may_read(address)), None)
