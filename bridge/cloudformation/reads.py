"""The one reader of a template: what a stack reads and makes, be it in the manifest, deployed, or only found."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.evaluation.text import ParameterId, Piece, Text, UnknownKind
from bridge.cloudformation.makes import made_names, output_names
from bridge.cloudformation.parameters.choice import choose
from bridge.cloudformation.parsing.intrinsics import IntrinsicCall, call_of, long_call_of
from bridge.cloudformation.parsing.local_paths import local_paths
from bridge.cloudformation.parsing.template import Parameter, Template, is_local_path, text_of
from bridge.cloudformation.passes import passed_text
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope, typed_address
from bridge.cloudformation.pinning.use_groups import uses_of
from bridge.cloudformation.references.deployed_nodes import (
    DeployedNode,
    deployed_branches,
    deployed_entries,
    deployed_nodes,
)
from bridge.cloudformation.references.expressions import TemplateExpressions
from bridge.cloudformation.references.faults import in_stack_set, text_only_context
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.references.uses import ReferenceUse, active_references, source_of
from bridge.document import Document, Node, Scalar, read_document
from bridge.document.nodes import children_of, members
from bridge.manifest.scope import with_account_variable
from bridge.model.address import EXPORT, SECRET, SSM, Address, fold, split_selector
from bridge.model.dynamic_references import (
    HOLE,
    OPENING,
    Malformed,
    Parsed,
    Reference,
    SecretReference,
    SsmReference,
    find_references,
)
from bridge.model.problems import BridgeError, Position
from bridge.model.reads import STACK_OUTPUT, Guard, How, Made, Read, Unread, UnreadKind, account_in, value_from_reads
from bridge.model.source_matching import ACCOUNT

_MAX_TEMPLATES = 500  # read for one stack, counting a child each time that it is used
_ACCOUNT_ID = "${AWS::AccountId}"
_IMAGE_PREFIX = "resolve:ssm:"
_INCLUDE = "AWS::Include"
# Most resources have neither of these in their text, and need not be walked.
_SIGN_OF_A_READ = re.compile(f"ImportValue|GetStackOutput|ValueFrom|ImageId|{_INCLUDE}")
_MAY_BE_AN_ALIAS = re.compile(r"""\*[^\s'",\]}]""")
_CONTAINER_TYPES = ("AWS::ECS::", "AWS::Batch::")
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}")
_UNFOLLOWED = {
    SkipReason.REMOTE_CHILD: UnreadKind.REMOTE_CHILD,
    SkipReason.LOOPED_CHILD: UnreadKind.LOOPED_CHILD,
    SkipReason.STACK_SET_URL: UnreadKind.STACK_SET,
}


class StackContents(NamedTuple):
    reads: list[Read]
    makes: list[Made]
    unread: list[Unread]


def stack_contents(top: TopStackScope, overrides: Container[str]) -> StackContents:
    """Read one of the manifest's stacks and its nested stacks, once `pin_stack` has followed them.

    A read through a key has no source yet. Its key is as the parameter asks for it, so it may be under an `ssm_path`.
    """
    build = top.build
    stack = build.stack
    reads, keyed = [], set()
    for name, parameter in top.template.parameters.items():
        if key_reads := list(_key_reads(top, parameter, overrides)):
            reads += key_reads
            if name not in top.inputs.bound or top.is_keyed(parameter):
                keyed.add(name)
    uses: dict[StackScope, list[ReferenceUse]] = {scope: [] for scope in build.scopes}
    for scope, use in uses_of(top):
        given = top.inputs.bound.get(use.passed.parameter) if use.passed else None
        if not (given and given.field == "ref"):  # that one is read through its key
            uses[scope].append(use)
    bindings = stack.parameters.items()
    names_of_keys = {ParameterId((), name) for name, binding in bindings if binding.field in ("name", "arn")}
    account = with_account_variable(build.values.scope.account())
    itself = Address(STACK_OUTPUT, with_account_variable(stack.name))
    makes = [Made(source=itself, shown=stack.name, at=stack.at, outputs=output_names(top))]
    unread = []
    for scope in build.scopes:
        reader = _TemplateReader(scope, scope.path, account, _undecided_above(scope), names_of_keys)
        for name, parameter in scope.template.parameters.items():
            if parameter.ssm_value_type and not (scope is top and name in keyed):
                reads.append(reader.typed_parameter(parameter, scope.given(parameter)))
        reads += reader.references(uses[scope])
        reads += reader.properties()
        makes += reader.makes()
        for _, at in scope.template.derived(local_paths).includes:
            is_read = at in reader.included
            unread.append(Unread(kind=UnreadKind.INCLUDED_RESOURCES if is_read else UnreadKind.INCLUDE, at=at))
    for skipped in build.report.skipped:
        if kind := _UNFOLLOWED.get(skipped.cause):
            unread.append(Unread(kind=kind, at=skipped.at, name=skipped.reference.rpartition(" ")[2]))
    for number, read in enumerate(reads):
        if read.source and stack.is_cdk_internal(read.source.name):
            reads[number] = replace(read, is_implied=True)
    return StackContents(reads, makes, unread)


def names_read(
    template: Template, given: Mapping[str, str | None], *, region: str, children: Mapping[Path, Template]
) -> list[Read]:
    """Read a template that no manifest lists, and its local children, for the names that are wholly known.

    They are the parameters, secrets and exports that CloudFormation itself reads, with `given` and the defaults.
    None in `given` is a value that is not known. Each read is at the start of the value that gives its name.
    """
    reads: list[Read] = []
    pending = [(template, given)]
    for template, given in pending:
        values = {name: given.get(name, parameter.default) for name, parameter in template.parameters.items()}
        known = {name: text for name, text in values.items() if text is not None}
        typed = [template.parameters[name] for name in known if template.parameters[name].ssm_value_type]
        plain = {name: text for name, text in known.items() if not template.parameters[name].ssm_value_type}
        evaluator = Evaluator(template, plain, region=region)
        reader = _TemplateReader(evaluator)
        reads += (reader.typed_parameter(parameter, texts.known(known[parameter.name])) for parameter in typed)
        # A Default that is taken is in `plain`, and counts where it is used.
        references = (use for use in active_references(evaluator) if use.reference)
        uses = [use for use in references if use.destination.section != "Parameters"]
        uses.sort(key=lambda use: use.destination.section != "Resources")  # the first read of a name is the one shown
        reads += (replace(use.derived(_read_of_use), at=template.document.at(use.expression)) for use in uses)
        imports = (read for read in reader.properties() if read.source and read.source.is_export)
        reads += (replace(read, at=read.named_at or read.at) for read in imports)
        for name, child in template.children.items():
            if child.path in children and evaluator.exists(name) and len(pending) < _MAX_TEMPLATES:
                passed = {key: passed_text(evaluator, child.resource, key) for key in children[child.path].parameters}
                exact = {key: texts.exact(text) for key, text in passed.items() if text is not None}
                pending.append((children[child.path], exact))
    return [read for read in reads if read.source and HOLE not in read.source.name and ACCOUNT not in read.source.name]


def resolved_references(evaluator: Evaluator, given: Mapping[str, str], *, is_nested: bool) -> list[Read]:
    """The references that CloudFormation resolves for one stack, whose parameters hold `given`.

    There is one for each reference as written, in the template's order. Then come those that are only passed to it.
    """
    declared = evaluator.template.parameters
    written = {(use.origin, use.parsed): use for use in active_references(evaluator)}
    uses = [
        use
        for use in sorted(written.values(), key=lambda use: use.at.order)
        if not (isinstance(use.parsed, Malformed) or text_only_context(use) or in_stack_set(use.destination))
        # Nothing shows whether a deploy gave a NoEcho parameter something other than its default.
        and (is_nested or not (use.destination.section == "Parameters" and declared[use.destination.name].no_echo))
    ]
    used = {use.parsed for use in uses if use.origin[0] is None}
    passed = {
        span.parsed: reference_read(span.parsed, text[span.start : span.end], declared[name].at)
        for name, text in given.items()
        if name in declared and not declared[name].no_echo
        for span in find_references(text)
        if not (isinstance(span.parsed, Malformed) or span.parsed in used)
    }
    return [*(use.derived(_read_of_use) for use in uses), *passed.values()]


def made_by(evaluator: Evaluator) -> list[Made]:
    """The parameters, secrets and exports that one template makes."""
    return list(_TemplateReader(evaluator).makes())


def imported_by(evaluator: Evaluator) -> list[Read]:
    """The exports and the other stacks' outputs that one template reads."""
    return [read for read in _TemplateReader(evaluator).properties() if read.how == "import"]


def reference_read(parsed: Parsed, written: str, at: Position) -> Read:
    """What one dynamic reference reads."""
    if not isinstance(parsed, Reference):
        return Read(how="reference", at=at, written=written, shown=written, is_known=False)
    return Read(
        how="reference",
        at=at,
        source=source_of(parsed),
        written=written,
        shown=parsed.name,
        pin=version_in(parsed),
        is_versioned=parsed.is_versioned,
        json_key=parsed.key if isinstance(parsed, SecretReference) else None,
        is_known=HOLE not in str(parsed),
    )


def typed_read(parameter: Parameter, given: str) -> Read:
    """What a typed SSM parameter reads when it is given a name or an ARN, perhaps with a version or a label."""
    return _parameter_read("typed_parameter", given, parameter.name, parameter.at)


def sole_reference(text: str) -> Reference | None:
    parsed = [span.parsed for span in find_references(text) if not span.inner]
    return parsed[0] if len(parsed) == 1 and isinstance(parsed[0], Reference) else None


def version_in(reference: Reference) -> str | None:
    version = reference.version if isinstance(reference, SsmReference) else reference.version_id
    return version if reference.is_versioned and HOLE not in (version or "") else None


class _TemplateReader:
    """Reads one template, with what its parameters receive in one stack of a tree."""

    def __init__(
        self,
        evaluator: Evaluator,
        path: tuple[str, ...] = (),
        account: str = ACCOUNT,
        undecided: str | None = None,
        names_of_keys: Iterable[ParameterId] = (),
    ) -> None:
        """`undecided` is a condition above the stack. `names_of_keys` are bound to the name or the ARN of a key."""
        self.included: set[Position] = set()  # the Location of each AWS::Include that `properties` has followed
        self._evaluator, self._template = evaluator, evaluator.template
        self._path, self._account, self._undecided = path, account, undecided
        self._names_of_keys = frozenset(names_of_keys)

    def makes(self) -> Iterator[Made]:
        for made in made_names(self._evaluator):
            yield Made(
                source=Address(made.kind, self._name(made.text)),
                at=made.at,
                shown=self._shown(made.text),
                guard=self._guard(made.undecided),
                sets_value=made.has_value,
            )

    def typed_parameter(self, parameter: Parameter, given: Text) -> Read:
        read = self._placed(typed_read(parameter, self._name(given)), given, None)
        if parameter.no_echo:
            read = replace(read, shown=f"${{{parameter.name}}}", masked=Address(SSM, HOLE))
        return replace(read, is_direct=False) if self._is_handed_over(given) or _has_reference(given) else read

    def references(self, uses: Iterable[ReferenceUse]) -> Iterator[Read]:
        evaluator = self._evaluator
        guards = {
            (expression.node, expression.context.destination): expression.context.guards
            for expression in self._template.derived(TemplateExpressions).carrying(evaluator.parameters_with_references)
            if expression.context.guards
        }
        for use in uses:
            if not isinstance(use.parsed, Malformed):
                conditions = (name for name, _ in guards.get((use.expression, use.destination), ())) if guards else ()
                undecided = next((name for name in conditions if evaluator.conditions.get(name).holds is None), None)
                # A reference in the parameter file counts where the template uses its parameter.
                is_only_passed = use.passed is not None and use.destination.section == "Parameters"
                read = use.derived(_read_of_use)
                yield from self._reference(read, use.pieces, undecided, is_direct=not is_only_passed)

    def properties(self) -> Iterator[Read]:
        """Imports, other stacks' outputs, what containers and instances read when they start, and local includes."""
        template = self._template
        text = template.document.text
        if not _SIGN_OF_A_READ.search(text):
            return
        tops = [
            entry
            for section in ("Globals", "Resources", "Outputs")
            for entry in deployed_entries(self._evaluator, section)
            if any(sign.search(text, entry.node.start, entry.node.end) for sign in (_SIGN_OF_A_READ, _MAY_BE_AN_ALIAS))
        ]
        if transform := template.sections.get("Transform"):
            tops.append(DeployedNode(transform, "Transform", {}, None))
        for top in tops:
            yield from self._reads_under(top, template.document)

    def _reads_under(self, top: DeployedNode, document: Document) -> Iterator[Read]:
        is_container = (text_of(members(top.node).get("Type")) or "").startswith(_CONTAINER_TYPES)
        for place in deployed_nodes(self._evaluator, top):
            for call in dict.fromkeys(filter(None, (call_of(place.node), long_call_of(place.node)))):
                if call.name == "ImportValue":
                    yield self._import(place, call, document)
                elif call.name == "GetStackOutput":
                    yield self._stack_output(place, call, document)
            if fields := members(place.node):
                for side in self._sides(place, fields.get("ValueFrom")):
                    yield from self._value_from(side, document, is_container=is_container)
                for side in self._sides(place, fields.get("ImageId")):
                    yield from self._image(side, document)
                if text_of(fields.get("Name")) == _INCLUDE and document is self._template.document:
                    yield from self._include(place, members(fields.get("Parameters")).get("Location"))

    def _reference(self, read: Read, pieces: Text, undecided: str | None, *, is_direct: bool = True) -> list[Read]:
        if read.source and not read.is_known:
            is_whole = read.source.name == HOLE
            is_direct = is_direct and not (is_whole and self._is_handed_over(tuple(_holes(pieces))[:1]))
            read = replace(read, source=read.source._replace(name=read.source.name.replace(ACCOUNT, self._account)))
        guard = self._guard(undecided)
        if guard or self._path or not is_direct:
            read = replace(read, path=self._path, guard=guard, is_direct=is_direct)
        return [read] if read.source else [replace(read, source=Address(kind, HOLE)) for kind in (SSM, SECRET)]

    def _import(self, place: DeployedNode, call: IntrinsicCall, document: Document) -> Read:
        argument = replace(call.argument, tag=None) if call.short else call.argument
        text = self._text(place._replace(node=argument))
        read = Read(
            how="import",
            at=document.at(place.node),
            named_at=document.at(argument),
            source=Address(EXPORT, self._name(text)),
            written=f"Fn::ImportValue {texts.readable(text)}",
        )
        return self._placed(read, text, place.undecided)

    def _stack_output(self, place: DeployedNode, call: IntrinsicCall, document: Document) -> Read:
        given = {key: self._text(place._replace(node=node)) for key, node in members(call.argument).items()}
        stack, output = (given.get(key, texts.unknown(key)) for key in ("StackName", "OutputName"))
        written = ".".join(texts.readable(given[key]) if key in given else "?" for key in ("StackName", "OutputName"))
        region, role = (self._spelled(given.get(key, ())) or None for key in ("Region", "RoleArn"))
        read = Read(
            how="import",
            at=document.at(place.node),
            source=Address(STACK_OUTPUT, f"{self._name(stack)}.{self._name(output)}"),
            written=f"Fn::GetStackOutput {written}",
            region=region,
            account=account_in(role),
        )
        return self._placed(read, (*stack, *texts.known("."), *output), place.undecided)

    def _value_from(self, place: DeployedNode, document: Document, *, is_container: bool) -> Iterator[Read]:
        text = self._text(place)
        start = texts.cut(text, 0, len(texts.flat(text).partition(":")[0]))  # a secret's ARN may have a key after it
        is_direct = is_container and not (self._is_handed_over(start) or _has_reference(text))
        written = f"ValueFrom {texts.readable(text)}"
        unnamed = Read(how="value_from", at=document.at(place.node), written=written, is_direct=is_direct)
        return (self._placed(read, text, place.undecided) for read in value_from_reads(unnamed, self._name(text)))

    def _image(self, place: DeployedNode, document: Document) -> Iterator[Read]:
        text = texts.pieces_in(self._evaluator.evaluate_apart(place.node, place.variables, fetching=False))
        if (whole := texts.flat(text)).startswith(_IMAGE_PREFIX):
            name = texts.cut(text, len(_IMAGE_PREFIX), len(whole))
            read = _parameter_read("image_id", self._name(name), texts.readable(text), document.at(place.node))
            yield self._placed(read, name, place.undecided)

    def _include(self, place: DeployedNode, location: Node | None) -> list[Read]:
        """What a local file reads. Its functions see the parameters of the template that includes it."""
        if location and (path := text_of(location)) and is_local_path(path):
            with suppress(BridgeError):  # often made by a build step that has not run yet
                document = read_document(self._template.path.parent / path)
                top = place._replace(node=document.root)
                reads = [*self._included_references(top, document), *self._reads_under(top, document)]
                self.included.add(self._template.document.at(location))
                return reads
        return []

    def _included_references(self, top: DeployedNode, document: Document) -> Iterator[Read]:
        for place in deployed_branches(self._evaluator, top):
            if not (call_of(place.node) or isinstance(place.node, Scalar)):
                for child in children_of(place.node):
                    yield from self._included_references(place._replace(node=child), document)
                continue
            with self._evaluator.recording() as consumed:
                result = self._evaluator.evaluate(place.node, place.variables)
            for text in (*texts.texts_in(result), *(taken.text for taken in consumed)):
                for span in find_references(texts.flat(text)):
                    if not isinstance(span.parsed, Malformed):
                        pieces = texts.cut(text, span.start, span.end)
                        read = _read_of_pieces(span.parsed, pieces, document.at(place.node))
                        yield from self._reference(replace(read, how="include"), pieces, place.undecided)

    def _sides(self, parent: DeployedNode, node: Node | None) -> Iterable[DeployedNode]:
        return deployed_branches(self._evaluator, parent._replace(node=node)) if node else ()

    def _text(self, place: DeployedNode) -> Text:
        """The lock is asked only for a part that is missing. The account is known without it."""
        text = texts.pieces_in(self._evaluator.evaluate_apart(place.node, place.variables, fetching=False))
        if HOLE not in self._spelled(text):
            return text
        return texts.pieces_in(self._evaluator.evaluate_apart(place.node, place.variables))

    def _placed(self, read: Read, name: Text, undecided: str | None) -> Read:
        """The read of a source that the text `name` gives, with its place in the tree and the name to show."""
        masked = None
        if read.source and texts.is_masked(name):
            hidden = tuple(piece._replace(text=HOLE) if piece.mask else piece for piece in name)
            masked = Address(read.source.kind, self._name(hidden))
        return replace(read, shown=self._shown(name), masked=masked, path=self._path, guard=self._guard(undecided))

    def _guard(self, undecided: str | None) -> Guard | None:
        name = undecided or self._undecided
        return Guard("condition", name) if name else None

    def _name(self, text: Text) -> str:
        """The name that a text gives. A dynamic reference in it is a part that is not known."""
        name = self._spelled(text)
        if opening := OPENING.search(name):
            return name[: opening.start()] + HOLE + name.rpartition("}}")[2]
        return name or HOLE

    def _spelled(self, text: Text) -> str:
        return "".join(_symbol(piece, self._account) if piece.unknown else piece.text for piece in text)

    def _shown(self, text: Text) -> str:
        shown = texts.readable(text)
        return shown if self._account == ACCOUNT else shown.replace(_ACCOUNT_ID, self._account)

    def _is_handed_over(self, name: Text) -> bool:
        """Whether the whole name is the stack's own, or comes by another of its reads."""
        pieces = [piece for piece in name if piece.size]
        if len(pieces) != 1 or (unknown := pieces[0].unknown) is None:
            return False
        is_of_a_key = not self._names_of_keys.isdisjoint(pieces[0].needs)
        return is_of_a_key or unknown.kind in (UnknownKind.RESOURCE, UnknownKind.EXPORT)


def _key_reads(top: TopStackScope, parameter: Parameter, overrides: Container[str]) -> Iterator[Read]:
    """The key that a parameter takes, and each one under a path that it would take first if that existed."""
    choice = choose(parameter, top.build.stack, top.build.values.scope, overrides)
    given = top.inputs.bound.get(parameter.name)
    how: How = "typed_parameter" if parameter.ssm_value_type else "parameter"
    for candidate in choice.keys:
        yield Read(how=how, at=parameter.at, named_at=choice.at, key=candidate.key, written=parameter.name)
        if given and given.value and fold(given.value.key) == fold(candidate.key):
            return


def _read_of_use(use: ReferenceUse) -> Read:
    """Use through `use.derived`."""
    return _read_of_pieces(use.parsed, use.pieces, use.at)


def _read_of_pieces(parsed: Parsed, pieces: Text, at: Position) -> Read:
    read = reference_read(parsed, texts.readable(pieces), at)
    # CloudFormation may read a scalar without quotes as another text, so a name made from one is not certain.
    if any(isinstance(need, texts.BareScalar) for need in texts.dependencies_of(pieces)):
        read = replace(read, is_known=False)
    if (source := read.source) is None:
        return read
    if HOLE in source.name:
        holes = list(_holes(pieces))
        name, shown = (_filled(source.name, fills) for fills in (map(_symbol, holes), (hole.text for hole in holes)))
        read = replace(read, source=source._replace(name=name), shown=shown)
    if texts.is_masked(pieces):
        # It is made from the text that is shown, so that a NoEcho value cannot be told from what it matches.
        spans = find_references(_PLACEHOLDER.sub(HOLE, read.written))
        name = next((span.parsed.name for span in spans if isinstance(span.parsed, Reference)), HOLE)
        read = replace(read, shown=read.written, masked=Address(source.kind, name))
    return read


def _parameter_read(how: How, given: str, written: str, at: Position) -> Read:
    """The read of a parameter by NAME, NAME:VERSION or NAME:LABEL."""
    name, selector = split_selector(given) or (given, "")
    address = typed_address(name, "" if HOLE in selector else selector)
    pin = address.get("version")
    return Read(
        how=how,
        at=at,
        source=address.changed(version=None),
        written=written,
        shown=given,
        pin=pin,
        is_versioned=pin is not None,
        is_known=HOLE not in given,
    )


def _holes(text: Text) -> Iterator[Piece]:
    return (piece for piece in text if piece.unknown)


def _symbol(hole: Piece, account: str = ACCOUNT) -> str:
    return account if hole.text == _ACCOUNT_ID else HOLE


def _filled(name: str, fills: Iterator[str]) -> str:
    first, *rest = name.split(HOLE)
    return first + "".join(next(fills, HOLE) + part for part in rest)


def _has_reference(text: Text) -> bool:
    return OPENING.search(texts.flat(text)) is not None


def _undecided_above(scope: StackScope) -> str | None:
    """A condition that is not known, on which it depends whether this nested stack is deployed."""
    if not isinstance(scope, NestedStackScope):
        return None
    condition = scope.parent.template.resources[scope.path[-1]].condition
    is_undecided = condition and scope.parent.conditions.get(condition).holds is None
    return condition if is_undecided else _undecided_above(scope.parent)
