"""The command line. A command's module is imported only when it runs."""

import sys
from importlib import import_module
from typing import Any

import click

from bridge import __version__
from bridge.cli.arguments import add_argument_checks

COMMANDS = (
    "init",
    "generate-params",
    "external",
    "tfvars",
    "modules",
    "lock",
    "update",
    "diff",
    "history",
    "status",
    "uses",
    "graph",
    "lint",
    "userdata",
    "targets",
    "schema",
    "demo",
)
_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def _load(name: str) -> click.Command:
    command: click.Command = import_module(f"bridge.cli.commands.{name.replace('-', '_')}").command
    add_argument_checks(command)
    return command


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None


@click.group(cls=_LazyGroup)
@click.version_option(__version__, prog_name="parambridge", message="%(prog)s %(version)s")
def parambridge() -> None:
    """Give Terraform and CloudFormation the same values from Parameter Store and Secrets Manager.

    The manifest, params.yaml, lists the values that you need. A lock records the version of each, and in a `locked`
    environment only `update` moves them. parambridge never writes to AWS and never decrypts.

    \b
    Examples:
      parambridge demo                        take a tour on an emulator
      parambridge init                        write a manifest from your existing code
      parambridge lock --env prod             record the current versions
      parambridge generate-params --env prod  write parameter files and pinned templates
      parambridge update DbHost --env prod    move one value to its latest version

    The exit status is 0 if all is well, 1 if a check found differences or problems, and 2 after an error. Run
    `parambridge COMMAND --help` for more about a command.
    """


def run_parambridge() -> Any:
    return _invoke(parambridge, "parambridge")


def run_generate_params() -> Any:
    return _invoke(click.version_option(__version__, message="parambridge %(version)s")(_load("generate-params")), None)


def _invoke(command: click.Command, name: str | None) -> Any:
    """Run the command, and return the exit status."""
    stdout = sys.stdout
    try:
        # On Windows, click would expand * and $NAME in a key's pattern, or in the value of a --set.
        return command.main(prog_name=name, standalone_mode=False, windows_expand_args=False, **_SETTINGS)
    except SystemExit:
        # On a closed pipe click replaces stdout and exits with 1, which here would mean differences.
        if sys.stdout is stdout:
            raise
    except click.ClickException as cause:
        cause.show()
    except click.Abort:
        raise KeyboardInterrupt from None
    return 2
