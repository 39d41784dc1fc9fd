"""Expressions mean to us what they mean to Terraform."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.problems import BridgeError
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.hcl.module import parse_file, read_module
from bridge.terraform.roots.addresses import read_data
from tests.support.terraform import Terraform

DECLARATIONS = """
variable "number" {
  type    = number
  default = "007"
}
variable "text" {
  type    = string
  default = 1.10
}
variable "set" {
  type    = set(string)
  default = ["b", "a", "b"]
}
variable "object" {
  type    = object({ a = string, b = optional(string, "filled") })
  default = { a = 1 }
}
variable "changed" { default = "first" }
locals {
  map = { a = "x", "b c" = "y", ("${"c"}") = ["p", "q"], if = "z" }
}
"""
KNOWN = [
    r'"a\n\t\"\\n\u00e9\U0001F600 é"',
    '"$${a} %%{b} $ % $$ {c}"',
    '"${"${1.50}"}-${true}-${1e3}"',
    '"${var.number}/${var.text}/${var.object.a}/${var.changed}/${local.json}"',
    'join("+", var.set)',
    '"a${\n\n  local.map.a\n}b${lower(\n"C")\n}"',
    '"${local.map.a}${local.map["b c"]}${local.map.c[1]}${local.map.c.0}${local.map.if}"',
    'lookup(local.map, "gone", "else")',
    'merge(local.map, { a = "new" }).a',
    'coalesce("", null, "c")',
    'format("%s/%d/%%", "a", 3)',
    '"${upper("a")}${lower("B")}${trimspace(" c ")}${trimprefix("ab", "a")}${trimsuffix("ab", "b")}"',
    'replace("a.b", ".", "/")',
    'split("-", "a-b")[1]',
    '(\n  "a" == "b"\n  || !(1 != 1) && startswith("ab", "a")\n  ? "yes"\n  : "no"\n)',
    'contains(["a"], "b") || endswith("ab", "a") ? "yes" : "no"',
    'try(tostring(2), "b")',
    'lookup(var.object, "b", "else")',
    'replace("ab", "/a/", "c")',
    'format("%03d", 7)',
    'join("-", [["a", "b"]]...)',
    "<<EOT\n a\\n ${local.map.a} $${b}\nEOT",
    "<<-EOT\n    a\n      ${local.map.a}\n    EOT",
    "<<EOT\nEOT",
    '"$${a ${local.map.a}}"',
    '"$${ %%{ $$${a} $$$${b} %${"c"} \\u0024{"',
    '"a \\n ${~ " b " ~} \\t c ${"d"} "',
    '/* c */ !!true ? "${- -1}${-/* c */2}" : "no"',
    '(local # c\n  .map\n  ["c"]\n  . 1)',
    '{ café = "a", for = "b", null = "c" }.café',
    '"a${1.e2}"',
    "<<__DOC__\n__DOC__ x\n${" + '"a"' + "}__DOC__\n \t__DOC__ ",
    "<<-É\n    a\n\n  \n      \n\t\t\tb ${<<É\n  inner\nÉ\n} c\n   ${1}\n É",
    "<<-EOT\n  a\n${1}\n  EOT",
    '<<EOT\n${ # }\n"${"}"}"}\nEOT',
]
# Each could be mistaken for one of the above.
UNKNOWN = [
    '1 == "1" ? "yes" : "no"',
    "<<EOT\n a ${~local.map.a}\nEOT",
]


def scope_of(project, expressions):
    outputs = "".join(f'output "o{number}" {{\n  value = {each}\n}}\n' for number, each in enumerate(expressions))
    project.write("main.tf", (DECLARATIONS + outputs).encode())
    project.write("a_override.tf", 'variable "changed" { default = "second" }')
    project.write("more.tf.json", json.dumps({"locals": {"json": 'a\\n ${lookup({ k = "}" }, "k")} $${b}'}}))
    module = read_module(project.folder)
    assert module.problems == ()
    return ModuleScope(module=module, root=project.folder, env="dev", read_data=read_data)


def test_what_we_work_out_is_what_terraform_does(project):
    scope = scope_of(project, KNOWN)
    terraform = Terraform(project.folder)
    terraform.apply()
    ours = {block.labels[0]: scope.text(block.attributes["value"]) for block in scope.module.of_kind("output")}
    assert ours == terraform.outputs()


@pytest.mark.parametrize("expression", UNKNOWN)
def test_the_rest_is_unknown(project, expression):
    scope = scope_of(project, [expression])
    with pytest.raises(UnknownValue):
        scope.text(scope.module.declared["output", "o0"].attributes["value"])


@given(st.text(st.characters(codec="utf-8", exclude_characters="{\b\f")) | st.text('\\"$%nu0 \n#'))
def test_a_quoted_text_reads_back(text):
    source = f"a = {json.dumps(text, ensure_ascii=False)}"
    assert parse_file(source, Path("a.tfvars")).attributes["a"].value == text


PIECES = ["a", " = ", '"', "${", "%{", "}", "{", "[", "]", "(", ")", "\n", "<<E\n", "\nE\n", "1", "-", ".", "*", ","]


@given(st.lists(st.sampled_from([*PIECES, "for", " in ", ":", "?", "\\", "#", "e9"]), max_size=14).map("".join))
def test_any_text_parses_or_is_refused_with_a_line(text):
    with suppress(BridgeError):
        assert "x" in parse_file(f"x = {text}", Path("a.tf")).attributes
        return
    with pytest.raises(BridgeError) as caught:
        parse_file(f"x = {text}", Path("a.tf"))
    assert caught.value.problems[0].at.line >= 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tf", 'a "b" {\n  c = 1\n', "a.tf:1: cannot parse this as HCL: this { is never closed"),
        ("a.tf", 'a = "${\n1\n}"\nb = = 2', "a.tf:4: cannot parse this as HCL: unexpected text"),
        ("a.tf", "a = 1\na = 2", "a.tf:2: a is set twice"),
        ("a.tf", "a = <<E\n\n${b\nE\n", "a.tf:3: cannot parse this as HCL: this ${ is never closed"),
        ("a.tf", "a = " + "[" * 2000 + "]" * 2000, "a.tf: an expression is nested too deeply to read"),
        ("a.tf.json", "[1]", "a.tf.json:1: expected a JSON object"),
        ("a.tf.json", '{"locals": {"a": {},\n"a": {}}}', 'a.tf.json:2: "a" is given twice'),
        ("a.tf.json", '{"variable": {"a": 1}}', 'a.tf.json:1: expected a JSON object in "variable"'),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused(name, text, message):
    with pytest.raises(BridgeError) as caught:
        parse_file(text, Path(name))
    assert [problem.summary for problem in caught.value.problems] == [message]
