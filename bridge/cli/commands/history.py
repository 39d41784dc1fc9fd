"""`history`."""

import click

from bridge.cli.options import TargetOptions, report_option, target_options
from bridge.cli.printing import print_problems


@click.command("history")
@click.argument("key")
@target_options
@report_option
def command(where: TargetOptions, key: str, report: str) -> int:
    """List the versions of a value, and which of them the locks hold.

    \b
    Examples:
      parambridge history DbHost --env prod
      parambridge history /shop/prod/db/host --env prod --region us-east-1 --format json

    KEY is a key of the manifest or a name in AWS, as for `update`. It must be a parameter, a secret or a Lambda layer.
    Each version has its time, author and text. A text that may be a credential is never shown.
    """
    from bridge.cli.formatters.history import print_histories
    from bridge.commands.history import histories

    with where.open() as (session, targets):
        sources, warnings = histories(session, targets, key)
    print_problems("warning", warnings)
    print_histories(sources, report)
    return 0
