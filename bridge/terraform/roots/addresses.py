"""The address that a data source reads, and that of a Terraform state."""

import os
import re
from pathlib import Path

from bridge.manifest.specs import IMAGE_FILTER, IMAGE_FILTER_NAME, secret_address
from bridge.model.address import ONE_LEVEL, Address, split_selector
from bridge.terraform.evaluation.module_scope import ModuleScope, flag, optional_text, required_text, texts_of
from bridge.terraform.evaluation.values import (
    ACCOUNT,
    REGION,
    Cause,
    HclValue,
    SecretId,
    UnknownValue,
    known,
    name_problem,
    text_or_none,
)
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.roots.providers import KEEP, OTHER_ACCESS, Refused, connection_of, names_credentials, provider_of
from bridge.terraform.roots.source_types import SOURCE_TYPES

_COMMON_ARGUMENTS = {"provider", "region", "count", "for_each", "depends_on", "lifecycle"}
_VERSION = re.compile(r"[1-9][0-9]*")


def address_of(scope: ModuleScope, block: Block) -> Address:
    """What a data source reads. That of a stack or a state lacks the output's name; a local path is absolute."""
    written = {*block.attributes, *(inner.kind for inner in block.blocks)}
    if extra := sorted(written - {*SOURCE_TYPES[block.labels[0]].arguments, *_COMMON_ARGUMENTS}):
        raise Refused(f"the manifest has nothing like its {extra[0]}")
    if block.labels[0] == "terraform_remote_state":
        return remote_state(scope, block)
    return _named(scope, block).changed(**connection_of(scope, block, with_blanks=True))


def has_known_name(scope: ModuleScope, block: Block) -> bool:
    """Whether the files say what it reads, even if the manifest cannot read that."""
    try:
        remote_state(scope, block) if block.labels[0] == "terraform_remote_state" else _named(scope, block)
    except (UnknownValue, RecursionError) as cause:
        return isinstance(cause, Refused)
    return True


def read_data(scope: ModuleScope, block: Block, attribute: str) -> HclValue:
    """What another data source's attribute is, where that follows from the code alone."""
    match block.labels[0], attribute:
        case "aws_secretsmanager_secret", "id" | "arn" | "name":
            return SecretId(address_of(scope, block))
        case "aws_region", "name" | "id" | "region" if block.attributes.keys() <= {"provider"}:
            return connection_of(scope, block)["region"] or REGION
        case "aws_caller_identity", "account_id" | "id" if not names_credentials(provider_of(scope, block)[1]):
            return ACCOUNT
    reason = f"it depends on data.{'.'.join(block.labels)}.{attribute}, which only a plan knows"
    raise UnknownValue(reason, cause=Cause.RESOURCE)


def _checked(address: Address) -> Address:
    if problem := name_problem(address.kind, address.name):
        raise Refused(problem.message, problem.fix or KEEP)
    return address


def _named(scope: ModuleScope, block: Block) -> Address:
    match block.labels[0]:
        case "aws_ssm_parameter":
            return _parameter(required_text(scope, block, "name"))
        case "aws_ssm_parameters_by_path":
            path = required_text(scope, block, "path").rstrip("/") or "/"
            return _checked(Address.of("ssm_path", path, **({} if flag(scope, block, "recursive") else ONE_LEVEL)))
        case "aws_secretsmanager_secret":
            return Address.of("secret", optional_text(scope, block, "arn") or required_text(scope, block, "name"))
        case "aws_secretsmanager_secret_version":
            return secret_address(_secret_id(scope, block), optional_text(scope, block, "version_stage"))
        case "aws_cloudformation_stack":
            return Address.of("stack_output", required_text(scope, block, "name") + ".")
        case "aws_cloudformation_export":
            return Address.of("export", required_text(scope, block, "name"))
    return _image(scope, block)


def _parameter(text: str) -> Address:
    if text.endswith(":") or not (parts := split_selector(text)):
        raise Refused("its name is not a parameter's name")
    name, selector = parts
    option = "version" if _VERSION.fullmatch(selector) else "label"
    return _checked(Address.of("ssm", name, **{option: selector or None}))


def _secret_id(scope: ModuleScope, block: Block) -> str:
    secret = scope.argument(block, "secret_id")
    if not isinstance(secret, SecretId):
        return required_text(scope, block, "secret_id")
    if secret.address != Address.of("secret", secret.address.name, **connection_of(scope, block, with_blanks=True)):
        raise Refused("it reads through another provider than the secret's own data source")
    return secret.address.name


def _image(scope: ModuleScope, block: Block) -> Address:
    pairs = [(required_text(scope, rule, "name"), texts_of(scope, rule, "values")) for rule in block.of_kind("filter")]
    filters = {name: values for name, values in pairs if (name, values) != ("state", ["available"])}
    is_each_once = len({name for name, _ in pairs}) == len(pairs)
    names, owners = filters.pop("name", []), texts_of(scope, block, "owners")
    if not owners and filters.get("owner-alias") in (["amazon"], ["aws-marketplace"]):
        owners = filters.pop("owner-alias")
    owners = owners or filters.pop("owner-id", [])
    if len(names) != 1 or not names[0] or not owners or not all(owners) or not is_each_once:
        raise Refused("an ami entry takes one name pattern, owners, and each filter once")
    for name, values in filters.items():
        are_plain = all(value and "," not in value for value in values)
        if not (IMAGE_FILTER_NAME.fullmatch(name) and values and are_plain):
            raise Refused(f"an ami entry cannot filter by this {name}")
    selectors = {IMAGE_FILTER + name: ",".join(values) for name, values in filters.items()}
    return Address.of("ami", names[0], owners=",".join(sorted(set(owners))), **selectors)


def remote_state(scope: ModuleScope, block: Block) -> Address:
    config = scope.value(block.attributes["config"]) if "config" in block.attributes else {}
    for written in block.of_kind("config"):  # as before Terraform 0.12
        config = {name: scope.attempt(value) for name, value in written.attributes.items()}
    workspace = optional_text(scope, block, "workspace")
    return state_address(scope, required_text(scope, block, "backend"), config, workspace)


def state_address(scope: ModuleScope, backend: str, config: HclValue, workspace: str | None) -> Address:
    if backend not in ("s3", "local") or not isinstance(config, dict):
        raise Refused(f"its backend is {backend}, and only s3 and local states can be read")

    def setting(name: str, within: dict[str, HclValue] = config) -> str | None:
        return text_or_none(within.get(name))

    in_workspace = workspace is not None and scope.filled(workspace) != "default"
    if backend == "local":
        path = setting("path") or "terraform.tfstate"
        if in_workspace:
            path = f"{setting('workspace_dir') or 'terraform.tfstate.d'}/{workspace}/terraform.tfstate"
        return Address.of("terraform_output", "", state=Path(os.path.normpath(scope.root / path)).as_posix())
    role = known(config.get("assume_role")) or {}
    special = {"endpoint", "endpoints", "external_id", *OTHER_ACCESS}
    if not isinstance(role, dict) or not special.isdisjoint([*config, *role]):
        raise Refused("its backend needs more than a region, a profile and a role")
    bucket, key = setting("bucket"), setting("key")
    if not bucket or not key:
        raise UnknownValue("its bucket or its key is empty")
    if in_workspace:
        prefix = setting("workspace_key_prefix") if "workspace_key_prefix" in config else "env:"
        key = "/".join(filter(None, (prefix, workspace, key)))
    return Address.of(
        "terraform_output",
        "",
        state=f"s3://{bucket}/{key}",
        region=setting("region"),
        profile=setting("profile"),
        role_arn=setting("role_arn", role) or setting("role_arn"),
    )
