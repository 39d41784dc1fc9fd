"""The address that a data source reads."""

import re

from bridge.manifest.specs import IMAGE_FILTER, IMAGE_FILTER_NAME, secret_address
from bridge.model.address import ONE_LEVEL, Address
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import ACCOUNT, REGION, Cause, HclValue, SecretId, UnknownValue, name_problem
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.lookups.arguments import flag, optional_text, required_text, texts_of
from bridge.terraform.lookups.providers import connection_of, names_credentials, provider_of
from bridge.terraform.lookups.reasons import KEEP, Refused
from bridge.terraform.lookups.states import remote_state

# Each data source that has an equivalent, and the arguments whose effect the manifest can keep.
_ARGUMENTS = {
    ("data", "aws_ssm_parameter"): {"name", "with_decryption"},
    ("data", "aws_ssm_parameters_by_path"): {"path", "recursive", "with_decryption"},
    ("data", "aws_secretsmanager_secret"): {"name", "arn"},
    ("data", "aws_secretsmanager_secret_version"): {"secret_id", "version_stage"},
    ("data", "aws_cloudformation_stack"): {"name"},
    ("data", "aws_cloudformation_export"): {"name"},
    ("data", "aws_ami"): {"owners", "most_recent", "filter"},
    ("data", "terraform_remote_state"): {"backend", "config", "workspace"},
    ("ephemeral", "aws_secretsmanager_secret_version"): {"secret_id", "version_stage"},
}
_COMMON_ARGUMENTS = {"provider", "region", "count", "for_each", "depends_on", "lifecycle"}
_SELECTOR = re.compile(r"(?P<name>(?:arn:(?:[^:]*:){4})?[^:]+)(?::(?:(?P<version>[1-9][0-9]*)|(?P<label>[^:]+)))?")


def lookup_blocks(module: Module) -> list[Block]:
    blocks = (*module.of_kind("data"), *module.of_kind("ephemeral"))
    return [block for block in blocks if len(block.labels) == 2 and (block.kind, block.labels[0]) in _ARGUMENTS]


def address_of(scope: ModuleScope, block: Block) -> Address:
    """For a stack or a state, the name still lacks the output's. A state's local path is absolute."""
    written = {*block.attributes, *(inner.kind for inner in block.blocks)}
    if extra := sorted(written - _ARGUMENTS[block.kind, block.labels[0]] - _COMMON_ARGUMENTS):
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
            if not (parts := _SELECTOR.fullmatch(required_text(scope, block, "name"))):
                raise Refused("its name is not a parameter's name")
            return _checked(Address.of("ssm", parts["name"], version=parts["version"], label=parts["label"]))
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


def _secret_id(scope: ModuleScope, block: Block) -> str:
    secret = scope.argument(block, "secret_id")
    if not isinstance(secret, SecretId):
        return required_text(scope, block, "secret_id")
    if secret.address != Address.of("secret", secret.address.name, **connection_of(scope, block, with_blanks=True)):
        raise Refused("it reads through another provider than the secret's own data source")
    return secret.address.name


def _image(scope: ModuleScope, block: Block) -> Address:
    pairs = [(required_text(scope, each, "name"), texts_of(scope, each, "values")) for each in block.of_kind("filter")]
    filters = {name: values for name, values in pairs if (name, values) != ("state", ["available"])}
    is_each_once = len({name for name, _ in pairs}) == len(pairs)
    names, owners = filters.pop("name", []), texts_of(scope, block, "owners")
    if not owners and filters.get("owner-alias") in (["amazon"], ["aws-marketplace"]):
        owners = filters.pop("owner-alias")
    owners = owners or filters.pop("owner-id", [])
    if len(names) != 1 or not names[0] or not owners or not all(owners) or not is_each_once:
        raise Refused("an ami entry takes one name pattern, owners, and each filter once")
    for name, values in filters.items():
        if not IMAGE_FILTER_NAME.fullmatch(name) or not values or not all(each and "," not in each for each in values):
            raise Refused(f"an ami entry cannot filter by this {name}")
    selectors = {IMAGE_FILTER + name: ",".join(values) for name, values in filters.items()}
    return Address.of("ami", names[0], owners=",".join(sorted(set(owners))), **selectors)
