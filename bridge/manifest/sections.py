"""The manifest's sections other than `parameters`, as they are written."""

from bridge.manifest.fields import (
    ANY_TEXT,
    FLAG,
    NAME_OR_NAMES,
    NAMES,
    NON_EMPTY_TEXT,
    REGIONS,
    TEXT,
    TEXT_OR_TEXTS,
    FieldType,
    Invalid,
    list_of,
    mapping_of,
    number_from,
    one_of,
    or_blank,
    shaped,
    text_or,
)
from bridge.manifest.section import Section, field, nested, optional, required

FORMAT = 1


def _format(written: object) -> int:
    """A manifest that names another format is refused before its sections are read."""
    if written != str(FORMAT):
        raise Invalid("must be a whole number")
    return FORMAT


_FORMAT = FieldType(_format, {"const": FORMAT, "type": "integer"})
_ACCOUNT = shaped(r"[0-9]{12}", "12 digits", json_type=["string", "integer"])


class Settings(Section):
    version = required(_FORMAT, "The version of the manifest's format, which is always 1.")
    max_rate = optional(
        number_from(0.1),
        "The most Parameter Store calls to make a second, in each account and region. The default is 20.",
    )


class Environment(Section):
    extends = optional(
        NON_EMPTY_TEXT, "Another environment, whose settings, vars and per-key overrides this one inherits."
    )
    regions = field(
        REGIONS, (), "The regions that the environment runs in. It must have at least one, here or through `extends`."
    )
    locked = field(
        FLAG,
        False,
        "If true, values come from the lock and move only when you run `update`. Otherwise, every run takes "
        "the latest values from AWS.",
    )
    account = optional(
        _ACCOUNT, "The id of the environment's AWS account. Credentials or a lock of any other account are refused."
    )
    profile = optional(TEXT, "The AWS profile to read with. `--profile` and `--no-profile` replace it.")
    role_arn = optional(TEXT, "An IAM role to assume for reading. It is assumed from `profile`, if there is one.")
    vars = field(
        mapping_of(or_blank(ANY_TEXT)),
        {},
        "Your own variables, which you use as `${name}`. One may use another. Using one that is left blank is "
        "an error.",
    )


class LiteralBinding(Section):
    value = required(TEXT_OR_TEXTS, "The text, or the list of texts, to pass as it is.")


_BINDINGS = mapping_of(text_or(nested(LiteralBinding)))


class StackSection(Section):
    template = optional(NON_EMPTY_TEXT, "The path of the CloudFormation or SAM template.")
    cdk = optional(
        NON_EMPTY_TEXT, "For a CDK app, in place of `template`: the folder that `cdk synth` writes, such as `cdk.out`."
    )
    select = field(
        NAME_OR_NAMES,
        (),
        "Globs that choose among the CDK app's stacks. The default is all that fit the account and the region.",
    )
    name = optional(
        NON_EMPTY_TEXT,
        "The stack's name in CloudFormation. The default is the name in its samconfig or Git sync file, or "
        "else `<key>-${env}`.",
    )
    environments = optional(NAMES, "The environments that the stack is deployed in. The default is all of them.")
    regions = optional(
        REGIONS, "The regions that the stack is deployed in. The default is all of each environment's regions."
    )
    parameters = field(
        _BINDINGS,
        {},
        "What to give the template parameters whose names match no key. Write `Name: Key`, `Name: "
        "Key.version` (or `.ref`, `.name`, `.arn`, `.base64`), or `Name: {value: text}`.",
    )
    supplied = field(
        NAME_OR_NAMES,
        (),
        "Globs of the template parameters that your pipeline passes. They need no value, and are neither written "
        "nor compared.",
    )
    parameter_file = field(
        NAME_OR_NAMES,
        (),
        "An existing parameter file or samconfig to take more values from. The files of a list apply in order.",
    )
    config_env = optional(
        NON_EMPTY_TEXT, "The section of the samconfig to read. The default is the environment's name."
    )
    nested = field(
        mapping_of(NON_EMPTY_TEXT),
        {},
        "For each nested stack whose template is in S3, its logical id and the path of its local template.",
    )
    unpinned = field(NAMES, (), "Globs of parameter and secret names. References to them are left without a version.")
    pinned = field(
        NAMES,
        (),
        "Globs of parameter and secret names. References to them are pinned, even where a new version can "
        "replace the resource, or where Fn::Split then gives another result.",
    )
    pin_secrets = field(
        FLAG,
        False,
        "If true, references to every secret are pinned. Otherwise, a secret is pinned only if a key names it.",
    )
    restart = field(
        NAME_OR_NAMES,
        (),
        "Globs of the logical ids of ECS task definitions. Each gets a new revision when a value under its "
        "`Secrets` moves.",
    )
    stamp = field(
        FLAG,
        True,
        "By default, a published Lambda function gets a stamp, so that a changed value publishes a new "
        "version. Set this to false to leave the functions as they are.",
    )


class StateSection(Section):
    path = required(
        NON_EMPTY_TEXT,
        "A local file or `s3://bucket/key`. Write the path of the default workspace, even if the root uses another.",
    )
    region = optional(NON_EMPTY_TEXT, "The region of the S3 bucket.")
    profile = optional(NON_EMPTY_TEXT, "The AWS profile to read the state with.")
    role_arn = optional(NON_EMPTY_TEXT, "An IAM role to assume for reading the state.")
    workspace_key_prefix = field(TEXT, "env:", "The S3 backend's setting of the same name. The default is `env:`.")


def _state_or_path(written: object) -> StateSection:
    if isinstance(written, list):
        raise Invalid("must be text, or a mapping with path")
    if isinstance(written, dict) and (blank := [name for name, text in written.items() if text is None]):
        raise Invalid(f"has a blank {blank[0]}")
    return StateSection.read({"path": written} if isinstance(written, str) else written)


_STATE_OR_PATH = FieldType(_state_or_path, nested(StateSection).schema)


class RootSection(Section):
    dir = required(NON_EMPTY_TEXT, "The folder of the root module, or of a Terragrunt unit.")
    snapshot = optional(
        NON_EMPTY_TEXT,
        "The path of a JSON file that `lock` writes the root's values to. Terraform can read it on a machine "
        "without Python.",
    )
    cli = optional(
        one_of("terraform", "tofu", "terragrunt"),
        "The program that runs the root. If there is no `state`, parambridge asks this program for the state, "
        "which works with any backend.",
    )
    workspace = optional(NON_EMPTY_TEXT, "The Terraform workspace whose state is read.")
    state = optional(
        _STATE_OR_PATH,
        "Where the root's state is: a local file, `s3://bucket/key`, or a mapping with `path`. `status` reads "
        "it, and so do keys that have `root`.",
    )
    environments = optional(NAMES, "The environments that the root is applied in. The default is all of them.")
    regions = optional(
        REGIONS, "The regions that the root is applied in. The default is all of each environment's regions."
    )
    keys = optional(
        list_of(NON_EMPTY_TEXT),
        "The keys that the root reads, or globs of them; `[]` is none. The default is every key except those of "
        "`stack_output`, `export` and `terraform_output`, which may not exist yet.",
    )
    optional_keys = field(
        NAME_OR_NAMES,
        (),
        "More keys, each of which is read only in the environments that have it. If there is no `keys`, the "
        "root reads only these.",
    )
    variables = field(
        _BINDINGS,
        {},
        "What `tfvars` gives the variables whose names match no key. Write them like a stack's `parameters`, "
        "as in `db_address: DbHost`.",
    )
