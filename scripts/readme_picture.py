"""Draw docs/update-and-status.svg from real output on the demo's emulator."""

import io
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

from bridge.commands.demo.sandbox import Sandbox, sandbox

PICTURE = Path(__file__).parents[1] / "docs" / "update-and-status.svg"


def on_a_terminal(box: Sandbox, command: str) -> Text:
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "bridge", *command.split()]
    subprocess.run(arguments, cwd=box.folder, stdout=theirs, stderr=subprocess.DEVNULL)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal's output
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    return Text.from_ansi(shown.decode().replace("\r\n", "\n").rstrip())


def picture() -> str:
    console = Console(record=True, width=154, file=io.StringIO())
    with sandbox(keep=False) as box:
        box.seed()
        box.run("lock", "--env", "prod")
        box.run("generate-params", "--env", "prod")
        box.deploy(is_new=True)
        box.put_parameter("/shop/db/host", "db-2.internal")
        for gap, command in (("", "update --env prod"), ("\n", "status DbHost --env prod --stack app")):
            console.print(Text(f"{gap}$ parambridge {command}", "bold yellow"))
            console.print(on_a_terminal(box, command), soft_wrap=True)
    svg = console.export_svg(title="parambridge", unique_id="terminal")
    # A picture in a README cannot load web fonts.
    return re.sub(r"\s*@font-face \{.*?\}|\s*<!--.*?-->", "", svg, flags=re.DOTALL)


if __name__ == "__main__":
    Path(sys.argv[1] if len(sys.argv) > 1 else PICTURE).write_text(picture(), "utf-8")
