"""The Terraform types that read or write a source."""

from typing import Literal, NamedTuple

from bridge.model.address import EXPORT, SECRET, SSM, SSM_PATH
from bridge.model.reads import STACK_OUTPUT, TERRAFORM_OUTPUT
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Block


class SourceType(NamedTuple):
    """What the data source and the resource of one type do with a source."""

    kind: str
    named_by: tuple[str, ...] = ()  # the arguments that may hold the source's name; the first that is set counts
    # The data source's arguments whose effect the manifest can keep. Empty where there is no data source.
    arguments: tuple[str, ...] = ()
    # Its resource creates the source, gives a secret its value, or changes a secret in another way.
    writes: Literal["source", "value", "settings"] | None = None
    values: tuple[str, ...] = ()  # the resource's arguments that may hold the value
    is_metadata: bool = False  # its data source gives a secret's name and ARN, and not its value
    may_be_ephemeral: bool = False  # the manifest can stand in for its ephemeral block too

    @property
    def has_outputs(self) -> bool:
        return self.kind in (STACK_OUTPUT, TERRAFORM_OUTPUT)

    def name_argument(self, block: Block) -> str | None:
        return next((name for name in self.named_by if name in block.attributes), None)


SOURCE_TYPES = {
    "aws_ssm_parameter": SourceType(
        SSM, ("name", "arn"), ("name", "with_decryption"), "source", ("value", "insecure_value", "value_wo")
    ),
    "aws_ssm_parameters_by_path": SourceType(SSM_PATH, ("path",), ("path", "recursive", "with_decryption")),
    "aws_secretsmanager_secret": SourceType(
        SECRET, ("name", "arn", "name_prefix"), ("name", "arn"), "source", is_metadata=True
    ),
    "aws_secretsmanager_secret_version": SourceType(
        SECRET,
        ("secret_id",),
        ("secret_id", "version_stage"),
        "value",
        ("secret_string", "secret_binary", "secret_string_wo"),
        may_be_ephemeral=True,
    ),
    "aws_secretsmanager_secret_rotation": SourceType(SECRET, ("secret_id",), writes="settings"),
    "aws_secretsmanager_secret_version_stage": SourceType(SECRET, ("secret_id",), writes="settings"),
    "aws_cloudformation_stack": SourceType(STACK_OUTPUT, ("name",), ("name",), "source"),
    "aws_cloudformation_export": SourceType(EXPORT, ("name",), ("name",)),
    "aws_ami": SourceType("ami", arguments=("owners", "most_recent", "filter")),
    "terraform_remote_state": SourceType(TERRAFORM_OUTPUT, arguments=("backend", "config", "workspace")),
}


def source_type(block: Block) -> SourceType | None:
    is_typed = block.kind in ("resource", "data", "ephemeral") and len(block.labels) == 2
    return SOURCE_TYPES.get(block.labels[0]) if is_typed else None


def lookup_blocks(module: Module) -> list[Block]:
    """The data and ephemeral blocks that the manifest can stand in for."""
    return [
        block
        for block in (*module.of_kind("data"), *module.of_kind("ephemeral"))
        if (type := source_type(block)) and (type.arguments if block.kind == "data" else type.may_be_ephemeral)
    ]
