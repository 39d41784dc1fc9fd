import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.lint.samples import LABELLED, UNVERSIONED, holding, ids

IGNORE = "# parambridge: ignore unversioned"
TWO = """\
Resources:
  A:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: !Sub |
        é
        {{resolve:ssm:/a}}
      Tags:
        - Key: b
          Value: '{{resolve:ssm:/b}}'
        - {Key: c, Value: '{{resolve:ssm:/c}}'}
  B:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: '{{resolve:ssm:/d}}'
"""
# The references that a comment on each line covers.
COVERED = {1: "abcd", 2: "abc", 3: "", 4: "abc", 5: "a", 8: "bc", 9: "b", 10: "b", 11: "c", 12: "d", 13: "", 15: "d"}


def names(findings):
    return "".join(each.message[len("{{resolve:ssm:/")] for each in findings)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    line=st.sampled_from(sorted(COVERED)),
    above=st.sampled_from([None, [], ["", "# more"]]),
    end=st.sampled_from(["\n", "\r\n"]),
    bom=st.sampled_from(["", "\ufeff"]),
)
def test_a_comment_covers_its_line_and_what_is_under_it(findings, line, above, end, bom):
    lines = TWO.splitlines()
    if above is None:
        lines[line - 1] += f"  {IGNORE} -- a reason, with label in it"
    else:
        lines[line - 1 : line - 1] = [IGNORE, *above]
    left = "".join(name for name in "abcd" if name not in COVERED[line])
    assert names(findings((bom + end.join(lines)).encode())) == left


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (f"{LABELLED}  {IGNORE}", ["label"]),
        (f"{LABELLED}  {IGNORE}, label", []),
        (f"{UNVERSIONED}  # noqa {IGNORE}", []),
        (f"{UNVERSIONED}  # parambridge: pins this later", ["unversioned"]),
        (f"{UNVERSIONED}\n{IGNORE}", ["unversioned"]),
        (f"'{{{{resolve:ssm:/a}}}} {IGNORE}'", ["unversioned"]),
        (f"|\n        {IGNORE} nonsense\n        {{{{resolve:ssm:/a}}}}", ["unversioned"]),
    ],
)
def test_only_a_real_comment_counts_and_only_for_its_rules(findings, value, expected):
    assert ids(findings(holding(value))) == expected


def topic(text, ignore=None):
    metadata = {"Metadata": {"parambridge": {"ignore": ignore}}} if ignore else {}
    return {"Type": "AWS::SNS::Topic", **metadata, "Properties": {"DisplayName": text}}


@pytest.mark.parametrize(
    ("on_resource", "on_template", "left"),
    [
        (["unversioned"], [], "c"),
        (["label"], [], "abc"),
        ([{"rule": "unversioned", "name": "/b", "reason": "set once"}], [], "ac"),
        ([{"rule": "unversioned", "name": "{{resolve:ssm:/a}}"}], [], "bc"),
        ([{"rule": "unversioned", "name": "/c"}], [], "abc"),
        (None, [{"rule": "unversioned", "name": "/c"}], "ab"),
        (None, ["unversioned"], ""),
    ],
)
def test_metadata_in_json_on_one_line(findings, on_resource, on_template, left):
    resources = {"A": topic("{{resolve:ssm:/a}}{{resolve:ssm:/b}}", on_resource), "B": topic("{{resolve:ssm:/c}}")}
    template = {"Metadata": {"parambridge": {"ignore": on_template}}, "Resources": resources}
    assert names(findings(json.dumps(template))) == left


def test_metadata_reaches_defaults(findings):
    template = {
        "Metadata": {"parambridge": {"ignore": [{"rule": "default-not-text", "name": "Q"}]}},
        "Parameters": {
            "P": {"Type": "String", "Default": "{{resolve:ssm:/a}}"},
            "Q": {"Type": "String", "Default": {"Ref": "P"}},
            "S": {"Type": "String", "Default": {"Ref": "P"}},
        },
        "Resources": {"A": topic({"Ref": "P"}, ["unversioned"])},
    }
    assert [each.message.partition(" is")[0] for each in findings(json.dumps(template))] == ["the Default of S"]


MISSHAPEN = "t.yaml:6: Metadata.parambridge is not a list of rules to ignore"


@pytest.mark.parametrize(
    ("tail", "summary"),
    [
        (" # parambridge: ignore unversiond", "t.yaml:5: there is no lint rule named unversiond"),
        (" # parambridge: ignore", "t.yaml:5: the comment names no rule to ignore"),
        ("\nMetadata: {parambridge: {ignore: [E1050]}}", "t.yaml:6: there is no lint rule named E1050"),
        ("\nMetadata: {parambridge: {ignore: unversioned}}", MISSHAPEN),
        ("\nMetadata: {parambridge: {ignore: [{rule: unversioned, nmae: /x}]}}", MISSHAPEN),
        ("\nMetadata: {parambridge: {ignore: [{rule: unversioned, name: !Sub x}]}}", MISSHAPEN),
    ],
)
def test_a_mistaken_silence_is_an_error_and_silences_nothing(project, lint, tail, summary):
    project.write("t.yaml", holding(UNVERSIONED + tail))
    linted = lint("t.yaml")
    assert ([each.summary for each in linted.problems], ids(linted.findings)) == ([summary], ["unversioned"])
