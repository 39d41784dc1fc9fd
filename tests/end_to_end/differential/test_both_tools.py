"""Whatever the manifest holds, a template and a Terraform root get the same value or the same refusal."""

import json
import random

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from bridge.model.problems import BridgeError
from bridge.terraform.external import result_fields
from bridge.terraform.tfvars import bind_variables
from bridge.terraform.variables import ANY, Variable, VariableType
from tests.support.building import build, declaring
from tests.support.deploying import deploy_stack
from tests.support.fake_source import FakeSource, parameter, resolve
from tests.support.terraform import Terraform

REFUSED = "refused"
WORDS = ["a", "b c", "007", "1.10", "no", "true", "é", "[::1]:80", "x=y", "{", '"', "", " a", "a\n", "a,b"]
items = st.lists(st.sampled_from(WORDS), max_size=3)
texts = st.one_of(
    items.map(",".join),
    items.map(", ".join),
    items.map(json.dumps),
    st.sampled_from(
        [
            "[1, 2.50, true]",
            '[443,"db:1"]',
            '["a",null]',
            "[a:b, c:d]",
            "[a]",
            "['a']",
            '["a"',
            '{"a": 1}',
            '[["a"]]',
            " []",
        ]
    ),
)
sources = st.one_of(
    st.tuples(st.sampled_from(["String", "StringList"]), texts.filter(bool)),
    st.tuples(st.just("value"), texts | items),
)
# A name in each tool's own spelling, for the key DbHost.
names = st.sampled_from(
    [
        ("DbHost", "db_host"),
        ("DBHOST", "db-host"),
        ("DbHostVersion", "db_host_version"),
        ("DbHostRef", "db_host_ref"),
        ("DbHostBase64", "db_host_base64"),
        ("DbHostName", "db_host_name"),
    ]
)


def entry_for(source):
    kind, content = source
    return json.dumps({"value": content}) if kind == "value" else "/app/key"


def in_a_template(project, source, name, is_list, has_default):
    """What `Ref` gives, and whether there is a warning."""
    kind = "CommaDelimitedList" if is_list else "String"
    template = declaring(name, f"{{Type: {kind}{', Default: unset' * has_default}}}")
    entries = {} if source[0] == "value" else {"ssm:/app/key": parameter(source[1], type=source[0])}
    try:
        built = build(project, template, keys=f"DbHost: {entry_for(source)}", entries=entries)
    except BridgeError as cause:
        return REFUSED, [each.message for each in cause.problems]
    messages = [each.message for each in built.problems]
    if any("no value is bound" in each for each in messages) or (not messages and built.bound[name].field == "default"):
        return None, []
    if messages:
        return REFUSED, messages
    text = built.parameters[name]
    return [item.strip(" ") for item in text.split(",")] if is_list else text, [each.message for each in built.warnings]


def in_a_root(project, source, name, is_list, has_default):
    """The same, from `tfvars`; and the result of `external`."""
    manifest = project.write(
        "params.yaml",
        b"version: 1\nenvironments: {dev: {regions: [us-east-1]}}\nterraform: {net: {dir: .}}\n"
        + f"parameters:\n  DbHost: {entry_for(source)}\n".encode(),
    )
    kind = VariableType("list", (VariableType("string"),)) if is_list else VariableType("string")
    variable = Variable(name=name, type=kind, has_default=has_default, sensitive=False, at=None)
    fake = FakeSource({} if source[0] == "value" else {"ssm:/app/key": parameter(source[1], type=source[0])})

    def job(values):
        fed = bind_variables(values.scope.root("net"), {name: variable}, values).values.get(name)
        result = {} if fed is None else result_fields(values.get("DbHost"))
        return fed, [each.message for each in values.usage.warnings], result

    try:
        return resolve(manifest, fake, job)
    except BridgeError:
        return REFUSED, [], {}


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@example(("String", '["a","b"]'), ("DbHost", "db_host"), True, False)
@example(("StringList", "a, b"), ("DbHost", "db_host"), False, False)
@example(("String", "postgres"), ("DbHostVersion", "db_host_version"), False, True)
@example(("value", []), ("DbHost", "db_host"), True, False)
@given(sources, names, st.booleans(), st.booleans())
def test_the_same_value_or_the_same_refusal(project, source, names, is_list, has_default):
    is_list &= not names[1].endswith("_ref")  # CloudFormation would not split a reference
    theirs, said = in_a_template(project, source, names[0], is_list, has_default)
    ours, warnings, result = in_a_root(project, source, names[1], is_list, has_default)
    if ours == []:
        assert theirs == [""] and any("is an empty list" in each for each in said)
    elif ours == [""]:
        assert theirs == [""]
    elif is_list and theirs == REFUSED and ours != REFUSED:
        # The one refusal that is CloudFormation's alone: its lists cannot hold such an item.
        assert any("," in item or item != item.strip() for item in ours), said
    else:
        assert theirs == ours
    if REFUSED not in (ours, theirs):
        assert not any("because of its name" in each for each in (*said, *warnings))
    if names[1].endswith(("_version", "_ref")):  # nothing here shows that such a part of the key is meant
        assert theirs == ours == REFUSED
    if ours not in (None, REFUSED) and names[0].lower() == "dbhost":
        assert ours == (json.loads(result.get("DbHost.json", json.dumps(ours))) if is_list else result["DbHost"])


def test_a_variable_of_any_type_gets_a_list_only_from_a_list(project):
    manifest = project.write(
        "params.yaml",
        """
        version: 1
        environments: {dev: {regions: [us-east-1]}}
        terraform: {net: {dir: .}}
        parameters: {A: {value: "a,b"}, B: {value: [a, b]}}
        """,
    )
    variables = {name: Variable(name=name, type=ANY, has_default=False, sensitive=False, at=None) for name in "ab"}
    fed = resolve(manifest, FakeSource(), lambda values: bind_variables(values.scope.root("net"), variables, values))
    assert fed.values == {"a": "a,b", "b": ["a", "b"]}


def test_a_deployed_stack_and_an_applied_root_hold_the_same(project, ministack):
    chance = random.Random(10)
    keys, parameters, outputs, code = {}, {}, {}, []
    for number in range(30):
        words = chance.sample(["a", "b c", "007", "1.10", "no", "true", "[::1]:80", "x=y"], chance.randint(1, 3))
        text = chance.choice([",".join, ", ".join, json.dumps])(words)
        kind, is_list, key = chance.choice(["String", "StringList", "value"]), chance.random() < 0.5, f"K{number}"
        if kind == "value":
            keys[key] = {"value": chance.choice([text, words])}
        else:
            keys[key] = f"/k/{number}"
            ministack.put(keys[key], text, type=kind)
        parameters[key] = {"Type": "CommaDelimitedList" if is_list else "String"}
        outputs[key] = {"Value": {"Fn::Join": ["|", {"Ref": key}]} if is_list else {"Ref": key}}
        code.append(f'variable "k_{number}" {{ type = {"list(string)" if is_list else "string"} }}')
        value = f'join("|", var.k_{number})' if is_list else f"var.k_{number}"
        code.append(f'output "{key}" {{ value = {value} }}')
    resources = {"T": {"Type": "AWS::SNS::Topic"}}
    project.write("app.yaml", json.dumps({"Parameters": parameters, "Resources": resources, "Outputs": outputs}))
    project.write("net/main.tf", "\n".join(code))
    manifest = {
        "version": 1,
        "environments": {"dev": {"regions": ["us-east-1"]}},
        "parameters": keys,
        "stacks": {"app": {"template": "app.yaml"}},
        "terraform": {"net": {"dir": "net"}},
    }
    project.write("params.yaml", json.dumps(manifest))
    project.run("generate-params", "--env", "dev")
    project.run("tfvars", "--env", "dev")
    terraform = Terraform(project.folder / "net")
    terraform.apply("-var-file=../build/dev/us-east-1/net.tfvars.json")
    assert deploy_stack(ministack, project, "app", "dev") == terraform.outputs()
    assert len(terraform.outputs()) == 30
