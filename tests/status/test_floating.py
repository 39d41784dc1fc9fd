import json

import pytest

from tests.support.manifests import write_manifest
from tests.support.status import STACK, TYPED, child, deploy_with_child, release, report, states, template, upload
from tests.support.terraform import MODULES, Terraform
from tests.support.wire import failure

UNPINNED = "stacks:\n  app: {template: app.yaml, unpinned: ['/free/*']}\n"


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_skipped_references_float_and_break_when_their_source_is_gone(project, ministack, env):
    aws = ministack
    for name in ("/free/banner", "/free/typed", "/queue"):
        aws.put(name, "one")
    aws.put_secret("other", "hush")
    queue = "  Q: {Type: AWS::SQS::Queue, Properties: {QueueName: '{{resolve:ssm:/queue}}'}}\n"
    texts = ("'{{resolve:ssm:/free/banner}}'", "'{{resolve:secretsmanager:other}}'", "!Ref Typed")
    project.write(
        "app.yaml", template(*texts, parameters=[f"Typed: {{Type: {TYPED}, Default: /free/typed}}"], more=queue)
    )
    write_manifest(project, "Queue: /queue", UNPINNED.replace("}", ", pin_secrets: false}"))
    release(aws, project, env)
    found = report(project, env=env, expect=0)
    floating = ("floating", "app floating")
    assert states(found) == {
        **dict.fromkeys(("Queue", "secret:other", "ssm:/free/banner", "ssm:/free/typed"), floating),
        "app.Typed": ("ok", "app ok"),  # the name that it was given
    }
    assert sorted(
        (each["file"], each["line"], each["cause"]) for row in found["values"] for each in row["skipped"]
    ) == [
        ("app.yaml", 2, "unpinned"),
        ("app.yaml", 4, "unpinned"),
        ("app.yaml", 5, "no_entry"),
        ("app.yaml", 7, "create_only"),
    ]
    project.run("status", "/free/*", "--env", env, "--strict")
    assert "stack app floating: app.yaml:7: a new text in Q.QueueName" in " ".join(
        project.run("status", "--env", env, "--strict", expect=1).stdout.split()
    )

    aws.client("ssm").delete_parameter(Name="/free/banner")
    aws.client("secretsmanager").delete_secret(SecretId="other")
    for flags in ([], ["--pins-only"]) if env == "prod" else ([],):
        found = states(report(project, *flags, env=env, expect=1))
        assert found["ssm:/free/banner"] == found["secret:other"] == ("broken", "app broken")


def test_a_secret_that_is_not_pinned_floats_for_each_of_its_users(project, aws):
    for name in ("written", "passed", "hidden"):
        aws.put_secret(name, "hush")
    parameters = ["Passed: {Type: String}", "Hidden: {Type: String, NoEcho: true}"]
    project.write("app.yaml", template("'{{resolve:secretsmanager:written}}'", "!Ref Hidden", parameters=parameters))
    keys = "\n".join(f"{name.title()}: {{secret: {name}, pin: false}}" for name in ("written", "passed", "hidden"))
    write_manifest(project, keys, STACK + "terraform:\n  net: {dir: net, state: net/terraform.tfstate, keys: [Passed]}")
    release(aws, project)
    source = MODULES / "parameters"
    project.write("net/main.tf", f'module "p" {{\n source = "{source}"\n env = "prod"\n root = "net"\n}}\n')
    Terraform(project.folder / "net").init().apply()
    assert states(report(project, "--strict", expect=1)) == {
        "Hidden": ("floating", "app floating"),
        "Passed": ("floating", "app floating", "net floating"),
        "Written": ("floating", "app floating"),
    }
    aws.client("secretsmanager").delete_secret(SecretId="passed")
    assert states(report(project, "Passed", expect=1)) == {"Passed": ("broken", "app broken", "net broken")}


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_a_denied_read_is_unknown_for_that_name_alone(project, aws, wire, env):
    for name in ("/free/open", "/free/closed", "/host"):
        aws.put(name, "1")
    aws.put_secret("db", "hush")
    texts = [f"'{{{{resolve:{each}}}}}'" for each in ("ssm:/free/open", "ssm:/free/closed", "ssm:/host")]
    project.write("app.yaml", template(*texts, "'{{resolve:secretsmanager:db}}'"))
    write_manifest(project, "Db: {secret: db, pin: false}", UNPINNED)
    release(aws, project, env)

    def deny(call):
        is_closed = call.action == "DescribeSecret" or "/free/closed" in call.body.get("Names", ())
        return failure("AccessDeniedException") if is_closed else None

    wire.intercept = deny
    assert states(report(project, env=env, expect=1)) == {
        "Db": ("unknown", "app unknown"),
        "ssm:/free/closed": ("unknown", "app unknown"),
        "ssm:/free/open": ("floating", "app floating"),
        "ssm:/host": ("ok", "app ok"),
    }


def test_a_stack_that_was_deployed_before_its_secret_rotated_floats(project, aws):
    aws.put_secret("db", "one")
    secrets = aws.client("secretsmanager")
    secrets.rotate_secret(SecretId="db", RotationRules={"AutomaticallyAfterDays": 30})
    project.write("app.yaml", template("'{{resolve:secretsmanager:db}}'"))
    write_manifest(project, "Db: {secret: db}", STACK)
    release(aws, project)
    aws.put_secret("db", "two")
    found = report(project, expect=0)
    assert states(found) == {"Db": ("floating", "app floating")}
    assert [each["cause"] for each in found["values"][0]["skipped"]] == ["rotates"]


def test_what_the_stack_creates_is_not_broken_before_its_deploy_and_an_unknown_name_is_listed(project, aws):
    made = "".join(
        f"  {name.title()}: {{Type: AWS::SSM::Parameter, Properties: {{Name: /{name}, Type: String, Value: v}}}}\n"
        for name in ("made", "named")
    )
    queue = "  Q: {Type: AWS::SQS::Queue, Properties: {QueueName: '{{resolve:ssm:/named}}'}}\n"
    texts = ("'{{resolve:ssm:/made}}'", "!Sub '{{resolve:ssm:/${Q.Arn}}}'", "'{{resolve:ssm:/made:1}}'")
    project.write("app.yaml", template(*texts, more=made + queue))
    write_manifest(project, "", STACK)
    project.run("lock", "--env", "prod")
    sources = ("ssm:/made", "ssm:/made?version=1", "ssm:/named", "{{resolve:ssm:/${Q.Arn}}}")
    assert states(report(project, expect=1)) == dict.fromkeys(sources, ("not deployed", "app not deployed"))
    assert (
        "`{{resolve:ssm:/${Q.Arn}}}`"
        in project.run("status", "--env", "prod", "--pins-only", "--format", "markdown").stdout
    )
    body = template("'{{resolve:ssm:/named}}'", more=made)
    aws.client("cloudformation").create_stack(StackName="app-prod", TemplateBody=body)
    aws.client("ssm").delete_parameter(Name="/named")
    assert states(report(project, "/named", expect=1)) == {"ssm:/named": ("broken", "app broken")}


def test_a_sensitive_value_and_a_secret_by_arn_are_joined_to_their_keys(project, aws):
    aws.put("/free/token", "hush-hush")
    aws.put_secret("db", "hush-hush")
    arn = aws.client("secretsmanager").describe_secret(SecretId="db")["ARN"]
    project.write("app.yaml", template("'{{resolve:ssm:/free/token}}'", f"'{{{{resolve:secretsmanager:{arn}}}}}'"))
    write_manifest(project, "Token: {ssm: /free/token, sensitive: true}\nDb: {secret: db, pin: false}", UNPINNED)
    release(aws, project, "dev")
    found = report(project, "Token", "Db", "--stack", "app", env="dev", expect=0)
    assert states(found) == {"Db": ("floating", "app floating"), "Token": ("floating", "app floating")}
    assert "hush" not in json.dumps(found)


@pytest.mark.parametrize("keys", ["", "Db: {secret: 'ARN'}"], ids=["no key", "a key with the ARN"])
@pytest.mark.parametrize("end", [None, -len("-AbCdEf")], ids=["whole", "partial"])
def test_a_secret_that_a_template_names_by_its_arn_is_found_by_its_name(project, aws, keys, end):
    aws.put_secret("shop/db", "hush-hush")
    whole = aws.client("secretsmanager").describe_secret(SecretId="shop/db")["ARN"]
    project.write("app.yaml", template(f"'{{{{resolve:secretsmanager:{whole[:end]}}}}}'"))
    write_manifest(project, keys.replace("ARN", whole), STACK)
    release(aws, project, "dev")
    expected = {"Db": ("ok", "app ok")} if keys else {"secret:shop/db": ("ok", "app ok")}
    for name in ("shop/db", "shop/*"):
        assert states(report(project, name, env="dev", expect=0)) == expected
    assert "no value in use matches shop/d\n" in project.run("status", "shop/d", "--env", "dev", expect=2).stderr


def test_references_in_nested_stacks_float_whether_or_not_the_template_is_local(project, ministack):
    aws = ministack
    aws.put("/free/deep", "1")
    aws.put("/fixed", "1")
    inner = template("'{{resolve:ssm:/free/deep}}'", "'{{resolve:ssm:/fixed:1}}'")
    project.write("child.yaml", inner)
    project.write("app.yaml", template(more=child("child.yaml")))
    write_manifest(project, "", UNPINNED)
    project.run("generate-params", "--env", "dev")
    deploy_with_child(aws, project, "dev")
    found = report(project, "--strict", env="dev", expect=0)
    assert states(found) == {"ssm:/fixed?version=1": ("ok", "app ok"), "ssm:/free/deep": ("floating", "app floating")}
    assert found["values"][1]["skipped"][0]["nested"] == ["Child"]

    project.write("app.yaml", template(more=child(upload(aws, "child", inner))))
    assert states(report(project, env="dev", expect=0)) == {
        "the nested stack Child": ("floating", "app floating"),
        "ssm:/fixed": ("unknown", "app unknown"),
        "ssm:/free/deep": ("floating", "app floating"),
    }


def test_a_floating_parameter_of_a_type_that_its_reader_refuses_is_broken(project, aws):
    types = {"/free/plain": "String", "/free/typed": "String", "/free/secure": "SecureString"}
    for name, kind in types.items():
        aws.put(name, "1", type=kind)
    texts = ("'{{resolve:ssm:/free/plain}}'", "!Ref Typed")
    secure = "  D: {Type: AWS::RDS::DBCluster, Properties: {MasterUserPassword: '{{resolve:ssm-secure:/free/secure}}'}}"
    typed = f"Typed: {{Type: {TYPED}, Default: /free/typed}}"
    project.write("app.yaml", template(*texts, parameters=[typed], more=secure))
    write_manifest(project, "", UNPINNED)
    project.run("lock", "--env", "prod")
    project.run("status", "--env", "prod", "--pins-only", "--strict")
    for name, kind in types.items():
        aws.client("ssm").delete_parameter(Name=name)
        aws.put(name, "2", type="SecureString" if kind == "String" else "String")
    for flags in ([], ["--pins-only"]):
        assert states(report(project, *flags, expect=1)) == {f"ssm:{name}": ("broken", "app broken") for name in types}
