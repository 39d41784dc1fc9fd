import json
import sys

import click

from bridge.cli.printing import print_problems


@click.command("external")
def command() -> None:
    """Answer Terraform's `data "external"`.

    Reads a JSON query from standard input: env, and optionally region, manifest, keys, root, stack, set,
    account and frozen. A query of `decode` alone makes user data readable.

    \b
    Example:
      echo '{"env": "prod", "keys": "DbHost,Flags*"}' | parambridge external
    """
    from bridge.commands.external import answer
    from bridge.terraform.external import MAX_QUERY_BYTES, parse_query

    result, warnings = answer(parse_query(b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_QUERY_BYTES + 1)))
    print_problems("warning", warnings)
    click.echo(json.dumps(result, sort_keys=True))
