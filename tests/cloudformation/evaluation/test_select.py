"""Fn::Select drops each AWS::NoValue before it counts."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parsing.template import template_of
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.document import parse_document
from tests.support.building import build, copy_of, holding
from tests.support.fake_source import parameter

BEFORE = """
    Parameters: {Stage: {Type: String}}
    Mappings: {M: {dev: {Suffix: -dev}}}
    Conditions:
      IsDev: !Equals [!Ref Stage, dev]
      Open: !Equals [!Ref "AWS::StackId", a]
    """
ENTRIES = {"ssm:/db-dev": parameter(version=2), "ssm:/db-prod": parameter(version=7)}
NOTHING = {"Ref": "AWS::NoValue"}


def named_by(items):
    return holding(f"!Sub ['{{{{resolve:ssm:/db${{s}}}}}}', {{s: !Select [0, {items}]}}]", before=BEFORE)


@pytest.mark.parametrize(("stage", "version"), [("dev", 2), ("prod", 7)])
@pytest.mark.parametrize(
    "items",
    [
        "[!If [IsDev, -dev, !Ref 'AWS::NoValue'], -prod]",
        "!If [IsDev, [-dev], [!Ref 'AWS::NoValue', -prod]]",
        "[!FindInMap [M, !Ref Stage, Suffix, {DefaultValue: !Ref 'AWS::NoValue'}], -prod]",
    ],
)
def test_the_name_gets_its_own_version(project, items, stage, version):
    built = build(project, named_by(items), entries=ENTRIES, Stage=stage)
    assert copy_of(built) == named_by(items).replace("${s}", f"${{s}}:{version}")
    assert [pin.address.name for pin in built.pins] == [f"/db-{stage}"]
    assert re.search(rf"Allowed.*{stage}", built.files["template.yaml"].decode())


def test_an_item_that_may_be_dropped_leaves_the_name_unknown(project):
    template = named_by("[!If [Open, -dev, !Ref 'AWS::NoValue'], -prod]").replace("Select [0", "Select [1")
    built = build(project, template, entries=ENTRIES, Stage="dev")
    assert (copy_of(built), [each.cause for each in built.skipped]) == (template, [SkipReason.DEPLOY_TIME_NAME])


def test_each_reference_that_may_be_selected_is_pinned(project):
    items = "!If [Open, a, !Ref 'AWS::NoValue'], '{{resolve:ssm:/db-dev}}', '{{resolve:ssm:/db-prod}}'"
    template = holding(f"!Select [1, [{items}]]", before=BEFORE)
    built = build(project, template, entries=ENTRIES, Stage="dev")
    assert copy_of(built) == template.replace("dev}}'", "dev:2}}'").replace("prod}", "prod:7}")


@given(st.lists(st.sampled_from(["text", "nothing", "if-text", "if-nothing"]), max_size=5), st.integers(0, 4))
def test_it_counts_as_a_list_without_them_does(kinds, index):
    def item(number, kind):
        if kind.startswith("if"):
            return {"Fn::If": ["Yes" if kind == "if-text" else "No", f"n{number}", NOTHING]}
        return f"n{number}" if kind == "text" else NOTHING

    value = {"Fn::Select": [index, [item(*each) for each in enumerate(kinds)]]}
    data = {
        "Conditions": {"Yes": {"Fn::Equals": ["a", "a"]}, "No": {"Fn::Equals": ["a", "b"]}},
        "Resources": {"R": {"Type": "AWS::SNS::Topic", "Properties": {"A": value}}},
    }
    kept = [f"n{number}" for number, kind in enumerate(kinds) if kind.endswith("text")]
    evaluator = Evaluator(template_of(parse_document(json.dumps(data), Path("t.json"))))
    assert evaluator.property("R", "A") == (kept[index] if index < len(kept) else "${Select}")
