"""`uses`."""

from dataclasses import replace

import click

from bridge.cli.options import TargetOptions, report_option, target_options


@click.command("uses")
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@target_options
@report_option
@click.option("--unused", is_flag=True, help="List the keys that nothing reads, and exit 1 if there are any.")
def command(where: TargetOptions, keys: tuple[str, ...], report: str, unused: bool) -> int:
    """List the stacks, roots and scripts that read a value.

    \b
    Examples:
      parambridge uses DbHost
      parambridge uses '/shop/*' --env prod
      parambridge uses --unused

    KEY is a key of the manifest, a name in AWS such as /shop/prod/db/host, or a glob of either. Without --env, it
    looks in every environment. It needs no AWS credentials.
    """
    from bridge.cli.formatters.uses import print_unused, print_uses
    from bridge.cli.printing import print_problems
    from bridge.commands.uses import find_uses, preview_targets
    from bridge.estate.uses import unread_keys

    where = where if where.envs else replace(where, is_all=True)
    with where.open(frozen=True) as (session, targets):
        previews = preview_targets(session.manifest, where.regions) if unused and where.is_all else []
        found = find_uses(session, list(dict.fromkeys([*targets, *previews])), keys)
    if not unused:
        print_uses(found, report)
        return 0
    unread = unread_keys(session.manifest, found, is_all=where.is_all)
    print_problems("warning", dict.fromkeys(part for uses in found for part in uses.unread) if unread else ())
    print_unused(unread, targets, report)
    return int(any(not key.doubts for key in unread))
