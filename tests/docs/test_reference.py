"""The pages on the manifest and the commands, and the help that they are made from."""

import re
import runpy
import shlex

import click
import pytest

from bridge.manifest import load
from bridge.manifest.json_schema import json_schema
from bridge.manifest.sections import Environment, RootSection, Settings, StackSection, StateSection
from bridge.manifest.specs import SPECS
from tests.support.environment import REPOSITORY
from tests.support.example import copy_example, seed_example
from tests.support.pages import blocks, page

SCRIPT = runpy.run_path(str(REPOSITORY / "scripts/reference_pages.py"))
COMMANDS = dict(SCRIPT["commands"]())


@pytest.mark.parametrize("name", SCRIPT["PAGES"])
def test_the_page_is_current(name):
    text = page(f"docs/reference/{name}")
    assert SCRIPT["render"](name, text) == text, "run scripts/reference_pages.py"


def test_a_page_with_no_place_for_a_command_is_refused():
    with pytest.raises(SystemExit, match="'tfvars'"):
        SCRIPT["render"]("commands.md", page("docs/reference/commands.md").replace("writes: tfvars -->", "-->"))


def test_the_manifests_page_loads_and_has_every_field(project):
    assert len(load(project.write("params.yaml", blocks("docs/reference/manifest.md", "yaml")[0])).targets()) == 4
    sections = (Settings, Environment, StackSection, RootSection, StateSection, *SPECS.values())
    fields = {field for section in sections for field in section.model_fields}
    assert {field for field in fields if f"| `{field}` |" not in page("docs/reference/manifest.md")} == {"pin_secrets"}


def test_the_schema_describes_every_field():
    def fields_in(schema):
        if isinstance(schema, dict):
            yield from schema.get("properties", {}).items()
        for child in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
            yield from fields_in(child)

    fields = list(fields_in(json_schema()))
    assert {"stacks", "pin", "workspace_key_prefix"} <= {name for name, _ in fields}
    assert [name for name, field in fields if not field.get("description", "").endswith(".")] == []


def test_the_opening_commands_run(project, aws):
    copy_example(project)
    seed_example(aws, "prod")
    (block,) = blocks("docs/reference/commands.md", "console")
    for line in block.splitlines():
        project.run(*shlex.split(line.removeprefix("$ parambridge ")))
    assert "DbHost=other.internal" in project.read("build/prod/us-east-1/app/params.json")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_explains_each_option_and_its_examples_parse(name):
    command = COMMANDS[name]
    assert [each.name for each in command.params if isinstance(each, click.Option) and not each.help] == []
    examples = re.findall(rf"(?m)parambridge {name}((?: [^|>\n]*)?)(?:[|>]|$)", command.help.partition("Example")[2])
    assert examples
    for arguments in examples:
        command.make_context(name, shlex.split(arguments.partition(" &&")[0]))


def test_the_page_has_every_environment_variable():
    source = "".join(path.read_text(encoding="utf-8") for path in REPOSITORY.glob("bridge/**/*.py"))
    names = {*re.findall(r"\bPARAMBRIDGE_[A-Z_]+", source), *re.findall(r'environ\.get\("(\w+)"', source)}
    section = page("docs/reference/commands.md").partition("## Environment variables")[2].partition("\n## ")[0]
    assert "PARAMBRIDGE_JOBS" in names
    assert {name for name in names if f"`{name}`" not in section} == set()
