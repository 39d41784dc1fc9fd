import click

from bridge.cli.options import no_verify_option


@click.command("external")
@no_verify_option
def command(no_verify: bool) -> None:
    """Answer a query from Terraform's `external` data source.

    \b
    Example:
      echo '{"env": "prod", "keys": "DbHost,Flags*"}' | parambridge external

    The Terraform modules run this command for you. It reads one JSON object from standard input, and prints the
    values as JSON.

    The query needs `env`. It may also have `region`, `manifest`, `keys`, `root`, `stack`, `set`, `account` and
    `frozen`. A query that has only `decode` turns encoded user data into readable text.
    """
    from bridge.cli.main import answer_standard_input

    answer_standard_input(no_verify=no_verify)
