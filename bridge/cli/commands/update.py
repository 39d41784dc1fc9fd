"""`update`."""

import click

from bridge.cli.options import TargetOptions, report_option, root_option, set_option, stack_option, target_options


@click.command("update")
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@target_options
@stack_option
@root_option
@set_option
@report_option
@click.option(
    "--to",
    "to_version",
    metavar="VERSION",
    help="Move one KEY to this version. `previous` is the one that the lock held before. A move backwards is held.",
)
@click.option("--hold", is_flag=True, help="Hold KEY at what the lock has now, or at the version that --to gives.")
@click.option(
    "--from",
    "from_env",
    metavar="ENV",
    help="Promote: take the values in that environment's lock, in place of the latest.",
)
@click.option(
    "--values",
    "shows_values",
    is_flag=True,
    help="Also show the values of templates' `{{resolve:...}}` references, and each version's author and time.",
)
@click.option("--dry-run", is_flag=True, help="Show what would move, and write nothing.")
@click.option(
    "--check", is_flag=True, help="Write nothing, and exit 1 if a lock or a root's `snapshot` file would change."
)
def command(
    where: TargetOptions,
    keys: tuple[str, ...],
    stacks: tuple[str, ...],
    roots: tuple[str, ...],
    overrides: dict[str, str],
    report: str,
    to_version: str | None,
    hold: bool,
    from_env: str | None,
    shows_values: bool,
    dry_run: bool,
    check: bool,
) -> int:
    """Move locked values to their latest versions.

    \b
    Examples:
      parambridge update --env prod
      parambridge update DbHost 'Flags*' --env prod --format markdown
      parambridge update --env prod --from staging
      parambridge update DbHost --env prod --region us-east-1 --to previous
      parambridge update DbPassword --env prod --hold

    It shows each old and new value, and the stacks and Terraform roots that use it. It changes the lock and deploys
    nothing, so commit the lock and then deploy.

    KEY is a key of the manifest, a name in AWS such as /shop/prod/db/host, or a glob of either. With no KEY, every
    value moves, except those that are held. A hold lasts until an update names that value exactly. A value that a
    stack or root of the manifest publishes needs no update: deploys follow it, unless it is held.
    """
    from bridge.cli.formatters.changes import print_changes
    from bridge.commands.lock import run
    from bridge.estate.consumers import Chosen
    from bridge.locking.request import LockRequest

    if "" in (to_version, from_env):
        raise click.BadParameter("it is empty", param_hint="--to" if to_version == "" else "--from")
    if to_version and from_env:
        raise click.UsageError("--to and --from exclude each other")
    if hold and from_env:
        raise click.UsageError("--hold and --from exclude each other")
    chosen, write = Chosen(stacks=stacks, roots=roots), not (dry_run or check)
    request = LockRequest(
        chosen=chosen,
        update=True,
        patterns=keys,
        to_version=to_version,
        from_env=from_env,
        is_for_all=where.is_all,
        hold=hold,
        shows_values=shows_values,
        overrides=overrides,
    )
    with where.open() as (session, targets):
        results = run(session, targets, request, write=write)
    print_changes(session.manifest, results, report, written=write)
    return int(check and any(result.changes_a_file for result in results))
