"""What a deployed stack reads and the local templates do not: they have dropped it, or are not at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bridge.cloudformation.deployed.referenced_sources import StackRead, may_be_same_source
from bridge.cloudformation.deployed.stack import HIDDEN
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.pinning.one_target import ACCOUNT_PREFIX
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.model.address import SSM, Address, fold
from bridge.model.dynamic_references import find_references, parse_reference
from bridge.resolve.matching import possible_keys
from bridge.status.compared_stack import ComparedStack
from bridge.status.key_lookup import KnownKeys
from bridge.status.parameters import may_be_version
from bridge.status.report import AnyOf, Holding, Subject, UntracedParameter, Verdict, services_of, subject_of
from bridge.status.stack_tree import Member

_INCLUDES = (Reason.LOCAL_INCLUDE, Reason.REMOTE_INCLUDE)
_DROPPED = "the deployed stack still reads it, and the local template does not"


def unmatched_holdings(stack: ComparedStack, keys: KnownKeys, compared: Sequence[Holding]) -> Iterator[Holding]:
    """`compared` has the holdings that the local templates account for."""
    for path, member in stack.deployed.items():
        for read in dict.fromkeys(member.reads):
            if holding := _reference(stack, path, read, compared):
                if holding.verdict.state == "floating":
                    holding.floating_services = services_of(read.text)
                yield holding
        yield from _parameters(stack, path, member, keys)


def untraced_parameters(
    stack: ComparedStack, keys: KnownKeys, compared: Sequence[Holding]
) -> Iterator[UntracedParameter]:
    confirmed = {each.subject for each in compared if each.observed.version and each.verdict.state == "ok"}
    expected = stack.built.parameters_after({})
    for path, member in stack.deployed.items():
        for name, actual in member.stack.parameters.items():
            is_hidden = actual == HIDDEN or bool((declared := member.declared(name)) and declared.no_echo)
            if _is_dropped(stack, path, name):
                is_read = not is_hidden and (_typed_read(member, name, may_guess=True) or find_references(actual))
                if not (is_read or _key_for(stack, path, name, keys) or _with_text(stack, actual, keys)):
                    note = f"the deployed stack still has the parameter {name}, which cannot be traced to a key"
                    yield UntracedParameter(Verdict("unknown", note, stack.redeploy), [AnyOf.VALUES])
            elif not path and is_hidden:
                bound = stack.built.bound.get(name)
                if not (bound and bound.value and subject_of(bound.value) in confirmed):
                    note = f"{name} is NoEcho, so it may still hold this secret"
                    fix = "give the template the Version parameter of the key that it is bound to"
                    yield UntracedParameter(Verdict("unknown", note, fix), [AnyOf.UNUSED_SECRETS])
            elif not path and actual != expected.get(name, actual):
                note = f"the deployed parameter {name} has the same text, so it may have come from here"
                yield UntracedParameter(Verdict("unknown", note, stack.redeploy), _with_text(stack, actual, keys))


def _reference(stack: ComparedStack, path: StackPath, read: StackRead, compared: Sequence[Holding]) -> Holding | None:
    local = [each for each in stack.local[path].reads if each.may_read(read.address)] if path in stack.local else []
    # The copy shows no name where it holds the value itself, or gets a reference through NoEcho.
    unnamed = [pin.address for pin in stack.built.pins if pin.path == path]
    hidden = (bound.value for bound in stack.built.bound.values() if bound.no_echo and not path)
    unnamed += (value.address for value in hidden if value and value.address)
    is_unnamed = any(map(read.may_read, unnamed))
    if not (read.is_known and read.address):
        return None if local or is_unnamed else _unmatched(stack, path, read.text, None)
    if not all(each.is_known for each in local):
        return None  # it may be the one whose name the copy leaves open
    same = [each for each in compared if isinstance(each.subject, Address) and read.may_read(each.subject)]
    if not (local or is_unnamed):
        return _unmatched(stack, path, read.address, read.version)
    if read.version is None:
        is_listed = same or not any(skip.floats and skip.path == path for skip in stack.built.skipped)
        return None if is_listed else _floating(read.address, "only the deployed stack shows its name")
    if any(read.version in each.versions for each in same):
        return None
    same_name = (each for each in same if isinstance(each.subject, Address) and each.subject.name == read.address.name)
    failed = (address for address in stack.usage.problems.values() if address and read.may_read(address))
    subject = next(same_name, same[0]).subject if same else next(failed, read.address)
    if any(each.version == read.version for each in local):
        return stack.versioned(subject, "ok", read.version)
    if not stack.is_built_whole:
        return stack.versioned(subject, "unknown", read.version, "the pinned template could not be generated in full")
    return stack.versioned(subject, "differs", read.version, "the pinned template does not name this version")


def _parameters(stack: ComparedStack, path: StackPath, member: Member, keys: KnownKeys) -> Iterator[Holding]:
    for name, actual in member.stack.parameters.items():
        typed = _typed_read(member, name, may_guess=not _is_declared(stack, path, name))
        if typed and typed.address and not _is_read_locally(stack, path, name, typed.address):
            yield replace(_unmatched(stack, path, typed.address, typed.version), aliases=(name,))
        if not _is_dropped(stack, path, name):
            continue
        note = f"the deployed stack still has the parameter {name}, and the local template does not"
        if subject := _key_for(stack, path, name, keys):
            is_version = fold(name).endswith("version") and not keys.is_key(name)
            if is_version and actual != HIDDEN and may_be_version(actual, subject):
                yield stack.versioned(subject, "differs", actual, note)
            else:
                yield stack.holding(subject, "differs", note)
        elif not typed:
            holding = stack.holding(".".join((stack.key, *path, name)), "differs", note)
            yield replace(holding, aliases=tuple(possible_keys(name)))
            note = f"the deployed stack still has its value in the parameter {name}, which the local template dropped"
            yield from (stack.holding(address, "differs", note) for address in _with_text(stack, actual, keys))


def _is_declared(stack: ComparedStack, path: StackPath, name: str) -> bool:
    return name in stack.declared if not path else path in stack.local and bool(stack.local[path].declared(name))


def _is_dropped(stack: ComparedStack, path: StackPath, name: str) -> bool:
    if name.startswith(ACCOUNT_PREFIX):  # the copy's own, for its rule on the account
        return False
    return not _is_declared(stack, path, name) and (not path or _is_followed(stack, path))


def _key_for(stack: ComparedStack, path: StackPath, name: str, keys: KnownKeys) -> Subject | None:
    return keys.subject_named(name if path else stack.bindings.get(name, name))


def _with_text(stack: ComparedStack, actual: str, keys: KnownKeys) -> list[Address]:
    """The sources that have this text, but for those that the stack still uses: they are compared there."""
    return [] if actual == HIDDEN else [each for each in keys.with_text(actual) if each not in stack.usage.entries]


def _typed_read(member: Member, name: str, *, may_guess: bool) -> StackRead | None:
    """What a typed SSM parameter reads. If the stack does not show the name, the default is the best guess."""
    declared = member.declared(name)
    if declared is None or not declared.ssm_value_type or declared.no_echo:
        return None
    given = member.stack.parameters[name] if name in member.stack.resolved else may_guess and declared.default
    if not given:
        return None
    if given.startswith("arn:"):
        return StackRead(address=Address(SSM, given))
    return StackRead.of(parse_reference(f"{{{{resolve:ssm:{given}}}}}"), given)


def _is_read_locally(stack: ComparedStack, path: StackPath, name: str, address: Address) -> bool:
    sources = [pin.address for pin in stack.built.pins if pin.path == path and pin.parameter == name]
    if not path and name in stack.declared:
        if (bound := stack.built.bound.get(name)) is None or bound.field == "supplied":
            return True  # its value could not be read or is not ours, and either is reported
        sources += [bound.value.address] if bound.value and bound.value.address else []
    local = stack.local.get(path)
    if local and (declared := local.declared(name)) and declared.ssm_value_type:
        if name not in local.stack.parameters:
            return True  # the name is not known before a deploy
        given = local.stack.parameters[name]
        sources.append(Address(SSM, given if given.startswith("arn:") else given.partition(":")[0]))
    return any(may_be_same_source(source, address) for source in sources)


def _unmatched(stack: ComparedStack, path: StackPath, subject: Subject, version: str | None) -> Holding:
    has_includes = any(skip.cause in _INCLUDES and skip.path == path for skip in stack.built.skipped)
    if _is_followed(stack, path) and not has_includes:
        if version:
            return stack.versioned(subject, "differs", version, _DROPPED)
        return replace(stack.holding(subject, "differs", _DROPPED), needs_source=isinstance(subject, Address))
    note = f"the nested stack {'/'.join(path)} reads it" if path else "the deployed stack reads it"
    if version is None:
        return _floating(subject, f"{note} with no version")
    verdict = Verdict("unknown", f"{note}, and there is no local text to compare with")
    return replace(stack.versioned(subject, "unknown", version), verdict=verdict)


def _floating(subject: Subject, note: str) -> Holding:
    return Holding(subject, Verdict("floating", note), needs_source=isinstance(subject, Address))


def _is_followed(stack: ComparedStack, path: StackPath) -> bool:
    """Whether the local templates say what the stack at this path should read, if only that it should be gone."""
    depth = next((depth for depth in range(len(path), -1, -1) if path[:depth] in stack.local), None)
    if depth is None or (above := stack.local[path[:depth]]).template is None:
        return False
    if depth == len(path):
        return True
    if path[depth] in above.template.resources:
        return not above.stack.evaluator.exists(path[depth])
    may_make_it = (Reason.LOOPED_CHILD, *_INCLUDES)
    return not any(skip.cause in may_make_it and skip.path == path[:depth] for skip in stack.built.skipped)
