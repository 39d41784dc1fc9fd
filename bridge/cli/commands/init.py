"""`init`."""

from pathlib import Path

import click

from bridge.cli.options import report_option
from bridge.cli.printing import spinner


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option(
    "--env",
    "envs",
    multiple=True,
    metavar="ENV",
    help="Add an environment that your files do not name. Repeat it for more.",
)
@click.option(
    "--region",
    "regions",
    multiple=True,
    metavar="REGION",
    help="Give every environment this region. Repeat it for more.",
)
@click.option(
    "--stdout", "to_stdout", is_flag=True, help="Print the manifest, and write no file. The report goes to stderr."
)
@click.option("--force", is_flag=True, help="Replace an existing params.yaml.")
@click.option("--verify", is_flag=True, help="Compare the existing params.yaml with your files, and write nothing.")
@report_option
def command(
    folder: Path,
    envs: tuple[str, ...],
    regions: tuple[str, ...],
    to_stdout: bool,
    force: bool,
    verify: bool,
    report: str,
) -> int:
    """Write a manifest from your templates and Terraform code.

    \b
    Examples:
      parambridge init
      parambridge init infra --env dev --env prod --region eu-west-1
      parambridge init --verify
      parambridge init --stdout | diff params.yaml -
      parambridge init --format markdown > adoption.md

    It searches DIR, which is the current folder by default, and writes only DIR/params.yaml. It needs no AWS
    credentials. The report lists anything that it could not work out, with the file and line.

    It exits 1 if the manifest would give a stack or a Terraform root a different value than your files give it now.
    With --verify, it also exits 1 if nothing could be compared.
    """
    from bridge.adoption.verify.comparisons import has_agreement, has_difference
    from bridge.cli.formatters.init import print_comparisons, print_report
    from bridge.commands import init as run

    if verify and (envs or regions or to_stdout or force):
        raise click.UsageError("--verify writes no manifest, so it takes no --env, --region, --stdout or --force")
    if to_stdout and report != "text":
        raise click.UsageError(f"--stdout and --format {report} would both print to stdout")
    if verify:
        with spinner("comparing"):
            comparisons = run.verify(folder)
        print_comparisons(comparisons, report)
    else:
        with spinner("reading the repository"):
            adoption, comparisons = run.initialise(folder, envs=envs, regions=regions, write=not to_stdout, force=force)
        if to_stdout:
            click.echo(adoption.manifest, nl=False)
        print_report(adoption, comparisons, report, written=not to_stdout)
    return int(has_difference(comparisons) or (verify and not has_agreement(comparisons)))
