import pytest

from bridge.model.problems import BridgeError
from bridge.resolve.lists import NotAList, items_of
from tests.support.building import build, declaring, said
from tests.support.fake_source import parameter


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ('[443, "db:5432"]', ("443", "db:5432")),
        ('[true, "a]b"]', ("true", "a]b")),
        ("[::1]", ("[::1]",)),
        ("[::1]:80, [::2]:80", ("[::1]:80", "[::2]:80")),
        ("[a] b,c", ("[a] b", "c")),
    ],
)
def test_items(text, items):
    assert items_of(text) == items


@pytest.mark.parametrize("text", ["[arn:aws:sns:a, arn:aws:sns:b]", "[a,b]", '["a",null]', '{"a": 1}', '["a"'])
def test_what_is_no_list(text):
    with pytest.raises(NotAList):
        items_of(text)


def test_a_typed_list_that_only_the_copy_would_read_as_json_needs_a_key(project):
    template = declaring("P", "{Type: 'AWS::SSM::Parameter::Value<List<String>>', Default: /json}")
    options = {"entries": {"ssm:/json": parameter('["a","b"]')}, "locked": True}
    assert said(build(project, template, **options).problems) == [
        "2: P reads JSON from /json, which CloudFormation would split at its commas"
    ]
    built = build(project, keys="P: /json", **options)
    assert (built.parameters, built.problems) == ({"P": "a,b"}, ())


def test_a_string_list_of_broken_json_is_an_error(project):
    entries = {"ssm:/list": parameter('["a",null]', type="StringList")}
    with pytest.raises(BridgeError, match="L looks like JSON but is not a list of texts"):
        build(project, declaring("L", "{Type: CommaDelimitedList}"), keys="L: /list", entries=entries)
