import pytest

from bridge.cloudformation.parameters.choice import choose
from bridge.cloudformation.parsing.template import read_template
from bridge.manifest import load
from bridge.manifest.scope import Scope
from tests.support.building import declaring

MANIFEST = """
version: 1
environments: {prod: {regions: [us-east-1]}}
parameters: {db_host: /db/host, Flags: {ssm_path: /flags}, FlagsOn: /on}
stacks:
  app: {template: t.yaml, %s}
"""


@pytest.mark.parametrize(
    ("name", "fields", "origin", "keys"),
    [
        ("Given", "parameters: {Given: DbHost}", "override", []),
        ("Any", "parameters: {Any: DbHost.name}, supplied: ['*']", "binding", [("db_host", "name", ())]),
        ("Any", "parameters: {Any: FlagsBeta}", "binding", [("FlagsBeta", "value", ("Flags",))]),
        ("DbHost", "parameters: {DbHost: {value: a}}", "binding", []),
        ("DbHost", "supplied: [Db*]", "supplied", []),
        ("DbHost", "parameter_file: p.json", "file", [("db_host", "value", ())]),
        ("DbHostVersion", "parameter_file: p.json", "file", []),
        ("DbHostVersion", "", "default", [("db_host", "version", ())]),
        ("FlagsOnVersion", "", "default", [("flagsonversion", "value", ("Flags",)), ("FlagsOn", "version", ())]),
        ("Flags", "", "default", []),
        ("Other", "", "default", []),
    ],
)
def test_the_choice_needs_no_value_and_no_list_of_a_path(project, name, fields, origin, keys):
    project.write("t.yaml", declaring(name, "{Type: String}"))
    project.write("p.json", f'[{{"ParameterKey": "{name}", "ParameterValue": "a"}}]')
    project.write("params.yaml", MANIFEST % fields)
    manifest = load(project.folder / "params.yaml")
    scope = Scope(manifest, manifest.targets()[0])
    stack = scope.stack("app")
    choice = choose(read_template(stack.template).parameters[name], stack, scope, overrides={"Given"})
    assert (choice.origin, list(choice.keys)) == (origin, keys)
