"""Sceptre's stack configs become stacks, with the values that Sceptre would pass."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.adoption.stacks.sceptre_configs import JinjaVariables, render
from bridge.model.problems import BridgeError
from tests.adoption.stack_values import deployed
from tests.adoption.test_stacks import stacks, template

PROJECT = {
    "config/config.yaml": "project_code: shop\nregion: eu-west-1\nteam: {name: red}\npublic: yes\n",
    "templates/app.yaml": template(Size={"Default": "small"}),
    "templates/net.yaml": template(),
    "config/prod/net.yaml": "template: {path: net.yaml}",
    "config/prod/edge.yaml": "template_path: net.yaml\nstack_name: edge\nregion: us-east-1",
}


def app(size):
    return {"config/prod/app.yaml": f"template_path: app.yaml\nparameters:\n  Size: {size}\n"}


def test_groups_are_environments_and_one_template_serves_several_stacks(init):
    made = init(PROJECT | app("large") | {"config/lab/app.yaml": "template_path: app.yaml"})
    assert (made.targets, made.left) == (["prod/eu-west-1", "prod/us-east-1", "lab/eu-west-1"], [])
    assert stacks(made) == {"app": ["prod", "lab"], "edge": ["prod"], "net": ["prod"]}
    assert deployed(made, "prod", "eu-west-1") == {"shop-prod-app": {"Size": "large"}, "shop-prod-net": {}}
    assert deployed(made, "prod", "us-east-1") == {"edge": {}}
    assert deployed(made, "lab") == {"shop-lab-app": {"Size": "small"}}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("'012'", "012"),
        ("12", "12"),
        ("Yes", "true"),
        ("[a, 1]", "a,1"),
        ("'${env}'", "${env}"),
        ("!no_value", "small"),
        ("{{ stack_group_config.team.name }}-{{ project_code | upper }} {# why #}", "red-SHOP"),
        ("'{{ public }}'", "True"),
        ("{{ colour | default('blue') }}", "blue"),
        ("{{ var.size | default(team['name']) }}", "red"),
        ("!file_contents data/a.txt", "one\ntwo\n"),
        ("!stack_output prod/net.yaml::Id", "stack_output:shop-prod-net.Id"),
        ("!stack_output prod/edge.yaml::Id", "stack_output:edge.Id?region=us-east-1"),
        ("!stack_output_external {{ project_code }}-dns::Id", "stack_output:shop-dns.Id"),
        ("!stack_output_external dns::Id ops::us-west-2", "stack_output:dns.Id?profile=ops&region=us-west-2"),
        ("!ssm /shop/size", "ssm:/shop/size"),
    ],
)
def test_a_value_that_the_files_determine(init, written, value):
    made = init(PROJECT | app(written) | {"data/a.txt": b"one\r\ntwo\r\n"})
    assert deployed(made, "prod", "eu-west-1")["shop-prod-app"] == {"Size": value}


JINJA = "has a Jinja expression that the files do not determine"


@pytest.mark.parametrize(
    ("written", "others", "reason"),
    [
        ("012", {}, "is not in quotes, so Sceptre reads another text than the one typed"),
        ("!date", {}, "comes from the resolver !date, which init does not work out"),
        ("!join [a, [b]]", {}, "comes from the resolver !join, which init does not work out"),
        ("{{ var.size }}", {}, JINJA),
        ("{{ environment_variable.SIZE | default('a') }}", {}, JINJA),
        ("{{ var.size | default('a') }}", {"vars/prod.yaml": "size: b"}, JINJA),
        ("{{ var.size | default('a') }}", {".github/workflows/a.yml": "run: sceptre --var size=b launch"}, JINJA),
        ("{{ var.size | default('a') }}", {"Makefile": "sceptre --var-file $(VARS) launch"}, JINJA),
        ("{{ project_code ~ 'a' }}", {}, JINJA),
        ("[!ssm /a, b]", {}, "is a list with an item that is read from AWS, and a key gives a whole value"),
        ("!file_contents key", {"key": "a", ".gitignore": "key"}, "comes from a file that is not in the repository"),
        ("!stack_output prod/gone.yaml::Id", {}, "reads an output of a stack whose config cannot be read"),
        (
            "!stack_output prod/net.yaml::Id",
            {"config/prod/net.yaml": "template_path: net.yaml\nprofile: ops"},
            "reads an output of a stack that has other credentials",
        ),
    ],
)
def test_any_other_value_is_listed_and_its_default_is_not_deployed(init, written, others, reason):
    made = init(PROJECT | app(written) | others)
    assert f"config/prod/app.yaml:3: Size {reason}" in made.left
    assert stacks(made)["app"] == []


def test_a_no_echo_parameter_gets_a_sensitive_key(init):
    made = init(PROJECT | app("!ssm /size") | {"templates/app.yaml": template(Size={"NoEcho": True})})
    assert (made.keys("prod"), made.left) == ({"Size": "ssm:/size"}, [])
    assert "    sensitive: true  # it may be a credential: it feeds Size, whose value is hidden." in made.text


def test_a_no_echo_parameter_gets_no_copy(init):
    made = init(PROJECT | app("hunter2") | {"templates/app.yaml": template(Size={"NoEcho": True})})
    assert made.left == ["config/prod/app.yaml:3: Size is NoEcho, so its value is not copied"]
    assert made.keys("prod") == {} and "hunter2" not in repr(made.adoption)


@pytest.mark.parametrize(
    ("config", "line", "words"),
    [
        ("template_path: app.j2", 1, "its template is made by Jinja or Python"),
        ("stack_name: a\ntemplate: {type: s3, path: bucket/app.yaml}", 2, "its template is remote"),
        ("template_path: remote/app.yaml", 1, "its template is not in the repository"),
        ("template_path: app.yaml\n{% if a %}\nparameters: {Size: a}\n{% endif %}", 2, "has Jinja that init does not"),
        ("template_path: app.yaml\nparameters: {{ var.all }}", 2, "the names of these parameters are not in"),
        ("template_path: app.yaml\nobsolete: true", 2, "has `obsolete`"),
    ],
)
def test_a_stack_that_cannot_be_taken_is_listed_and_its_template_is_no_stack(init, config, line, words):
    made = init(PROJECT | {"config/prod/app.yaml": config})
    assert list(stacks(made)) == ["edge", "net"]
    assert made.left[0].startswith(f"config/prod/app.yaml:{line}: ") and words in made.left[0]


@pytest.mark.parametrize(("strategy", "inherited"), [("override", "default"), ("merge", "group")])
def test_parameters_are_inherited_as_sceptre_inherits_them(init, strategy, inherited):
    made = init(
        PROJECT
        | {
            "templates/app.yaml": template(Size={}, Zone={"Default": "default"}),
            "config/dev/config.yaml": f"parameters: {{Size: group, Zone: group}}\nparameters_inheritance: {strategy}",
            "config/dev/a.yaml": "template_path: app.yaml",
            "config/dev/b.yaml": "template_path: app.yaml\nparameters: {Size: own}",
        }
    )
    assert deployed(made, "dev") == {
        "shop-dev-a": {"Size": "group", "Zone": "group"},
        "shop-dev-b": {"Size": "own", "Zone": inherited},
    }


def test_an_output_in_one_environment_leaves_the_others_their_own(init):
    others = {"config/dev/app.yaml": "template_path: app.yaml", "config/qa/app.yaml": app("qa")["config/prod/app.yaml"]}
    made = init(PROJECT | app("!stack_output prod/net.yaml::Id") | others)
    sizes = [deployed(made, env, "eu-west-1")[f"shop-{env}-app"]["Size"] for env in ("dev", "qa", "prod")]
    assert sizes == ["small", "qa", "stack_output:shop-prod-net.Id"]


@given(st.lists(st.sampled_from(["{{", "}}", "{#", "#}", "{%", "a", "var.b", "'c'", "|", "default(", ")", "\n", " "])))
def test_rendering_keeps_each_line_in_its_place(pieces):
    text = "".join(pieces)
    try:
        rendered, _ = render(
            text, Path("a.yaml"), JinjaVariables(group={}, is_stack=True, may_be_passed=lambda name: False)
        )
    except BridgeError as cause:
        assert cause.problems[0].at.line <= text.count("\n") + 1
    else:
        assert rendered.count("\n") == text.count("\n")


def test_outputs_and_parameters_are_read_and_a_secure_string_is_not_passed_on(project, aws):
    topic = {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": {"Ref": "Word"}}}
    project.write("config/config.yaml", "project_code: shop\nregion: us-east-1")
    project.write("templates/app.yaml", template({"T": topic}, Vpc={}, Word={}))
    parameters = "parameters:\n  Vpc: !stack_output_external net::Id\n  Word: !ssm /word"
    project.write("config/dev/app.yaml", f"template_path: app.yaml\n{parameters}")
    body = {"Resources": {"T": {"Type": "AWS::SNS::Topic"}}, "Outputs": {"Id": {"Value": "vpc-1"}}}
    aws.client("cloudformation").create_stack(StackName="net", TemplateBody=json.dumps(body))
    aws.put("/word", "hello")
    assert "config/dev/app.yaml:4: Word comes from !ssm, which decrypts" in project.run("init").stdout
    project.run("generate-params", "--all")
    assert project.parameters("app", "dev") == {"Vpc": "vpc-1", "Word": "hello"}

    aws.client("ssm").delete_parameter(Name="/word")
    aws.client("ssm").put_parameter(Name="/word", Value="hunter2", Type="SecureString")
    refusal = project.run("generate-params", "--all", expect=2).stderr
    assert "ssm-secure" in refusal and "hunter2" not in refusal


def test_signs_of_another_account_are_listed(init):
    files = {f"{project}/{name}": text for project in "ab" for name, text in PROJECT.items()}
    made = init(
        files | {"b/config/prod/config.yaml": "profile: ops", "b/config/prod/app.yaml": "template_path: app.yaml"}
    )
    assert made.left == [
        "a/templates/app.yaml: no Sceptre config that init could read deploys this template, so it is no stack",
        "b: this Sceptre project shares prod with a",
        "b/config/prod/config.yaml:1: Sceptre deploys with this profile, which parambridge does not inherit",
    ]


def test_a_default_is_not_taken_where_a_config_of_the_same_name_may_set_the_variable(init):
    made = init(PROJECT | app("{{ size | default('a') }}") | {"config/app.yaml": "size: b"})
    assert f"config/prod/app.yaml:3: Size {JINJA}" in made.left


def test_a_password_that_looks_like_a_resolver_is_not_shown(init):
    made = init(
        {
            "config/config.yaml": "project_code: shop",
            "config/prod/app.yaml": "template_path: app.yaml\nparameters:\n  Password: !hunter2\n",
            "templates/app.yaml": template(Password={"NoEcho": True}),
        }
    )
    assert made.left == ["config/prod/app.yaml:3: Password has a value that init does not work out"]
    assert "hunter2" not in repr(made.adoption)
