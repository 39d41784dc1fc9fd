"""One spec for each kind of source. A spec's kind is the field that names what to read."""

import posixpath
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, WithJsonSchema, model_validator

from bridge.manifest.field_types import AnyText, NonEmptyText, Section, TextOrTexts, matching
from bridge.model.address import EXPORT, ONE_LEVEL, SECRET, SSM, SSM_PATH, USER_DATA, Address

if TYPE_CHECKING:
    from typing_extensions import Self

Expand = Callable[[str], str]
SPECS: dict[str, type["Spec"]] = {}  # by kind
IMAGE_FILTER = "filter."  # in an image's address, the start of each selector that is a filter
# The name, the state and the id of an image are already filters of ours.
IMAGE_FILTER_NAME = re.compile(r"(?!(name|state|image-id)$)[A-Za-z0-9:._/-]+")

# A version and a stack's output may be made of variables, so they stay text.
_Version = Annotated[
    str,
    matching(r"[1-9][0-9]{0,17}|.*\$\{.*", "a whole number from 1"),
    WithJsonSchema({"type": ["integer", "string"]}),
]
_StackOutput = Annotated[str, matching(r".+\..+|.*\$\{.*", "STACK.OUTPUT")]
_JsonKey = Annotated[str, matching(r"[^:]+", "a key with no colon")]
_Owners = Annotated[tuple[AnyText, ...], Field(min_length=1)]


class Spec(Section):
    """A subclass that sets `kind` is a source kind. Its other class variables say what the kind has."""

    kind: ClassVar[str]
    has_address: ClassVar[bool] = True  # and so a lock entry
    has_versions: ClassVar[bool] = False  # `update --to` can choose one, and `status` checks that it still exists
    has_reference: ClassVar[bool] = False  # a dynamic reference can read it
    may_turn_secret: ClassVar[bool] = False  # at its source, as when a String becomes a SecureString
    # Another deployment makes it, so it may not exist yet. A root gets it only by listing its key.
    is_output: ClassVar[bool] = False
    takes_sensitive: ClassVar[bool] = False  # it has the field `sensitive`

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        cls.takes_sensitive = "sensitive" in cls.model_fields
        if "kind" in vars(cls):
            SPECS[cls.kind] = cls

    @property
    def is_marked_harmless(self) -> bool:
        """Tell whether the key has `sensitive: false`, so that its value may be committed."""
        return getattr(self, "sensitive", None) is False


class Decodable(Spec):
    decode: bool = Field(
        default=False,
        description="If true, a base64, gzip or MIME value is unpacked, and the key gives the readable text.",
    )


class Defaultable(Spec):
    default: TextOrTexts | None = Field(
        default=None,
        description="The value to use, with a warning, while the source does not exist. Any other failure, such as a "
        "denied call or a missing label, is still an error.",
    )


class AlwaysPlain(Spec):
    """No dynamic reference can read these kinds of source, so their values cannot be passed as secrets."""

    sensitive: bool | None = Field(
        default=None,
        description="Set this to false if the value is taken for a credential, and may be committed. It cannot be "
        "true.",
    )

    @model_validator(mode="after")
    def _check_not_sensitive(self) -> "Self":
        if self.sensitive:
            raise ValueError("cannot be sensitive, as no reference can read it: keep a credential in Secrets Manager")
        return self


class AwsSpec(Spec):
    region: NonEmptyText | None = Field(
        default=None, description="The region to read from, in place of the one that is being deployed to."
    )
    profile: NonEmptyText | None = Field(
        default=None, description="The AWS profile to read with, in place of the environment's profile and role."
    )
    role_arn: NonEmptyText | None = Field(
        default=None,
        description="An IAM role to assume for this read. It is assumed from the profile, if there is one.",
    )

    def address(self, expand: Expand) -> Address:
        return Address.of(self.kind, expand(getattr(self, self.kind)))


class SsmSpec(AwsSpec, Decodable, Defaultable):
    kind = SSM
    has_versions = has_reference = may_turn_secret = True
    ssm: NonEmptyText = Field(
        description="The name of a parameter in Parameter Store. Give its ARN if another account shares it with you."
    )
    label: NonEmptyText | None = Field(
        default=None,
        description="Take the version that has this label, in place of the latest. It cannot be used with `version`.",
    )
    version: _Version | None = Field(default=None, description="Take this version, in place of the latest.")
    min_version: _Version | None = Field(
        default=None,
        description="The oldest version to accept. An older one is an error, whether it comes from AWS or from a "
        "reverted lock.",
    )
    sensitive: bool | None = Field(
        default=None,
        description="If true, a String parameter is treated as a secret, so its value is not stored or shown. If "
        "false, its value may be committed, even if it is taken for a credential.",
    )

    @model_validator(mode="after")
    def _check_fields_agree(self) -> "Self":
        if self.label and self.version:
            raise ValueError("takes label or version, not both")
        if self.sensitive and (self.default is not None or self.decode):
            raise ValueError("is sensitive, so it gives no value and takes neither default nor decode")
        return self

    def address(self, expand: Expand) -> Address:
        label, version = self.label and expand(self.label), self.version and expand(self.version)
        return Address.of(self.kind, expand(self.ssm), label=label, version=version)


class SsmPathSpec(AwsSpec, Decodable):
    kind = SSM_PATH
    may_turn_secret = True
    ssm_path: NonEmptyText = Field(
        description="A path in Parameter Store. Each parameter below it becomes a key: under the key `Flags`, "
        "`.../a/b-c` becomes `FlagsABC`."
    )
    sensitive: bool | None = Field(default=None, description="As for `ssm`, for every parameter below the path.")
    allow_empty: bool = Field(
        default=False, description="If true, it is no error that the path has no parameter below it."
    )
    recursive: bool = Field(default=True, description="If false, only the parameters directly below the path are read.")

    def address(self, expand: Expand) -> Address:
        return Address.of(self.kind, expand(self.ssm_path).rstrip("/") or "/", **({} if self.recursive else ONE_LEVEL))


class SecretSpec(AwsSpec):
    kind = SECRET
    has_versions = has_reference = True
    secret: NonEmptyText = Field(
        description="The name or ARN of a secret in Secrets Manager. The key gives a reference to it, and never its "
        "value."
    )
    key: _JsonKey | None = Field(
        default=None, description="For a secret that holds JSON, the JSON key to take, such as `password`."
    )
    stage: NonEmptyText | None = Field(
        default=None, description="Take the version that has this staging label, in place of `AWSCURRENT`."
    )
    pin: bool | None = Field(
        default=None,
        description="By default, a secret is pinned to a version unless it rotates. Set this to true to pin it even "
        "then, or to false never to pin it.",
    )

    def address(self, expand: Expand) -> Address:
        return secret_address(expand(self.secret), self.stage and expand(self.stage))


class ValueSpec(Decodable):
    kind = "value"
    has_address = False
    value: TextOrTexts = Field(
        description="The value itself: text, or a list of texts. It is not locked, because git already keeps its "
        "versions."
    )


class CloudFormationSpec(AwsSpec, Decodable, Defaultable, AlwaysPlain):
    is_output = True
    allow_question_marks: bool = Field(
        default=False,
        description="If true, a `?` in the value is no error. CloudFormation returns `?` for each character that is "
        "not ASCII, so it can be a sign of damage.",
    )


class StackOutputSpec(CloudFormationSpec):
    kind = "stack_output"
    stack_output: _StackOutput = Field(
        description="An output of a deployed CloudFormation stack, written as `STACK.OUTPUT`."
    )


class ExportSpec(CloudFormationSpec):
    kind = EXPORT
    export: NonEmptyText = Field(description="The name of a CloudFormation export.")


class TerraformOutputSpec(AwsSpec, Decodable, Defaultable, AlwaysPlain):
    kind = "terraform_output"
    is_output = may_turn_secret = True
    terraform_output: NonEmptyText = Field(
        description="The name of an output in a Terraform or OpenTofu state. It needs either `root` or `state`."
    )
    state: NonEmptyText | None = Field(
        default=None, description="The state that holds the output: a local file or `s3://bucket/key`."
    )
    root: NonEmptyText | None = Field(
        default=None,
        description="The root that has the output, as it is named under `terraform`. Use it in place of `state`.",
    )

    @model_validator(mode="after")
    def _check_one_state(self) -> "Self":
        if not (self.state or self.root):
            raise ValueError("needs state or root")
        if self.state and self.root:
            raise ValueError("takes state or root, not both")
        if self.root and (self.region or self.profile or self.role_arn):
            raise ValueError("has a root, so region, profile and role_arn belong in that root's state")
        return self

    def address(self, expand: Expand) -> Address:
        """A root is named by its key alone, so a lock holds on every machine, however the state is reached."""
        name = expand(self.terraform_output)
        if self.root:
            return Address.of(self.kind, name, root=expand(self.root))
        return Address.of(self.kind, name, state=state_location(expand(self.state or "")))


class LambdaLayerSpec(AwsSpec, Decodable):
    kind = "lambda_layer"
    has_versions = True
    lambda_layer: NonEmptyText = Field(
        description="The name or ARN of a Lambda layer. The key gives the ARN of its newest version."
    )


class AmiSpec(AwsSpec, Decodable):
    kind = "ami"
    has_versions = True
    ami: NonEmptyText = Field(
        description="A pattern for the name of an EC2 image. The key gives the id of the newest available image that "
        "matches."
    )
    owners: _Owners = Field(description="Who may own the image: account ids, `self` or `amazon`.")
    filters: dict[str, NonEmptyText] = Field(
        default={},
        description="More EC2 filters, such as `{architecture: arm64}`. Put commas between the values of one filter.",
    )

    @model_validator(mode="after")
    def _check_filter_names(self) -> "Self":
        for name in self.filters:
            if not IMAGE_FILTER_NAME.fullmatch(name):
                raise ValueError(f"cannot filter by {name!r}")
        return self

    def address(self, expand: Expand) -> Address:
        filters = {IMAGE_FILTER + name: expand(values) for name, values in self.filters.items()}
        owners = ",".join(sorted(set(map(expand, self.owners))))
        return Address.of(self.kind, expand(self.ami), owners=owners, **filters)


class UserDataSpec(AlwaysPlain):
    kind = USER_DATA
    user_data: TextOrTexts = Field(
        description="The path of a script for EC2 user data. The files of a list become the parts of one MIME message."
    )
    gzip: bool = Field(default=False, description="If true, the user data is compressed for EC2.")
    merge: bool | None = Field(
        default=None,
        description="Needed where several cloud-config parts have the same setting. If true, cloud-init joins them. If "
        "false, the last part's setting replaces the others.",
    )

    @model_validator(mode="after")
    def _check_has_file(self) -> "Self":
        if not self.user_data:
            raise ValueError("names no file")
        return self

    @property
    def is_multipart(self) -> bool:
        return not isinstance(self.user_data, str)

    def files(self, expand: Expand) -> list[str]:
        names = [self.user_data] if isinstance(self.user_data, str) else self.user_data
        return [posixpath.normpath(expand(name)) for name in names]

    def address(self, expand: Expand) -> Address:
        gzip, mime = "true" if self.gzip else None, "true" if self.is_multipart else None
        merge = "true" if self.merge else None
        return Address.of(self.kind, ",".join(self.files(expand)), gzip=gzip, mime=mime, merge=merge)


def spec_of(address: Address) -> type[Spec]:
    return SPECS.get(address.kind, Spec)


def secret_address(secret_id: str, stage: str | None) -> Address:
    return Address.of(SECRET, secret_id, stage=None if stage == "AWSCURRENT" else stage or None)


def state_location(text: str) -> str:
    return text if "://" in text else posixpath.normpath(text)


def image_filters(address: Address) -> dict[str, str]:
    return {name.removeprefix(IMAGE_FILTER): text for name, text in address.selectors if name.startswith(IMAGE_FILTER)}
