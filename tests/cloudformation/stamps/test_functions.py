import json
from dataclasses import replace
from itertools import pairwise
from textwrap import dedent, indent

import pytest
import yaml
from cfnlint.decode.cfn_yaml import loads

from tests.support.building import ENTRIES, build, copy_of, said
from tests.support.fake_source import FakeSource, parameter, secret
from tests.support.sam import published, sam_translator

KEYS = "Host: /app/host\nPort: /app/port\nDb: {secret: app/db}"
PARAMETERS = "Parameters:\n  Host: {Type: String}\n  Port: {Type: String}\n"
HOST_MOVED = {"ssm:/app/host": parameter("db.example", 4)}
PORT_MOVED = {"ssm:/app/port": parameter("6543", 8)}
BY_REF = "Environment: {Variables: {HOST: !Ref Host}}"
MAY_KEEP = "the published version of F may keep the old value when Host moves"
NO_DIGEST = f"{MAY_KEEP}: it has no version, and no stamp is made of what may be a credential"


@pytest.fixture(scope="module")
def translate():
    with sam_translator() as translator:
        yield translator


def sam(properties, *, shared="", before="", more="", parameters=PARAMETERS):
    shared = "Runtime: nodejs22.x\nHandler: i.h\nCodeUri: src\nAutoPublishAlias: live\n" + dedent(shared)
    return (
        f"Transform: AWS::Serverless-2016-10-31\n{parameters}{dedent(before)}\n"
        f"Globals:\n  Function:\n{indent(shared, '    ')}\n"
        f"Resources:\n  F:\n    Type: AWS::Serverless::Function\n    Properties:\n"
        f"{indent(dedent(properties), ' ' * 6)}\n{indent(dedent(more), '  ')}\n"
    )


def with_extensions(template):
    return template.replace("AWS::Serverless-2016-10-31", "[AWS::LanguageExtensions, AWS::Serverless-2016-10-31]")


def plain(properties=BY_REF, version="", *, attributes="", more=""):
    return (
        f"{PARAMETERS}Resources:\n  F:\n    Type: AWS::Lambda::Function\n    Properties:\n      Code: {{ZipFile: x}}\n"
        f"{indent(dedent(properties), ' ' * 6)}\n  V:\n    Type: AWS::Lambda::Version\n    {attributes}\n"
        f"    Properties:\n      FunctionName: !Ref F\n      {version}\n{indent(dedent(more), '  ')}\n"
    )


def resources(built, name=None):
    return json.loads(json.dumps(loads(copy_of(built, name))))["Resources"]


def floating(built):
    assert built.warnings == ()
    return [each.reason for each in built.floating_resources]


EDGE_ROLE = """
Role:
  Type: AWS::IAM::Role
  Properties:
    AssumeRolePolicyDocument: {Statement: [{Principal: {Service: [edgelambda.amazonaws.com]}}]}
"""
IS_X = "Conditions:\n  IsX: !Equals [!Ref Host, x]\n"
KNOWN = "Conditions:\n  Here: !Equals [!Ref 'AWS::Region', us-east-1]\n"
READS_HOST = {
    "by Ref": sam(BY_REF),
    "in a block mapping": sam("Environment:\n  Variables:\n    # the host\n    HOST: !Sub 'https://${Host}/'"),
    "by a reference": sam("Environment: {Variables: {HOST: '{{resolve:ssm:/app/host}}'}}"),
    "from Globals": sam("Timeout: 3", shared=BY_REF),
    "with no variables": sam("Layers: [!Ref Host]"),
    "with empty variables": sam("Handler: !Ref Host\nEnvironment: {Variables: {}}"),
    "under Base64": sam("Environment: {Variables: {HOST: {'Fn::Base64': !Ref Host}}}"),
    "through a condition": sam(
        "Environment: {Variables: {X: !If [IsNotX, a, b]}}", before=IS_X + "  IsNotX: !Not [!Condition IsX]"
    ),
    "through a mapping": sam(
        "Environment: {Variables: {X: !FindInMap [M, a, b]}}",
        before="Mappings: {M: {a: {b: '{{resolve:ssm:/app/host}}'}}}",
    ),
    "through a queue's name": sam(
        "Environment: {Variables: {Q: !GetAtt Q.Arn}}",
        more="Q: {Type: 'AWS::SQS::Queue', Properties: {QueueName: !Ref Host, DelaySeconds: !Ref Port}}",
    ),
    "under If": sam("Environment: !If [Here, {Variables: {A: !Ref Host}}, {Variables: {A: !Ref Port}}]", before=KNOWN),
    "where Globals has a function": sam(
        "Timeout: 3", shared="Environment: !If [Here, {Variables: {A: !Ref Host}}, !Ref 'AWS::NoValue']", before=KNOWN
    ),
    "over a global variable": sam(BY_REF, shared="Environment: {Variables: {HOST: !Ref Port}}"),
    "beside an event and a tag": sam(
        BY_REF + "\nTags: {A: !Ref Port}\nEvents: {E: {Type: Schedule, Properties: {Schedule: !Ref Port}}}"
    ),
    "through an alias": sam(
        "Environment: &env {Variables: {HOST: !Ref Host}}",
        more="G: {Type: 'AWS::Serverless::Function', Properties: {Environment: *env, Description: Other}}",
    ),
    "merged into another function": sam(
        "Environment: {Variables: &vars {HOST: !Ref Host}}",
        more="G: {Type: 'AWS::Lambda::Function', Properties: {Environment: {Variables: {<<: *vars, B: b}}}}",
    ),
    "through a custom resource": sam(
        "Environment: {Variables: {X: !GetAtt C.Out}}", more="C: {Type: 'Custom::C', Properties: {In: !Ref Host}}"
    ),
    "through an attribute": sam(
        "Environment: {Variables: {X: !GetAtt Db.Endpoint.Port}}",
        more="Db: {Type: 'AWS::RDS::DBInstance', Properties: {Port: !Ref Host, Iops: !Ref Port}}",
    ),
    "at the edge": sam(
        "Role: !GetAtt Role.Arn\nHandler: !Ref Host", shared="Description: !Sub '${AWS::Region}'", more=EDGE_ROLE
    ),
}


@pytest.mark.parametrize("template", READS_HOST.values(), ids=READS_HOST)
def test_sam_publishes_exactly_when_a_value_of_the_function_moves(project, translate, template):
    def after(entries):
        built = build(project, template, keys=KEYS, entries=entries)
        assert built.warnings == () and built.copy_differs
        return published(translate(copy_of(built), built.parameters), "F")

    original = published(translate(template, {"Host": "db.example", "Port": "5432"}), "F")
    first, moved = after({}), after(HOST_MOVED)
    for old, new in ((original, first), (first, moved)):
        assert old[0] != new[0] and old[1] != new[1]
    assert after(PORT_MOVED) == first


@pytest.mark.parametrize("name", ["where Globals has a function", "through an alias", "at the edge"])
def test_where_no_variable_can_be_added_the_description_holds_the_stamp(project, translate, name):
    built = build(project, READS_HOST[name], keys=KEYS)
    (_, old), (_, new) = (
        published(translate(each, built.parameters), "F") for each in (READS_HOST[name], copy_of(built))
    )
    assert {key for key in new if new[key] != old.get(key)} == {"Description"}
    assert json.dumps(old.get("Description", "parambridge")).strip('"') in json.dumps(new["Description"])
    assert built.stamped[0].message == "F, in its Description: a move of Host publishes a version"


ALL = "AutoPublishAliasAllProperties: true\n"
PORT = "'{{resolve:ssm:/app/port}}'"
TAGGED = f"Tags: {{A: {PORT}}}\n"


@pytest.mark.parametrize(
    "template",
    [
        sam(ALL + TAGGED),
        sam(f"ReservedConcurrentExecutions: {PORT}", shared=ALL),
        sam(ALL + BY_REF, shared=TAGGED),
        sam(TAGGED + "Role: !GetAtt Role.Arn\nHandler: !Ref Host", more=EDGE_ROLE),
    ],
    ids=["a tag", "concurrency", "a global tag", "where the stamp turns that on"],
)
def test_a_pin_that_only_sam_hashes_gives_lambda_something_to_publish(project, translate, template):
    first, moved = (build(project, template, keys=KEYS, entries=each) for each in ({}, PORT_MOVED))
    states = [published(translate(text, first.parameters), "F") for text in (template, copy_of(first), copy_of(moved))]
    assert "/app/port:8}}" in json.dumps(states[2][1])
    for (old_id, old), (new_id, new) in pairwise(states):
        assert old_id != new_id and any(old.get(key) != new.get(key) for key in ("Environment", "Description"))


def test_a_condition_may_turn_on_the_hash_of_all_properties(project):
    template = with_extensions(sam("AutoPublishAliasAllProperties: !If [Here, true, false]\n" + TAGGED, before=KNOWN))
    assert "PARAMBRIDGE_STAMP" in copy_of(build(project, template, keys=KEYS))


def test_with_no_stamp_such_a_pin_is_left_out(project):
    built = build(project, sam(ALL + TAGGED), keys=KEYS, stack="stamp: false")
    assert not built.copy_differs and "Lambda refuses one of an unchanged function" in built.skipped[0].reason


SECRET = "{{resolve:secretsmanager:app/db}}"
BY_REFERENCE = f"Environment: {{Variables: {{P: '{SECRET}'}}}}"
ROTATING = {
    "a reference": (BY_REFERENCE, "Host: /app/host", {}),
    "a key": (BY_REF, "Host: {secret: app/db, key: password}", {}),
    "a passed reference": (BY_REF, f"Host: {{value: '{SECRET}'}}", {}),
    "--set": (BY_REF, "Host: /app/host", {"Host": SECRET}),
    "pin: false": (BY_REFERENCE, "Host: /app/host\nDb: {secret: app/db, pin: false}", {}),
}


@pytest.mark.parametrize("alias", ["AutoPublishAlias: live", ""], ids=["alias", "no alias"])
@pytest.mark.parametrize(("properties", "keys", "overrides"), ROTATING.values(), ids=ROTATING)
def test_a_rotation_moves_the_stamp_and_pins_nothing(project, properties, keys, overrides, alias):
    template = sam(properties).replace("AutoPublishAlias: live", alias)

    def after(version, **moved):
        parameters = {address: entry for address, entry in ENTRIES.items() if address.startswith("ssm:")}
        source = FakeSource(parameters | moved, otherwise=lambda _: secret("app/db", version, rotates=True))
        built = build(project, template, keys=f"Port: /app/port\n{keys}", source=source, **overrides)
        assert version not in repr((built.files, built.parameters))
        assert built.skipped and all(skip.floats for skip in built.skipped)
        return copy_of(built)

    assert after("first-id") == after("first-id", **PORT_MOVED) != after("second-id")


@pytest.mark.parametrize("stack", ["stamp: false", "unpinned: [app/db]"])
def test_a_rotating_secret_can_be_left_alone(project, stack):
    built = build(project, sam(BY_REFERENCE), keys=KEYS, stack=stack, entries=ROTATES)
    assert not built.copy_differs and built.skipped[0].floats


ROTATES = {"secret:app/db": secret("app/db", rotates=True)}
NO_ROOM = f"Environment: &env {{Variables: {{P: '{SECRET}'}}}}\nDescription: !Sub '{'x' * 225} ${{AWS::Region}}'"


@pytest.mark.parametrize(
    ("template", "why"),
    [
        (sam(f"{BY_REFERENCE}\nAutoPublishCodeSha256: abc"), "AutoPublishCodeSha256 alone"),
        (sam(NO_ROOM).replace("AutoPublishAlias: live", "") + "Metadata: {A: *env}", "no place for the stamp"),
    ],
    ids=["a fixed hash", "no alias and no room"],
)
def test_a_rotating_secret_stops_no_run(project, template, why):
    built = build(project, template, keys=KEYS, entries=ROTATES)
    assert (built.problems, built.stamped) == ((), ()) and why in floating(built)[0]


def test_a_tag_counts_only_in_the_function_whose_rotating_secret_turns_on_the_hash_of_all(project):
    other = f"G: {{Type: 'AWS::Lambda::Function', Properties: {{{BY_REFERENCE}}}}}"
    built = build(project, sam(TAGGED + "Role: r", more=other), keys=KEYS, entries=ROTATES)
    assert [each.name for each in built.stamped_resources] == ["G"]
    template, bound = sam(TAGGED + "Role: r\nHandler: !Ref Host"), "parameters: {Host: Db}"
    first, moved = (
        build(project, template, keys=KEYS, stack=bound, entries=ROTATES | each) for each in ({}, PORT_MOVED)
    )
    assert first.stamped_resources[0].stamp != moved.stamped_resources[0].stamp


@pytest.mark.parametrize(
    ("keys", "stack", "is_pinned"),
    [
        ("", "", False),
        ("Db: {secret: app/db}", "", True),
        ("", "pin_secrets: true", True),
        ("", "pinned: [app/db]", True),
    ],
)
def test_with_no_stamp_a_secret_that_sam_hashes_is_pinned_only_on_request(project, keys, stack, is_pinned):
    topic = f"T: {{Type: 'AWS::SNS::Topic', Properties: {{DisplayName: '{SECRET}'}}}}"
    template = sam(BY_REFERENCE, parameters="", more=topic)
    built = build(project, template, keys=keys, stack=f"stamp: false\n{stack}")
    found = resources(built)
    assert (found["F"]["Properties"]["Environment"]["Variables"]["P"] != SECRET) == is_pinned
    assert found["T"]["Properties"]["DisplayName"] != SECRET
    assert is_pinned or "Lambda refuses one of an unchanged function" in built.skipped[0].reason


@pytest.mark.parametrize("environment", ["{}", "{Variables: {}}", "!If [Here, {}, {Variables: {A: b}}]"])
def test_a_function_at_the_edge_gets_no_variable_in_an_empty_environment(project, environment):
    properties = f"Role: !GetAtt Role.Arn\nHandler: !Ref Host\nEnvironment: {environment}"
    built = build(project, KNOWN + plain(properties, more=EDGE_ROLE), keys=KEYS)
    assert built.stamped and "PARAMBRIDGE_STAMP" not in copy_of(built)


def test_a_pinned_secret_with_no_key_moves_the_stamp(project):
    first, moved = (
        build(project, sam(BY_REFERENCE, parameters=""), entries={"secret:app/db": secret("app/db", version)})
        for version in "AB"
    )
    assert first.stamped_resources[0].stamp != moved.stamped_resources[0].stamp


def test_the_copy_differs_by_the_stamp_alone(project):
    template = READS_HOST["in a block mapping"].replace("\n", "\r\n")
    lines = copy_of(build(project, template.encode(), keys=KEYS)).split("\r\n")
    (stamp,) = (line for line in lines if "PARAMBRIDGE_STAMP" in line)
    assert "\r\n".join(line for line in lines if line != stamp) == template.replace("src", "../../../../src")


def test_a_parameter_that_is_made_again_at_the_same_number_moves_the_stamp(project):
    stamps = {
        copy_of(build(project, sam(BY_REF), keys=KEYS, entries={"ssm:/app/host": replace(parameter(), modified=time)}))
        for time in ("2025-01-01T00:00:00.000Z", "2025-02-01T00:00:00.000Z")
    }
    assert len(stamps) == 2


def test_a_secrets_stamp_is_the_same_with_and_without_the_time_that_only_a_lock_has(project):
    template = sam("Environment: {Variables: {P: '{{resolve:secretsmanager:app/db}}'}}")
    entries = (secret("app/db"), replace(secret("app/db"), modified="2025-01-01T00:00:00.000Z"))
    assert len({copy_of(build(project, template, keys=KEYS, entries={"secret:app/db": each})) for each in entries}) == 1


def test_another_key_of_the_same_secret_moves_the_stamp(project):
    keys = "Host: {secret: app/db, key: %s}\nPort: /app/port"
    assert copy_of(build(project, sam(BY_REF), keys=keys % "user")) != copy_of(build(project, keys=keys % "admin"))


def test_another_field_of_the_same_key_moves_the_stamp(project):
    value, version = (
        build(project, sam(BY_REF), keys=KEYS, stack=f"parameters: {{Host: {x}}}") for x in ("Host", "Host.version")
    )
    assert copy_of(value) != copy_of(version)


def test_a_no_echo_text_around_or_inside_a_reference_stops_the_run_and_is_not_shown(project):
    hidden = PARAMETERS.replace("Host: {", "Host: {NoEcho: true, ")
    inside = sam("Environment: {Variables: {A: !Sub '{{resolve:ssm:/${Host}/host}}'}}", parameters=hidden)
    around = sam(BY_REF, parameters=hidden)
    for template, text in ((inside, "other"), (around, "pg://{{resolve:ssm:/other/host}}/db")):
        built = build(project, template, keys=KEYS, Host=text)
        assert said(built.problems) == [f"14: {NO_DIGEST}"]
        assert "${Host}" in built.stamped[0].message and "other" not in built.stamped[0].message


def test_a_version_follows_the_function_that_its_condition_chooses(project):
    other = "G: {Type: 'AWS::Lambda::Function', Properties: {Environment: {Variables: {A: !Ref Port}}}}"
    template = KNOWN + plain(more=other).replace("!Ref F", "!If [Here, !Ref F, !Ref G]")
    first, moved, same = (
        resources(build(project, template, keys=KEYS, entries=e)) for e in ({}, HOST_MOVED, PORT_MOVED)
    )
    assert same == first and first["V"] != moved["V"] and first["G"] == moved["G"]
    undecided = build(project, template.replace("AWS::Region", "AWS::StackId"), keys=KEYS)
    assert undecided.stamped == () and "only the deploy decides which function" in floating(undecided)[0]


def test_a_version_outside_the_loop_that_makes_its_function_is_stamped(project):
    template = f"""{PARAMETERS}Resources:
      Fn::ForEach::Functions:
        - X
        - [One, Two]
        - Fn${{X}}: {{Type: 'AWS::Lambda::Function', Properties: {{{BY_REF}}}}}
      V: {{Type: 'AWS::Lambda::Version', Properties: {{FunctionName: !Ref FnOne}}}}
      W: {{Type: 'AWS::Lambda::Version', Properties: {{FunctionName: !Ref FnTwo}}}}
    """
    assert copy_of(build(project, template, keys=KEYS)).count("(parambridge v") == 2


def test_what_no_stamp_can_follow_floats(project):
    template = sam("Handler: !GetStackOutput {StackName: a, OutputName: b}")
    assert floating(build(project, template, keys=KEYS)) == [
        "the published version of F may keep the old value when another stack's output moves: "
        "Fn::GetStackOutput reads it only during the deploy",
    ]


def test_a_text_with_no_version_is_stamped(project):
    template = sam(BY_REF)
    assert copy_of(build(project, template, keys=KEYS, Host="a")) != copy_of(build(project, keys=KEYS, Host="b"))


NO_ECHO = sam(BY_REF).replace("Host: {Type: String", "Host: {NoEcho: true, Type: String")
URL = "postgres://app:hunter2@db/shop"


@pytest.mark.parametrize(("template", "text"), [(NO_ECHO, "a"), (sam(BY_REF), URL)], ids=["NoEcho", "a URL"])
def test_a_credential_with_no_version_stops_the_run(project, template, text):
    built = build(project, template, keys=KEYS, Host=text)
    assert (said(built.problems), built.stamped) == ([f"14: {NO_DIGEST}"], ())
    assert "`stamp: false`" in built.problems[0].fix
    assert "PARAMBRIDGE_STAMP" not in copy_of(build(project, keys=KEYS, stack="stamp: false", Host=text))
    assert "PARAMBRIDGE_STAMP" in copy_of(build(project, keys=KEYS, stack="parameters: {Host: Db}"))
    assert build(project, keys=KEYS, Host="").problems == ()


def test_a_set_in_place_of_a_secret_goes_into_no_stamp(project):
    built = build(project, sam(BY_REF), keys=KEYS, stack="parameters: {Host: Db}", Host="hunter2")
    assert (said(built.problems), built.stamped) == ([f"14: {NO_DIGEST}"], ())
    assert build(project, keys=KEYS, stack="parameters: {Host: Db}", Host="").problems == ()


def test_a_reference_that_is_set_in_place_of_a_secret_moves_the_stamp(project):
    project.write("t.yaml", sam(BY_REF))
    references = [f"{{{{resolve:ssm:/app/queue:{version}}}}}" for version in (1, 2)]
    first, second = (build(project, keys=KEYS, stack="parameters: {Host: Db}", Host=text) for text in references)
    assert first.stamped and copy_of(first) != copy_of(second)


def test_an_export_that_may_be_a_credential_stops_the_run_until_its_key_says(project):
    entries = {"export:url": replace(parameter(URL), version=None)}
    keys = "Port: /app/port\nHost: {export: url%s}"
    assert said(build(project, sam(BY_REF), keys=keys % "", entries=entries).problems) == [f"14: {NO_DIGEST}"]
    assert "PARAMBRIDGE_STAMP" in copy_of(build(project, keys=keys % ", sensitive: false", entries=entries))


@pytest.mark.parametrize(("template", "text"), [(NO_ECHO, "a"), (sam(BY_REF), URL)], ids=["NoEcho", "a URL"])
def test_a_credential_with_a_version_gives_the_stamp_that_alone(project, template, text):
    first, other_text, moved = (
        copy_of(build(project, template, keys=KEYS, entries={"ssm:/app/host": entry}))
        for entry in (parameter(text, 3), parameter(f"{text}2", 3), parameter(text, 4))
    )
    assert first == other_text != moved


def test_a_typed_parameter_that_no_key_binds_is_read_for_the_stamp(project):
    typed = "Parameters:\n  Host: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/host}\n"
    template = sam(BY_REF, parameters=typed)
    first, moved = (copy_of(build(project, template, entries=each)) for each in ({}, HOST_MOVED))
    assert first != moved and typed in first
    unread = build(project, source=FakeSource())
    assert floating(unread) == [f"{MAY_KEEP}: /app/host cannot be read"]


@pytest.mark.parametrize(
    "template",
    [
        sam(BY_REF).replace("AutoPublishAlias: live", ""),
        sam(BY_REF, before=IS_X).replace("::Function\n", "::Function\n    Condition: IsX\n"),
        sam(BY_REF).replace("::Function\n", "::Function\n    IgnoreGlobals: [AutoPublishAlias]\n"),
        sam(BY_REF, parameters="Parameters: {Host: {Type: String, Default: x}}").replace("Host", "Other"),
        sam("Environment: {Variables: {HOST: '{{resolve:ssm:/app/host:1}}'}}"),
    ],
    ids=["not published", "switched off", "Globals ignored", "a default", "a version by hand"],
)
def test_what_needs_no_stamp_gets_none(project, template):
    built = build(project, template, keys=KEYS)
    assert (built.stamped, floating(built), built.copy_differs) == ((), [], False)


@pytest.mark.parametrize(
    ("template", "stack", "why"),
    [
        (sam(BY_REF), "stamp: false", "the stack has `stamp: false`"),
        (
            plain(more="W: {Type: 'AWS::Lambda::Version', Properties: {FunctionName: !GetAtt F.Arn}}"),
            "",
            "it has several versions, so the copy leaves V and W alone",
        ),
    ],
    ids=["turned off", "two versions"],
)
def test_where_no_stamp_works_the_function_floats(project, template, stack, why):
    built = build(project, template, keys=KEYS, stack=stack)
    assert floating(built) == [f"{MAY_KEEP}: {why}"]
    assert (built.stamped, built.copy_differs) == ((), False)


@pytest.mark.parametrize(
    ("template", "why"),
    [
        (sam(BY_REF + "\nAutoPublishCodeSha256: abc"), "AutoPublishCodeSha256 alone names its version"),
        (
            plain(version=f"Description: {'x' * 240}"),
            "the generated template has no place for the stamp that publishes a new version",
        ),
    ],
    ids=["a fixed hash", "a long description"],
)
def test_where_an_edit_would_make_the_stamp_work_the_run_stops(project, template, why):
    (problem,) = build(project, template, keys=KEYS).problems
    assert problem.message == f"{MAY_KEEP}: {why}" and "`stamp: false`" in problem.fix
    assert "PARAMBRIDGE_STAMP" not in copy_of(build(project, keys=KEYS, stack="stamp: false"))


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("", None),
        ("Description: First, and best", "First, and best"),
        (
            "Description: !Sub 'in ${AWS::Region}'",
            {"Fn::Sub": "in ${AWS::Region}"},
        ),
        ("Description:\n        Fn::Select:\n        - 0\n        - [a]  # the first", {"Fn::Select": [0, ["a"]]}),
    ],
)
def test_a_plain_version_is_replaced_through_its_description(project, written, kept):
    template = plain(version=written, attributes="DeletionPolicy: Retain")
    first, moved, same = (
        resources(build(project, template, keys=KEYS, entries=each)) for each in ({}, HOST_MOVED, PORT_MOVED)
    )
    mark = f"(parambridge {first['F']['Properties']['Environment']['Variables']['PARAMBRIDGE_STAMP']})"
    assert first["V"]["Properties"]["Description"] == ({"Fn::Join": [" ", [kept, mark]]} if kept else mark)
    assert first["V"]["UpdateReplacePolicy"] == "Retain"
    assert first["V"] != moved["V"] and first["F"] != moved["F"] and first == same


def test_a_json_template_stays_json(project):
    template = json.dumps(
        json.loads(json.dumps(loads(plain("Handler: !Ref Host\nRole: arn", "Description: !Ref Port")))), indent=1
    )
    function, version = json.loads(copy_of(build(project, template, keys=KEYS, file="t.json")))["Resources"].values()
    assert "Environment" not in function["Properties"]  # a role from elsewhere may be Lambda@Edge's
    assert version["Properties"]["Description"] == {
        "Fn::Join": [" ", [{"Ref": "Port"}, function["Properties"]["Description"]]]
    }


def test_a_value_is_followed_into_a_nested_stack_and_out_of_one(project):
    project.write("child.yaml", sam(BY_REF))
    project.write("names.yaml", "Resources: {}\nOutputs:\n  Host: {Value: '{{resolve:ssm:/app/host}}'}\n")
    parent = """
        Parameters:
          Port: {Type: String}
        Resources:
          Names: {Type: 'AWS::CloudFormation::Stack', Properties: {TemplateURL: names.yaml}}
          Child:
            Type: AWS::CloudFormation::Stack
            Properties: {TemplateURL: child.yaml, Parameters: {Host: !GetAtt Names.Outputs.Host, Port: !Ref Port}}
        """
    first, moved, same = (
        copy_of(build(project, parent, keys=KEYS, entries=each), "nested/Child/template.yaml")
        for each in ({}, HOST_MOVED, PORT_MOVED)
    )
    assert same == first != moved


def test_functions_in_a_loop_share_one_stamp(project):
    template = """
        Transform: [AWS::LanguageExtensions, AWS::Serverless-2016-10-31]
        Resources:
          Fn::ForEach::Functions:
            - App
            - [app, other]
            - F${App}:
                Type: AWS::Serverless::Function
                Properties:
                  AutoPublishAlias: live
                  InlineCode: x
                  Environment: {Variables: {HOST: !Sub '{{resolve:ssm:/${App}/host}}'}}
        """

    def stamp(entries):
        (loop,) = yaml.load(copy_of(build(project, template, entries=entries)), yaml.BaseLoader)["Resources"].values()
        return loop[2]["F${App}"]["Properties"]["Environment"]["Variables"]["PARAMBRIDGE_STAMP"]

    assert len({stamp({}), stamp(HOST_MOVED), stamp({"ssm:/other/host": ENTRIES["ssm:/app/name"]})}) == 3
