"""Outputs and exports in which CloudFormation may have put `?` for what is not ASCII."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.resolve.value import may_be_damaged
from tests.sources.test_sources import deploy_outputs
from tests.support.manifests import write_manifest, write_template

URL = "https://example.com/find?city=Bern&page=2"
DAMAGED = "City may be damaged: it has a ?, which CloudFormation gives for a character that is not ASCII"
FIX = "pass the value through Parameter Store, or add `allow_question_marks: true` if the ? is meant"
CONSUMERS = """
stacks:
  app: {template: app.yaml}
terraform:
  net: {dir: net, keys: [City, Link], snapshot: "net/${env}.json", environments: [prod]}
"""


@pytest.mark.parametrize(
    "text",
    [
        URL,
        "jdbc:mysql://db:3306/shop?useSSL=true",
        f'["{URL}", "{URL}"]',
        f"{URL},{URL}",
        "Zürich?",
        "cron(0 12 * * ? *)",
        "",
    ],
)
def test_a_query_and_text_that_came_through_whole_raise_no_alarm(text):
    assert not may_be_damaged(text)


@pytest.mark.parametrize(
    "text", ["????", "caf?=1", "https://example.com/caf?", "https://m?nchen.de/", "https://example.com,Z?rich=1"]
)
def test_any_other_question_mark_may_be_damage(text):
    assert may_be_damaged(text)


@given(st.integers(0, len(URL)), st.integers(1, 3))
def test_damage_anywhere_in_a_url_with_a_query_is_seen(place, length):
    assert may_be_damaged(URL[:place] + "?" * length + URL[place:])


@pytest.mark.parametrize("source", ["stack_output: net.City", "export: net-City"])
def test_every_reader_stops_until_the_key_allows_it(project, aws, source):
    deploy_outputs(aws, "net", City="Z?rich", Link=URL)
    write_template(project, "app.yaml", "City", "Link")
    project.write("net/main.tf", 'variable "city" {}\n')
    write_manifest(project, f"City: {{{source}}}\nLink: {{export: net-Link}}", CONSUMERS)

    def city_in_status():
        (target,) = project.run("status", "--env", "prod", "--format", "json", expect=1).json["targets"]
        return next(row for row in target["values"] if row["keys"] == ["City"])

    for command in ("lock --env prod", "update --env prod", "generate-params --env dev"):
        assert project.run(*command.split(), expect=2).stderr == f"error: params.yaml:6: {DAMAGED}\n  fix: {FIX}\n"
    assert DAMAGED in project.external(env="dev", keys="City", expect=2).stderr

    project.replace("params.yaml", source, f"{source}, allow_question_marks: true")
    assert project.run("lock", "--env", "prod").stderr == ""
    project.run("generate-params", "--env", "prod")
    assert project.parameters("app", "prod") == {"City": "Z?rich", "Link": URL}
    assert json.loads(project.read("net/prod.json"))["City"] == "Z?rich"
    assert city_in_status()["note"] == ""

    project.replace("params.yaml", ", allow_question_marks: true", "")
    assert DAMAGED in project.run("generate-params", "--env", "prod", expect=2).stderr
    row = city_in_status()
    assert (row["state"], row["note"], row["fix"]) == ("unknown", DAMAGED, FIX)
