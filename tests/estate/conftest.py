import json

import pytest
from click.testing import CliRunner

from bridge.cli.commands.graph import command

HEAD = "version: 1\nenvironments:\n  prod: {regions: [us-east-1], locked: true}\n"


@pytest.fixture
def graph(project, monkeypatch):
    """Writes the files, and gives the only target's report. `params` is the manifest after its environments."""
    monkeypatch.chdir(project.folder)

    def run(params, files, *flags):
        project.write("params.yaml", HEAD + params)
        for name, text in files.items():
            project.write(name, text)
        arguments = ["--env", "prod", "--format", "json", *flags]
        (target,) = json.loads(CliRunner().invoke(command, arguments, catch_exceptions=False).stdout)["targets"]
        target["order"] = [[each["key"] for each in wave] for wave in target["waves"]]
        target["links"] = [f"{e['from']['key']} > {e['to']['key']}: {e['kind']} {e['name']}" for e in target["edges"]]
        return target

    return run
