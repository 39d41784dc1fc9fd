"""Renaming a parameter changes nothing but its name and its Default."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from bridge.cdk.model import render
from bridge.cdk.parameters import name_with_digest, original_name, with_values

NAMES = st.sampled_from(["A", "AB", "B"])
SUBS = st.lists(st.sampled_from(["${A}", "${AB}", "${B}", "${!A}", "A", "$", "-"])).map("".join)
EXPRESSIONS = st.recursive(
    NAMES | SUBS | st.builds(lambda name: {"Ref": name}, NAMES) | st.builds(lambda text: {"Fn::Sub": text}, SUBS),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.builds(lambda text, variables: {"Fn::Sub": [text, variables]}, SUBS, st.dictionaries(NAMES, inner))
    ),
    max_leaves=8,
)


def evaluate(node, values):
    match node:
        case {"Ref": name}:
            return values[name]
        case {"Fn::Sub": str(text)}:
            return re.sub(r"\$\{(\w+)\}", lambda found: str(values[found[1]]), text)
        case {"Fn::Sub": [text, variables]}:
            return evaluate({"Fn::Sub": text}, values | {k: evaluate(v, values) for k, v in variables.items()})
        case list():
            return [evaluate(item, values) for item in node]
    return node


@given(EXPRESSIONS, st.dictionaries(NAMES, st.text(st.characters() | st.just("\ud83d"), max_size=5)))
def test_every_expression_gives_what_it_would_with_the_values_passed(expression, texts):
    defaults = {"A": "a", "AB": "ab", "B": "b"}
    template = {"Parameters": {name: {"Default": text} for name, text in defaults.items()}, "Outputs": expression}
    copy = json.loads(render(with_values(template, texts)))
    values = {name: each["Default"] for name, each in copy["Parameters"].items()}
    assert evaluate(copy["Outputs"], values) == evaluate(expression, defaults | texts)
    assert list(map(original_name, values)) == list(defaults) and not texts.keys() & values.keys()


def test_rules_and_the_interface_follow():
    def template(name, **fields):
        interface = {"ParameterGroups": [{"Parameters": [name, "B"]}], "ParameterLabels": {name: {"default": "A"}}}
        return {
            "Metadata": {"AWS::CloudFormation::Interface": interface},
            "Parameters": {name: {"Type": "String", **fields}},
            "Rules": {"A": {"Assertions": [{"Assert": {"Fn::Equals": [{"Fn::ValueOf": [name, "A"]}, {"Ref": name}]}}]}},
        }

    assert with_values(template("A"), {"A": "x"}) == template(name_with_digest("A", "x"), Default="x")
