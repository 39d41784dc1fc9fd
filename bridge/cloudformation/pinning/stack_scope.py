"""One stack of a build, with what its parameters receive."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial

from bridge.cloudformation.built_stack import BuildReport, Skipped
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.conditions import Conditions
from bridge.cloudformation.evaluation.evaluator import Evaluator, Variables
from bridge.cloudformation.evaluation.text import (
    BareScalar,
    Deferred,
    ParameterId,
    PassedText,
    Piece,
    Text,
    UnknownKind,
)
from bridge.cloudformation.makes import Maker, deployed_names, makers_of
from bridge.cloudformation.parameters.binding import ParameterInput, ParameterInputs
from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.nested_templates import StackPath, nested_templates
from bridge.cloudformation.parsing.scalars import is_coerced_by_yaml
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import NestedTemplate, Parameter, Template, Templates
from bridge.cloudformation.passes import Receivers, receivers_of
from bridge.cloudformation.references.expressions import TemplateExpressions
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import ReferenceUse
from bridge.document import Node, Scalar
from bridge.document.editing.changes import Changes, Data
from bridge.manifest.stack import Stack
from bridge.model.address import EXPORT, SECRET, SSM, Address, split_selector
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position
from bridge.model.source_matching import NameIndex, is_same_source, may_be_same_source, plain_names, source_names
from bridge.resolve import Unresolved, Value, Values, Waiting


@dataclass(kw_only=True, eq=False, slots=True)
class TemplateCopy:
    """One file to write. Nested stacks share one only if an alias makes them share their TemplateURL."""

    template: Template
    folder: str  # under the stack's own: "" or "nested/Db/"
    changes: Changes = field(default_factory=Changes)
    children: dict[Node, "TemplateCopy"] = field(default_factory=dict)
    sub_variables: dict[Scalar, dict[str, Data]] = field(default_factory=dict)  # those that the copy adds to a text
    retyped: set[str] = field(default_factory=set)  # the typed SSM parameters that the copy declares as plain
    version_tables: int = 0  # the mappings that the copy adds for its loops
    is_stamped: bool = False
    hashed: dict[Node, str] = field(default_factory=dict)  # where a pin would make SAM publish a version, and why not
    unstamped: dict[Node, str] = field(default_factory=dict)  # likewise, for a pin that the manifest does not ask for

    @property
    def file(self) -> str:
        suffix = self.template.path.suffix or (".json" if self.template.document.is_json else ".yaml")
        return f"{self.folder}template{suffix}"


@dataclass(kw_only=True, eq=False, slots=True)
class StackBuild:
    """What the steps of building one stack for one target share."""

    stack: Stack
    values: Values
    report: BuildReport
    is_locked: bool
    is_offline: bool = False  # what the lock and the manifest do not hold is deferred, and no error
    has_target: bool = True  # if not, the region and the stack's name are deferred too
    templates: Templates | None = None  # without them, nested stacks are not followed
    scopes: list["StackScope"] = field(default_factory=list)
    exports: dict[str, str | None] = field(default_factory=dict)  # None until the CDK app's own deploy makes it
    account: str | None = None
    needs: set[texts.Dependency] = field(default_factory=set)  # what a pinned name was worked out from
    guard_needs: set[texts.Dependency] = field(default_factory=set)  # what decided that a pinned reference is in use
    # A NoEcho or CDK parameter that is not bound keeps what an earlier deploy gave it, so it decides no condition.
    uncertain: set[texts.Dependency] = field(default_factory=set)
    made_by_the_app: Mapping[tuple[str, str], list[str]] = field(default_factory=dict)  # CDK stacks, by kind and name
    private: set[texts.Dependency] = field(default_factory=set)  # the NoEcho parameters that a parameter file gives

    def is_unpinned(self, name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self.stack.unpinned)

    def is_opted_in(self, name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self.stack.pinned)

    def child_template(self, parent: Template, path: StackPath) -> Template | None:
        with suppress(BridgeError):  # it is reported if the stack deploys it
            if self.templates and (child := nested_templates(self.stack, parent, path[:-1]).get(path[-1])):
                return self.templates.read(child.path)
        return None

    def creator(self, kind: str, name: str, *, fetching: bool = True) -> str | None:
        """The resource, in any of the stack's templates, that creates this parameter or secret."""
        source = _as_named_by_a_maker(kind, name)
        for scope in self.scopes:
            if (maker := scope.maker_of(source, fetching=fetching)) and not self._is_elsewhere(name):
                return maker.logical_id
        return None

    def skip_if_made(self, kind: str, name: str) -> Skip | None:
        """A reason to skip a source that this stack, or another of its CDK app, makes."""
        if creator := self.creator(kind, name):
            return Skip(SkipReason.CREATED_BY_STACK, creator)
        stack = self.creator_in_app(kind, name)
        return Skip(SkipReason.CREATED_BY_APP, stack) if stack else None

    def creator_in_app(self, kind: str, name: str) -> str | None:
        """The other stack of a CDK app that writes it. One deploy writes and reads it, so a lock would lag behind."""
        if not self.made_by_the_app or self.is_opted_in(name):
            return None
        for plain in sorted(plain_names(_as_named_by_a_maker(kind, name))):
            others = [key for key in self.made_by_the_app.get((kind, plain), ()) if key != self.stack.key]
            if others and not self._is_elsewhere(name):
                return others[-1].partition("/")[2]
        return None

    def _is_elsewhere(self, name: str) -> bool:
        """Whether the name is an ARN, and is known to be of another region or account than the target's."""
        if not (name.startswith("arn:") and self.has_target):
            return False
        region, account = (*name.split(":")[3:5], "", "")[:2]
        if region and HOLE not in region and region != self.values.target.region:
            return True
        return account.isdigit() and self.values.account() not in (account, HOLE)


def _as_named_by_a_maker(kind: str, name: str) -> Address:
    """A template cannot know the suffix of a secret that it creates, so an ARN's end is all part of the name."""
    return Address(kind, name.split(":", 6)[-1] if kind == SECRET and name.startswith("arn:") else name)


class StackScope(Evaluator):
    """One stack of the tree. It reads the account, exports and typed parameters only when something depends on them."""

    def __init__(self, build: StackBuild, copy: TemplateCopy, path: tuple[str, ...]) -> None:
        name = None if path else build.stack.name
        super().__init__(copy.template, region=build.values.target.region, stack_name=name)
        self.build, self.report, self.copy, self.path = build, build.report, copy, path
        self.conditions.uncertain = build.uncertain
        self.children: dict[str, StackScope] = {}
        self.typed: dict[str, Value | None] = {}  # None where the value is not ours to read
        self.withheld: dict[str, Value] = {}  # of those, the ones to pin that have no key and may be credentials
        self.guard_needs = texts.NO_DEPENDENCIES  # what decided that this nested stack is deployed
        self.encoded: list[tuple[Text, Node]] | None = None  # what Fn::Base64 takes, while that is being checked
        self.pinned_values: dict[Node, list[Value]] = {}  # by the expression that reads them
        self.unpinned_secrets: dict[Node, list[ReferenceUse]] = {}  # those that rotate or have `pin: false`, likewise
        self._deferred: set[texts.Unknown | None] = set()  # what waits, or could not be read without AWS
        self._makers: dict[str, NameIndex[tuple[Maker, Address]]] = {}  # by kind

    @cached_property
    def expressions(self) -> TemplateExpressions:
        return self.template.derived(TemplateExpressions)

    @cached_property
    def known_conditions(self) -> Conditions:
        """The conditions as far as what is already read decides them. These ask for nothing that a lock could lack."""
        conditions = Conditions(
            self.template.section("Conditions"), partial(self.evaluate_apart, variables={}, fetching=False)
        )
        conditions.uncertain = self.build.uncertain
        return conditions

    @cached_property
    def nested(self) -> dict[str, NestedTemplate]:
        return nested_templates(self.build.stack, self.template, self.path)

    def given(self, parameter: Parameter) -> Text:
        """What the parameter receives; for a typed SSM parameter, the name."""
        raise NotImplementedError

    def receivers(self, name: str) -> Receivers:
        """The parameter of this name, and all that it is passed to."""
        return receivers_of(self.template, name, self.build.child_template, self.path)

    def is_keyed(self, parameter: Parameter) -> bool:
        return False

    def is_masked(self, parameter: Parameter) -> bool:
        """Whether its text must stay out of messages and of the copy."""
        return parameter.no_echo

    def reading(self, needs: texts.Dependencies = texts.NO_DEPENDENCIES) -> AbstractContextManager[None]:
        """The context in which to read for a part of the template. `needs` is what decides that it is deployed.

        If that is a value that waits, the part is read all the same, so that the lock serves either outcome.
        """
        values = self.build.values
        is_undecided = values.usage.waits and not self.build.is_offline and Deferred.VALUE in needs | self.guard_needs
        return values.tentatively() if is_undecided else nullcontext()

    def naming(self, needs: texts.Dependencies) -> AbstractContextManager[None]:
        """The context in which to read a source whose name depends on `needs`."""
        return self.build.values.named_by({need for need in needs if isinstance(need, Address)})

    def value_of(self, parameter: Parameter) -> Value | None:
        """The value of ours that the parameter gets, unless its parent passes that."""
        return self.typed.get(parameter.name)

    def can_replace(self, node: Node) -> bool:
        return self.template.derived(TemplateSplicer).stands_alone(node)

    def can_redeclare(self, parameter: Parameter) -> bool:
        return self.can_replace(parameter.node) and self.template.derived(TemplateSplicer).can_add_to(parameter.node)

    def can_retype(self, parameter: Parameter) -> bool:
        return self.can_replace(parameter.node)

    def is_retyped(self, name: str) -> bool:
        return name in self.copy.retyped

    def report_skip(self, at: Position, reference: str, skip: Skip, address: Address | None = None) -> None:
        self.report.skipped.append(Skipped(at=at, reference=reference, skip=skip, address=address, path=self.path))

    def parameter(self, parameter: Parameter) -> Text:
        name = parameter.name
        text = self._typed_text(parameter) if parameter.ssm_value_type else self.given(parameter)
        need: set[texts.Dependency] = {ParameterId(self.path, name)}
        if (value := self.value_of(parameter)) and value.address:
            need.add(value.address)
        mask = f"${{{name}}}" if self.is_masked(parameter) else None
        return tuple([piece._replace(needs=piece.needs | need, mask=mask or piece.mask) for piece in text])

    def pseudo(self, name: str) -> Text:
        if name != "AWS::AccountId":
            text = super().pseudo(name)
            is_the_targets = texts.exact(text) is not None
            return texts.deferred(name) if is_the_targets and not self.build.has_target else _as_given(text, name)
        if self.build.account:
            return _as_given(texts.known(self.build.account), name)
        return self._fetchable(self._fetch_account, name, UnknownKind.NAME)

    def on_encode(self, text: Text, node: Node) -> None:
        if self.encoded is not None:
            self.encoded.append((text, node))

    def export(self, name: str, node: Node) -> Text:
        if name in self.build.exports:
            if (text := self.build.exports[name]) is None:
                return texts.unknown(f"ImportValue {name}", UnknownKind.EXPORT, name)
            mask = f"${{ImportValue {name}}}" if why_credential(text=text) else None
            return (Piece(text, needs=frozenset({Address(EXPORT, name)}), mask=mask),)
        return self._fetchable(partial(self._fetch_export, name, node), f"ImportValue {name}", UnknownKind.EXPORT, name)

    def maker_of(self, source: Address, *, fetching: bool) -> Maker | None:
        """The resource that creates the source. Nothing is fetched for the name or the condition of one that cannot."""
        for maker, written in self._written_makers(source.kind).candidates(source_names(source)):
            if not may_be_same_source(written, source):
                continue
            for name in deployed_names(self, maker):
                made = self._made(maker, name.node, name.variables)
                if fetching and may_be_same_source(made, source):
                    made = self._made(maker, name.node, name.variables, fetching=True)
                if is_same_source(made, source):
                    return maker
        return None

    def _written_makers(self, kind: str) -> NameIndex[tuple[Maker, Address]]:
        """Each maker of this kind, with each name that it may have. In a loop that may be any name."""
        if kind not in self._makers:
            written = [
                (maker, Address(kind, HOLE) if maker.entry.loops else self._made(maker, name, {}))
                for maker in self.template.derived(makers_of)
                if maker.kind == kind
                for name in maker.names
            ]
            self._makers[kind] = NameIndex(written, lambda pair: source_names(pair[1]))
        return self._makers[kind]

    def _made(self, maker: Maker, name: Node, variables: Variables, *, fetching: bool = False) -> Address:
        text = texts.pieces_in(self.evaluate_apart(name, variables, fetching=fetching))
        return Address(maker.kind, texts.symbolic(text))

    def typed_name(self, parameter: Parameter) -> tuple[str, str] | None:
        """The name that a typed SSM parameter receives, and the version or label after it."""
        text = texts.exact(self.given(parameter)) or ""
        return None if MARK.search(text) else split_selector(text)

    def skip_of_typed(self, parameter: Parameter) -> Skip | None:
        if (named := self.typed_name(parameter)) is None:
            return Skip(SkipReason.TYPED_NAME_UNKNOWN)
        if ParameterId(self.path, parameter.name) in self.build.private:
            return Skip(SkipReason.PRIVATE_NAME)
        if self.build.stack.is_cdk_internal(named[0]):
            return Skip(SkipReason.CDK_OWN)
        if self.build.is_unpinned(named[0]):
            return Skip(SkipReason.UNPINNED)
        if not self.can_retype(parameter):
            return Skip(SkipReason.TYPED_ALIASED)
        if self.path and (creator := self.build.creator(SSM, named[0], fetching=False)):
            return Skip(SkipReason.CREATED_BY_STACK, creator)
        if not self.is_keyed(parameter) and (stack := self.build.creator_in_app(SSM, named[0])):
            return Skip(SkipReason.CREATED_BY_APP, stack)
        return None

    def read_typed(self, parameter: Parameter) -> Value | None:
        if parameter.name not in self.typed:
            named = None if self.skip_of_typed(parameter) else self.typed_name(parameter)
            with self.naming(texts.dependencies_of(self.given(parameter)) if named else texts.NO_DEPENDENCIES):
                self.typed[parameter.name] = named and self._read(parameter, *named)
        return self.typed[parameter.name]

    def _read(self, parameter: Parameter, name: str, selector: str) -> Value:
        address = typed_address(name, selector)
        label, version = address.get("label"), address.get("version")
        receivers = self.receivers(parameter.name)
        return self.build.values.parameter(
            name,
            label=label,
            version=version,
            with_value=True,
            feeds=receivers.hidden_in or next(filter(why_credential, receivers.names), parameter.name),
            no_echo=receivers.hidden_in is not None,
            at=parameter.at,
        )

    def _typed_text(self, parameter: Parameter) -> Text:
        name = parameter.name
        if name not in self.typed:
            return self._fetchable(partial(self._fetch_typed, parameter), name, UnknownKind.PARAMETER)
        value = self.typed[name]
        if value is None or value.text is None:
            return texts.unknown(name, UnknownKind.PARAMETER)
        return texts.known(value.text)

    def _fetchable(
        self, fetch: Callable[[], None], placeholder: str, kind: UnknownKind, name: str | None = None
    ) -> Text:
        (piece,) = texts.unknown(placeholder, kind, name)

        def fetch_or_defer() -> None:
            try:
                fetch()
            except Unresolved as cause:
                if not (self.build.is_offline or isinstance(cause, Waiting)):
                    raise
                self._deferred.add(piece.unknown)

        if piece.unknown in self._deferred or not self.build.has_target:
            return texts.deferred(placeholder)
        return (piece._replace(fetches=(fetch_or_defer,)),)

    def _fetch_typed(self, parameter: Parameter) -> None:
        if texts.is_deferred(self.given(parameter)):
            raise Waiting
        self.read_typed(parameter)

    def _fetch_account(self) -> None:
        self.build.account = self.build.values.account()

    def _fetch_export(self, name: str, node: Node) -> None:
        is_the_apps = (EXPORT, name) in self.build.made_by_the_app
        text = self.build.values.export(name, at=self.template.document.at(node), optional=is_the_apps).text
        self.build.exports[name] = text if is_the_apps else text or ""

    def _default(self, parameter: Parameter) -> Text:
        if (node := parameter.default_node) is None or parameter.default is None:
            return texts.unknown(parameter.name, UnknownKind.PARAMETER)
        is_boolean = parameter.default != node.text
        # The parameter file passes a top template's number as typed, so only a nested stack's is ambiguous.
        if not (is_boolean or (self.path and is_coerced_by_yaml(node))):
            return (Piece(node.text, node),)
        shown = f"the Default of {parameter.name}" if parameter.no_echo else node.text
        bare = BareScalar(at=self.template.document.at(node), shown=shown, is_certain=is_boolean)
        return (Piece(parameter.default, needs=frozenset({bare})),)


class TopStackScope(StackScope):
    """The stack that is deployed, whose parameters get what is bound to them."""

    def __init__(self, build: StackBuild, template: Template, inputs: ParameterInputs) -> None:
        super().__init__(build, TemplateCopy(template=template, folder=""), ())
        self.inputs = inputs
        self.passed: dict[str, PassedText] = {}
        self.retyped: dict[str, ParameterInput] = {}  # what each retyped parameter gets in place of a name
        self._plain_texts: dict[str, Text] = {}
        for name, given in inputs.bound.items():
            self.track_references(name, given)
            if given.field == "default" and (template.parameters[name].no_echo or build.stack.cdk):
                build.uncertain.add(ParameterId((), name))
            if given.field == "file" and template.parameters[name].no_echo:
                build.private.add(ParameterId((), name))

    def track_references(self, name: str, given: ParameterInput) -> None:
        if given.text and MARK.search(given.text):
            self.parameters_with_references.add(name)
            if given.field != "default":
                self.passed[name] = PassedText(text=given.text, parameter=name, secret=given.is_secret)

    def parameter(self, parameter: Parameter) -> Text:
        if parameter.ssm_value_type:  # its text changes once it is read or retyped
            return super().parameter(parameter)
        if parameter.name not in self._plain_texts:
            self._plain_texts[parameter.name] = super().parameter(parameter)
        return self._plain_texts[parameter.name]

    def value_of(self, parameter: Parameter) -> Value | None:
        given = self.inputs.bound.get(parameter.name)
        return super().value_of(parameter) or (given.value if given else None)

    def is_private_override(self, name: str) -> bool:
        """Whether `--set` gives the parameter a text that only the deploy tool may see."""
        given = self.inputs.bound.get(name)
        is_a_name = self.template.parameters[name].type.startswith("AWS::SSM::Parameter::")
        if given is None or given.field != "override" or is_a_name:
            return False
        fed, binding = self.receivers(name), self.build.stack.parameters.get(name)
        return self.build.values.credentials.is_private_override(
            name, given.text or "", is_hidden=bool(fed.hidden_in), feeds=fed.names, binding=binding
        )

    def is_keyed(self, parameter: Parameter) -> bool:
        return parameter.name in self.inputs.bound and self.inputs.bound[parameter.name].value is not None

    def is_masked(self, parameter: Parameter) -> bool:
        name = parameter.name
        given = self.retyped.get(name) or self.inputs.bound.get(name)
        if parameter.no_echo:
            return True
        if given is None or name in self.parameters_with_references or given.field in ("default", "version", "name"):
            return False
        if given.value and given.value.address:
            is_credential = given.value.may_be_credential
        else:
            is_credential = self.is_private_override(name) or why_credential(name, text=given.text) is not None
        # `DbSecret` in a reference's name only says where a credential is.
        return is_credential and not self.receivers(name).is_in_a_reference

    def takes_default(self, name: str) -> bool:
        return name in self.inputs.bound and self.inputs.bound[name].field == "default"

    def given(self, parameter: Parameter) -> Text:
        name = parameter.name
        is_unbound = name not in self.inputs.bound and name not in self.inputs.supplied
        if (self.build.is_offline and is_unbound) or name in self.inputs.waiting:
            return texts.deferred(name)
        if name in self.inputs.unresolved:
            raise Unresolved
        if self.takes_default(name):
            return self._default(parameter)
        if (given := self.inputs.bound.get(name)) is None or given.text is None:
            return texts.unknown(name, UnknownKind.PARAMETER)
        return _as_given((Piece(given.text, self.passed.get(name)),), name)

    def _typed_text(self, parameter: Parameter) -> Text:
        if given := self.retyped.get(parameter.name):
            return (Piece(given.text or "", self.passed.get(parameter.name)),)
        return super()._typed_text(parameter)

    def _read(self, parameter: Parameter, name: str, selector: str) -> Value:
        return self.inputs.bound[parameter.name].value or super()._read(parameter, name, selector)


def shown_as(value: Value, name: Text) -> Value:
    """The value under a name that messages may show. `name` is the text that names it."""
    return replace(value, key=texts.readable(name)) if texts.is_masked(name) else value


def typed_address(name: str, selector: str) -> Address:
    """What a typed SSM parameter reads. `selector` is the version or the label after its name."""
    version = selector if selector.isdigit() else None
    return Address.of(SSM, name, label=None if version or selector in ("", "latest") else selector, version=version)


def _as_given(text: Text, placeholder: str) -> Text:
    """The text, or a deferred value if it holds an account that is not known."""
    return texts.deferred(placeholder) if HOLE in text[0].text else text
