import click

from bridge.cli.printing import print_json


@click.command("schema")
def command() -> None:
    """Print the manifest's JSON Schema.

    \b
    Example:
      parambridge schema > params.schema.json

    With the schema, an editor can complete, explain and check the fields of params.yaml.
    """
    from bridge.manifest.json_schema import json_schema

    print_json(json_schema())
