import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bridge.document import Mapping, Sequence, parse_document, read_document
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError

TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
TREES = st.recursive(TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3))


def plain(node):
    if isinstance(node, Mapping):
        return {key: plain(value) for key, value in node.values.items()}
    return [plain(item) for item in node.items] if isinstance(node, Sequence) else node.text


def walk(node):
    yield node
    children = node.values.values() if isinstance(node, Mapping) else getattr(node, "items", ())
    for child in children:
        yield from walk(child)


def refusal(text):
    with pytest.raises(BridgeError) as caught:
        parse_document(text, Path("f"))
    return caught.value.problems[0].summary


@given(TREES, st.sampled_from([None, 2, "\t"]), st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_json_is_read_as_the_json_module_reads_it_and_each_node_spans_its_text(tree, indent, ascii_only, newline):
    text = json.dumps({"a": tree}, indent=indent, ensure_ascii=ascii_only).replace("\n", newline)
    root = parse_document(text, Path("f")).root
    assert plain(root) == {"a": tree}
    for node in walk(root):
        assert json.loads(text[node.start : node.end]) == plain(node)
        assert node.line == text.count("\n", 0, node.start) + 1


@given(TREES, st.booleans())
def test_yaml_round_trips(tree, flow):
    text = "# a comment\n" + yaml.safe_dump({"a": tree}, default_flow_style=flow)
    assert plain(parse_document(text, Path("f")).root) == {"a": tree}


@given(st.text('{}[]":,&*!|>-#\\ \t\na1<', max_size=30))
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        assert parse_document(text, Path("f")).root.line >= 1
    except BridgeError as cause:
        assert cause.problems[0].at.line >= 1


def test_merge_keys_yield_to_written_ones_and_to_earlier_merges():
    root = parse_document("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}", Path("f")).root
    assert plain(root.values["c"]) == {"x": "3", "y": "1", "z": "2"}


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)
LADDER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 500))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 100_000, "f:1: nested more than 100 levels deep"),
        ("[" * 100_000, "f:1: nested more than 100 levels deep"),
        ("a: &a [*a]", "f:1: the alias *a names no finished anchor"),
        (BOMB, "f:6: the file has more than 1,000,000 values, counting what its aliases stand for"),
        (LADDER, "f:99: nested more than 100 levels deep"),
        ("a: 1\n---\nb: 2", "f:3: the file holds more than one YAML document"),
        ('{"a": 1,\n}', "f:2: not valid JSON: expected a key in double quotes"),
        ('{"a": "\\ud83d"}', "f:1: not valid JSON: expected both halves of a \\u surrogate pair"),
        ("é: 1\nb: \x07", "f:2: not valid YAML: control characters are not allowed"),
    ],
    ids=range(9),
)
def test_refusals(text, message):
    assert refusal(text) == message


def test_a_file_past_the_limit_or_not_utf8_is_refused(tmp_path):
    path = tmp_path / "f.yaml"
    path.write_bytes(b"#" * (8 * 2**20 + 1))
    with pytest.raises(BridgeError, match="larger than 8 MiB"):
        read_document(path)
    path.write_bytes("a: 1\nb: é".encode("cp1252"))
    with pytest.raises(BridgeError, match=r"f\.yaml:2: the file is not UTF-8 text"):
        read_document(path)


def test_a_path_that_holds_an_unknown_account_is_refused(tmp_path):
    with pytest.raises(BridgeError, match="the file's path depends on the account"):
        read_document(tmp_path / f"{HOLE}.yaml")
