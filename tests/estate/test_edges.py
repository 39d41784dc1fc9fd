"""Each way to make a value and each way to read it."""

import json

import pytest

TWO_STACKS = "stacks: {a: {template: a.yaml}, b: {template: b.yaml}}\n"
STACK_AND_ROOT = "stacks: {a: {template: a.yaml}}\nterraform: {r: {dir: r}}\n"
MAKER = """
    Resources:
      P: {Type: AWS::SSM::Parameter, Properties: {Name: !Sub '/app/${AWS::Region}/host', Value: x}}
      Q: {Type: AWS::SSM::Parameter, Properties: {Name: /app/port, Value: x}}
      S: {Type: AWS::SecretsManager::Secret, Properties: {Name: app/db}}
    Outputs:
      Url: {Value: x, Export: {Name: !Sub '${AWS::StackName}-url'}}
"""
OFF = "Parameters: {Mode: {Type: String, Default: a}}\nConditions: {B: !Equals [!Ref Mode, b]}\n"
SECRET_ARN = "arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:app/db"


def reading(value, before=""):
    return before + f"Resources:\n  T:\n    Type: AWS::SNS::Topic\n    Properties: {{DisplayName: {value}}}\n"


def container(value_from):
    secrets = f"{{ContainerDefinitions: [{{Secrets: [{{Name: A, ValueFrom: {value_from}}}]}}]}}"
    return f"Resources: {{T: {{Type: AWS::ECS::TaskDefinition, Properties: {secrets}}}}}"


def taking(name, declaration="Type: String"):
    return reading("x", f"Parameters: {{{name}: {{{declaration}}}}}\n")


@pytest.mark.parametrize(
    ("keys", "template", "crossing"),
    [
        ("", reading("!ImportValue a-prod-url"), "export a-prod-url"),
        ("", reading("!Base64 {'Fn::ImportValue': !Sub 'a-prod-url'}"), "export a-prod-url"),
        ("", reading("*url", "Metadata: {Url: &url !ImportValue a-prod-url}\n"), "export a-prod-url"),
        ("", reading("!GetStackOutput {StackName: a-prod, OutputName: Url}"), "stack_output a-prod.Url"),
        ("", reading("'{{resolve:ssm:/app/us-east-1/host}}'"), "ssm /app/us-east-1/host"),
        ("", reading("'{{resolve:ssm:/app/port:3}}'"), "ssm /app/port"),
        ("", reading("'{{resolve:secretsmanager:app/db:SecretString:password}}'"), "secret app/db"),
        ("", taking("P", "Type: 'AWS::SSM::Parameter::Value<String>', Default: /app/port"), "ssm /app/port"),
        ("", container("/app/port"), "ssm /app/port"),
        ("", container(f"!Sub '{SECRET_ARN}:password::'"), "secret arn:aws:secretsmanager:us-east-1:"),
        ("Url: {stack_output: a-prod.Url}", taking("Url"), "stack_output a-prod.Url"),
        ("Url: {export: a-prod-url}", taking("Url"), "export a-prod-url"),
        ("Port: /app/port", taking("PortVersion"), "ssm /app/port"),
        ("Db: {secret: app/db}", taking("Db"), "secret app/db"),
        ("App: {ssm_path: /app}", taking("AppPort"), "ssm /app/port"),
        ("Port: /app/port, Boot: {user_data: boot.sh}", taking("Boot"), "ssm /app/port"),
    ],
)
def test_a_stack_reads_another(graph, keys, template, crossing):
    files = {"a.yaml": MAKER, "b.yaml": template, "boot.sh": "#!/bin/sh\necho {{ bridge.Port }}\n"}
    found = graph(f"parameters: {{{keys}}}\n{TWO_STACKS}", files)
    (link,) = found["links"]
    assert link.startswith(f"a > b: {crossing}")
    assert (found["order"], found["warnings"]) == ([["a"], ["b"]], [])


@pytest.mark.parametrize(
    "template",
    [
        reading("!If [B, !ImportValue a-prod-url, x]", OFF),
        reading("'{{resolve:ssm:/app/port}}'", OFF) + "    Condition: B\n",
        reading("!GetStackOutput {StackName: a-prod, OutputName: Url, Region: eu-west-1}"),
        reading("!Sub '{{resolve:secretsmanager:${Own}}}'") + "  Own: {Type: AWS::SecretsManager::Secret}\n",
        container("!Ref T"),
        reading("'{{resolve:ssm:/app/other}}'"),
    ],
)
def test_what_is_no_edge(graph, template):
    found = graph(TWO_STACKS, {"a.yaml": MAKER, "b.yaml": template})
    assert (found["order"], found["links"], found["warnings"]) == ([["a", "b"]], [], [])


def test_set_decides_a_condition(graph):
    files = {"a.yaml": MAKER, "b.yaml": reading("!If [B, !ImportValue a-prod-url, x]", OFF)}
    assert graph(TWO_STACKS, files, "--set", "Mode=b")["order"] == [["a"], ["b"]]


def test_a_nested_stack_reads_by_what_its_parent_passes(graph):
    child = "{Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: c.yaml, Parameters: {From: a-prod}}}"
    inner = reading("{'Fn::ImportValue': !Sub '${From}-url'}", "Parameters: {From: {Type: String}}\n")
    found = graph(TWO_STACKS, {"a.yaml": MAKER, "b.yaml": f"Resources: {{C: {child}}}", "c.yaml": inner})
    assert (found["links"], found["edges"][0]["file"]) == (["a > b: export a-prod-url"], "c.yaml")


def test_a_read_of_its_own_is_no_cycle(graph):
    found = graph(
        "stacks: {a: {template: a.yaml}}", {"a.yaml": MAKER.replace("Value: x", "Value: '{{resolve:ssm:/app/port}}'")}
    )
    assert (found["order"], found["cycles"]) == ([["a"]], [])


def test_what_is_not_known_is_a_warning(graph):
    template = OFF + (
        "Resources:\n"
        "  T: {Type: AWS::SNS::Topic, Properties: {DisplayName: {'Fn::ImportValue': !Sub '${Mode}-url'}}}\n"
        "  U: {Type: AWS::SNS::Topic, Condition: B, Properties: {DisplayName: '{{resolve:ssm:/app/port}}'}}\n"
        "  C: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://example.com/c.yaml'}}\n"
    )
    found = graph("parameters: {Mode: /mode}\n" + TWO_STACKS, {"a.yaml": MAKER, "b.yaml": template})
    assert found["links"] == ["a > b: ssm /app/port"]
    assert found["warnings"] == [
        "b.yaml:5: stack b is put after stack a for ssm /app/port, though the condition B is not known without AWS",
        "b.yaml:4: the order assumes an edge: stack b reads export ${Mode}-url, whose name is not all known, "
        "and stack a may make it",
        "b.yaml:6: the nested stack C is not read, so stack b may be ordered wrongly",
    ]


def test_the_order_follows_a_possible_edge_unless_it_closes_a_cycle(graph):
    unsure = reading("{'Fn::ImportValue': !Sub '${Mode}-url'}", OFF)
    found = graph("parameters: {Mode: /mode}\n" + TWO_STACKS, {"a.yaml": MAKER, "b.yaml": unsure})
    assert (found["links"], found["order"]) == ([], [["a"], ["b"]])
    files = {
        "a.yaml": MAKER.replace("/app/port, Value: x", "/app/port, Value: !ImportValue made-by-b"),
        "b.yaml": unsure + "Outputs: {B: {Value: x, Export: {Name: made-by-b}}}\n",
    }
    found = graph("parameters: {Mode: /mode}\n" + TWO_STACKS, files)
    assert (found["order"], found["cycles"]) == ([["b"], ["a"]], [])
    assert found["warnings"][0].startswith("b.yaml:6: the order may be wrong")


@pytest.mark.parametrize(
    ("recursive", "names"), [("true", ["/app/port", "/app/us-east-1/host"]), ("false", ["/app/port"])]
)
def test_a_path_reads_one_level_or_all(graph, recursive, names):
    params = f"parameters: {{App: {{ssm_path: /app, recursive: {recursive}}}}}\n" + STACK_AND_ROOT
    assert graph(params, {"a.yaml": MAKER, "r/main.tf": ""})["links"] == [f"a > r: ssm {name}" for name in names]


def test_a_no_echo_value_is_not_shown(graph):
    template = reading("!Sub '{{resolve:ssm:/app/${N}}}'", "Parameters: {N: {Type: String, NoEcho: true}}\n")
    assert graph(TWO_STACKS, {"a.yaml": MAKER, "b.yaml": template}, "--set", "N=port")["links"] == [
        "a > b: ssm {{resolve:ssm:/app/${N}}}"
    ]


@pytest.mark.parametrize(
    ("code", "crossings"),
    [
        ('data "aws_ssm_parameter" "p" { name = "/app/port:2" }', ["ssm /app/port:2"]),
        ('data "aws_ssm_parameter" "p" {\n count = 0\n name = "/app/port"\n}', []),
        ('data "aws_ssm_parameters_by_path" "p" { path = "/app" }', ["ssm /app/port"]),
        ('ephemeral "aws_secretsmanager_secret_version" "s" { secret_id = "app/db" }', ["secret app/db"]),
        (
            'variable "env" {}\ndata "aws_cloudformation_export" "e" { name = "a-${var.env}-url" }',
            ["export a-prod-url"],
        ),
        (
            'data "aws_cloudformation_stack" "s" { name = "a-prod" }\n'
            'output "o" { value = data.aws_cloudformation_stack.s.outputs["Url"] }',
            ["stack_output a-prod.Url"],
        ),
        ('locals { c = jsonencode([{ secrets = [{ valueFrom = "/app/port" }] }]) }', ["ssm /app/port"]),
        ('provider "aws" { region = "eu-west-1" }\ndata "aws_ssm_parameter" "p" { name = "/app/port" }', []),
    ],
)
def test_a_root_reads_a_stack(graph, code, crossings):
    found = graph(STACK_AND_ROOT, {"a.yaml": MAKER, "r/main.tf": code})
    assert (found["links"], found["warnings"]) == ([f"a > r: {each}" for each in crossings], [])


def test_a_module_makes_parameters_by_for_each_and_tfvars(graph):
    files = {
        "a.yaml": reading("'{{resolve:ssm:/shop/b}}'"),
        "r/main.tf": 'variable "app" {}\nmodule "m" {\n source = "../m"\n prefix = "/${var.app}"\n}',
        "r/prod.tfvars": 'app = "shop"',
        "r/dev.tfvars": 'app = "other"',
        "m/main.tf": 'variable "prefix" {}\nresource "aws_ssm_parameter" "p" {\n'
        ' for_each = toset(["a", "b"])\n name = "${var.prefix}/${each.key}"\n}',
    }
    found = graph(STACK_AND_ROOT, files)
    assert (found["links"], found["warnings"]) == (["r > a: ssm /shop/b"], [])
    files["r/prod.tfvars"] = ""
    found = graph(STACK_AND_ROOT, files)
    assert found["links"] == []
    assert "root r makes ssm /${...}/b, whose name is not all known, and stack a may read it" in found["warnings"][0]


def test_states_are_matched_however_they_are_named(graph):
    params = """
parameters:
  ByRoot: {terraform_output: one, root: net}
  ByState: {terraform_output: two, state: "s3://states/db.tfstate"}
terraform:
  app: {dir: app, keys: [ByRoot, ByState]}
  db: {dir: db}
  net: {dir: net, state: net/terraform.tfstate}
"""
    files = {
        "app/main.tf": "",
        "net/main.tf": "",
        "db/main.tf": 'terraform {\n backend "s3" {\n bucket = "states"\n key = "db.tfstate"\n}\n}\n'
        'data "terraform_remote_state" "n" {\n backend = "local"\n config = { path = "../net/terraform.tfstate" }\n}\n'
        "locals { vpc = data.terraform_remote_state.n.outputs.vpc }",
    }
    found = graph(params, files)
    assert found["links"] == [
        "db > app: terraform_output two",
        "net > app: terraform_output one",
        "net > db: terraform_output vpc",
    ]
    assert (found["order"], found["warnings"]) == ([["net"], ["db"], ["app"]], [])


def test_terragrunt_dependencies(graph):
    files = {"app/terragrunt.hcl": 'dependency "n" { config_path = "../net" }', "net/terragrunt.hcl": ""}
    assert graph("terraform: {app: {dir: app}, net: {dir: net}}", files)["links"] == ["net > app: dependency ../net"]


def test_a_terragrunt_unit_is_read_with_its_included_file(graph):
    parameter = '%s "aws_ssm_parameter" "p" { name = "/${var.stage}/x" }\nvariable "stage" { default = "dev" }'
    files = {
        "root.hcl": 'inputs = { stage = "live" }\nterraform { source = "../code//${basename(get_terragrunt_dir())}" }',
        "after.hcl": 'dependency "n" { config_path = "${get_terragrunt_dir()}/../net" }',
        "net/terragrunt.hcl": 'include { path = "../root.hcl" }',
        "app/terragrunt.hcl": 'include "r" { path = "../root.hcl" }\ninclude "a" { path = "../after.hcl" }',
        "code/net/main.tf": parameter % "resource",
        "code/app/main.tf": parameter % "data",
    }
    found = graph("terraform: {app: {dir: app}, net: {dir: net}}", files)
    assert [(edge["from"]["key"], edge["kind"]) for edge in found["edges"]] == [("net", "dependency"), ("net", "ssm")]
    assert (found["edges"][1]["name"], found["warnings"]) == ("/live/x", [])


@pytest.mark.parametrize(
    ("unit", "part"),
    [
        ('include { path = get_env("ROOT") }', "the included file"),
        ('terraform { source = "git::https://example.com/x.git" }', "the code that `source` names"),
        ('generate "g" {\n path = "g.tf"\n if_exists = "skip"\n contents = run_cmd("x")\n}', "code that the unit adds"),
    ],
)
def test_a_part_of_a_terragrunt_unit_that_is_not_known_is_a_warning(graph, unit, part):
    files = {"app/terragrunt.hcl": unit, "net/terragrunt.hcl": ""}
    (warning,) = graph("terraform: {app: {dir: app}, net: {dir: net}}", files)["warnings"]
    assert f"{part} is not read" in str(warning)


def test_the_stacks_of_a_cdk_app(graph):
    def stack(name, *needs):
        properties = {"templateFile": "t.json"}
        return {
            "type": "aws:cloudformation:stack",
            "displayName": name,
            "properties": properties,
            "dependencies": needs,
        }

    assembly = {"version": "36.0.0", "artifacts": {"Api": stack("Prod/Api", "Db"), "Db": stack("Prod/Db")}}
    files = {"out/manifest.json": json.dumps(assembly), "out/t.json": '{"Resources": {}}'}
    assert graph("stacks: {web: {cdk: out}}", files)["order"] == [["web/Prod/Db"], ["web/Prod/Api"]]


def test_a_root_that_deploys_a_stack_gets_its_edges(graph):
    params = "parameters: {Url: {stack_output: a-prod.Url}, App: {ssm_path: /app}}\n" + TWO_STACKS
    files = {
        "a.yaml": "    Parameters: {AppPort: {Type: String}}" + MAKER,
        "b.yaml": taking("Url"),
        "r/main.tf": 'module "a" {\n source = "../modules/stack"\n env = "prod"\n stack = "a"\n}',
    }
    found = graph(params + "terraform: {r: {dir: r}}", files)
    assert found["links"] == ["r > b: stack_output a-prod.Url", "a > b: stack_output a-prod.Url"]


def test_another_region_of_the_environment_is_a_warning(project):
    project.write("params.yaml", "version: 1\nenvironments: {prod: {regions: [us-east-1, eu-west-1]}}\n" + TWO_STACKS)
    project.write("a.yaml", MAKER)
    project.write("b.yaml", reading("!GetStackOutput {StackName: a-prod, OutputName: Url, Region: eu-west-1}"))
    here, there = project.run("graph", "--all", "--format", "json").json["targets"]
    assert (len(here["waves"]), len(there["waves"]), there["warnings"]) == (1, 2, [])
    assert here["warnings"] == [
        "b.yaml:4: stack b needs stack_output a-prod.Url in eu-west-1, and graph orders each target by itself"
    ]


def test_a_name_may_hold_an_account_that_is_not_known(graph):
    maker = MAKER.replace("AWS::Region", "AWS::AccountId")
    found = graph(
        "parameters: {Host: '/app/${account}/host'}\n" + TWO_STACKS, {"a.yaml": maker, "b.yaml": taking("Host")}
    )
    assert (found["links"], found["warnings"]) == (["a > b: ssm /app/${account}/host"], [])


def test_the_arn_of_a_key_needs_no_warning(graph):
    params = "parameters: {Db: {secret: app/db}}\n" + TWO_STACKS.replace("b.yaml", "b.yaml, parameters: {Arn: Db.arn}")
    found = graph(params, {"a.yaml": MAKER, "b.yaml": "Parameters: {Arn: {Type: String}}\n" + container("!Ref Arn")})
    assert (found["links"], found["warnings"]) == (["a > b: secret app/db"], [])
