"""A secret that a template names is pinned with no key."""

import json
import re

import pytest

from bridge.cloudformation.references.skip_reasons import SkipReason
from tests.support.building import build, copy_of, holding
from tests.support.fake_source import FakeSource
from tests.support.manifests import write_manifest
from tests.support.status import STACK, child, release, report, states, template
from tests.support.wire import failure

PROD = ("--env", "prod")
DB = "'{{resolve:secretsmanager:app/db}}'"
LOCK = "locks/prod.us-east-1.json"
FOREIGN = "arn:aws:secretsmanager:us-east-1:999999999999:secret:theirs-AbCdEf"
TWO_STACKS = "stacks:\n  app: {template: app.yaml}\n  other: {template: other.yaml}\n"


def reference(secret_id):
    return f"'{{{{resolve:secretsmanager:{secret_id}}}}}'"


def spellings(aws):
    arn = aws.client("secretsmanager").describe_secret(SecretId="app/db")["ARN"]
    return ["app/db", arn[: -len("-AbCdEf")], arn]


def versions(project, *files, env="prod"):
    project.run("generate-params", "--env", env)
    copies = "".join(project.read(f"build/{env}/us-east-1/{file}") for file in files or ["app/template.yaml"])
    return re.findall(r":SecretString:::([\w-]+)\}\}", copies)


def locked(project):
    return re.findall(r'"(secret:[^"]+)": \{', project.read(LOCK))


@pytest.mark.parametrize("env", ["dev", "prod"])
def test_it_is_pinned_wherever_it_is_written(project, aws, env):
    version = aws.put_secret("app/db", "hush")
    parameters = [f"ByDefault: {{Type: String, Default: {DB}}}", "Passed: {Type: String}"]
    function = "  F: {Type: AWS::Serverless::Function, Properties: {InlineCode: x}}\n"
    top = template(DB, "!Ref ByDefault", "!Ref Passed", parameters=parameters, more=child("child.yaml") + function)
    project.write("app.yaml", f"Globals: {{Function: {{Environment: {{Variables: {{A: {DB}}}}}}}}}\n{top}")
    project.write("child.yaml", template(DB))
    write_manifest(project, "", STACK.replace("}", f", parameters: {{Passed: {{value: {DB}}}}}}}"))
    project.run("lock", *PROD)
    assert versions(project, env=env) == [version] * 3
    folder = project.folder / f"build/{env}/us-east-1/app"
    assert version in next(folder.glob("nested/*/template.yaml")).read_text()
    assert version in project.parameters("app", env)["Passed"]


@pytest.mark.parametrize("command", [("lock", *PROD), ("generate-params", "--env", "dev")], ids=["lock", "live"])
def test_one_that_we_may_not_describe_stops_the_run_until_it_is_unpinned(project, aws, wire, command):
    version = aws.put_secret("app/db", "hush")
    project.write("app.yaml", template(DB, reference(FOREIGN)))
    old = "unpinned: ['/${env}/*']"
    write_manifest(project, "", f"stacks:\n  app:\n    template: app.yaml\n    {old}\n")
    wire.intercept = lambda call: failure("AccessDeniedException") if call.body.get("SecretId") == FOREIGN else None
    line = f'unpinned: ["/${{env}}/*", "{FOREIGN}"]'
    assert project.run(*command, expect=2).stderr == (
        f"error: app.yaml:3: access denied: secretsmanager:DescribeSecret on {FOREIGN} in us-east-1\n"
        f"  fix: to deploy the secret with no version, give stack app `{line}`; "
        "to pin it, allow secretsmanager:DescribeSecret on it for the role or user that runs parambridge\n"
    )
    project.replace("params.yaml", old, line)
    project.run(*command)
    assert versions(project, env=command[-1]) == [version]


@pytest.mark.parametrize(
    ("exists", "message"), [(False, "the secret app/db does not exist"), (True, "no version of the secret app/db")]
)
def test_one_with_no_value_stops_the_run(project, aws, exists, message):
    if exists:
        aws.client("secretsmanager").create_secret(Name="app/db")
    project.write("app.yaml", template(DB))
    write_manifest(project, "", STACK)
    for command in (("lock", *PROD), ("generate-params", "--env", "dev")):
        assert f"app.yaml:2: {message}" in project.run(*command, expect=2).stderr


@pytest.mark.parametrize("name", ["app/db", "arn:aws:secretsmanager:us-east-1:123456789012:secret:app/db"])
def test_one_that_another_stack_sets_waits_for_it(project, aws, name):
    project.write("app.yaml", template(reference(name)))
    made = "  S: {Type: AWS::SecretsManager::Secret, Properties: {Name: app/db, GenerateSecretString: {}}}\n"
    project.write("other.yaml", template(more=made))
    write_manifest(project, "", TWO_STACKS)
    project.run("lock", *PROD)
    assert "deploy stack other first" in project.run("generate-params", *PROD, expect=2).stderr
    version = aws.put_secret("app/db", "hush")
    assert versions(project) == [version]
    project.run("lock", *PROD, "--check")


def test_every_spelling_shares_one_entry(project, aws):
    first = aws.put_secret("app/db", "one")
    name, partial, arn = spellings(aws)
    project.write("app.yaml", template(reference(arn)))
    project.write("other.yaml", template(reference(partial)))
    write_manifest(project, "", TWO_STACKS)
    both = ("app/template.yaml", "other/template.yaml")
    project.run("lock", *PROD)
    assert (locked(project), versions(project, *both)) == (["secret:app/db"], [first] * 2)
    second = aws.put_secret("app/db", "two")
    project.run("update", *PROD, "--stack", "app")
    project.write("other.yaml", template(reference(partial), reference(name)))
    project.run("lock", *PROD, "--check")
    assert versions(project, *both) == [second] * 3
    project.run("update", name, *PROD, "--to", "previous")
    assert versions(project, *both) == [first] * 3


def test_status_knows_a_deployed_arn_by_the_locks_entry(project, aws):
    aws.put_secret("app/db", "one")
    project.write("app.yaml", template(*map(reference, spellings(aws))))
    write_manifest(project, "", STACK)
    release(aws, project)
    assert states(report(project, expect=0)) == {"secret:app/db": ("ok", "app ok")}
    aws.put_secret("app/db", "two")
    project.run("update", *PROD)
    assert states(report(project, expect=1)) == {"secret:app/db": ("differs", "app differs")}
    project.write("app.yaml", template())
    assert states(report(project, expect=1)) == {"secret:app/db": ("differs", "app differs")}


def test_the_arn_of_a_deleted_secret_does_not_get_its_successors_version(project, aws):
    aws.put_secret("app/db", "one")
    arn = spellings(aws)[-1]
    project.write("app.yaml", template(DB, reference(arn)))
    write_manifest(project, "", STACK)
    project.run("lock", *PROD)
    aws.client("secretsmanager").delete_secret(SecretId="app/db", ForceDeleteWithoutRecovery=True)
    aws.put_secret("app/db", "two")
    before = project.read(LOCK)
    assert f"app.yaml:3: the secret {arn} does not exist" in project.run("update", *PROD, expect=2).stderr
    assert project.read(LOCK) == before


def test_two_keys_that_spell_one_secret_differently_move_together(project, aws):
    aws.put_secret("app/db", "one")
    write_manifest(project, f"A: {{secret: app/db}}\nB: {{secret: '{spellings(aws)[-1]}'}}")
    project.run("lock", *PROD)
    version = aws.put_secret("app/db", "two")
    assert "give `update` the name app/db" in project.run("update", "A", *PROD, expect=2).stderr
    project.run("update", "app/db", *PROD)
    assert [entry["version"] for entry in json.loads(project.read(LOCK))["entries"].values()] == [version] * 2


@pytest.mark.parametrize("password", [reference("ARN"), "plain"], ids=["same stack", "other stack"])
def test_a_lock_from_before_the_default_has_a_gap_that_lock_fills(project, aws, password):
    version = aws.put_secret("app/db", "hush")
    arn = spellings(aws)[-1]
    properties = f"{reference(arn)}\n      MasterUserPassword: {password.replace('ARN', arn)}"
    project.write("app.yaml", holding(properties, type="AWS::RDS::DBInstance", property="MasterUsername"))
    named = "Db: {Type: String, Default: app/db}"
    project.write("other.yaml", template("!Sub '{{resolve:secretsmanager:${Db}}}'", parameters=[named]))
    write_manifest(project, "", TWO_STACKS.replace("}", ", pin_secrets: false}"))
    project.run("lock", *PROD)
    assert locked(project) == []
    write_manifest(project, "", TWO_STACKS)
    refused = project.run("generate-params", *PROD, expect=2).stderr
    assert set(re.findall("fix: (.*)", refused)) == {"run `parambridge lock --env prod` and commit the lock"}
    project.run("lock", *PROD)
    assert versions(project, "other/template.yaml") == [version]
    assert f"MasterUsername: {reference(arn)}" in project.read("build/prod/us-east-1/app/template.yaml")


def test_a_stacks_own_secret_in_the_lock_is_no_sign_of_a_version(project, aws):
    aws.put_secret("app/db", "hush")
    made = "  S: {Type: AWS::SecretsManager::Secret, Properties: {Name: app/db}}\n"
    project.write("app.yaml", holding(DB, type="AWS::RDS::DBInstance", property="MasterUsername") + made)
    aws.put("/where", "app/db")
    project.write("other.yaml", template(f"!Sub {reference('${Where}')}", parameters=["Where: {Type: String}"]))
    write_manifest(project, "Where: /where", TWO_STACKS)
    project.run("lock", *PROD)
    assert (locked(project), versions(project)) == (["secret:app/db"], [])


def test_a_version_is_not_taken_out_unasked_whatever_the_spelling(project, aws):
    aws.put_secret("app/db", "hush")
    project.write("app.yaml", holding(reference(spellings(aws)[-1]), property="TopicName"))
    for stack in (STACK.replace("}", ", pinned: [app/db]}"), STACK):
        write_manifest(project, "", stack)
        project.run("lock", *PROD)
    assert "replaces that resource" in project.run("generate-params", *PROD, expect=2).stderr


@pytest.mark.parametrize(
    "place",
    [
        "RDS::DBInstance.MasterUsername",
        "RDS::DBCluster.MasterUsername",
        "DocDB::DBCluster.MasterUsername",
        "Redshift::Cluster.MasterUsername",
        "ElastiCache::ReplicationGroup.AuthToken",
        "DirectoryService::MicrosoftAD.Password",
    ],
)
def test_a_stateful_resource_is_not_replaced(project, place):
    kind, name = place.split(".")
    written = holding(DB, type=f"AWS::{kind}", property=name)
    built = build(project, written, source=FakeSource())
    assert (copy_of(built), [each.cause for each in built.skipped]) == (written, [SkipReason.CREATE_ONLY])


TASK = holding(
    f"[{{Name: a, Environment: [{{Name: A, Value: {DB}}}]}}]",
    type="AWS::ECS::TaskDefinition",
    property="ContainerDefinitions",
)
SERVICE = "  S: {Type: AWS::ECS::Service, Properties: {TaskDefinition: !Ref R, DeploymentController: {Type: @}}}\n"
OUTPUT = "Outputs:\n  Task: {Value: !Ref R}\n"
PARENT = f"Resources:\n{child('child.yaml')}"


@pytest.mark.parametrize(
    ("written", "harm"),
    [
        (
            holding("a")
            + f"Outputs:\n  O:\n    Export: {{Name: o}}\n    Value: {DB}  # parambridge: ignore not-resolved\n",
            "Outputs.O.Value can change an export that is in use",
        ),
        (holding(f"{DB}  # parambridge: ignore custom-resource", type="Custom::Db"), "make the handler replace"),
        (
            holding(
                f"{{SecretStringTemplate: {DB}}}", type="AWS::SecretsManager::Secret", property="GenerateSecretString"
            ),
            "generate another password",
        ),
        (TASK + OUTPUT.replace("}", ", Export: {Name: t}}"), "change the export of Task"),
        (
            PARENT + "Outputs:\n  O: {Value: !GetAtt Child.Outputs.Task, Export: {Name: t}}\n",
            "the export of O",
        ),
        (TASK + SERVICE.replace("@", "CODE_DEPLOY"), "controller is CODE_DEPLOY"),
        (
            holding(DB, type="AWS::Batch::JobDefinition", property="ContainerProperties")
            + OUTPUT.replace("}", ", Export: {Name: t}}"),
            "change what the output Task exports",
        ),
    ],
    ids=["output", "custom", "generated", "exported task", "exported by the parent", "code deploy", "exported job"],
)
def test_where_a_new_text_does_harm_it_floats_unless_the_manifest_asks_for_the_pin(project, written, harm):
    project.write("child.yaml", TASK + OUTPUT)
    built = build(project, written, source=FakeSource())
    ((skipped,),) = (built.skipped,)
    assert harm in skipped.reason and skipped.floats and not (built.pins or built.problems)
    key = "Db: {secret: app/db}"
    for keys, stack in (("", "pinned: [app/db]"), ("", "pin_secrets: true"), (key, ""), (key, "pin_secrets: false")):
        assert [pin.version for pin in build(project, written, keys=keys, stack=stack).pins] == ["V"]
    assert [each.cause for each in build(project, written, stack="pin_secrets: false").skipped] == [SkipReason.NO_ENTRY]


def test_a_glob_under_pinned_replaces_no_resource_for_a_secret_that_has_no_key(project):
    written = holding(DB, type="AWS::RDS::DBInstance", property="MasterUsername")
    assert copy_of(build(project, written, stack="pinned: ['*']")) == written
    assert ":::V}}" in copy_of(build(project, written, stack="pinned: ['*']", keys="Db: {secret: app/db}"))


def test_deleting_pin_secrets_takes_no_version_out_of_an_exported_task_unasked(project, aws):
    version = aws.put_secret("app/db", "hush")
    project.write("app.yaml", TASK + OUTPUT.replace("}", ", Export: {Name: t}}"))
    for stack in (STACK.replace("}", ", pin_secrets: true}"), STACK):
        write_manifest(project, "", stack)
        project.run("lock", *PROD)
    assert "to keep the version, give the secret a key" in project.run("generate-params", *PROD, expect=2).stderr
    write_manifest(project, "Db: {secret: app/db}", STACK)
    project.run("lock", *PROD)
    assert versions(project) == [version]


def test_status_says_when_a_deploy_would_take_a_version_out_of_such_a_place(project, aws):
    aws.put_secret("app/db", "hush")
    project.write("app.yaml", template("a") + f"Outputs:\n  O:\n    Value: {DB}  # parambridge: ignore not-resolved\n")
    write_manifest(project, "", STACK.replace("}", ", pin_secrets: true}"))
    release(aws, project)
    write_manifest(project, "", STACK)
    (project.folder / LOCK).unlink()  # so that only the deployed stack shows the version
    project.run("lock", *PROD)
    assert "give the secret app/db a key" in project.run("status", *PROD, expect=1).stdout


def test_status_gives_the_same_fix_for_one_that_we_may_not_describe(project, aws, wire):
    project.write("app.yaml", template(reference(FOREIGN)))
    write_manifest(project, "", STACK.replace("}", ", pin_secrets: false}"))
    project.run("lock", *PROD)
    write_manifest(project, "", STACK)
    wire.intercept = lambda call: failure("AccessDeniedException") if call.body.get("SecretId") == FOREIGN else None
    for env in ("dev", "prod"):
        stopped = project.run("status", "--env", env, expect=2).stderr
        assert "app.yaml:2: access denied" in stopped and f'`unpinned: ["{FOREIGN}"]`' in stopped


@pytest.mark.parametrize("rest", ["", OUTPUT, SERVICE.replace("@", "ECS")], ids=["alone", "output", "service"])
def test_any_other_task_gets_the_version(project, rest):
    assert "app/db:SecretString:::V}}" in copy_of(build(project, TASK + rest))


def test_the_manifest_that_init_writes_pins_it(project, aws):
    version = aws.put_secret("app/db", "hush")
    project.write("app.yaml", template(*map(reference, spellings(aws)), parameters=["Size: {Type: String}"]))
    project.write("app.dev.json", '[{"ParameterKey": "Size", "ParameterValue": "1"}]')
    project.run("init", "--env", "dev", "--region", "us-east-1")
    assert "secret" not in project.read("params.yaml")
    project.run("init", "--verify")
    project.run("lint")
    assert versions(project, env="dev") == [version] * 3
