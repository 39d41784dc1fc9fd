from pathlib import Path

import click

from bridge.cli.options import manifest_option
from bridge.cli.printing import spinner
from bridge.model.problems import raise_any


@click.command("lint")
@click.argument("paths", nargs=-1, metavar="[FILE]...", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--ignore",
    "ignored",
    multiple=True,
    metavar="RULE",
    help="Silence a rule. Repeat the option for more, or put commas between them.",
)
@click.option(
    "--format",
    "report",
    type=click.Choice(["text", "json", "markdown", "github", "sarif"]),
    default="text",
    help="The report's format, text by default. github annotates a pull request, and sarif is for code scanning.",
)
@manifest_option
@click.option("--no-manifest", is_flag=True, help="Ignore any manifest, and check each template as it is written.")
@click.option("--list-rules", is_flag=True, help="List the rules, and check no template.")
def command(
    paths: tuple[Path, ...],
    ignored: tuple[str, ...],
    report: str,
    manifest: Path | None,
    no_manifest: bool,
    list_rules: bool,
) -> int:
    """Find dynamic references that will not work, or will not update.

    Name the templates or folders to check. If you name none, lint checks the templates that the manifest lists. It
    never calls AWS, and it works without a manifest.

    If a manifest deploys a template, lint leaves out the findings that pinning cures, such as a missing version.

    The exit status is 1 if there are findings, and 2 if a template or the manifest cannot be read, or a folder has no
    template.

    \b
    To silence one finding, end its line with:
      # parambridge: ignore RULE -- reason

    \b
    Examples:
      parambridge lint
      parambridge lint cfn/ extra.yaml --ignore too-many
      parambridge lint . --format github
      parambridge lint . --format sarif > lint.sarif
    """
    from bridge.cli.formatters.lint import print_report, print_rules
    from bridge.commands.lint import lint

    if manifest and no_manifest:
        raise click.UsageError("--manifest and --no-manifest exclude each other")
    if list_rules and report == "sarif":
        raise click.UsageError("--list-rules has no SARIF form; use --format json")
    if list_rules:
        print_rules(report)
        return 0
    rules = [rule for given in ignored for rule in given.replace(",", " ").split()]
    with spinner("reading templates"):
        linted = lint(paths, manifest=manifest, use_manifest=not no_manifest, ignored=rules)
    print_report(linted, report)
    raise_any(linted.problems)
    return int(bool(linted.findings))
