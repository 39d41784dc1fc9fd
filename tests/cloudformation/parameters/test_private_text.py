"""Which of a parameter file's texts only the deploy tool may see."""

import pytest

from tests.support.building import build, declaring
from tests.support.fake_source import parameter

TEXT = "postgres://app:hunter2@db/x"
ENTRIES = {"ssm:/app/url": parameter(TEXT, 2), "ssm:/app/plain": parameter("hunter2", 2)}
PLAIN, HIDDEN = "{Type: String, MaxLength: 3}", "{Type: String, MaxLength: 3, NoEcho: true}"


@pytest.mark.parametrize(
    ("name", "declaration", "options"),
    [
        ("P", HIDDEN, {"P": "hunter2"}),
        ("P", HIDDEN, {"keys": "P: /app/plain"}),
        ("P", HIDDEN, {"keys": "P: {ssm: /app/plain, sensitive: false}"}),
        ("P", PLAIN, {"P": TEXT}),
        ("P", PLAIN, {"keys": "P: /app/url"}),
        ("DbPassword", PLAIN, {"DbPassword": "hunter2"}),
        ("DbPassword", PLAIN, {"stack": "parameter_file: values.yaml"}),
        ("DbPassword", PLAIN, {"stack": "parameters: {DbPassword: {value: hunter2}}"}),
        ("DbPassword", PLAIN, {"stack": "parameters: {DbPassword: K}", "keys": "K: /app/plain"}),
        ("P", PLAIN, {"stack": "parameters: {P: ApiKey}", "keys": "ApiKey: {value: hunter2}"}),
    ],
)
def test_it_reaches_the_file_and_no_message(project, name, declaration, options):
    project.write("values.yaml", "DbPassword: hunter2")
    built = build(project, declaring(name, declaration), entries=ENTRIES, **options)
    assert "hunter2" in built.parameters[name] and built.bound[name].is_private
    assert ["MaxLength" in each.message for each in built.problems] == [True]
    assert "hunter2" not in repr((built.problems, built.warnings))


@pytest.mark.parametrize(
    ("name", "declaration", "keys"),
    [
        ("P", "{Type: String}", "P: /app/plain"),
        ("ApiKey", "{Type: String}", "ApiKey: {ssm: /app/plain, sensitive: false}"),
        ("Password", "{Type: String, NoEcho: true}", "Password: {secret: app/db}"),
        ("Password", "{Type: 'AWS::SSM::Parameter::Name'}", "Password: {ssm: /app/plain, sensitive: true}"),
    ],
)
def test_what_is_not_private(project, name, declaration, keys):
    built = build(project, declaring(name, declaration), keys=keys, entries=ENTRIES)
    assert (list(built.parameters), built.bound[name].is_private) == ([name], False)
