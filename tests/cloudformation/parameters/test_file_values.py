"""How values from a parameter file are bound."""

from tests.support.building import build, declaring, holding, said

FILE = "parameter_file: ${env}.yaml"


def template(**declarations):
    lines = (f"  {name}: {declaration or '{Type: String}'}\n" for name, declaration in declarations.items())
    return holding("x", before="Parameters:\n" + "".join(lines))


def test_the_file_ranks_below_a_key_and_above_a_suffix_and_the_default(project):
    names = dict.fromkeys(["Set", "Bound", "Host", "Same", "HostVersion"], "")
    text = template(**names, Plain="{Type: String, Default: d}", Unset="{Type: String, Default: d}")
    project.write("dev.yaml", "Set: f\nBound: f\nHost: db.example\nSame: f\nHostVersion: f\nPlain: ${env}\n")
    stack, keys = FILE + "\nparameters: {Bound: {value: b}}", "Host: /app/host\nSame: {value: f}"
    built = build(project, text, keys=keys, stack=stack, Set="s")
    assert list(built.parameters.values()) == ["s", "b", "db.example", "f", "f", "${env}"]
    assert (built.problems, built.warnings) == ((), ())


def test_a_key_and_a_file_that_disagree_stop_until_the_manifest_chooses(project):
    project.write("dev.yaml", "Host: old.example")
    (problem,) = build(project, template(Host=""), keys="Host: /app/host", stack=FILE).problems
    assert (problem.at.file.name, said([problem]), problem.fix) == (
        "dev.yaml",
        ["1: this file and the key Host give Host different values"],
        "if the key is meant, remove Host from the file, or write `Host: Host` under the stack's `parameters`; "
        "if not, rename the key",
    )
    built = build(project, keys="Host: /app/host", stack=FILE + "\nparameters: {Host: Host}")
    assert (built.parameters, built.problems) == ({"Host": "db.example"}, ())


def test_no_message_shows_a_no_echo_value(project):
    hidden = "{Type: String, NoEcho: true, MaxLength: 3}"
    project.write("dev.yaml", "Token: hunter2\nLong: hunter2\nLnog: hunter2\nCopied: '****'\n")
    text = template(Token="{Type: String, NoEcho: true}", Long=hidden, Copied=hidden)
    built = build(project, text, keys="Token: /app/token", stack=FILE)
    assert [line.split()[:4] for line in said([*built.warnings, *built.problems])] == [
        ["3:", "the", "file", "sets"],
        ["1:", "this", "file", "and"],
        ["4:", "Copied", "is", "****,"],
        ["3:", "the", "value", "for"],
    ]
    assert built.problems[0].fix == "did you mean Long?" and "dev.yaml:2, is longer" in built.problems[3].message
    assert "hunter2" not in repr((built.problems, built.warnings))


def test_a_previous_value_counts_as_supplied(project):
    project.write("dev.yaml", "- {ParameterKey: A, UsePreviousValue: true}")
    text = template(A="{Type: String, Default: d}")
    for each in (template(A=""), text):
        built = build(project, each, stack=FILE)
        assert (built.parameters, built.supplied, built.problems) == ({}, ["A"], ())
    assert said(build(project, stack=FILE, keys="A: /app/host").problems) == [
        "1: this file keeps the previous value of A, but the key A gives it one"
    ]
    assert build(project, stack=FILE + "\nsupplied: A", keys="A: /app/host").problems == ()
    built = build(project, text, stack=FILE, A="s")
    assert (built.parameters, built.problems) == ({"A": "s"}, ())


def test_a_list_is_joined_unless_an_item_would_split(project):
    project.write("dev.yaml", "A: [a, b]\nB: ['a,b']\n")
    built = build(project, template(A="{Type: CommaDelimitedList}", B="{Type: CommaDelimitedList}"), stack=FILE)
    assert built.parameters == {"A": "a,b"}
    assert said(built.problems) == ["2: B is a list, and item 1 of its list holds a comma, which would split it in two"]


def test_a_typed_parameter_gets_a_name_and_a_reference_is_pinned(project):
    typed = declaring("A", "{Type: 'AWS::SSM::Parameter::Value<String>'}")
    project.write("dev.yaml", "A: /app/host")
    assert build(project, typed, stack=FILE).parameters == {"A": "/app/host"}
    project.write("dev.yaml", "A: /app/host:1")
    assert build(project, typed, stack=FILE).parameters == {"A": "first.example"}
    project.write("dev.yaml", "A: 'db://{{resolve:ssm:/app/host}}'")
    built = build(project, declaring("A", "{Type: String}"), stack=FILE)
    assert built.parameters == {"A": "db://{{resolve:ssm:/app/host:3}}"}
