"""The rules. Their ids are a public contract, and the list in docs/reference/lint.md is written from this one."""

from dataclasses import dataclass
from typing import Literal

from bridge.cloudformation.references.faults import MAX_REFERENCES, FaultKind


@dataclass(frozen=True, kw_only=True, slots=True)
class Rule:
    kind: FaultKind
    summary: str
    details: str  # Markdown
    example: str  # a whole template that breaks this rule and no other

    @property
    def id(self) -> str:
        return self.kind.value

    @property
    def level(self) -> Literal["error", "warning"]:
        return "error" if self.kind.is_error else "warning"


def _resource(resource_type: str, *properties: str) -> str:
    lines = "".join(f"      {line}\n" for line in properties)
    return f"Resources:\n  Example:\n    Type: {resource_type}\n    Properties:\n{lines}"


def _topic(name: str) -> str:
    return _resource("AWS::SNS::Topic", f"DisplayName: {name}")


_ALL = (
    Rule(
        kind=FaultKind.UNVERSIONED,
        summary="A reference has no version",
        details=(
            "CloudFormation compares a reference's text, not its value, so after the value changes a deploy answers "
            '"No updates are to be performed". Lint does not report this in a template that a manifest pins, nor for '
            "a secret that the stack itself creates, which has no version before the deploy."
        ),
        example=_topic("'{{resolve:ssm:/app/name}}'"),
    ),
    Rule(
        kind=FaultKind.LABEL,
        summary="A reference ends in `:latest` or a label",
        details=(
            "CloudFormation takes only a version number after the name. Pinning puts the number there, so in a "
            "template that a manifest pins this is reported only where pinning skips the reference."
        ),
        example=_topic("'{{resolve:ssm:/app/name:stable}}'"),
    ),
    Rule(
        kind=FaultKind.EMPTY_VERSION,
        summary="A reference ends in a colon with no version",
        details=(
            "AWS documents no such form and cfn-lint refuses it, though a public template has it. Pinning puts the "
            "number there, so in a template that a manifest pins this is reported only where pinning skips the "
            "reference."
        ),
        example=_topic("'{{resolve:ssm:/app/name:}}'"),
    ),
    Rule(
        kind=FaultKind.DEFAULT_VERSION,
        summary="A reference in a parameter's `Default` has no version",
        details=(
            "AWS documents that an `ssm` reference there needs one, though public templates go without. In a template "
            "that a manifest pins this is reported only where pinning skips the reference."
        ),
        example="Parameters:\n  Name:\n    Type: String\n    Default: '{{resolve:ssm:/app/name}}'\n"
        + _topic("!Ref Name"),
    ),
    Rule(
        kind=FaultKind.MALFORMED,
        summary="A reference is malformed",
        details=(
            "A single brace, or a space after the braces, makes it plain text, which is deployed as it stands. Also "
            "reported: an unknown service, missing braces, a name or an ARN of the wrong shape, and `${...}` outside "
            "`Fn::Sub`. Inline code that only builds such a text is not reported."
        ),
        example=_topic("'{{ resolve:ssm:/app/name:3 }}'"),
    ),
    Rule(
        kind=FaultKind.STAGE_AND_VERSION,
        summary="A secret reference has both a stage and a version id",
        details="A `secretsmanager` reference takes one of the two.",
        example=_resource(
            "AWS::RDS::DBInstance",
            "MasterUserPassword: '{{resolve:secretsmanager:app/db:SecretString:password:AWSCURRENT:4f9c}}'",
        ),
    ),
    Rule(
        kind=FaultKind.SPLIT,
        summary="`Fn::Split` takes a reference",
        details=(
            "CloudFormation splits before it resolves, so the list has one item. The pinned copy holds the value "
            "itself, so in a template that a manifest pins this is reported only where pinning skips the reference, "
            "as it does a secret. A secret that is one item of a longer text is not reported."
        ),
        example=_resource("AWS::EC2::Instance", "SecurityGroupIds: !Split [',', '{{resolve:ssm:/app/groups:3}}']"),
    ),
    Rule(
        kind=FaultKind.USER_DATA,
        summary="A reference is in user data",
        details=(
            "AWS documents that references do not work in `UserData` or `AWS::CloudFormation::Init`, and "
            "`Fn::Base64` encodes a reference's text. A `user_data` entry in the manifest puts values in a script."
        ),
        example=_resource("AWS::EC2::Instance", "UserData: !Base64 'echo {{resolve:ssm:/app/host:3}}'"),
    ),
    Rule(
        kind=FaultKind.SECURE_PROPERTY,
        summary="`ssm-secure` is in a property that does not take it",
        details=(
            "It works only in the password properties of RDS, Redshift, Directory Service, ElastiCache, IAM users, "
            "Firehose and OpsWorks. A `secretsmanager` reference works in other properties too."
        ),
        example=_resource(
            "AWS::Lambda::Function", "Environment:", "  Variables:", "    TOKEN: '{{resolve:ssm-secure:/app/token:3}}'"
        ),
    ),
    Rule(
        kind=FaultKind.CUSTOM_RESOURCE,
        summary="A secret reference is in a custom resource",
        details="CloudFormation resolves neither `ssm-secure` nor `secretsmanager` references for a custom resource.",
        example=_resource("Custom::User", "Password: '{{resolve:ssm-secure:/app/password:3}}'"),
    ),
    Rule(
        kind=FaultKind.NOT_RESOLVED,
        summary="A reference is where CloudFormation does not resolve it",
        details=(
            "Conditions, rules, macros, the keys of `Fn::FindInMap`, the index of `Fn::Select` and an export's name "
            "see the reference's text. A secret is resolved only in a resource's properties."
        ),
        example=_topic("!ImportValue '{{resolve:ssm:/app/export:3}}'"),
    ),
    Rule(
        kind=FaultKind.BACKSLASH,
        summary="A reference ends in a backslash",
        details="AWS documents that CloudFormation cannot resolve such a reference.",
        example=_topic("'{{resolve:secretsmanager:app/db:SecretString:name::4f9c\\}}'"),
    ),
    Rule(
        kind=FaultKind.TOO_MANY,
        summary=f"A template has more than {MAX_REFERENCES} references",
        details=(
            f"AWS documents a limit of {MAX_REFERENCES}. Public templates exceed it, so it may not be enforced. "
            "The finding stands at the first reference past the limit."
        ),
        example=_resource(
            "AWS::SNS::Topic",
            "Tags:",
            *(f"  - {{Key: k{n}, Value: '{{{{resolve:ssm:/app/tag{n}:1}}}}'}}" for n in range(1, MAX_REFERENCES + 2)),
        ),
    ),
    Rule(
        kind=FaultKind.DEFAULT_NOT_TEXT,
        summary="A parameter's `Default` is a function, or otherwise not text",
        details=(
            "CloudFormation runs no function in `Parameters`. An `export:` entry in the manifest binds a parameter "
            "to an export, and a reference can take its name from `Fn::ImportValue`."
        ),
        example=(
            "Parameters:\n  Name:\n    Type: AWS::SSM::Parameter::Value<String>\n    Default: !ImportValue name-path\n"
            + _topic("!Ref Name")
        ),
    ),
    Rule(
        kind=FaultKind.RUNTIME,
        summary="A reference is in the `Runtime` of a function that SAM builds",
        details=(
            "`sam build` chooses how to build a function by its runtime, and resolves no reference. A function with "
            "inline code, or with code in S3, is not reported."
        ),
        example=_resource("AWS::Serverless::Function", "CodeUri: src/", "Runtime: '{{resolve:ssm:/app/runtime:3}}'"),
    ),
)
RULES = {rule.id: rule for rule in _ALL}
RULE_OF_KIND = {rule.kind: rule for rule in _ALL}
