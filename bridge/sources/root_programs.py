"""Run Terraform, OpenTofu or Terragrunt in a root's folder.

No message quotes what the program printed. Its errors can hold a backend's password, or a part of the state.
"""

import os
import re
import shlex
import shutil
import threading
from dataclasses import replace
from pathlib import Path

from bridge.aws.client import Aws, once_a_run
from bridge.aws.deadline import seconds_setting
from bridge.manifest.root import DEFAULT_WORKSPACE, Cli
from bridge.model.problems import BridgeError, error, shown
from bridge.sources.programs import OutOfTime, ProgramResult, TooMuchOutput, run_program
from bridge.terraform_state.outputs import MAX_STATE_BYTES

DEFAULT_SECONDS = 120.0
_TIMEOUT = "PARAMBRIDGE_STATE_TIMEOUT"
_LIST = "workspace list"
_TERRAGRUNTS_OWN = ("find", "render")
# Without --no-auto-init it would download providers, and could set up a backend.
_TERRAGRUNT = ("run", "--no-auto-init", "--non-interactive", "--no-color", "--tf-forward-stdout", "--")
# These would choose another state, add to the command or its output, log the state, or create something.
_DROPPED = re.compile(
    r"TF_(WORKSPACE|CLI_ARGS(?!_init).*|LOG.*)"
    r"|(TG|TERRAGRUNT)_(ALL|GRAPH|FILTER.*|CONFIG|WORKING_DIR|SOURCE_UPDATE|BACKEND_BOOTSTRAP|RENDER_.*)"
    r"|(TG|TERRAGRUNT)_(LOG_.*|TELEMETRY_.*|.*DEBUG)"
)
_SET = {"TF_INPUT": "0", "CHECKPOINT_DISABLE": "1"}
_LISTED_WORKSPACE = re.compile(rb"(?m)^([* ]) (\S+)\r?$")
_NOT_INITIALISED = re.compile(rb"(?i)initiali[sz]ation required|\b(terraform|tofu)\s+init\b")
_WANTS_INPUT = re.compile(rb"(?i)request input|asking for|no value for required variable|input is disabled")
_NO_WORKSPACES = re.compile(rb"(?i)(?<!default )workspaces? not supported")


@once_a_run
def workspaces(aws: Aws, cli: Cli) -> dict[str, bool]:
    """Each workspace that exists, and whether it is the selected one. To list them creates none."""
    if not (listed := _LISTED_WORKSPACE.findall(run_in_root(aws, cli, _LIST))):
        raise unexpected_output(cli, _LIST, "a list of workspaces")
    return {name.decode(errors="replace"): mark == b"*" for mark, name in listed}


def has_workspace(aws: Aws, cli: Cli, workspace: str) -> bool:
    return workspace == DEFAULT_WORKSPACE or workspace in workspaces(aws, cli)


def run_in_root(aws: Aws, cli: Cli, words: str) -> bytes:
    """Run the root's program, and return what it prints. TF_WORKSPACE is `cli.workspace`, or is not set."""
    title, seconds = _title(cli, words), seconds_setting(_TIMEOUT) or DEFAULT_SECONDS
    if not cli.folder.is_dir():
        raise error(f"{title} cannot run: there is no such folder", at=cli.at, fix="correct the root's `dir`")
    if not (program := shutil.which(cli.program)):
        fix = f"install {cli.program}, or name the root's `state` in the manifest"
        raise error(f"{title} cannot run: {cli.program} is not on PATH", at=cli.at, fix=fix)
    if Path(os.environ.get("TF_DATA_DIR", "")).is_absolute():
        message = f"{title} could read another root's backend, since TF_DATA_DIR is one folder for all"
        raise error(message, at=cli.at, fix="make TF_DATA_DIR a relative path, or unset it")
    is_passed_on = cli.program == "terragrunt" and not words.startswith(_TERRAGRUNTS_OWN)
    command = [str(Path(program).absolute()), *(_TERRAGRUNT if is_passed_on else ()), *shlex.split(words)]
    kept = {name: text for name, text in os.environ.items() if not _DROPPED.fullmatch(name)}
    variables = kept | _SET | ({"TF_WORKSPACE": cli.workspace} if cli.workspace else {})
    try:
        # Terragrunt rewrites its cache folder at each start.
        with aws.once(("folder", cli.folder), threading.Lock):
            done = run_program(
                command, folder=cli.folder, variables=variables, seconds=seconds, max_bytes=MAX_STATE_BYTES
            )
    except OutOfTime:
        fix = f"check that `{_by_hand(cli, words)}` ends, or allow more seconds with {_TIMEOUT}"
        raise error(f"{title} did not end within {seconds:g} seconds", at=cli.at, fix=fix) from None
    except TooMuchOutput:
        raise error(
            f"{title} printed more than {MAX_STATE_BYTES // 2**20} MiB", at=cli.at, fix="split the root"
        ) from None
    except OSError as cause:
        raise error(f"{title} cannot run: {cause.strerror}", at=cli.at, fix=f"install {cli.program} again") from None
    if done.code:
        raise _failure(cli, words, done)
    return done.stdout


def _failure(cli: Cli, words: str, done: ProgramResult) -> BridgeError:
    title, see = _title(cli, words), f"run `{_by_hand(cli, words)}` to see"
    if _WANTS_INPUT.search(done.stderr):
        fix = f"{see} what it asks for, and set that in the environment, such as a variable in TF_VAR_name"
        return error(f"{title} asks for input", at=cli.at, fix=fix)
    if _NOT_INITIALISED.search(done.stderr):
        # `init` fails in a workspace that does not exist yet.
        init = replace(cli, workspace=None).command("init")
        return error(f"{title} failed: the folder is not initialised", at=cli.at, fix=f"run `{init}`")
    if _NO_WORKSPACES.search(done.stderr):
        return error(f"{title} failed: its backend has no workspaces", at=cli.at, fix="remove the root's `workspace`")
    return error(f"{title} failed with exit status {done.code}", at=cli.at, fix=f"{see} why")


def unexpected_output(cli: Cli, words: str, expected: str) -> BridgeError:
    fix = f"make any wrapper or hook of {cli.program} print to stderr, not stdout"
    return error(f"{_title(cli, words)} printed something other than {expected}", at=cli.at, fix=fix)


def _title(cli: Cli, words: str) -> str:
    return f"`{cli.program} {words.partition(' --')[0]}` in {shown(cli.folder)}"


def _by_hand(cli: Cli, words: str) -> str:
    if words.startswith(_TERRAGRUNTS_OWN):
        return f"terragrunt {words} --working-dir {shlex.quote(shown(cli.folder))} > /dev/null"
    workspace = None if cli.workspace == DEFAULT_WORKSPACE else cli.workspace
    return f"{replace(cli, workspace=workspace).command(words)} > /dev/null"
