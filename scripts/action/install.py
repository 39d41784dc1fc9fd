"""The GitHub Action's first step: install this checkout, once in a job, and put its commands on the PATH."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SCRIPTS, SUFFIX = ("Scripts", ".exe") if sys.platform == "win32" else ("bin", "")


def append(variable: str, line: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        print(line, file=file)


def place(program: Path, launcher: Path) -> None:
    """In a container job, Python needs LD_LIBRARY_PATH. A script sets it, so that the job's own steps do not get it."""
    if sys.platform != "linux":
        shutil.copy2(program, launcher)
        return
    libraries = shlex.quote(str(Path(sys.base_prefix, "lib")))
    variable = f'export LD_LIBRARY_PATH={libraries}"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"'
    launcher.write_text(f'#!/bin/sh\n{variable}\nexec {shlex.quote(str(program))} "$@"\n', encoding="utf-8")
    launcher.chmod(0o755)


def main() -> None:
    venv = Path(os.environ["RUNNER_TEMP"], f"parambridge-{hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:12]}")
    python, commands = venv / SCRIPTS / f"python{SUFFIX}", venv / "commands"
    if not commands.is_dir():
        pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        # The dependencies get the versions that the tests ran with.
        for command in ([sys.executable, "-m", "venv", venv], [*pip, "-c", "requirements/dev.txt", "."]):
            if status := subprocess.run(command, cwd=CHECKOUT).returncode:
                sys.exit(status)
        # A folder of their own, so that the job keeps its `python` and `pip`.
        commands.mkdir()
        for name in ("parambridge", "generate-params"):
            place(venv / SCRIPTS / f"{name}{SUFFIX}", commands / f"{name}{SUFFIX}")
    if sys.platform == "linux":
        place(python, venv / "python")
        python = venv / "python"
    append("GITHUB_PATH", str(commands))
    append("GITHUB_OUTPUT", f"python={python}")


if __name__ == "__main__":
    main()
