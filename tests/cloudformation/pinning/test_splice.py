"""Whatever way a template is written, its copy differs in the versions alone, by another parser's reading too."""

import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import read_template, template_of
from bridge.cloudformation.references.faults import template_faults
from bridge.cloudformation.references.silencing import RULE_IDS
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.references.uses import active_references, written_references
from bridge.document import parse_document
from bridge.document.editing.changes import Changes, Edit
from bridge.model.address import Address
from bridge.model.problems import BridgeError
from tests.support.building import build, copy_of
from tests.support.fake_source import ACCOUNT, FakeSource, parameter

REFERENCE = "{{resolve:ssm:/app/host}}"
VERSION = "86753"
STR = "tag:yaml.org,2002:str"
shares_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

odd = st.sampled_from([*"'\"\\#:,-{}[]&*!|>%@` \t\né😀\xa0\x85\u2028\ufeff\x07", "\n\n", ": ", " #", "word", "${a}"])
fillers = st.lists(odd, max_size=6).map("".join)
layouts = st.fixed_dictionaries(
    {
        "style": st.sampled_from([None, "'", '"', "|", ">", "json"]),
        "flow": st.booleans(),
        "unicode": st.booleans(),
        "width": st.sampled_from([12, 40, 1000]),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "bom": st.sampled_from(["", "\ufeff"]),
        "anchor": st.booleans(),
    }
)


class Styled(str):
    pass


def document_with(value):
    return {"Description": "é😀", "Resources": {"R": {"Type": "AWS::SNS::Topic", "Properties": {"A": value, "Z": "z"}}}}


def saved(text, layout, wrap=lambda text: text):
    if layout["style"] == "json":
        written = json.dumps(document_with(wrap(text)), ensure_ascii=not layout["unicode"], indent="\t")
    else:

        class Dumper(yaml.SafeDumper):
            def ignore_aliases(self, data):
                return not isinstance(data, Styled)

        Dumper.add_representer(Styled, lambda dumper, data: dumper.represent_scalar(STR, str(data), layout["style"]))
        styled = Styled(text)
        data = document_with(wrap(styled)) | ({"Transform": [styled]} if layout["anchor"] else {})
        options = {"default_flow_style": layout["flow"], "allow_unicode": layout["unicode"], "width": layout["width"]}
        written = yaml.dump(data, Dumper=Dumper, **options)
    return (layout["bom"] + written.replace("\n", layout["line_end"])).encode()


def property_in(data, layout):
    text = data.decode("utf-8-sig")
    loaded = json.loads(text) if layout["style"] == "json" else yaml.safe_load(text)
    assert loaded["Resources"]["R"]["Properties"]["Z"] == "z"
    return loaded["Resources"]["R"]["Properties"]["A"]


def copied(project, original, value="v"):
    built = build(project, original, source=FakeSource(otherwise=lambda address: parameter(value, VERSION)))
    return copy_of(built).encode()


@shares_a_folder
@given(st.lists(fillers, min_size=2, max_size=4), layouts)
def test_taking_the_versions_out_gives_the_original_bytes(project, between, layout):
    original = saved(REFERENCE.join(between), layout)
    copy = copied(project, original)
    assert copy.replace(f":{VERSION}".encode(), b"") == original
    assert property_in(copy, layout) == property_in(original, layout).replace("/host}}", f"/host:{VERSION}}}}}")


@shares_a_folder
@given(fillers, fillers, fillers | st.sampled_from(["1", "no", "null", "a:", "-", "1.0,2"]), layouts)
def test_any_value_under_split_arrives_as_the_same_text(project, before, after, value, layout):
    original = saved(before + REFERENCE + after, layout, lambda text: {"Fn::Split": [",", text]})
    _, source = property_in(original, layout)["Fn::Split"]
    # A value that would cut one item of a longer list in two gets a version, and stays one item.
    is_kept = "," in value and source.strip() != REFERENCE
    text = REFERENCE.replace("}}", f":{VERSION}}}}}") if is_kept else value
    assert property_in(copied(project, original, value), layout) == {
        "Fn::Split": [",", source.replace(REFERENCE, text)]
    }


@given(st.lists(fillers, min_size=2, max_size=4), layouts)
def test_a_references_line_and_column_are_those_of_its_braces(between, layout):
    text = saved(REFERENCE.join(between), layout | {"width": 1000}).decode("utf-8-sig")
    lines = re.split(r"\r?\n", text)
    uses = written_references(template_of(parse_document(text, Path("t.yaml"))))
    assert [lines[use.at.line - 1][use.at.column - 1 :][:25] for use in uses] == [REFERENCE] * (len(between) - 1)
    assert len({use.at for use in uses}) == len(uses)


@pytest.mark.parametrize(
    "written",
    [
        "!Sub &a # it's {{here}}\n        '{{resolve:ssm:/app/host@}}'",
        "&a !Sub |+2 # }} '\n          x\n        {{resolve:ssm:/app/host@}}\n\n",
        '"\\x7b{resolve:ssm:/app/\\\n        ho\\u0073t@\\x7d}\\ \\t\\_"',
        "!!str a\n\n        b {{resolve:ssm:/app/host@}}",
    ],
)
def test_tags_anchors_headers_and_escapes(project, written):
    template = f"Resources:\n  R:\n    Type: AWS::SNS::Topic\n    Properties:\n      A: {written}\n"
    assert copied(project, template.replace("@", "").encode()).decode() == template.replace("@", f":{VERSION}")


words = st.sampled_from(
    [
        "{{resolve:ssm:/a}}",
        "{{resolve:ssm:/${P}/a:stable}}",
        "{{resolve:ssm:",
        "/b",
        "}}",
        "",
        ",",
        "0",
        "1",
        "${V}",
        "a,b",
    ]
)
leaves = words | st.sampled_from(["P", "D", "L", "T", "R", "AWS::NoValue", "AWS::AccountId"]).map(
    lambda name: {"Ref": name}
)


def calls(inner):
    def call(name, *arguments):
        return st.tuples(*arguments).map(lambda items: {f"Fn::{name}": list(items)})

    some = st.lists(inner, max_size=4)
    any_name = st.sampled_from(["Sub", "Join", "If", "Select", "Split", "FindInMap", "Base64", "ImportValue", "GetAtt"])
    return st.one_of(
        call("Join", st.sampled_from(["", "", ":"]), some),
        call("Sub", words, st.fixed_dictionaries({"V": inner})),
        call("If", st.sampled_from(["Yes", "No", "Unknown"]), inner, inner),
        call("Select", inner, some | inner),
        call("Split", st.just(","), inner),
        call("FindInMap", st.just("M"), inner, st.just("K")),
        st.dictionaries(any_name.map("Fn::{}".format), inner | some, min_size=1, max_size=1),
    )


@shares_a_folder
@example({"Fn::Split": [{"Ref": "D"}]}, False, yaml.safe_dump)
@example({"Fn::Split": [",", {"Ref": "L"}]}, False, json.dumps)
@example({"Fn::FindInMap": ["M", {"Fn::ImportValue": "/b"}, "K"]}, False, json.dumps)
@given(st.recursive(leaves, calls, max_leaves=10), st.booleans(), st.sampled_from([json.dumps, yaml.safe_dump]))
def test_no_expression_leaves_a_reference_unpinned_and_unreported(project, expression, locked, dump):
    data = document_with(expression) | {
        "Parameters": {
            "P": {"Type": "String", "Default": "p"},
            "D": {"Type": "String", "Default": "{{resolve:ssm:/d}}"},
            "L": {"Type": "CommaDelimitedList", "Default": "1,{{resolve:ssm:/l}}"},
            "T": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/t"},
        },
        "Metadata": {"parambridge": {"ignore": list(RULE_IDS)}},
        "Conditions": {"Yes": {"Fn::Equals": ["a", "a"]}, "No": {"Fn::Equals": ["a", "b"]}},
        "Mappings": {"M": {"0": {"K": "{{resolve:ssm:/m}}"}, "p": {"K": "ssm"}}},
    }
    source = FakeSource(otherwise=lambda address: parameter("v", VERSION))
    built = build(project, dump(data).encode(), source=source, locked=locked)
    assert built.problems == ()
    copy = template_of(parse_document(built.files["template.yaml"].decode(), Path("t.yaml")))
    exports = {each.name: "v" for round_ in source.rounds for each in map(Address.parse, round_) if each.is_export}
    uses = active_references(Evaluator(copy, built.parameters_after({}) | {"T": "v"}, account=ACCOUNT, exports=exports))
    floating = [use for use in uses if not (use.reference and use.reference.is_versioned)]
    floating += [use for use in uses if use.under_split and not use.is_part_of_a_list]
    assert not floating or any(each.cause is not SkipReason.UNUSED for each in built.skipped)
    assert len(template_faults(copy)) <= len(template_faults(read_template(project.folder / "t.yaml")))


def test_a_copy_that_does_not_parse_as_meant_is_refused():
    template = template_of(parse_document("Resources:\n  A: &a {B: c}\n  D: *a\n", Path("t.yaml")))
    cuts_the_anchor = Changes(replaced={template.resources["A"].node: "text"})
    with pytest.raises(BridgeError, match=r"t\.yaml:2: this cannot be changed in the copy"):
        template.derived(TemplateSplicer).render(cuts_the_anchor)


def test_each_set_of_positions_is_parsed_once(monkeypatch):
    template, parsed = template_of(parse_document("Resources: {A: 'ab'}", Path("t.yaml"))), []
    monkeypatch.setattr(
        "bridge.document.editing.splicer.parse_document", lambda *a: parsed.append(a) or parse_document(*a)
    )
    node = template.section("Resources")["A"]
    copies = [
        template.derived(TemplateSplicer).render(Changes(edits={Edit(node, at, at, text)}))
        for at, text in ((1, "x"), (1, "y"), (0, "x"))
    ]
    assert (copies, len(parsed)) == ([b"Resources: {A: 'axb'}", b"Resources: {A: 'ayb'}", b"Resources: {A: 'xab'}"], 2)
