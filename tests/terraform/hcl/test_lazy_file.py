"""A file that is read lazily gives the tree, or the fault, that a full parse gives."""

import random
from dataclasses import fields
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model.problems import BridgeError, raise_any
from bridge.terraform.hcl.lazy_file import parse_lazily
from bridge.terraform.hcl.module import parse_file, read_module
from bridge.terraform.hcl.native_syntax import parse_native
from bridge.terraform.hcl.nodes import Block, Expression
from bridge.terraform.roots.environments import RepositoryCode
from tests.terraform.hcl.test_valid_files import noisy

PATH = Path("a.tf")
USUAL = """
a "b" c {
  d = merge(var.e[0], { f = "${g.h}-i", "j" : [1, k[*].l, m.*.n] }, o == 1 && p ? q() : [])
  r { s = [for t in u : t.v if !t.w] }
  x = 1
}
"""
EDITS = ["", "", " ", "\n", "a", "1", '""', "T", "x", "[]", "{}", "()", "${a}", *'.,=:?*!&|-$%"()[]{}\t']


def spelled_out(node):
    if isinstance(node, Block):
        attributes = [(name, spelled_out(each)) for name, each in node.attributes.items()]
        return node.kind, node.labels, node.at, attributes, spelled_out(node.blocks)
    if isinstance(node, Expression):
        return type(node), [spelled_out(getattr(node, field.name)) for field in fields(node) if field.name != "keys"]
    return [spelled_out(each) for each in node] if isinstance(node, tuple) else node


def outcome(parse, text):
    try:
        file = parse(text, PATH)
    except BridgeError as cause:
        return cause.problems
    return spelled_out(file)


def edited(seed):
    choices, text = random.Random(seed), USUAL
    for _ in range(choices.choice([1, 1, 2])):
        start = choices.randrange(len(text))
        text = text[:start] + choices.choice(EDITS) + text[start + choices.choice([0, 1]) :]
    return text


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_a_valid_file_gives_the_same_tree(seed):
    text = noisy(seed)[0]
    assert spelled_out(parse_lazily(text, PATH, [])) == spelled_out(parse_native(text, PATH))


def read_lazily_and_whole(text, path):
    faults = []
    file = parse_file(text, path, faults=faults)
    spelled_out(file)
    raise_any(faults[:1])
    return file


def test_a_mistyped_file_gives_the_same_fault_once_all_of_it_is_read():
    for text in map(edited, range(400)):
        assert outcome(read_lazily_and_whole, text) == outcome(parse_native, text), text


def test_a_fault_in_an_expression_is_found_when_that_is_read(project):
    module = read_module(project.write("a/main.tf", "locals {\n  a = 1\n  b = 1 + * 2\n}\n").parent)
    scope = RepositoryCode(modules={}).scope(module, "dev")
    good, bad = (block.attributes for block in module.blocks)
    assert (scope.value(good["a"]), module.problems, module.faults) == (1, (), [])
    assert "main.tf:3, which cannot be parsed" in scope.attempt(bad["b"]).reason
    assert [(fault.at.line, fault.message) for fault in module.faults] == [
        (3, "cannot parse this as HCL: unexpected text")
    ]


def test_copies_of_a_file_keep_their_own_places(project):
    for folder in "ab":
        path = project.write(f"{folder}/main.tf", b"locals {\n  a = 1\n  b = (\n  2)\n}\n")
        places = [(each.at, *(value.at for value in each.expressions())) for each in read_module(path.parent).blocks]
        assert [{(at.file, at.line) for at in each} for each in places] == [{(path, 2)}, {(path, 4)}]


def test_expressions_can_be_picked_by_a_word():
    file = parse_file('a = data.x.y\nb = 1 # data\nc {\n  d = "${data.z.y}"\n}\n', PATH, faults=[])
    assert [each.source for each in file.expressions("data")] == ["data.x.y", '"${data.z.y}"']
