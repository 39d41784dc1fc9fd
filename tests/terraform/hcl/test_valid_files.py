"""Whatever Terraform takes for valid is read, and means what its plain form means."""

import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model.problems import BridgeError
from bridge.terraform.hcl.module import parse_file
from bridge.terraform.variables import read_variables
from tests.support.terraform import Terraform

NAMES = ["a", "café", "cafe\u0301", "名前", "_", "a-b", "e1", "in", "if", "else", "endif", "for_each"]
LITERALS = ["0", "007", "1.5", "1e3", "2.E-1", "true", "null", '""', '"$${"', '"%%{"', '"$ % # // /* { \\" \\\\"']
GAPS = [" ", "\t", "/* c */", '/* "\nvariable "in_comment" {\n*/']
BREAKS = ["\n", ' # } "\n', " // <<E\n\n"]
SIGNS = ["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||"]


class Code:
    """A random file. `choices` decides what it says, and `noise`, if any, adds comments and line breaks."""

    def __init__(self, choices, noise=None):
        self.pick, self.noise = choices.choice, noise

    def spaced(self, free, *tokens):
        """`free` is whether a line may break here."""
        gaps = GAPS + BREAKS * free
        tokens = ("/ " if each == "/" else each for each in tokens)  # or it would start a comment
        return " ".join(each + (self.noise.choice(["", "", *gaps]) if self.noise else "") for each in tokens)

    def expression(self, depth, free):
        term = lambda: self.term(depth - 1, free)  # noqa: E731
        match self.pick(range(5)) if depth > 0 else 0:
            case 1:
                return self.spaced(free, term(), self.pick(SIGNS)) + self.pick([" ", "-", "!"]) + term()
            case 2:
                return self.spaced(free, term(), "?", term(), ":", term())
            case 3:
                return self.spaced(free, self.pick("!-"), self.pick("!-"), term())
        return self.term(depth, free)

    def term(self, depth, free):
        inner = lambda free=True: self.expression(depth - 1, free)  # noqa: E731
        name = lambda: self.pick(NAMES)  # noqa: E731
        match self.pick(range(12)) if depth > 0 else self.pick([0, 1]):
            case 0:
                return self.pick(LITERALS)
            case 1:
                return name()
            case 2:
                return self.spaced(True, "(", inner()) + ")"
            case 3:
                return self.spaced(True, "[", inner(), ",", inner(), self.pick(["", ","])) + "]"
            case 4:
                members = (self.spaced(False, key, self.pick("=:"), inner(False)) for key in (name(), "for", "-1"))
                return self.spaced(True, "{") + self.pick(["\n", ",", ",\n"]).join(members) + "}"
            case 5:
                function = self.spaced(free, *self.pick([[name()], ["a", "::", "b"], ["a", "::", "b", "::", name()]]))
                return function + self.spaced(True, "(", inner(), " ", self.pick(["", ",", "..."])) + ")"
            case 6:
                step = self.pick([[".", name()], [".", "for"], [".", "0"], [".", "*", ".", "a"], ["[", "*", "]"]])
                return self.spaced(free, name(), *step, "[", inner(free), "]")
            case 7:
                head = ["for", name(), ",", "v", "in", inner(), ":", inner()]
                tokens = self.pick([["[", *head, "if", inner(), "]"], ["{", *head, "=>", inner(), "...", "}"]])
                return self.spaced(True, *tokens[:-1]) + tokens[-1]
            case 8 | 9:
                return f'"{self.template(inner)}"'
        marker = name()
        body = f'  variable "in_heredoc" {{\n  {marker}x\n  {self.template(inner)}{marker}\n'
        return f"(<<{self.pick(['', '-'])}{marker}\n{self.pick(['', body, body])}  {marker}\n)"

    def template(self, inner):
        def mark(opener, *tokens):
            return opener + self.pick(["", "~"]) + self.spaced(True, "", *tokens) + self.pick(["", " ~"]) + "}"

        match self.pick(range(4)):
            case 0:
                return mark("%{", "if", inner()) + "a" + mark("%{", "else") + mark("%{", "endif")
            case 1:
                return mark("%{", "for", self.pick(NAMES), "in", inner()) + " $${ " + mark("%{", "endfor")
        return f"$${{ {mark('${', inner())} }} {mark('${', inner())}"

    def file(self):
        """The text, and each variable's line."""
        text, lines = "", {}
        for number in range(2):
            text += self.spaced(False, self.pick(NAMES), '"variable"', "{") + "\n"
            text += self.spaced(False, "variable", "=", self.expression(3, False)) + '\nvariable "nested" {}\n}\n'
            name = f"{self.pick(NAMES)}{number}"
            lines[name] = text.count("\n") + 1
            text += self.spaced(False, "variable", self.pick([name, f'"{name}"']), "{") + "\n"
            text += self.spaced(False, "default", "=", self.expression(2, False)) + "\n"
            text += self.spaced(False, "type", "=", "list") + self.spaced(True, "(", "number") + ")\n}\n"
        return text, lines


def meaning(block):
    def of(each):
        details = (getattr(each, field, None) for field in ("value", "name", "function"))
        return type(each).__name__, *details, [of(operand) for operand in each.operands]

    attributes = {name: of(each) for name, each in block.attributes.items()}
    return block.kind, block.labels, attributes, [meaning(inner) for inner in block.blocks]


def noisy(seed):
    return Code(random.Random(seed), random.Random(-seed)).file()


def test_terraform_finds_the_random_files_valid(project):
    for seed in range(150):
        project.write(f"{seed}.tf", noisy(seed)[0].encode())
    Terraform(project.folder).run("fmt", "-write=false", "-list=false")


@settings(max_examples=max(60, settings.default.max_examples // 10))
@given(st.integers(0, 2**32), st.sampled_from(["\n", "\r\n"]))
def test_comments_and_line_breaks_change_nothing(seed, line_end):
    (text, lines), path = noisy(seed), Path("a.tf")
    text = text.replace("\n", line_end)
    assert meaning(parse_file(text, path)) == meaning(parse_file(Code(random.Random(seed)).file()[0], path))
    for only_variables in (False, True):
        found = parse_file(text, path, only_variables=only_variables).of_kind("variable")
        assert {block.labels[0]: block.at.line for block in found} == lines
        assert [(set(block.attributes), block.attributes["type"].function) for block in found] == [
            ({"default", "type"}, "list")
        ] * 2


AWKWARD = {
    "a.tf": 'locals {\n  a = (1\n    - 8)\n  b = [{ a = 1 }\n    .a]\n  c = <<__DOC__\nvariable "no" {}\n__DOC__\n}\n'
    'variable "a" { default = "$${" }\nvariable "b" { default = /* c */ 7 }\nvariable "c" { default = !!true }\n'
    'variable café {}\nvariable "\\u0064" {}\n',
    "breaks.tf": 'variable "breaks" { default = "${' + "\n" * 300 + '1}" }\n',
    "long.tf": f'variable "long" {{ default = {" + ".join("1" * 3000)} }}\n',
    "deep.tf": f'variable "deep" {{}}\nlocals {{ deep = {"[" * 600}{"]" * 600} }}\n',
    "latin.tf": '# caf\xe9\nvariable "latin" {} /* \xff */\n'.encode("latin-1"),
    "twice.tf.json": '{"variable": {"first": {}}, "locals": {"j": "${!!true}"},\n"variable": {"second": {}}}',
    "array.tf.json": '[{"variable": [{"listed": {}}]}, {"vari\\u0061ble": {"escaped": [{"type": "bool"}]}}]',
    "x_override.tf": 'variable "a" {\n  type = /* c */ list(\n  # c\n  string)\n  default = []\n}',
}


@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_we_find_the_variables_that_terraform_does(project, program):
    for name, content in AWKWARD.items():
        project.write(name, content if isinstance(content, bytes) else content.encode())
    ours = read_variables(project.folder, named_at=None)
    project.write("terraform.tfvars.json", json.dumps(dict.fromkeys(ours)))
    terraform = Terraform(project.folder, program)
    terraform.plan("-out=plan")
    assert set(ours) == set(terraform.run("show", "-json", "plan").json["configuration"]["root_module"]["variables"])
    assert (str(ours["a"].type), ours["café"].at.line, ours["second"].at.line) == ("list(string)", 13, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a {\n", "a.tf:1: cannot parse this as HCL: this { is never closed"),
        ("\n/* ", "a.tf:2: cannot parse this as HCL: this /* is never closed"),
        ("a {\nb = <<E\nE}\n", "a.tf:2: cannot parse this as HCL: this <<E is never closed"),
        ('a {\nb = "\n"}\n', 'a.tf:2: cannot parse this as HCL: this " is not closed on its line'),
        ("a {\nb = (\n}\n", "a.tf:3: cannot parse this as HCL: unexpected }"),
        ("a {}\n\n@", "a.tf:3: cannot parse this as HCL: unexpected text"),
        ("variable “a” {}\n", "a.tf:1: cannot parse this as HCL: unexpected text"),
        ('\na { b = "\udce9" }\n', "a.tf:2: the file is not UTF-8 text"),
    ],
    ids=range(8),
)
def test_a_fault_that_could_hide_a_variable_is_refused(text, message):
    with pytest.raises(BridgeError) as caught:
        parse_file(f'{text}variable "v" {{}}\n', Path("a.tf"), only_variables=True)
    assert [problem.summary for problem in caught.value.problems] == [message]


def test_utf_16_is_refused(project):
    project.write("a.tf", 'variable "a" {\n}'.encode("utf-16"))
    with pytest.raises(BridgeError, match="the file is not UTF-8 text"):
        read_variables(project.folder, named_at=None)
