"""What a deployed stack reads and the local templates do not: they have dropped it, or are not at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.cloudformation.deployed.contents import DeployedContents
from bridge.cloudformation.deployed.stack import HIDDEN
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.reads import typed_read
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.rendering.one_target import ACCOUNT_PREFIX
from bridge.model.address import SSM, Address, fold
from bridge.model.dynamic_references import find_references
from bridge.model.reads import Read
from bridge.model.source_matching import may_be_same_source
from bridge.resolve.matching import possible_keys
from bridge.status.compared_stack import ComparedStack
from bridge.status.known_keys import KnownKeys
from bridge.status.parameters import may_be_version
from bridge.status.report import (
    AnyOf,
    ConsumerValue,
    Subject,
    UntracedParameter,
    Verdict,
    services_of,
    subject_of,
    unknowable,
)

_INCLUDES = (SkipReason.LOCAL_INCLUDE, SkipReason.REMOTE_INCLUDE)
_DROPPED = "the deployed stack still reads it, and the local template does not"


def deployed_only_values(
    stack: ComparedStack, keys: KnownKeys, compared: Sequence[ConsumerValue]
) -> Iterator[ConsumerValue]:
    """`compared` has the values that the local templates account for."""
    for path, contents in stack.deployed.items():
        for read in contents.reads:
            if value := _reference(stack, path, read, compared):
                floats = value.verdict.state == "floating"
                yield replace(value, floating_services=services_of(read.written)) if floats else value
        yield from _parameters(stack, path, contents, keys)


def untraced_parameters(
    stack: ComparedStack, keys: KnownKeys, compared: Sequence[ConsumerValue]
) -> Iterator[UntracedParameter]:
    confirmed = {value.subject for value in compared if value.observed.version and value.verdict.state == "ok"}
    expected = stack.built.parameters_after({})
    for path, contents in stack.deployed.items():
        for name, actual in contents.parameters.items():
            is_hidden = actual == HIDDEN or bool((declared := contents.declared.get(name)) and declared.no_echo)
            if _is_dropped(stack, path, name):
                is_read = not is_hidden and (_typed_read(contents, name) or find_references(actual))
                if not (is_read or _key_for(stack, path, name, keys) or _with_text(stack, actual, keys)):
                    note = f"the deployed stack still has the parameter {name}, which cannot be traced to a key"
                    yield UntracedParameter(Verdict("unknown", note, stack.redeploy), [AnyOf.VALUES])
            elif not path and is_hidden:
                bound = stack.built.bound.get(name)
                if not (bound and bound.value and subject_of(bound.value) in confirmed):
                    note = f"{name} is NoEcho, so it may still hold this secret"
                    found = stack.unreadable(subject_of(bound.value) if bound and bound.value else name, note)
                    yield UntracedParameter(found.verdict, [AnyOf.UNUSED_SECRETS])
            elif not path and actual != expected.get(name, actual):
                note = f"the deployed parameter {name} has the same text, so it may have come from here"
                yield UntracedParameter(Verdict("unknown", note, stack.redeploy), _with_text(stack, actual, keys))


def _reference(
    stack: ComparedStack, path: StackPath, read: Read, compared: Sequence[ConsumerValue]
) -> ConsumerValue | None:
    local = [ours for ours in stack.local[path].reads if ours.may_read(read.source)] if path in stack.local else []
    # The copy shows no name where it holds the value itself, or gets a reference through NoEcho.
    unnamed = [pin.address for pin in stack.built.pins if pin.path == path]
    hidden = (bound.value for bound in stack.built.bound.values() if bound.no_echo and not path)
    unnamed += (value.address for value in hidden if value and value.address)
    is_unnamed = any(map(read.may_read, unnamed))
    if not (read.is_known and read.source):
        return None if local or is_unnamed else _unmatched(stack, path, read.written, None)
    if not all(ours.is_known for ours in local):
        return None  # it may be the one whose name the copy leaves open
    same = [value for value in compared if isinstance(value.subject, Address) and read.may_read(value.subject)]
    if not (local or is_unnamed):
        return _unmatched(stack, path, read.source, read.pin)
    if read.pin is None:
        is_listed = same or not any(skip.floats and skip.path == path for skip in stack.built.skipped)
        return None if is_listed else _floating(read.source, "only the deployed stack shows its name")
    if any(read.pin in value.versions for value in same):
        return None
    same_name = (
        value for value in same if isinstance(value.subject, Address) and value.subject.name == read.source.name
    )
    failed = (address for address in stack.usage.problems.values() if address and read.may_read(address))
    subject = next(same_name, same[0]).subject if same else next(failed, read.source)
    if any(ours.pin == read.pin for ours in local):
        return stack.judged_version(subject, "ok", read.pin)
    if not stack.is_built_whole:
        return stack.judged_version(subject, "unknown", read.pin, "the pinned template could not be generated in full")
    found = stack.judged_version(subject, "differs", read.pin, "the pinned template does not name this version")
    guarded = {
        skipped.cause: skipped.skip
        for skipped in stack.built.skipped
        if skipped.path == path and skipped.address and read.may_read(skipped.address)
    }
    if harm := guarded.get(SkipReason.HARMS):
        note = f"the next deploy takes this version out, and {harm}"
        return replace(found, verdict=Verdict("differs", note, f"give the secret {read.shown} a key"))
    if SkipReason.CREATE_ONLY in guarded:
        note = "the next deploy takes this version out of a create-only property, which may replace the resource"
        return replace(found, verdict=Verdict("differs", note, f"list {read.shown} under the stack's `pinned`"))
    return found


def _parameters(
    stack: ComparedStack, path: StackPath, contents: DeployedContents, keys: KnownKeys
) -> Iterator[ConsumerValue]:
    for name, actual in contents.parameters.items():
        typed = _typed_read(contents, name)
        if typed and typed.source and not _is_read_locally(stack, path, name, typed.source):
            yield replace(_unmatched(stack, path, typed.source, typed.pin), aliases=(name,))
        if not _is_dropped(stack, path, name):
            continue
        note = f"the deployed stack still has the parameter {name}, and the local template does not"
        if subject := _key_for(stack, path, name, keys):
            is_version = fold(name).endswith("version") and not keys.is_key(name)
            if is_version and actual != HIDDEN and may_be_version(actual, subject):
                yield stack.judged_version(subject, "differs", actual, note)
            else:
                yield stack.judged(subject, "differs", note)
        elif not typed:
            dropped = stack.judged(".".join((stack.key, *path, name)), "differs", note)
            yield replace(dropped, aliases=tuple(possible_keys(name)))
            note = f"the deployed stack still has its value in the parameter {name}, which the local template dropped"
            yield from (stack.judged(address, "differs", note) for address in _with_text(stack, actual, keys))


def _is_dropped(stack: ComparedStack, path: StackPath, name: str) -> bool:
    if name.startswith(ACCOUNT_PREFIX):  # the copy's own, for its rule on the account
        return False
    if not path:
        return name not in stack.declared
    return _is_followed(stack, path) and not (path in stack.local and name in stack.local[path].declared)


def _key_for(stack: ComparedStack, path: StackPath, name: str, keys: KnownKeys) -> Subject | None:
    return keys.subject_named(name if path else stack.bindings.get(name, name))


def _with_text(stack: ComparedStack, actual: str, keys: KnownKeys) -> list[Address]:
    """List the sources that have this text, but for those that the stack still uses: they are compared there."""
    sources = [] if actual == HIDDEN else keys.with_text(actual)
    return [source for source in sources if source not in stack.usage.entries]


def _typed_read(contents: DeployedContents, name: str) -> Read | None:
    """Only a resolved value beside it shows that the parameter's text is a name."""
    declared = contents.declared.get(name)
    is_shown = declared and declared.ssm_value_type and not declared.no_echo and name in contents.resolved
    return typed_read(declared, contents.parameters[name]) if declared and is_shown else None


def _is_read_locally(stack: ComparedStack, path: StackPath, name: str, address: Address) -> bool:
    sources = [pin.address for pin in stack.built.pins if pin.path == path and pin.parameter == name]
    if not path and name in stack.declared:
        if (bound := stack.built.bound.get(name)) is None or bound.field == "supplied":
            return True  # its value could not be read or is not ours, and either is reported
        sources += [bound.value.address] if bound.value and bound.value.address else []
    local = stack.local.get(path)
    if local and (declared := local.declared.get(name)) and declared.ssm_value_type:
        if name not in local.parameters:
            return True  # the name is not known before a deploy
        sources.append(Address(SSM, local.parameters[name]))
    return any(may_be_same_source(source, address) for source in sources)


def _unmatched(stack: ComparedStack, path: StackPath, subject: Subject, version: str | None) -> ConsumerValue:
    has_includes = any(skip.cause in _INCLUDES and skip.path == path for skip in stack.built.skipped)
    if _is_followed(stack, path) and not has_includes:
        if version:
            return stack.judged_version(subject, "differs", version, _DROPPED)
        return replace(stack.judged(subject, "differs", _DROPPED), needs_source=isinstance(subject, Address))
    note = f"the nested stack {'/'.join(path)} reads it" if path else "the deployed stack reads it"
    if version is None:
        return _floating(subject, f"{note} with no version")
    verdict = unknowable(f"{note}, and there is no local text to compare with")
    return replace(stack.judged_version(subject, "unknown", version), verdict=verdict)


def _floating(subject: Subject, note: str) -> ConsumerValue:
    return ConsumerValue(subject, Verdict("floating", note), needs_source=isinstance(subject, Address))


def _is_followed(stack: ComparedStack, path: StackPath) -> bool:
    """Whether the local templates say what the stack at this path should read, if only that it should be gone."""
    depth = next((depth for depth in range(len(path), -1, -1) if path[:depth] in stack.local), None)
    if depth is None or not (above := stack.local[path[:depth]]).has_template:
        return False
    if depth == len(path):
        return True
    if path[depth] in above.resources:
        return not above.resources[path[depth]]
    may_make_it = (SkipReason.LOOPED_CHILD, *_INCLUDES)
    return not any(skip.cause in may_make_it and skip.path == path[:depth] for skip in stack.built.skipped)
