"""What is wrong with a reference or with where it is used. `lint` reports these, and an error stops generating."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from bridge.cloudformation.evaluation.evaluator import TextConsumer
from bridge.cloudformation.parsing.intrinsics import call_of, locations
from bridge.cloudformation.parsing.template import Template, is_local_path, text_of
from bridge.cloudformation.references.expressions import TemplateDestination
from bridge.cloudformation.references.uses import ReferenceUse, shown_malformed, written_references
from bridge.document import Mapping, Node, Scalar
from bridge.document.nodes import members
from bridge.model.dynamic_references import HOLE, ONE_BRACE, Malformed, SecretReference, SsmReference, find_references
from bridge.model.problems import Position, Problem

MAX_REFERENCES = 60
_MAPPING_OF_A_REFERENCE = re.compile(r"(?<!\{)\{\s*resolve:")
_CUSTOM_RESOURCE = re.compile(r"Custom::.*|AWS::CloudFormation::CustomResource")

# Each resource type's properties that take an ssm-secure reference.
SECURE_PROPERTIES = {
    "AWS::DirectoryService::MicrosoftAD": ["Password"],
    "AWS::DirectoryService::SimpleAD": ["Password"],
    "AWS::ElastiCache::ReplicationGroup": ["AuthToken"],
    "AWS::IAM::User": ["LoginProfile.Password"],
    "AWS::KinesisFirehose::DeliveryStream": ["RedshiftDestinationConfiguration.Password"],
    "AWS::OpsWorks::App": ["AppSource.Password"],
    "AWS::OpsWorks::Stack": ["CustomCookbooksSource.Password", "RdsDbInstances.DbPassword"],
    "AWS::RDS::DBCluster": ["MasterUserPassword"],
    "AWS::RDS::DBInstance": ["MasterUserPassword"],
    "AWS::Redshift::Cluster": ["MasterUserPassword"],
}
# A reference in these sections is judged where it is used.
_DEFINITIONS = ("Parameters", "Mappings")
_RESOLVED_OUTSIDE_PROPERTIES = (("Resources", "Metadata"), ("Outputs", "Value"))
_LOOKUPS = {
    TextConsumer.FIND_IN_MAP: "a key of Fn::FindInMap",
    TextConsumer.SELECT: "the index of Fn::Select",
    TextConsumer.IMPORT_VALUE: "an export's name",
}


class FaultKind(str, Enum):
    """The kinds of fault. Each value is the id of a lint rule."""

    UNVERSIONED = "unversioned"
    LABEL = "label"  # `:latest` too
    EMPTY_VERSION = "empty-version"
    DEFAULT_VERSION = "default-version"
    MALFORMED = "malformed"
    STAGE_AND_VERSION = "stage-and-version"
    SPLIT = "split"
    USER_DATA = "user-data"  # Fn::Base64 and AWS::CloudFormation::Init too
    SECURE_PROPERTY = "secure-property"
    CUSTOM_RESOURCE = "custom-resource"
    NOT_RESOLVED = "not-resolved"  # conditions, macros, lookups, and sections that take no reference
    BACKSLASH = "backslash"
    TOO_MANY = "too-many"
    DEFAULT_NOT_TEXT = "default-not-text"
    RUNTIME = "runtime"

    @property
    def is_error(self) -> bool:
        """Whether the deploy fails or gets a wrong value. With any other fault the template deploys as written."""
        return self not in _WARNINGS


_WARNINGS = frozenset(
    {FaultKind.UNVERSIONED, FaultKind.EMPTY_VERSION, FaultKind.DEFAULT_VERSION, FaultKind.TOO_MANY, FaultKind.RUNTIME}
)
CURED_BY_PINNING = frozenset(
    {FaultKind.UNVERSIONED, FaultKind.LABEL, FaultKind.EMPTY_VERSION, FaultKind.DEFAULT_VERSION, FaultKind.SPLIT}
)


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing that is wrong in a template, with its fix."""

    kind: FaultKind
    at: Position
    message: str
    fix: str
    predicate: str = field(default="", compare=False)  # the message without the reference that starts it

    @property
    def problem(self) -> Problem:
        return Problem(at=self.at, message=self.message, fix=self.fix)


def template_faults(template: Template) -> list[Fault]:
    """Every fault that shows without values, in the order of the file."""
    faults = [fault for use in written_references(template) for fault in faults_of(use)]
    faults += template.derived(whole_template_faults)
    return sorted(dict.fromkeys(faults), key=lambda fault: fault.at.order)


def faults_of(use: ReferenceUse, *, but: FaultKind | None = None) -> list[Fault]:
    found = (*_of_text(use), *_of_destination(use))
    return [Fault(kind, use.at, f"{use.text} {what}", fix, what) for kind, what, fix in found if kind is not but]


def whole_template_faults(template: Template) -> tuple[Fault, ...]:
    faults = []
    for name, parameter in template.parameters.items():
        default = parameter.node.values.get("Default")
        if default is None or parameter.default is not None or _is_for_rain(default):
            continue
        what, fix = "a list or a mapping", "write it as text; a list's items are joined by commas"
        if call_of(default):
            what = "a function"
            fix = "bind the parameter in the manifest (`export:` reads an export), or use a reference where it is used"
        elif isinstance(default, Scalar):
            what, fix = "null", 'write "" for the empty text'
        message = f"the Default of {name} is {what}, and CloudFormation takes only text there"
        faults.append(Fault(FaultKind.DEFAULT_NOT_TEXT, template.document.at(default), message, fix))
    faults += _unquoted_with_one_brace(template)
    faults += _in_runtimes(template)
    counted = (use for use in written_references(template) if use.destination.section != "Mappings")
    positions = list(dict.fromkeys(use.at for use in counted))
    if len(positions) > MAX_REFERENCES:
        message = f"the template has {len(positions)} references, and AWS documents a limit of {MAX_REFERENCES}"
        fix = "move some resources to a nested stack, or pass values as parameters"
        faults.append(Fault(FaultKind.TOO_MANY, positions[MAX_REFERENCES], message, fix))
    return tuple(faults)


def _is_for_rain(node: Node) -> bool:
    """Whether it is a directive that rain replaces with text before CloudFormation sees the template."""
    return any(name.startswith(("!Rain::", "Rain::")) for name in (node.tag or "", *members(node)))


def _in_runtimes(template: Template) -> Iterator[Fault]:
    for use in written_references(template):
        if use.reference and use.destination.property == ("Runtime",) and _is_built_by_sam(template, use.destination):
            message = f"{use.text} is in {use.destination}, and `sam build` refuses a runtime that it does not know"
            yield Fault(FaultKind.RUNTIME, use.at, message, "write the runtime, or pass it as a parameter")


def _is_built_by_sam(template: Template, destination: TemplateDestination) -> bool:
    """SAM builds a function whose code is local. A SAM function that names no code has the template's folder."""
    resource = template.resources.get(destination.name) if destination.section == "Resources" else None
    properties = resource.properties if resource else {}
    if destination.type == "AWS::Lambda::Function":
        return is_local_path(text_of(properties.get("Code")) or "")
    if destination.type != "AWS::Serverless::Function" or "InlineCode" in properties:
        return False
    code = properties.get("CodeUri")
    return code is None or call_of(code) is not None or is_local_path(text_of(code) or "")


def _unquoted_with_one_brace(template: Template) -> Iterator[Fault]:
    """Find `{resolve:ssm:/a}`, which YAML reads as a mapping whose one key is the reference."""
    if not _MAPPING_OF_A_REFERENCE.search(template.document.text):
        return
    for node in template.derived(locations):
        if isinstance(node, Mapping) and node.flow and len(node.keys) == 1:
            text = "{" + next(iter(node.keys)) + "}"
            if any(span.parsed is ONE_BRACE for span in find_references(text)):
                message = (
                    f"{shown_malformed(text)} is malformed: with one brace and no quotes, YAML reads it as a mapping"
                )
                yield Fault(FaultKind.MALFORMED, template.document.at(node), message, ONE_BRACE.fix)


def in_user_data(use: ReferenceUse) -> bool:
    path = use.destination.path
    encoded = use.enclosing is not None and use.enclosing.by is TextConsumer.BASE64
    return encoded or _is_user_data(use.destination) or path[:2] == ("Metadata", "AWS::CloudFormation::Init")


def is_custom_resource(destination: TemplateDestination) -> bool:
    return bool(_CUSTOM_RESOURCE.fullmatch(destination.type))


def in_stack_set(destination: TemplateDestination) -> bool:
    return destination.type == "AWS::CloudFormation::StackSet" and destination.property[:1] == ("TemplateBody",)


def _is_user_data(destination: TemplateDestination) -> bool:
    """The key must be AWS's, and not the user's, as it is in an environment or a nested stack's parameters."""
    path = destination.property
    is_aws_key = path[:-1] in ((), ("LaunchTemplateData",)) or "LaunchSpecifications" in path
    return path[-1:] == ("UserData",) and is_aws_key and destination.type.startswith("AWS::")


def _of_text(use: ReferenceUse) -> Iterator[tuple[FaultKind, str, str]]:
    parsed = use.parsed
    pin = "list the template under `stacks` in the manifest, and deploy the pinned copy"
    if isinstance(parsed, Malformed):
        yield FaultKind.MALFORMED, f"is malformed: {parsed.why}", parsed.fix
    elif isinstance(parsed, SsmReference) and not parsed.is_versioned:
        if parsed.version:
            yield FaultKind.LABEL, "has no version number, and CloudFormation takes neither :latest nor a label", pin
        elif use.text.endswith(":}}"):
            yield FaultKind.EMPTY_VERSION, "has a colon and no version after it, a form that AWS does not document", pin
        elif use.in_default:
            yield FaultKind.DEFAULT_VERSION, "has no version, and AWS documents that one in a Default needs it", pin
        else:
            yield FaultKind.UNVERSIONED, "has no version, so a new value alone does not update the stack", pin
    elif isinstance(parsed, SecretReference):
        if parsed.version_id is None:
            yield FaultKind.UNVERSIONED, "has no version id, so a new value alone does not update the stack", pin
        elif parsed.stage and HOLE not in (parsed.stage, parsed.version_id):
            yield FaultKind.STAGE_AND_VERSION, "has both a stage and a version id", "keep one of the two"
        if str(parsed).endswith("\\}}"):
            yield FaultKind.BACKSLASH, "ends in a backslash, which CloudFormation cannot resolve", "rename the key"


def _of_destination(use: ReferenceUse) -> Iterator[tuple[FaultKind, str, str]]:
    destination, reference = use.destination, use.reference
    if isinstance(use.parsed, Malformed) or destination.section in _DEFINITIONS or in_stack_set(destination):
        return
    secure = isinstance(reference, SsmReference) and reference.secure
    secret, pass_value = use.is_secret, "pass the value itself"
    if use.under_split and not (secret and use.is_part_of_a_list):
        fix = "pass the value as a parameter, or deploy the pinned copy, which holds the value itself"
        what = "is under Fn::Split, which runs before references are resolved and so yields one item"
        if use.enclosing and "Type" in members(use.enclosing.node):
            what = "is given to a list parameter, which is split before references are resolved and so has one item"
        yield FaultKind.SPLIT, what, "use the secret whole, or store each item as a key of its own" if secret else fix
    if in_user_data(use):
        fix = "build the script with a `user_data` entry in the manifest, or have the instance read the value"
        where = "user data" if _is_user_data(destination) else "Fn::Base64"
        if destination.path[:1] == ("Metadata",):
            where = "AWS::CloudFormation::Init"
        what = f"is in {where} ({destination}), where CloudFormation does not resolve references"
        yield FaultKind.USER_DATA, what, fix
    elif context := text_only_context(use):
        what = f"is in {context} ({destination}), which sees its text and not its value"
        yield FaultKind.NOT_RESOLVED, what, pass_value
    elif secret and not destination.property:
        fix = "use a secret only in a resource's properties"
        yield FaultKind.NOT_RESOLVED, f"is in {destination}, where CloudFormation does not resolve secrets", fix
    elif not destination.property and (destination.section, *destination.path[:1]) not in _RESOLVED_OUTSIDE_PROPERTIES:
        what = f"is in {destination}, where CloudFormation does not resolve references"
        yield FaultKind.NOT_RESOLVED, what, pass_value
    elif secret and is_custom_resource(destination):
        what = f"is in a custom resource ({destination}), which cannot take a secret reference"
        yield FaultKind.CUSTOM_RESOURCE, what, "pass the secret's name, and let the resource's handler read it"
    elif secure and ".".join(destination.property) not in SECURE_PROPERTIES.get(destination.type, ()):
        what = (
            f"is in {destination}, and ssm-secure works only in the password properties of RDS, Redshift, "
            "Directory Service, ElastiCache, IAM users, Firehose and OpsWorks"
        )
        fix = "keep the value in Secrets Manager, or pass its name and read it at run time"
        yield FaultKind.SECURE_PROPERTY, what, fix


def text_only_context(use: ReferenceUse) -> str | None:
    """The place, such as a condition, that sees the reference's text and never its value."""
    if use.destination.section == "Conditions":
        return "a condition"
    if use.destination.section == "Rules":
        return "a rule"
    if use.destination.in_macro:
        return "a macro's parameters"
    return _LOOKUPS.get(use.enclosing.by) if use.enclosing else None
