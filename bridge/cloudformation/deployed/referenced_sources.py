"""The parameters and secrets that one stack of a tree reads by reference, and those that it creates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bridge.cloudformation.deployed.stack import DeployedStack
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.references.expressions import expressions_of
from bridge.cloudformation.references.faults import in_stack_set, text_only_context
from bridge.cloudformation.references.uses import ReferenceUse, iterations
from bridge.manifest.specs import secret_address
from bridge.model.address import SSM, Address
from bridge.model.dynamic_references import (
    HOLE,
    Malformed,
    Parsed,
    Reference,
    SecretReference,
    SsmReference,
    find_references,
)
from bridge.model.source_matching import may_be_same_source as may_be_same_source  # SHIM
from bridge.model.source_matching import source_names as source_names  # SHIM


@dataclass(frozen=True, kw_only=True, slots=True)
class StackRead:
    """One reference that CloudFormation resolves for a stack."""

    address: Address | None  # without the version. Its name holds a HOLE for each unknown part; None if all is unknown
    text: str = ""  # for messages
    version: str | None = None
    json_key: str | None = None
    is_known: bool = True

    @classmethod
    def of(cls, parsed: Parsed, text: str) -> "StackRead":
        if isinstance(parsed, SsmReference):
            address, json_key = Address.of(SSM, parsed.name, label=parsed.label), None
        elif isinstance(parsed, SecretReference):
            address, json_key = secret_address(parsed.secret_id, parsed.stage), parsed.key
        else:
            return cls(address=None, text=text, is_known=False)
        is_known = HOLE not in str(parsed)
        return cls(address=address, text=text, version=version_in(parsed), json_key=json_key, is_known=is_known)

    def may_read(self, address: Address | None) -> bool:
        return self.address is None or address is None or may_be_same_source(self.address, address)


def reads_of(stack: DeployedStack, *, is_nested: bool) -> list[StackRead]:
    """The stack's reads in the template's order, then those that are only passed to it."""
    declared = stack.template.parameters
    uses = [
        use
        for use in stack.references
        if not (isinstance(use.parsed, Malformed) or text_only_context(use) or in_stack_set(use.destination))
        # Nothing shows whether a deploy gave a NoEcho parameter something other than its default.
        and (is_nested or not (use.destination.section == "Parameters" and declared[use.destination.name].no_echo))
    ]
    used = {use.parsed for use in uses if use.origin[0] is None}
    passed = (
        read
        for name, text in stack.parameters.items()
        if name in declared and not declared[name].no_echo
        for parsed, read in _reads_in(text)
        if parsed not in used
    )
    return [*map(_read_of, uses), *dict.fromkeys(passed)]


def created_by(stack: DeployedStack) -> Iterator[Address]:
    """The parameters and secrets that the stack creates, with a HOLE for each unknown part of a name."""
    evaluator = stack.evaluator
    for kind, expression in stack.template.derived(expressions_of).created:
        for variables, _ in iterations(expression.context, evaluator):
            yield Address(kind, texts.flat(texts.pieces_in(evaluator.evaluate(expression.node, variables))))


def sole_reference(text: str) -> Reference | None:
    parsed = [span.parsed for span in find_references(text) if not span.inner]
    return parsed[0] if len(parsed) == 1 and isinstance(parsed[0], Reference) else None


def version_in(reference: Reference) -> str | None:
    version = reference.version if isinstance(reference, SsmReference) else reference.version_id
    return version if reference.is_versioned and HOLE not in (version or "") else None


def _read_of(use: ReferenceUse) -> StackRead:
    """CloudFormation may read a scalar without quotes as another text, so a name made from one is not known."""
    read = StackRead.of(use.parsed, use.text)
    is_ambiguous = any(isinstance(need, texts.BareScalar) for need in use.needs)
    return replace(read, is_known=False) if is_ambiguous else read


def _reads_in(text: str) -> Iterator[tuple[Parsed, StackRead]]:
    for span in find_references(text):
        if not isinstance(span.parsed, Malformed):
            yield span.parsed, StackRead.of(span.parsed, text[span.start : span.end])
