"""`lock`."""

import click

from bridge.cli.options import TargetOptions, report_option, root_option, set_option, stack_option, target_options


@click.command("lock")
@target_options
@stack_option
@root_option
@set_option
@report_option
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option(
    "--check", is_flag=True, help="Write nothing, and exit 1 if a lock or a root's `snapshot` file would change."
)
@click.option(
    "--prune",
    is_flag=True,
    help="Remove every entry that this run does not use, even one that is held or came from --set.",
)
def command(
    where: TargetOptions,
    stacks: tuple[str, ...],
    roots: tuple[str, ...],
    overrides: dict[str, str],
    report: str,
    dry_run: bool,
    check: bool,
    prune: bool,
) -> int:
    """Create a lock, or add the values that it lacks.

    \b
    Examples:
      parambridge lock --env prod
      parambridge lock --env prod --root network
      parambridge lock --all --check

    A lock, locks/ENV.REGION.json, records the version of each value. Run this command after you edit the manifest,
    a template or a user data script, and commit the lock.

    A value that is already locked keeps its version: use `update` to move it. Entries that nothing uses are
    removed, unless you give --stack, --root or --set. One that is held, or that came from --set, stays until --prune.

    A value that a stack or root of the manifest publishes is not locked: the lock names its publisher, and deploys
    get its present value. It need not exist yet, and no change in it fails --check.
    """
    from bridge.cli.formatters.changes import print_changes
    from bridge.commands.lock import run
    from bridge.estate.consumers import Chosen
    from bridge.locking.request import LockRequest

    if prune and (stacks or roots):
        raise click.UsageError("--prune has to read every stack and root, so it takes neither --stack nor --root")
    request = LockRequest(chosen=Chosen(stacks=stacks, roots=roots), overrides=overrides, prune=prune, is_check=check)
    write = not (dry_run or check)
    with where.open() as (session, targets):
        results = run(session, targets, request, write=write)
    print_changes(session.manifest, results, report, written=write)
    return int(check and any(result.changes_a_file for result in results))
