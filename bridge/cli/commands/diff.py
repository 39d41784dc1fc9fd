"""`diff`."""

import click

from bridge.cli.options import TargetOptions, report_option, target_options
from bridge.cli.printing import print_problems
from bridge.model.problems import error


@click.command("diff")
@target_options
@click.option("--since", "revision", metavar="REF", help="Compare each lock with the same lock at this git revision.")
@report_option
@click.option(
    "--values",
    "shows_values",
    is_flag=True,
    help="Ask AWS for the values of templates' `{{resolve:...}}` references, and for each version's author.",
)
@click.option(
    "--strict", is_flag=True, help="Also exit 1 if a value cannot be compared, as with two different secrets."
)
def command(where: TargetOptions, revision: str | None, report: str, shows_values: bool, strict: bool) -> int:
    """Compare two locks, or a lock with a git revision.

    \b
    Examples:
      parambridge diff --env staging --env prod
      parambridge diff --env prod --since origin/main --values --format markdown

    It never shows a secret, and needs AWS credentials only for --values. It exits 1 if there are differences.
    """
    from bridge.cli.formatters.diff import print_side_by_side, print_since
    from bridge.commands.diff import compare_targets, compare_with_revision

    if revision is None and not (len(where.envs) == 2 or (len(where.envs), len(where.regions)) == (1, 2)):
        fix = "give --env twice, one --env with --region twice, or --since with a git revision"
        raise error("say which two locks to compare", fix=fix)
    with where.open(frozen=True) as (session, targets):
        if revision is None:
            pairs, warnings = compare_targets(session, targets, shows_values=shows_values)
        else:
            results = compare_with_revision(session, targets, revision, is_all=where.is_all, shows_values=shows_values)
    if revision is not None:
        print_problems("warning", dict.fromkeys(warning for result in results for warning in result.warnings))
        print_since(session.manifest, results, revision, report)
        return int(any(result.differs for result in results))
    print_problems("warning", warnings)
    print_side_by_side(pairs, report)
    return int(any(pair.differs or (strict and pair.has_unknown) for pair in pairs))
