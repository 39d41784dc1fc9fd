"""The manifest's sections other than `parameters`, as they are written."""

from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainValidator, ValidationError, WithJsonSchema

from bridge.manifest.field_types import (
    AnyText,
    NameOrNames,
    Names,
    NonEmptyText,
    Regions,
    Section,
    TextOrTexts,
    matching,
)

FORMAT = 1


def _as_number(written: object) -> float:
    """Read a number as Python does. pydantic's own reading also takes slips such as `1_.5`."""
    if isinstance(written, str) and written.strip().isascii():
        with suppress(ValueError):
            return float(written)
    raise ValueError("must be a number")


# A manifest that names another format is refused before its sections are read.
_Format = Annotated[int, WithJsonSchema({"const": FORMAT, "type": "integer"})]
_Rate = Annotated[float, Field(ge=0.1, allow_inf_nan=False), BeforeValidator(_as_number)]
_Account = Annotated[str, matching(r"[0-9]{12}", "12 digits"), WithJsonSchema({"type": ["string", "integer"]})]


class Settings(Section):
    version: _Format = Field(description="The version of the manifest's format, which is always 1.")
    max_rate: _Rate | None = Field(
        default=None,
        description="The most Parameter Store calls to make a second, in each account and region. The default is 20.",
    )


class Environment(Section):
    extends: NonEmptyText | None = Field(
        default=None, description="Another environment, whose settings, vars and per-key overrides this one inherits."
    )
    regions: Regions = Field(
        default=(),
        description="The regions that the environment runs in. It must have at least one, here or through `extends`.",
    )
    locked: bool = Field(
        default=False,
        description="If true, values come from the lock and move only when you run `update`. Otherwise, every run "
        "takes the latest values from AWS.",
    )
    account: _Account | None = Field(
        default=None,
        description="The id of the environment's AWS account. Credentials or a lock of any other account are refused.",
    )
    profile: str | None = Field(
        default=None, description="The AWS profile to read with. `--profile` and `--no-profile` replace it."
    )
    role_arn: str | None = Field(
        default=None, description="An IAM role to assume for reading. It is assumed from `profile`, if there is one."
    )
    vars: dict[str, AnyText | None] = Field(
        default={},
        description="Your own variables, which you use as `${name}`. One may use another. Using one that is left blank "
        "is an error.",
    )


class LiteralBinding(Section):
    value: TextOrTexts = Field(description="The text, or the list of texts, to pass as it is.")


def _key_or_literal(written: object) -> str | LiteralBinding:
    """A binding gets only its last error, so a misspelled `value` is not also called missing."""
    if isinstance(written, str) and written:
        return written
    try:
        return LiteralBinding.model_validate(written)
    except ValidationError as cause:
        raise ValidationError.from_exception_data(cause.title, cause.errors()[-1:]) from None  # type: ignore[arg-type]


_KeyOrLiteral = Annotated[
    str | LiteralBinding, PlainValidator(_key_or_literal, json_schema_input_type=NonEmptyText | LiteralBinding)
]


class StackSection(Section):
    template: NonEmptyText | None = Field(default=None, description="The path of the CloudFormation or SAM template.")
    cdk: NonEmptyText | None = Field(
        default=None,
        description="For a CDK app, in place of `template`: the folder that `cdk synth` writes, such as `cdk.out`.",
    )
    select: NameOrNames = Field(
        default=(),
        description="Globs that choose among the CDK app's stacks. The default is all that fit the account and the "
        "region.",
    )
    name: NonEmptyText | None = Field(
        default=None,
        description="The stack's name in CloudFormation. The default is the name in its samconfig or Git sync file, or "
        "else `<key>-${env}`.",
    )
    environments: Names | None = Field(
        default=None, description="The environments that the stack is deployed in. The default is all of them."
    )
    regions: Regions | None = Field(
        default=None,
        description="The regions that the stack is deployed in. The default is all of each environment's regions.",
    )
    parameters: dict[str, _KeyOrLiteral] = Field(
        default={},
        description="What to give the template parameters whose names match no key. Write `Name: Key`, `Name: "
        "Key.version` (or `.ref`, `.name`, `.arn`, `.base64`), or `Name: {value: text}`.",
    )
    supplied: NameOrNames = Field(
        default=(),
        description="Globs of the template parameters that your pipeline passes. They need no value, and are neither "
        "written nor compared.",
    )
    parameter_file: NameOrNames = Field(
        default=(),
        description="An existing parameter file or samconfig to take more values from. The files of a list apply in "
        "order.",
    )
    config_env: NonEmptyText | None = Field(
        default=None, description="The section of the samconfig to read. The default is the environment's name."
    )
    nested: dict[str, NonEmptyText] = Field(
        default={},
        description="For each nested stack whose template is in S3, its logical id and the path of its local template.",
    )
    unpinned: Names = Field(
        default=(), description="Globs of parameter and secret names. References to them are left without a version."
    )
    pinned: Names = Field(
        default=(),
        description="Globs of parameter and secret names. References to them are pinned, even where a new version can "
        "replace the resource, or where Fn::Split then gives another result. A secret with no key is listed by its "
        "full name.",
    )
    pin_secrets: bool = Field(
        default=True,
        description="If false, a secret is pinned only if a key names it.",
        json_schema_extra={"deprecated": True},
    )
    restart: NameOrNames = Field(
        default=(),
        description="Globs of the logical ids of the ECS task definitions to stamp. Without it, all are stamped; `[]` "
        "stamps none.",
    )
    stamp: bool = Field(
        default=True,
        description="Set this to false to give no resource a stamp, apart from the task definitions under `restart`. "
        "What a stamp would carry to running code then floats.",
    )


class StateSection(Section):
    path: NonEmptyText = Field(
        description="A local file or `s3://bucket/key`. Write the path of the default workspace, even if the root uses "
        "another."
    )
    region: NonEmptyText | None = Field(default=None, description="The region of the S3 bucket.")
    profile: NonEmptyText | None = Field(default=None, description="The AWS profile to read the state with.")
    role_arn: NonEmptyText | None = Field(default=None, description="An IAM role to assume for reading the state.")
    workspace_key_prefix: str = Field(
        default="env:", description="The S3 backend's setting of the same name. The default is `env:`."
    )


def _state_as_mapping(written: object) -> object:
    if isinstance(written, list):
        raise ValueError("must be text, or a mapping with path")
    if isinstance(written, dict) and (blank := [name for name, text in written.items() if text is None]):
        raise ValueError(f"has a blank {blank[0]}")
    return {"path": written} if isinstance(written, str) else written


_StatePath = Annotated[str, Field(description="A local file or `s3://bucket/key`: short for `path: ...`.")]
_StateOrPath = Annotated[
    StateSection, BeforeValidator(_state_as_mapping, json_schema_input_type=_StatePath | StateSection)
]


class RootSection(Section):
    dir: NonEmptyText = Field(description="The folder of the root module, or of a Terragrunt unit.")
    snapshot: NonEmptyText | None = Field(
        default=None,
        description="The path of a JSON file that `lock` writes the root's values to. Terraform can read it on a "
        "machine without Python.",
    )
    cli: Literal["terraform", "tofu", "terragrunt"] | None = Field(
        default=None,
        description="The program that runs the root. If there is no `state`, parambridge asks this program for the "
        "state, which works with any backend.",
    )
    workspace: NonEmptyText | None = Field(default=None, description="The Terraform workspace whose state is read.")
    state: _StateOrPath | None = Field(
        default=None,
        description="Where the root's state is: a local file, `s3://bucket/key`, or a mapping with `path`. `status` "
        "reads it, and so do keys that have `root`.",
    )
    environments: Names | None = Field(
        default=None, description="The environments that the root is applied in. The default is all of them."
    )
    regions: Regions | None = Field(
        default=None,
        description="The regions that the root is applied in. The default is all of each environment's regions.",
    )
    keys: Names | None = Field(
        default=None,
        description="The keys that the root reads, or globs of them; `[]` is none. The default is every key except "
        "those of `stack_output`, `export` and `terraform_output`, which may not exist yet, and those that wait "
        "for their publisher.",
    )
    optional_keys: NameOrNames = Field(
        default=(),
        description="More keys, each of which is read only in the environments that have it. If there is no `keys`, "
        "the root reads only these.",
    )
    variables: dict[str, _KeyOrLiteral] = Field(
        default={},
        description="What `tfvars` gives the variables whose names match no key. Write them like a stack's "
        "`parameters`, as in `db_address: DbHost`.",
    )
