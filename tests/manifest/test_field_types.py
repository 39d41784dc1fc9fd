"""What each type of field takes, and the message for what it does not."""

import pickle

import pytest
from pydantic import ValidationError

from bridge.manifest import load
from bridge.manifest.sections import Environment, RootSection, StackSection
from bridge.manifest.specs import SPECS
from bridge.model.problems import BridgeError

DEV = "environments: {dev: {regions: [us-east-1]}}"


@pytest.fixture
def read(project):
    return lambda text, environments=DEV: load(project.write("params.yaml", f"version: 1\n{environments}\n{text}\n"))


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("max_rate: 0.05", ["max_rate of the manifest must be greater than or equal to 0.1"]),
        *(
            (f"max_rate: {text}", ["max_rate of the manifest must be a number"])
            for text in ("x", "inf", "nan", "1e999", "1_.5", "٣", "[1]")
        ),
        ("parameters: {A: {ssm: ''}}", ["ssm of A must not be empty"]),
        ("parameters: {A: {ssm: [/a], label: {}}}", ["ssm of A must be text", "label of A must be text"]),
        ("parameters: {A: {ssm: /a, decode: ' true'}}", ["decode of A must be true or false"]),
        ("parameters: {A: {ssm: /a, decode: }}", ["decode of A is blank"]),
        ("parameters: {A: {ami: a, owner: [self]}}", ["A has no field owner"]),
        ("parameters: {A: {ami: a, owners: []}}", ["owners of A must not be empty"]),
        ("parameters: {A: {ami: a, owners: [self], filters: [b]}}", ["filters of A must be a mapping"]),
        ("parameters: {A: {value: [a, [b]]}}", ["value of A must be text or a list of texts"]),
        ("parameters: {A: {secret: a, key: 'b:c'}}", ["key of A must be a key with no colon, not 'b:c'"]),
        ("stacks: {s: {template: t, restart: {a: b}}}", ["restart of stack s must be a list, such as [a, b]"]),
        (
            "stacks: {s: {template: t, pinned: ['', a, [b]]}}",
            ["pinned of stack s must not be empty", "pinned of stack s must be text"],
        ),
        ("stacks: {s: {template: t, parameters: {P: [a]}}}", ["parameters.P of stack s must be a mapping"]),
        ("stacks: {s: {template: t, parameters: {P: {}}}}", ["parameters.P of stack s needs value"]),
        (
            "stacks: {s: {template: t, parameters: {P: {valeu: a}}}}",
            ["parameters.P.valeu of stack s is not a known field"],
        ),
        ("terraform: {r: {dir: d, cli: Tofu}}", ["cli of root r must be 'terraform', 'tofu' or 'terragrunt'"]),
        ("terraform: {r: {dir: d, state: ''}}", ["state of root r must not be empty"]),
        ("terraform: {r: {dir: d, state: [a]}}", ["state of root r must be text, or a mapping with path"]),
        (
            "terraform: {r: {dir: d, state: {key: a}}}",
            ["state of root r needs path", "state.key of root r is not a known field"],
        ),
    ],
)
def test_each_fault_has_its_message(read, text, messages):
    with pytest.raises(BridgeError) as caught:
        read(text)
    assert [(problem.at.line, problem.message) for problem in caught.value.problems] == [(3, each) for each in messages]


@pytest.mark.parametrize(("words", "meant"), [("true True YES on y t 1", True), ("false FALSE no Off n f 0", False)])
def test_a_flag_takes_the_usual_words(read, words, meant):
    for word in words.split():
        assert read(f"parameters: {{A: {{secret: a, pin: {word}}}}}").keys["dev"]["A"].spec.pin is meant


@pytest.mark.parametrize(("text", "rate"), [("0.1", 0.1), (".5", 0.5), ("1e2", 100), ("1_000", 1000), ("' 5 '", 5)])
def test_a_rate_is_any_way_to_write_a_number(read, text, rate):
    assert read(f"max_rate: {text}").max_rate == rate


@pytest.mark.parametrize("text", ["012", "1.10", "1e3", "0x1F", "yes", "null", "~", "2024-01-01", "12:30"])
def test_text_that_yaml_would_convert_stays_as_it_was_typed(read, text):
    spec = (
        read(f"parameters:\n  A:\n    ssm: /a\n    label: {text}\n    default:\n      - {text}").keys["dev"]["A"].spec
    )
    assert (spec.label, spec.default) == (text, (text,))


@pytest.mark.parametrize("model", [Environment, StackSection, RootSection, *SPECS.values()])
def test_no_field_is_refused_in_pydantics_own_words(read, model):
    place = {Environment: "environments", StackSection: "stacks", RootSection: "terraform"}.get(model, "parameters")
    messages = []
    for written in ("''", "x", "[]", "[[x], '']", "{x: [y]}", "{value: {x: y}, path: [z]}"):
        section = f"{place}: {{a: {{{', '.join(f'{name}: {written}' for name in model.model_fields)}}}}}"
        try:
            read(section, "" if model is Environment else DEV)
        except BridgeError as cause:
            messages += [problem.message for problem in cause.problems]
    assert any(" must be " in message for message in messages)
    assert [message for message in messages if "is not valid" in message] == []


def test_only_sensitive_false_marks_a_key_as_harmless(read):
    written = "A: {ssm: /a, sensitive: no}, B: {ssm: /b, sensitive: yes}, C: /c, D: {value: d}"
    specs = [declared.spec for declared in read(f"parameters: {{{written}}}").keys["dev"].values()]
    assert [spec.is_marked_harmless for spec in specs] == [True, False, False, False]
    assert [spec.takes_sensitive for spec in specs] == [True, True, True, False]


def test_only_what_is_written_overrides_an_extended_environment(read):
    written = "a: {regions: [us-east-1], locked: true}, b: {extends: a, regions: }, c: {extends: a, locked: false}"
    specs = [each.spec for each in read("", f"environments: {{{written}}}").environments.values()]
    assert [(spec.regions, spec.locked) for spec in specs] == [(("us-east-1",), flag) for flag in (True, True, False)]


def test_a_section_can_be_sent_to_another_process_but_not_changed(read):
    spec = read("terraform: {r: {dir: d, state: s, variables: {v: {value: [a]}}}}").roots["r"].spec
    copy = pickle.loads(pickle.dumps(spec))
    assert (copy, copy.state.path, copy.variables["v"].value, copy.cli) == (spec, "s", ("a",), None)
    assert copy != read("terraform: {r: {dir: d, state: s}}").roots["r"].spec
    with pytest.raises(ValidationError, match="frozen"):
        spec.dir = "e"
