import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.problems import BridgeError, Position
from bridge.terraform.variables import Variable, VariableType, read_variables, render_tfvars, typed
from tests.support.terraform import Terraform

BIG = "12345678901234567890123456789.000000000000000000001"
OBJECT = "object({ port = number, tags = optional(list(string), []) })"
# The declared type, the value, and what Terraform's jsonencode makes of the variable.
FITS = [
    ("string", 'é "${x}" %{y}\n', '"é \\"${x}\\" %{y}\\n"'),
    ("string", "012", '"012"'),
    ("string", ("a", "b"), '"a,b"'),
    ("number", BIG, BIG),
    ("number", "-1e3", "-1000"),
    ("bool", "true", "true"),
    ("bool", "0", "false"),
    ("list(string)", ("a,b", " c"), '["a,b"," c"]'),
    ("list(string)", "a, b", '["a","b"]'),
    ("list(string)", "", "[]"),
    ("list(string)", '["a", 1.10]', '["a","1.10"]'),
    ("set(number)", ("2", "1"), "[1,2]"),
    ("tuple([string, bool])", ("a", "false"), '["a",false]'),
    ("map(number)", '{"a": 9007199254740993}', '{"a":9007199254740993}'),
    ("map(string)", '{"//": 1.10, "b": null}', '{"//":"1.10","b":null}'),
    (OBJECT, '{"port": "80"}', '{"port":80,"tags":[]}'),
    (f"list({OBJECT})", ('{"port": 1}',), '[{"port":1,"tags":[]}]'),
    ("map(any)", '{"a": [1, true, "2"]}', '{"a":[1,true,"2"]}'),
    ("any", "007", '"007"'),
    ("any", '{"a": 1}', '"{\\"a\\": 1}"'),
    ("any", ("1",), '["1"]'),
    ("list", ("1",), '["1"]'),
]


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)


def variables(project):
    return read_variables(project.folder, named_at=Position(project.folder / "params.yaml", 9))


def refusal(call):
    with pytest.raises(BridgeError) as caught:
        call()
    return [problem.summary for problem in caught.value.problems]


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_terraform_reads_each_value_as_meant(project, program):
    block = 'variable "v{0}" {{ type = {1} }}\noutput "v{0}" {{ value = jsonencode(var.v{0}) }}\n'
    project.write("main.tf", "".join(block.format(number, row[0]) for number, row in enumerate(FITS)))
    values = {name: typed(variable, FITS[int(name[1:])][1]) for name, variable in variables(project).items()}
    project.write("terraform.tfvars.json", render_tfvars(values))
    terraform = Terraform(project.folder, program)
    terraform.apply()
    assert terraform.outputs() == {f"v{number}": row[2] for number, row in enumerate(FITS)}


@pytest.mark.parametrize(
    ("type", "value", "message"),
    [
        ("number", "ten", "number, but its value is not a number"),
        ("number", "NaN", "number, but its value is not a number"),
        ("number", "1e99999999", "number, but its value is not a number"),
        ("number", "012345678901", "number, but its value starts with a zero, which a number would lose"),
        ("number", "1" * 151, "number, but its value has more than 150 digits, which Terraform would round"),
        ("number", ("1",), "number, but its value is a list"),
        ("bool", "yes", "bool, but its value is neither true nor false"),
        (
            "string",
            ("a,b",),
            "string, but its value is a list with a comma in an item, so it cannot be joined by commas",
        ),
        ("list(number)", ("1", "x"), "list(number), but item 2 of its value is not a number"),
        ("list(string)", '{"a": 1}', "list(string), but its value is not a list"),
        ("list(string)", "[a]", "list(string), but its value is not valid JSON"),
        ("tuple([string])", ("a", "b"), "tuple(...), but its value has 2 items, not 1"),
        ("map(string)", "a=b", "map(string), but its value is not valid JSON"),
        ("map(string)", ("a",), "map(string), but its value is not a JSON object"),
        ("map(string)", '{"a": 1, "a": 2}', 'map(string), but its value has the key "a" twice'),
        ("map(string)", '{"a": []}', 'map(string), but "a" in its value is a list'),
        (OBJECT, "{}", "object(...), but its value lacks port"),
    ],
)
def test_a_value_that_does_not_fit(project, type, value, message):
    project.write("main.tf", f'\n\nvariable "v" {{ type = {type} }}'.encode())
    assert refusal(lambda: typed(variables(project)["v"], value)) == [f"main.tf:3: variable v is declared {message}"]


@given(st.from_regex(r"-?(0|[1-9][0-9]{0,60})(\.[0-9]{1,60})?", fullmatch=True))
def test_a_number_keeps_every_digit(text):
    variable = Variable(name="n", type=VariableType("number"), has_default=False, sensitive=False, at=Position(None))
    assert render_tfvars({"n": typed(variable, text)}).decode() == f'{{\n  "n": {text}\n}}\n'


@given(
    st.dictionaries(
        st.text(),
        st.recursive(
            st.none() | st.booleans() | st.text() | st.integers().map(Decimal),
            lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
            max_leaves=6,
        ),
        max_size=3,
    )
)
def test_tfvars_are_json(values):
    assert json.loads(render_tfvars(values)) == values


def test_every_kind_of_file_declares_variables(project):
    project.write("a.tf", b'\xef\xbb\xbfvariable "plain" {}\r\nvariable bare {\r\n  default = null\r\n}')
    project.write("b.tf.json", '{"variable": {"json": {"type": "list(number)", "default": ["${"], "sensitive": true}}}')
    project.write("c.tf", 'variable "hidden" {}')
    project.write("c.tofu", 'variable "tofu" { sensitive = false }')
    project.write("a_override.tf", 'variable "json" { type = set(bool) }')
    project.write(".#lock.tf", 'variable "editor" {}')
    project.write("child/d.tf", 'variable "child" {}')
    project.write("resources.tf", "not parsed, as it declares none {")
    found = {name: (str(v.type), v.has_default, v.sensitive, str(v.at)) for name, v in variables(project).items()}
    assert found == {
        "plain": ("any", False, False, "a.tf:1"),
        "bare": ("any", True, False, "a.tf:2"),
        "json": ("set(bool)", True, True, "b.tf.json:1"),
        "tofu": ("any", False, False, "c.tofu:1"),
        "hidden": ("any", False, False, "c.tf:1"),
    }


@pytest.mark.parametrize("text", [b'# sizes\rvariable "a" {}\r', b'variable "a" {\r  default = 1\r}\r\n'])
def test_cr_line_ends_are_named(project, text):
    project.write("a.tf", text)
    assert refusal(lambda: variables(project)) == [
        "a.tf:1: its lines end in a carriage return alone, so Terraform reads it as one line"
    ]
    project.write("a.tf", b'# as in Terraform,\rthis is a comment\nvariable "a" {}\r\n')
    assert list(variables(project)) == ["a"]


def test_every_problem_is_reported_at_once(project):
    project.write("a.tf", 'variable "a" {\n  type = strng\n}\nvariable "b" {}\nvariable {}')
    project.write("b.tf", 'variable "b" {}')
    project.write("c.tf", 'variable "c" {\n  type = = string\n}')
    assert refusal(lambda: variables(project)) == [
        "b.tf:1: variable b is already declared at a.tf:4",
        "c.tf:2: cannot parse this as HCL: unexpected text",
        "a.tf:2: strng is not a type",
        "a.tf:5: a variable takes one name",
    ]


def test_a_folder_that_is_no_root(project):
    assert refusal(lambda: variables(project)) == ["params.yaml:9: . holds no Terraform files"]
    missing = project.folder / "gone"
    assert refusal(lambda: read_variables(missing, named_at=None)) == ["cannot read gone: No such file or directory"]
