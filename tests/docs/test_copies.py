"""The examples of docs/reference/copies.md."""

import re
from dataclasses import replace

from cfnlint.decode.cfn_yaml import loads

from tests.support.building import build, holding
from tests.support.environment import REPOSITORY
from tests.support.fake_source import ACCOUNT, parameter

PAGE = (REPOSITORY / "docs/reference/copies.md").read_text(encoding="utf-8")
TEMPLATE, TIES, RETYPED, CREDENTIAL = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


def without_descriptions(data):
    if isinstance(data, dict):
        return {key: without_descriptions(each) for key, each in data.items() if not key.endswith("Description")}
    return [without_descriptions(each) for each in data] if isinstance(data, list) else data


def copied(built):
    return without_descriptions(loads(built.files["template.yaml"].decode()))


def test_stagings_copy(project):
    entries = {"ssm:/staging/banner": replace(parameter(version=1), arn=f"arn:aws:ssm:us-east-1:{ACCOUNT}:parameter/x")}
    copy = copied(build(project, TEMPLATE, entries=entries, Env="staging"))
    assert "/${Env}/banner:1}}" in str(copy.pop("Resources")) and copy == loads(TIES)


def test_a_typed_parameter(project):
    written, plain = RETYPED.splitlines()
    template = holding("!Ref DbHost", before=f"Parameters:\n  {written}\n")
    built = build(project, template, entries={"ssm:/shop/db/host": parameter("db.internal")}, locked=True)
    assert copied(built)["Parameters"] == loads(plain)


def test_a_credential(project):
    template = holding("!Ref DbPassword", before=f"Parameters:\n  {CREDENTIAL}")
    built = build(project, template, entries={"ssm:/shop/DB_PASSWORD": parameter("hunter2")}, locked=True)
    assert f"the stack gets `{built.parameters['DbPassword']}`" in PAGE
