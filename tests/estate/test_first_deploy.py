"""In an empty account, `graph` gives waves that deploy, and reports a cycle only where no order does."""

import json

from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bridge.cli.commands import generate_params, graph, lock, tfvars
from tests.support.project import Project

NAMES = "abc"
# Each way in which a stack or a root takes the parameter that another makes.
WAYS = {"stack": ("key", "path", "reference"), "root": ("key", "path"), "root with keys": ("key", "path")}


@st.composite
def estates(draw):
    kinds = {name: draw(st.sampled_from(list(WAYS))) for name in NAMES}
    reads = {
        name: draw(st.dictionaries(st.sampled_from(NAMES.replace(name, "")), st.sampled_from(WAYS[kind])))
        for name, kind in kinds.items()
    }
    return kinds, reads, draw(st.sets(st.sampled_from(NAMES), max_size=1))


def write(project, kinds, reads, defaults, *, locked):
    keys = {
        f"Of{name.upper()}": {"ssm": f"/app/{name}"} | ({"default": "none"} if name in defaults else {})
        for name in NAMES
    }
    stacks, roots = {}, {}
    for name, kind in kinds.items():
        taken = [
            {"key": "Of", "path": "App"}[way] + other.upper()
            for other, way in reads[name].items()
            if way != "reference"
        ]
        if kind == "stack":
            texts = [f"{{{{resolve:ssm:/app/{other}}}}}" for other, way in reads[name].items() if way == "reference"]
            properties = {"Name": f"/app/{name}", "Value": " ".join(["x", *texts])}
            resources = {"P": {"Type": "AWS::SSM::Parameter", "Properties": properties}}
            parameters = {key: {"Type": "String"} for key in taken}
            project.write(f"{name}.json", json.dumps({"Parameters": parameters, "Resources": resources}))
            stacks[name] = {"template": f"{name}.json"}
        else:
            code = f'resource "aws_ssm_parameter" "p" {{\n name = "/app/{name}"\n value = "x"\n}}\n'
            project.write(f"{name}/main.tf", code + "".join(f'variable "{key}" {{}}\n' for key in taken))
            roots[name] = {"dir": name} | ({} if kind == "root" else {"keys": taken})
    environments = {"prod": {"regions": ["us-east-1"], "locked": locked}}
    parameters = keys | {"App": {"ssm_path": "/app"}}
    manifest = {
        "version": 1,
        "environments": environments,
        "parameters": parameters,
        "stacks": stacks,
        "terraform": roots,
    }
    project.write("params.yaml", json.dumps(manifest))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(estates(), st.booleans())
def test_the_waves_deploy_an_empty_account(aws, tmp_path_factory, estate, locked):
    project, kinds = Project(tmp_path_factory.mktemp("estate")), estate[0]
    aws.reset()

    def run(module, *arguments):
        arguments = ["--manifest", str(project.folder / "params.yaml"), "--env", "prod", *arguments]
        return CliRunner().invoke(module.command, arguments)

    def is_ready(name):
        result = run(generate_params, "--stack", name) if kinds[name] == "stack" else run(tfvars, "--root", name)
        assert result.exit_code == 0 or "first" in str(result.exception.problems[0].fix), result.exception
        return result.exit_code == 0

    write(project, *estate, locked=locked)
    (target,) = json.loads(run(graph, "--format", "json").stdout)["targets"]
    if locked:
        failure = run(lock).exception
        assert "has a cycle" in failure.problems[0].message if target["cycles"] else failure is None
    for wave in target["waves"]:
        assert all(is_ready(each["key"]) for each in wave)
        for each in wave:
            aws.put(f"/app/{each['key']}", "x")
    if target["cycles"]:
        write(project, *estate, locked=False)
        left = list(NAMES)
        while name := next(filter(is_ready, left), None):
            aws.put(f"/app/{name}", "x")
            left.remove(name)
        assert left
