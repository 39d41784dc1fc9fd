"""Install Terraform, OpenTofu and the providers from conda-forge: install_terraform.py SPECS.json FOLDER."""

import asyncio
import json
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def install_all(environments: dict[str, list[str]], folder: Path) -> None:
    for name, specs in environments.items():
        records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
        await install(records, folder / name, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_all(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]).resolve()))
    # rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(0)
