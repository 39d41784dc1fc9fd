"""`userdata decode` and `userdata diff`."""

from pathlib import Path

import click

from bridge.cli.options import TargetOptions, frozen_option, report_option, set_option, target_options
from bridge.cli.printing import markdown_block, markdown_code, print_json, print_problems, printable, say
from bridge.model.problems import Problem

_FILE = click.Path(path_type=Path, allow_dash=True, readable=False)
_show_sensitive_option = click.option(
    "--show-sensitive", is_flag=True, help="Also print what may be a credential, and text that a plan marks sensitive."
)


@click.group()
def command() -> None:
    """Read and compare EC2 user data.

    \b
    Examples:
      parambridge userdata decode --instance i-0123456789abcdef0
      terraform show -json tfplan | parambridge userdata diff --plan -

    Both commands unpack base64, gzip and MIME, so that you see the script itself.
    """


@command.command()
@click.argument("file", type=_FILE, required=False)
@click.option("--instance", metavar="ID", help="Read the user data of this EC2 instance.")
@click.option(
    "--launch-template",
    metavar="NAME[:VERSION]",
    help="Read the user data of this launch template. VERSION is a number, `latest` or `default`.",
)
@click.option(
    "--region", metavar="REGION", help="The region to read from. Default: $AWS_REGION, or the profile's region."
)
@click.option("--profile", metavar="NAME", help="Use this AWS profile.")
@_show_sensitive_option
@report_option
def decode(
    file: Path | None,
    instance: str | None,
    launch_template: str | None,
    region: str | None,
    profile: str | None,
    show_sensitive: bool,
    report: str,
) -> None:
    """Print user data as readable text.

    \b
    Examples:
      parambridge userdata decode user-data.b64
      parambridge userdata decode --instance i-0123456789abcdef0
      parambridge userdata decode --launch-template web:latest --region eu-west-1

    Give `-` as FILE to read standard input. Control characters are shown as escapes and credentials are masked, so
    use `--format json --show-sensitive` if you need the exact text.
    """
    from bridge.userdata import inputs

    if [file, instance, launch_template].count(None) != 2:
        raise click.UsageError("give one of FILE, --instance and --launch-template")
    if file is not None:
        found = inputs.from_file(file)
    else:
        from bridge.commands.userdata import from_ec2

        name = instance or launch_template or ""
        found = from_ec2(name, is_instance=instance is not None, region=region, profile=profile)
    decoded = found.decoded() if show_sensitive else inputs.without_credentials(found.decoded())
    warnings = decoded.warnings if found.data else ("there is no user data",)
    print_problems("warning", (Problem(message=f"{found.name}: {warning}") for warning in warnings))
    text = decoded.text.replace("\r\n", "\n")
    if report == "json":
        print_json({"text": decoded.text, "sha1": decoded.sha1, "encoding": decoded.encoding, "warnings": warnings})
    elif report == "markdown":
        block = markdown_block(text.removesuffix("\n"))
        click.echo(f"{markdown_code(found.name)} ({decoded.encoding})\n\n{block}")
    else:
        say(f"encoding: {decoded.encoding}{', with CRLF line ends' if text != decoded.text else ''}", err=True)
        click.echo(printable(text), nl=False)


@command.command()
@click.argument("files", type=_FILE, nargs=-1, metavar="[OLD NEW]")
@click.option(
    "--plan",
    type=_FILE,
    metavar="FILE",
    help="Read a plan as `terraform show -json` prints it. Give `-` for standard input.",
)
@click.option(
    "--stack",
    "stacks",
    multiple=True,
    metavar="KEY",
    help="Compare this deployed stack with what its next deploy would have. Repeat it for more.",
)
@target_options
@frozen_option
@set_option
@_show_sensitive_option
@report_option
def diff(
    files: tuple[Path, ...],
    plan: Path | None,
    stacks: tuple[str, ...],
    where: TargetOptions,
    frozen: bool,
    overrides: dict[str, str],
    show_sensitive: bool,
    report: str,
) -> int:
    """Show how user data changes, line by line.

    \b
    Examples:
      parambridge userdata diff old.b64 scripts/boot.sh
      terraform show -json tfplan | parambridge userdata diff --plan -
      parambridge userdata diff --plan plan.json --format markdown
      parambridge userdata diff --stack app --env prod

    Give it two files, a Terraform plan or a stack. It exits 0 if the text is the same, however it is encoded. It
    exits 1 if the text differs, or is not known yet.
    """
    from bridge.cli.formatters.userdata import report_changes
    from bridge.userdata import inputs
    from bridge.userdata.compare import compare

    if [bool(files), plan is not None, bool(stacks)].count(True) != 1 or len(files) not in (0, 2):
        raise click.UsageError("give one of OLD and NEW, --plan and --stack")
    if stacks:
        from bridge.commands.userdata import stack_pairs

        with where.open(frozen=frozen) as (session, targets):
            pairs, warnings = stack_pairs(session, targets, stacks, overrides, show_sensitive=show_sensitive)
        print_problems("warning", warnings)
        return report_changes(compare(pairs, show_sensitive=show_sensitive), report, hides_secrets=True)
    if plan is None:
        pairs = inputs.file_pairs(*files)
    else:
        from bridge.commands.userdata import plan_pairs

        pairs = plan_pairs(plan)
    return report_changes(compare(pairs, show_sensitive=show_sensitive), report)
