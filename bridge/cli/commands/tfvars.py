from pathlib import Path

import click

from bridge.cli.options import TargetOptions, frozen_option, out_option, root_option, target_options
from bridge.cli.printing import counted, one_line, print_problems, say
from bridge.model.problems import shown


@click.command("tfvars")
@target_options
@root_option
@frozen_option
@out_option
def command(where: TargetOptions, roots: tuple[str, ...], frozen: bool, out: Path | None) -> None:
    """Write a .tfvars.json file for each root.

    It holds the variables that the root declares, typed as declared: for runners without Python.

    \b
    Example:
      parambridge tfvars --env prod --root network
      terraform plan -var-file=../../build/prod/us-east-1/network.tfvars.json
    """
    from bridge.commands.tfvars import write_tfvars

    with where.open(frozen=frozen) as (session, targets):
        files, warnings = write_tfvars(session, targets, roots=roots, out=out)
    print_problems("warning", warnings)
    for file in files:
        verb = "wrote" if file.changed else "unchanged"
        say(one_line(f"{verb} {shown(file.path)}: {counted(file.variables, 'variable')}"), err=True)
