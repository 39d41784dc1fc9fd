"""The guide to adopting a repository, and the example in the reference for `init`."""

import json
import re
from textwrap import indent

import jsonschema
import pytest
import yaml

from tests.support.pages import blocks, page, shell

GUIDE, REFERENCE = "docs/how-to/adopt-a-repository.md", "docs/reference/init.md"


def write_the_manuals_example(project):
    """Each fenced block that follows a line `name`: is that file, or that command's output."""
    named = dict(re.findall(r"(?ms)^`([^`]+)`[^\n]*:\n\n```\w*\n(.*?)^```", page(REFERENCE)))
    report, manifest = named.pop("parambridge init"), named.pop("params.yaml")
    for name, content in named.items():
        project.write(name, content)
    return report, manifest


def test_the_manuals_example(project):
    report, manifest = write_the_manuals_example(project)
    assert project.run("init").stdout == report
    assert project.read("params.yaml") == manifest

    def fields(data):
        if isinstance(data, list):
            return set().union(*map(fields, data))
        return set(data).union(*map(fields, data.values())) if isinstance(data, dict) else set()

    documented = set(re.findall(r"\w+", page(REFERENCE).partition("## The JSON report")[2].partition("\n## ")[0]))
    assert fields(project.run("init", "--force", "--format", "json").json) - documented == {"dev", "prod"}


def test_the_guides_steps(project, aws):
    report, _ = write_the_manuals_example(project)
    for env in ("dev", "prod"):
        aws.put(f"/shop/{env}/db/host", f"{env}.internal", region="eu-west-1")
        aws.put_secret(f"shop/{env}/api", "hidden", region="eu-west-1")
    first, *others = blocks(GUIDE, "sh")
    assert shell(project, first).stdout.startswith(blocks(GUIDE, "text")[0])
    shell(project, "".join(others))
    assert "DbHost=prod.internal" in json.loads(project.read("build/prod/eu-west-1/app/params.json"))
    assert indent(re.search(r'(?ms)^module "params".*?^}$', report)[0], "   ") in page(GUIDE)


def test_the_manifests_own_comment_makes_the_schema_that_its_first_line_names(project):
    project.write("infra/app.yaml", "Resources: {Topic: {Type: AWS::SNS::Topic}}")
    project.run("init", "infra")
    text = project.read("infra/params.yaml")
    name, command = re.match(r"# yaml-language-server: \$schema=(\S+)\n# .*`(.*)` in this folder", text).groups()
    project.paste(f"cd infra && {command}")
    schema = json.loads(project.read(f"infra/{name}"))
    jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError, match="templat"):
        jsonschema.validate(yaml.safe_load(text.replace("template:", "templat:")), schema)
    assert project.run("init", "infra", "--stdout").stdout == text
