from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bridge.cli.options import (
    TargetOptions,
    frozen_option,
    no_verify_option,
    out_option,
    set_option,
    stack_option,
    target_options,
)
from bridge.cli.printing import counted, one_line, print_problems, say
from bridge.model.problems import shown
from bridge.parameter_files.formats import FORMATS

if TYPE_CHECKING:
    from bridge.cloudformation.generated_files import FolderSummary


@click.command("generate-params")
@target_options
@stack_option
@frozen_option
@no_verify_option
@set_option
@out_option
@click.option(
    "--format",
    "file_format",
    type=click.Choice(FORMATS),
    help="The format of the parameter file: cli for `aws cloudformation create-stack`, deploy for `aws "
    "cloudformation deploy`, or that of another deploy tool. "
    "Default: the form of the stack's `parameter_file`, or else cli.",
)
@click.option("--stdout", "to_stdout", is_flag=True, help="Print one stack's parameters, and write nothing.")
def command(
    where: TargetOptions,
    stacks: tuple[str, ...],
    frozen: bool,
    no_verify: bool,
    overrides: dict[str, str],
    out: Path | None,
    file_format: str | None,
    to_stdout: bool,
) -> None:
    """Write CloudFormation parameter files and pinned templates.

    \b
    Examples:
      parambridge generate-params --env prod
      parambridge generate-params --env prod --stack app --format deploy --set ImageTag=1.4.2
      parambridge generate-params --env prod --format samconfig
      parambridge generate-params --env dev --stack app --stdout

    Each stack gets a parameter file and a copy of its template, in build/ENV/REGION/STACK/. Deploy the two
    together. The copy is pinned: its `{{resolve:...}}` references name a version, so CloudFormation notices when a
    value changes. A CDK app gets a copy of its cloud assembly instead.

    In a locked environment it stops if a secret, a pinned version or another team's output is no longer what the
    lock has. With --frozen it makes no call to AWS.

    Git ignores what is written, unless --out names the folder or the format is gitsync. A file that holds a NoEcho
    value or a credential is always ignored.
    """
    from bridge.commands.generate import GenerateRequest, generate, one_file

    if to_stdout and out:
        raise click.UsageError("--stdout and --out exclude each other")
    request = GenerateRequest(stacks=stacks, overrides=overrides, format=file_format, out=out)
    if to_stdout:
        with where.open(frozen=frozen, no_verify=no_verify) as (session, targets):
            content, warnings = one_file(session, targets, request)
        print_problems("warning", warnings)
        click.echo(content, nl=False)
        return
    with where.open(frozen=frozen, no_verify=no_verify) as (session, targets):
        generated = generate(session, targets, request, is_all=where.is_all)
    print_problems("warning", (warning for target in generated for warning in target.warnings))
    _print_summary([folder for target in generated for folder in target.folders])


def _print_summary(stacks: Sequence["FolderSummary"]) -> None:
    lines = []
    for stack in stacks:
        counts = [counted(stack.parameters, "parameter")]
        counts += [f"{counted(stack.pinned, 'reference')} pinned"] if stack.pinned else []
        counts += [f"{len(stack.skipped)} skipped"] if stack.skipped else []
        counts += [f"{len(stack.stamped)} stamped"] if stack.stamped else []
        counts += [f"{stack.unused} not used here"] if stack.unused else []
        lines.append(f"{'wrote' if stack.changed else 'unchanged'} {shown(stack.folder)}: {', '.join(counts)}")
    if skipped := dict.fromkeys(skip for stack in stacks for skip in stack.skipped):
        lines += ["skipped:", *(f"  {skip.summary}" for skip in skipped)]
    if notes := dict.fromkeys(note for stack in stacks for note in stack.notes):
        lines += ["made into lists:", *(f"  {note.summary}" for note in notes)]
    if stamped := dict.fromkeys(stamp for stack in stacks for stamp in stack.stamped):
        lines += ["stamped:", *(f"  {stamp.summary}" for stamp in stamped)]
    if lines:
        say("\n".join(map(one_line, lines)), err=True)
