"""`graph`."""

import click

from bridge.cli.options import TargetOptions, set_option, target_options


@click.command("graph")
@target_options
@set_option
@click.option(
    "--since",
    metavar="REF",
    help="Keep the stacks and roots whose locked values changed since this git revision, and all that is downstream.",
)
@click.option(
    "--format",
    "report",
    type=click.Choice(["text", "json", "mermaid"]),
    default="text",
    help="The format of the report. Default: text.",
)
def command(where: TargetOptions, overrides: dict[str, str], since: str | None, report: str) -> int:
    """Show the order in which to deploy stacks and roots.

    \b
    Examples:
      parambridge graph --env prod
      parambridge graph --env prod --since origin/main --format json
      parambridge graph --env prod --format mermaid

    A stack or Terraform root that reads a value comes after the one that creates the value. Those in the same wave
    can be deployed at the same time. The command reads only your repository, so it needs no AWS credentials. It
    exits 1 if values that do not exist yet wait for each other in a cycle.
    """
    from bridge.cli.formatters.graph import print_graphs
    from bridge.commands.graph import build_graphs

    with where.open() as (session, targets):
        graphs = build_graphs(session, targets, since)
    print_graphs(graphs, report)
    return int(any(graph.cycles for graph in graphs))
