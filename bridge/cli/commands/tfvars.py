from pathlib import Path

import click

from bridge.cli.options import TargetOptions, frozen_option, no_verify_option, out_option, root_option, target_options
from bridge.cli.printing import counted, one_line, print_problems, say
from bridge.model.problems import shown


@click.command("tfvars")
@target_options
@root_option
@frozen_option
@no_verify_option
@out_option
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a file would change.")
def command(
    where: TargetOptions, roots: tuple[str, ...], frozen: bool, no_verify: bool, out: Path | None, check: bool
) -> int:
    """Write a .tfvars.json file for each Terraform root.

    \b
    Examples:
      parambridge tfvars --env prod --root network &&
        terraform plan -var-file=../../build/prod/us-east-1/network.tfvars.json
      parambridge tfvars --all --check

    Use it where Terraform runs on a machine without Python. The file gives values to the variables that the root
    declares, each in its declared type.

    In a locked environment it stops if a secret, a pinned version or another team's output is no longer what the
    lock has. With --frozen it makes no call to AWS.
    """
    from bridge.commands.tfvars import write_tfvars

    with where.open(frozen=frozen, no_verify=no_verify) as (session, targets):
        report = write_tfvars(session, targets, roots=roots, out=out, check=check)
    print_problems("warning", report.warnings)
    for file in report.files:
        verb = "unchanged" if not file.changed else "would write" if check else "wrote"
        say(one_line(f"{verb} {shown(file.path)}: {counted(file.variables, 'variable')}"), err=True)
    for path in report.stale:
        say(one_line(f"would delete {shown(path)}"), err=True)
    return int(check and (bool(report.stale) or any(file.changed for file in report.files)))
