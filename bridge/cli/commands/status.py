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
@click.option(
    "--strict",
    is_flag=True,
    help="Also exit 1 for a value that is floating (read with no version), or that nothing can compare.",
)
@click.option(
    "--pins-only", is_flag=True, help="Check only that the next deploy can read its values. It reads no deployed stack."
)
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
    """Check that what is deployed has the right values.

    \b
    Examples:
      parambridge status --env prod
      parambridge status DbHost --env prod
      parambridge status --env prod --pins-only

    It compares each value in AWS, in the lock, in deployed stacks and in Terraform's state. It shows only what
    needs attention. Name a KEY to see everything about that value.

    It exits 1 if a stack or a Terraform root holds the wrong value, or was not found or not compared, or if a value or
    a version that is needed is gone from AWS.
    """
    from bridge.cli.formatters.status import print_status
    from bridge.commands.status import check_status
    from bridge.estate.consumers import Chosen
    from bridge.status.target import StatusRequest

    chosen = Chosen(stacks=stacks, roots=roots)
    request = StatusRequest(chosen=chosen, patterns=keys, overrides=overrides, pins_only=pins_only)
    with where.open(frozen=frozen) as (session, targets):
        found = check_status(session, targets, request)
    is_ok = not any(status.fails(strict=strict) for status in found)
    print_status(found, report, is_ok=is_ok, in_full=bool(keys), pins_only=pins_only)
    return int(not is_ok)
