import click


@click.command("external")
def command() -> None:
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

    answer_standard_input()
