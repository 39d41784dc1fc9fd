"""`status`."""

import click

from bridge.cli.options import (
    TargetOptions,
    frozen_option,
    report_option,
    root_option,
    set_option,
    stack_option,
    target_options,
)


@click.command("status")
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@target_options
@stack_option
@root_option
@frozen_option
@set_option
@report_option
@click.option("--strict", is_flag=True, help="Exit 1 also for what floats, is unknown or is not deployed.")
@click.option("--pins-only", is_flag=True, help="Check only that the next deploy can read its values.")
def command(
    where: TargetOptions,
    keys: tuple[str, ...],
    stacks: tuple[str, ...],
    roots: tuple[str, ...],
    frozen: bool,
    overrides: dict[str, str],
    report: str,
    strict: bool,
    pins_only: bool,
) -> int:
    """Show whether what is deployed agrees.

    It sets AWS, the lock, deployed stacks and Terraform state side by side. With no KEY it shows only what needs
    attention. Exit 1: a stack or root holds something other than it should, or a version or a source is gone.

    \b
    Examples:
      parambridge status --env prod
      parambridge status DbHost --env prod
      parambridge status --env prod --pins-only
    """
    from bridge.cli.formatters.status import print_status
    from bridge.commands.chosen_consumers import Chosen
    from bridge.commands.status.run import StatusRequest, check_status

    chosen = Chosen(stacks=stacks, roots=roots)
    request = StatusRequest(chosen=chosen, patterns=keys, overrides=overrides, pins_only=pins_only)
    with where.open(frozen=frozen) as (session, targets):
        found = check_status(session, targets, request)
    is_ok = not any(status.fails(strict=strict) for status in found)
    print_status(found, report, is_ok=is_ok, in_full=bool(keys), pins_only=pins_only)
    return int(not is_ok)
