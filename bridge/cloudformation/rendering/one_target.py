"""Make CloudFormation refuse a copy anywhere but in its target, and with other parameters than it was made for.

`/${Env}/cert:1` was pinned for one value of Env, in one account and region. Elsewhere version 1 is another value.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count

from bridge.cloudformation.built_stack import BoundParameter
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import ParameterId
from bridge.cloudformation.parameters.restrictions import allowed_texts, allowing_only
from bridge.cloudformation.parsing.intrinsics import is_tagged
from bridge.cloudformation.parsing.scalars import is_coerced_by_yaml, loses_quotes
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import NestedTemplate, Parameter, Templates
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TopStackScope
from bridge.cloudformation.references.expressions import TemplateExpression
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.references.uses import parameters_by_default, written_references
from bridge.document import Mapping as MappingNode
from bridge.document.editing.changes import Changes, Data
from bridge.document.editing.splicer import first_own_key
from bridge.document.nodes import is_null, members
from bridge.manifest.specs import AmiSpec, CloudFormationSpec, LambdaLayerSpec, spec_of
from bridge.model.address import Address
from bridge.model.problems import BridgeError
from bridge.resolve import Unresolved

MAX_PARAMETERS = 200
ACCOUNT_PREFIX = "ParambridgeAccount"
_RULE = "ParambridgeTarget"


def ties_to_target(root: TopStackScope, parameters: Mapping[str, str], bound: Mapping[str, BoundParameter]) -> Changes:
    """What to add to the top copy. A nested stack is deployed only through it, and gets its parameters from it."""
    ties, build = Changes(), root.build
    assertions = [
        assertion
        for parameter, text in _fixed_parameters(root, parameters, bound)
        if (assertion := _allow_only(root, parameter, text, ties))
    ]
    is_given = any(bound[name].field != "default" for name in parameters)
    if is_given or assertions or root.report.pins or root.report.startup_values:
        region = build.values.target.region
        place = [_assertion(_equals("AWS::Region", region), f"generated for {region}")]
        if account := _account(build):
            place.append(_assertion(_is_account(root, account, ties), f"generated for account {account}"))
        _add_rule(root, {"Assertions": (*place, *assertions)}, ties)
    return ties


def _fixed_parameters(
    root: TopStackScope, parameters: Mapping[str, str], bound: Mapping[str, BoundParameter]
) -> Iterator[tuple[Parameter, str]]:
    """Each parameter that a pin depends on, with its text, if that may be spelled out."""
    build = root.build
    # What only switches a pin off is free. What chooses between references could bring in one that is not pinned.
    needs = build.needs | (build.guard_needs & switches_of_unused(root) if build.guard_needs else set())
    edited = {edit.node for edit in root.copy.changes.edits}
    for name, parameter in root.template.parameters.items():
        if ParameterId((), name) not in needs or name not in parameters:
            continue
        # A typed parameter has its constraint already. A whole reference brings its own version along.
        if parameter.ssm_value_type or name in root.parameters_with_references or parameter.default_node in edited:
            continue
        if not _is_hidden(root, parameter, parameters[name], bound[name]):
            yield parameter, parameters[name]


def _is_hidden(root: TopStackScope, parameter: Parameter, text: str, bound: BoundParameter) -> bool:
    if root.receivers(parameter.name).hidden_in:
        return True
    # `DbSecret` mostly holds a secret's name, which the lock and every report show.
    return bound.is_private and not any(text in pin.address.name for pin in root.report.pins)


def _allow_only(root: TopStackScope, parameter: Parameter, text: str, ties: Changes) -> Data | None:
    """Constrain the parameter. Where an alias shares its declaration, this gives an assertion to the same effect."""
    name, allowed = parameter.name, allowed_texts(parameter.type, text)
    why = f"generated for another value of {name}"
    if root.can_redeclare(parameter):
        if fields := allowing_only(parameter.type, text):
            ties.redeclare(parameter.node, {**fields, "ConstraintDescription": f"does not fit: {_remedy(why)}"})
            default = parameter.default_node
            # A Default must meet the constraint too.
            if default and (default.text != text or is_coerced_by_yaml(default) or loses_quotes(text)):
                ties.dropped.setdefault(parameter.node, set()).add("Default")
        return None
    if any(map(loses_quotes, allowed)):
        message = f"a pin depends on {name}, so the copy must constrain it, but an alias shares its declaration"
        root.report.refuse(parameter.at, message, "write it out with no alias")
    return _assertion(
        {"Fn::EachMemberIn": ({"Ref": name}, allowed)} if parameter.is_split else _equals(name, text), why
    )


def _account(build: StackBuild) -> str | None:
    """The target's account, where the manifest, the lock or what was read tells it; or else the credentials do."""
    values = build.values
    if stated := values.scope.environment.spec.account or build.account:
        return stated
    if values.stops_at_gaps:
        with suppress(BridgeError):  # a stack that reads nothing needs no lock
            return values.scope.account()
    for address, entry in values.usage.entries.items():
        is_own = not (address.is_elsewhere or address.name.startswith("arn:"))
        account = "".join((entry.arn or "").split(":")[4:5])  # a public parameter's ARN has none
        if account and is_own and (address.is_parameter or address.is_in_secrets_manager):
            return account
    if any(map(_is_read_with_its_credentials, values.usage.entries)):
        with suppress(BridgeError):  # the values were read all the same
            return values.scope.account()
    return None


def _is_read_with_its_credentials(address: Address) -> bool:
    """Whether reading this source, whose entry has no ARN, took the target's credentials."""
    spec = spec_of(address)
    is_in_aws = issubclass(spec, (CloudFormationSpec, LambdaLayerSpec, AmiSpec))
    return not address.is_elsewhere and (is_in_aws or (address.get("state") or "").startswith("s3://"))


def _is_account(root: TopStackScope, account: str, ties: Changes) -> Data:
    """The rule's test of the account. A rule takes no Fn::Join, so an id that would lose its quotes goes in a list."""
    template, name = root.template, ACCOUNT_PREFIX + account
    is_at_risk = loses_quotes(account) and not root.build.stack.cdk
    field: Data = {"Type": "CommaDelimitedList", "Default": f"{account},only"}
    has_room = len(template.parameters) < MAX_PARAMETERS
    if is_at_risk and (name in template.parameters or (has_room and _add_to(root, "Parameters", name, field, ties))):
        return {"Fn::Contains": ({"Ref": name}, {"Ref": "AWS::AccountId"})}
    return _equals("AWS::AccountId", account)


def _add_rule(root: TopStackScope, rule: Data, ties: Changes) -> None:
    document, taken = root.template.document, root.template.section("Rules")
    name = next(name for number in count(1) if (name := f"{_RULE}{number if number > 1 else ''}") not in taken)
    if not _add_to(root, "Rules", name, rule, ties):
        root.report.refuse(
            document.at(root.template.sections.get("Rules", document.root)),
            "the copy must assert its region under Rules, and no rule can be added here",
            "write Rules as a mapping, with no tag and no alias",
        )


def _add_to(root: TopStackScope, section: str, name: str, data: Data, ties: Changes) -> bool:
    """Add a member to one of the template's sections, or the section with it."""
    top, splicer = root.template.document.root, root.template.derived(TemplateSplicer)
    node = members(top).get(section)
    if isinstance(node, MappingNode):
        # Fn::Transform may have siblings, so this is no function even if that is its one key.
        if is_tagged(node) or splicer.counts[node] > 1 or (node.values and first_own_key(node) is None):
            return False
        ties.add(node, (name,), data)
        return True
    if not splicer.can_add_to(top) or (node and not is_null(node)):
        return False
    ties.redeclare(top, {section: {name: data}})
    return True


def _equals(name: str, text: str) -> Data:
    return {"Fn::Equals": ({"Ref": name}, text)}


def _assertion(condition: Data, why: str) -> Data:
    return {"Assert": condition, "AssertDescription": _remedy(why)}


def _remedy(why: str) -> str:
    return f"this copy was {why}; run parambridge generate-params for this deploy"


def switches_of_unused(root: StackScope) -> set[texts.Dependency]:
    """What decides the conditions and mappings that switch off a reference, or a child that has some.

    With another value there, a deploy would read that reference without a pin.
    """
    found: set[texts.Dependency] = set()
    unused = {(skipped.path, skipped.at) for skipped in root.report.skipped if skipped.cause is SkipReason.UNUSED}
    for scope in root.build.scopes if unused else ():
        nodes = {use.expression for use in written_references(scope.template) if (scope.path, use.at) in unused}
        for expression in scope.expressions.marked:
            if expression.node in nodes:
                with suppress(Unresolved):
                    found |= _switches(scope, expression)
    for scope in root.build.scopes:
        for name, child in scope.nested.items():
            # A template that is switched off need not exist.
            with suppress(Unresolved, BridgeError):
                condition = child.resource.condition
                if condition and name not in scope.children and _may_read(root.build.templates, child):
                    found |= scope.known_conditions.get(condition).needs
    return found


def _may_read(templates: Templates | None, child: NestedTemplate) -> bool:
    if templates is None:
        return False
    template = templates.read(child.path)
    is_typed = any(parameter.ssm_value_type for parameter in template.parameters.values())
    return is_typed or bool(template.children) or not all(use.is_versioned for use in written_references(template))


def _switches(scope: StackScope, expression: TemplateExpression) -> texts.Dependencies:
    for condition, wanted in expression.context.guards:
        holds, needs = scope.known_conditions.get(condition)
        if holds is not None and holds != wanted:
            return needs
    # A Default that is only a part of the text chooses nothing.
    owners = scope.template.derived(parameters_by_default)
    found = texts.NO_DEPENDENCIES
    for piece in texts.pieces_in(scope.evaluate_apart(expression.node, {}, fetching=False)):
        owner = owners.get(piece.node)
        found |= piece.needs - {texts.ParameterId(scope.path, owner.name)} if owner else piece.needs
    return found
