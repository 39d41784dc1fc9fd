"""The entry points. They set the process up, and turn whatever stops a command into a message."""

import atexit
import gc
import io
import json
import os
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NoReturn

from bridge import __version__
from bridge.cli.printing import print_problems
from bridge.model.bugs import bug_summary
from bridge.model.problems import BridgeError, Problem


def main() -> None:
    # Terraform starts `external` for each data block of each plan. It need not wait for click to read one flag.
    _run(_external if sys.argv[1:] in (["external"], ["external", "--no-verify"]) else _parambridge)


def generate_params() -> None:
    _run(_generate_params)


def answer_standard_input(*, no_verify: bool) -> None:
    """Answer the query of Terraform's `external` data source."""
    from bridge.commands.external import answer
    from bridge.terraform.external import MAX_QUERY_BYTES, parse_query

    query = parse_query(b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_QUERY_BYTES + 1))
    result, warnings = answer(query, no_verify=no_verify)
    print_problems("warning", warnings)
    print(json.dumps(result, sort_keys=True), flush=True)


def _external() -> NoReturn:
    answer_standard_input(no_verify="--no-verify" in sys.argv[1:])
    os._exit(0)  # all is printed, and Terraform need not wait while Python frees each object


def _parambridge() -> Any:
    from bridge.cli.group import run_parambridge

    return run_parambridge()


def _generate_params() -> Any:
    from bridge.cli.group import run_generate_params

    return run_generate_params()


def _tune() -> None:
    # Parsed files live until the run ends, so walking them for cycles, often and again at exit, is wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Or pydantic reads every installed package's metadata, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if sys.platform == "win32":  # or a git.exe in the user's folder is run in place of the one on the PATH
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


def _open_closed_streams() -> None:
    """Open any standard stream that is closed, or the next file that is opened would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))


def _report(problems: Iterable[Problem]) -> None:
    """Where standard error takes no more, the exit status alone tells of the error."""
    with suppress(OSError):
        print_problems("error", problems)


def _run(command: Callable[[], Any]) -> None:
    """Run the command and exit with its status. Whatever stops it becomes a message."""
    _tune()
    _open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # A cancelled CI job, or a closed terminal, tidies up as Ctrl-C does.
    for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(command())
    except KeyboardInterrupt:
        _report([Problem(message="interrupted")])
        os._exit(2)  # without waiting for the calls that are under way
    except BridgeError as cause:
        _report(cause.problems)
    except OSError as cause:
        if not isinstance(cause, BrokenPipeError):
            _report([Problem(message=str(cause))])
    except MemoryError as cause:
        cause.__traceback__ = None  # frees the run's memory
        fix = "give it more memory, or choose fewer targets with --env and --region"
        _report([Problem(message="parambridge ran out of memory", fix=fix)])
    except Exception as cause:
        message = f"parambridge {__version__} failed unexpectedly: {bug_summary(cause)}"
        _report([Problem(message=message, fix="please report this, with the command that you ran")])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()  # or Python retries the failed write at exit, which changes the exit status
    sys.exit(2)
