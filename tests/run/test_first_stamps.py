"""A task that is deployed with no stamp gets none until the manifest says so."""

import json
import re

import pytest

from tests.support.deploying import deploy_stack
from tests.support.status import child, deploy_with_child, report, states, template, upload
from tests.support.wire import failure

PROD = ("--env", "prod")
LOCK = "locks/prod.us-east-1.json"
COPY = "build/prod/us-east-1/app/template.yaml"
STOP = (
    "stack app-prod has Web with no stamp; a first stamp replaces the running tasks, "
    "and undoes an image that was deployed outside CloudFormation"
)
CHOICE = (
    'if the template has the image that runs, give stack app `restart: ["*"]`; '
    "if not, give it `restart: []`, which stamps no task, or `stamp: false`, which stamps nothing"
)


def task(name="Web", value_from="/host"):
    container = {"Name": "app", "Image": "app", "Memory": 128, "Secrets": [{"Name": "A", "ValueFrom": value_from}]}
    properties = {"Family": name.lower(), "ContainerDefinitions": [container]}
    return f"  {name}: {json.dumps({'Type': 'AWS::ECS::TaskDefinition', 'Properties': properties})}\n"


def write(project, fields="", *, locked=True, keys="{}"):
    environments = f"environments: {{prod: {{regions: [us-east-1], locked: {json.dumps(locked)}}}}}"
    stacks = f"stacks:\n  app:\n    template: t.yaml\n    {fields}\n"
    project.write("params.yaml", f"version: 1\n{environments}\nparameters: {keys}\n{stacks}")


def deploy_as_written(project, aws, text):
    aws.put("/host", "one")
    project.write("t.yaml", text)
    deploy_stack(aws, project, "app", "prod", template=text, parameters=[])


@pytest.mark.parametrize("locked", [True, False])
def test_it_stops_and_each_line_that_it_prints_settles_it(project, ministack, locked):
    deploy_as_written(project, ministack, f"Resources:\n{task()}")
    write(project, "stamp: true", locked=locked)
    before = project.files()
    stopped = project.run("lock" if locked else "generate-params", *PROD, expect=2).stderr
    assert (stopped, project.files()) == (f"error: t.yaml:2: {STOP}\n  fix: {CHOICE}\n", before)
    for line, is_stamped in zip(re.findall("`(.*?)`", stopped), (True, False, False), strict=True):
        write(project, line, locked=locked)
        for command in ["lock"] * locked + ["generate-params"]:
            project.run(command, *PROD)
        assert ("PARAMBRIDGE_STAMP" in project.read(COPY)) == is_stamped
    assert states(report(project, "--strict", expect=0)) == {"ValueFrom /host": ("floating", "app floating")}


def test_a_new_stack_and_a_new_task_do_not_stop_and_a_move_rolls_them(project, ministack):
    write(project)
    ministack.put("/host", "one")
    for tasks in (task(), task() + task("Worker"), task() + task("Worker")):
        project.write("t.yaml", f"Resources:\n{tasks}")
        ministack.put("/host", "again")
        project.run("update", *PROD)
        project.run("generate-params", *PROD, "--frozen")
        deploy_stack(ministack, project, "app", "prod")
    describe = ministack.client("ecs").describe_task_definition
    assert [describe(taskDefinition=name)["taskDefinition"]["revision"] for name in ("web", "worker")] == [3, 2]


def test_a_lock_that_has_the_value_for_a_key_lets_no_first_stamp_through(project, ministack):
    deploy_as_written(project, ministack, f"Resources:\n{task()}")
    ministack.put("/host", "two")
    write(project, "stamp: false", keys="{Host: /host}")
    project.run("lock", *PROD)
    assert states(report(project, expect=0)) == {"Host": ("floating", "app floating")}
    write(project, keys="{Host: /host}")
    assert STOP in project.run("generate-params", *PROD, expect=2).stderr
    frozen = project.run("generate-params", *PROD, "--frozen", expect=2).stderr
    assert STOP in project.paste(re.search("`(.*?)`", frozen)[1], expect=2).stderr
    project.run("lock", *PROD, "--check", expect=1)
    status = project.run("status", *PROD, expect=1).stdout
    assert STOP in status and CHOICE in status
    # Terraform may need this rollback now.
    project.write("infra/main.tf", "")
    project.write("params.yaml", project.read("params.yaml") + "terraform: {infra: {dir: infra}}\n")
    assert STOP in project.run("update", "Host", *PROD, "--to", "1").stderr
    project.run("generate-params", *PROD, expect=2)


def test_a_stack_that_is_deployed_from_the_original_after_the_lock_stops(project, ministack):
    ministack.put("/host", "one")
    text = project.write("t.yaml", f"Resources:\n{task()}").read_text()
    write(project, "name: misnamed")
    project.run("lock", *PROD)
    write(project)
    project.run("generate-params", *PROD, "--frozen", expect=2)
    project.run("lock", *PROD)
    assert json.loads(project.read(LOCK))["tasks"] == {"app-prod:Web": True}
    deploy_stack(ministack, project, "app", "prod", template=text, parameters=[])
    assert STOP in project.run("generate-params", *PROD, expect=2).stderr
    project.replace("params.yaml", "{prod:", "{dev: {regions: [us-east-1]}, prod:")
    assert STOP in project.run("generate-params", "--all", "--jobs", "2", expect=2).stderr


def test_a_lock_from_before_the_stamp_deploys_and_strict_accepts_it(project, ministack):
    ministack.put("/host", "one")
    project.write("t.yaml", f"Resources:\n{task()}")
    write(project, keys="{Host: /host}")
    project.run("lock", *PROD)
    project.run("generate-params", *PROD)
    deploy_stack(ministack, project, "app", "prod")
    earlier = {name: part for name, part in json.loads(project.read(LOCK)).items() if name != "tasks"}
    project.write(LOCK, json.dumps(earlier | {"format": 1}))
    project.run("generate-params", *PROD)
    project.paste(re.search("`(.*?)`", project.run("generate-params", *PROD, "--frozen", expect=2).stderr)[1])
    project.run("generate-params", *PROD, "--frozen")
    assert states(report(project, "--strict", expect=0)) == {"Host": ("floating", "app floating")}


def test_a_task_that_a_glob_has_stamped_does_not_lose_its_stamp_in_silence(project, ministack):
    ministack.put("/host", "one")
    project.write("t.yaml", f"Resources:\n{task()}Outputs:\n  Arn: {{Value: !Ref Web, Export: {{Name: arn}}}}\n")
    write(project, "restart: Web", locked=False)
    project.run("generate-params", *PROD)
    deploy_stack(ministack, project, "app", "prod")
    stamped = project.read(COPY)
    write(project, "restart: ['*']", locked=False)
    assert project.run("generate-params", *PROD, expect=2).stderr == (
        "error: t.yaml:2: stack app-prod has Web with a stamp, "
        "which a glob does not give to a task that a controller or an export holds\n"
        "  fix: for a stamp, add `Web` to the `restart` of stack app; "
        "for none, list the other tasks there in place of the glob\n"
    )
    write(project, "restart: ['*', Web]", locked=False)
    project.run("generate-params", *PROD)
    assert project.read(COPY) == stamped


def test_the_lock_keeps_the_tasks_of_another_set_until_it_is_pruned(project, aws):
    aws.put("/host", "one")
    head = "Parameters: {Big: {Type: String, Default: 'no'}}\nConditions: {IsBig: !Equals [!Ref Big, 'yes']}\n"
    worker = task("Worker").replace('"Type"', '"Condition": "IsBig", "Type"')
    project.write("t.yaml", f"{head}Resources:\n{task()}{worker}")
    write(project)
    project.run("lock", *PROD, "--set", "Big=yes")
    project.run("lock", *PROD)
    project.run("generate-params", *PROD, "--frozen", "--set", "Big=yes")
    project.run("lock", *PROD, "--prune")
    assert json.loads(project.read(LOCK))["tasks"] == {"app-prod:Web": True}


def test_a_task_in_a_nested_stack_stops_until_it_has_a_stamp(project, ministack):
    ministack.put("/host", "one")
    text = project.write("child.yaml", f"Resources:\n{task()}").read_text()
    project.write("t.yaml", f"Resources:\n{child('child.yaml')}")
    deployed = f"Resources:\n{child(upload(ministack, 'old', text))}"
    deploy_stack(ministack, project, "app", "prod", template=deployed, parameters=[])
    write(project, locked=False)
    stopped = project.run("generate-params", *PROD, expect=2).stderr
    assert stopped.startswith("error: child.yaml:2: stack app-prod has Child/Web with no stamp;")
    write(project, "restart: Web", locked=False)
    project.run("generate-params", *PROD)
    deploy_with_child(ministack, project)
    write(project, locked=False)
    project.run("generate-params", *PROD)


def test_only_a_stack_with_such_a_task_is_read_and_only_by_a_run_that_checks(project, aws, wire):
    aws.put("/host", "one")
    for fields, text in (("", template()), ("restart: Web", f"Resources:\n{task()}")):
        write(project, fields)
        project.write("t.yaml", text)
        project.run("lock", *PROD)
    assert not wire.named("DescribeStacks")
    write(project)
    denial = "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>"
    wire.intercept = lambda call: (403, denial) if call.action == "DescribeStacks" else None
    stopped = project.run("lock", *PROD, expect=2).stderr
    assert "Web would get a stamp, and the stack cannot be checked" in stopped and CHOICE in stopped
    wire.intercept = lambda call: None
    project.run("lock", *PROD)
    wire.calls.clear()
    project.run("generate-params", *PROD, "--no-verify")
    project.run("lock", *PROD, "--check")
    assert not wire.named("DescribeStacks")


def test_a_deployed_template_that_cannot_be_read_stops_and_is_not_quoted(project, aws, wire):
    aws.put("/host", "one")
    aws.client("cloudformation").create_stack(StackName="app-prod", TemplateBody=template("x"))
    project.write("t.yaml", f"Resources:\n{task()}")
    write(project)
    body = "<GetTemplateResult><TemplateBody>a: *hunter2</TemplateBody></GetTemplateResult>"
    answer = (200, f"<GetTemplateResponse>{body}</GetTemplateResponse>")
    wire.intercept = lambda call: answer if call.action == "GetTemplate" else None
    assert project.run("lock", *PROD, expect=2).stderr == (
        "error: t.yaml:2: Web would get a stamp, and the stack cannot be checked: "
        f"its deployed template cannot be read\n  fix: {CHOICE}\n"
    )


def test_a_task_whose_value_waits_needs_no_second_lock(project, aws):
    write(project, "\n  net: {template: net.yaml}")
    project.write("t.yaml", f"Resources:\n{task()}")
    made = "{Type: AWS::SSM::Parameter, Properties: {Name: /host, Type: String, Value: x}}"
    project.write("net.yaml", f"Resources:\n  Host: {made}\n")
    project.run("lock", *PROD)
    aws.put("/host", "x")
    project.run("generate-params", *PROD)
    assert "PARAMBRIDGE_STAMP" in project.read(COPY)
    project.run("lock", *PROD, "--check")


@pytest.mark.parametrize(
    "name",
    [
        "arn:aws:ssm:us-east-1:210987654321:parameter/a",
        "arn:aws:secretsmanager:us-east-1:210987654321:secret:a-AbCdEf",
        "/shared/a",
    ],
)
def test_a_value_that_we_may_not_read_stops_with_the_line_that_leaves_it_out(project, aws, wire, name):
    write(project)
    project.write("t.yaml", f"Resources:\n{task(value_from=name)}")
    wire.intercept = lambda call: failure("AccessDeniedException") if name in json.dumps(call.body) else None
    (line,) = re.findall("`(unpinned: .*?)`", project.run("lock", *PROD, expect=2).stderr)
    write(project, line)
    project.run("lock", *PROD)
    project.run("generate-params", *PROD)
    assert (line, project.read(COPY)) == (f'unpinned: ["{name}"]', project.read("t.yaml"))


def reading_a_secret():
    return "Resources:\n" + task(value_from="{{resolve:secretsmanager:app/db}}").replace(
        '"Secrets"', '"Environment"'
    ).replace("ValueFrom", "Value")


@pytest.mark.parametrize("locked", [True, False])
def test_a_first_pin_stops_too_and_each_line_settles_it(project, ministack, locked):
    version = ministack.put_secret("app/db", "hush")
    deploy_as_written(project, ministack, reading_a_secret())
    write(project, locked=locked)
    stopped = project.run("lock" if locked else "generate-params", *PROD, expect=2).stderr
    stop = STOP.replace("no stamp; a first stamp", "a secret that is not pinned; a first pin")
    assert stopped == f"error: t.yaml:2: {stop}\n  fix: {CHOICE}\n"
    pins, *others = re.findall("`(.*?)`", stopped)
    for line in (*others, pins):
        write(project, line, locked=locked)
        for command in ["lock"] * locked + ["generate-params"]:
            project.run(command, *PROD)
        assert (version in project.read(COPY)) == (line == pins)
    deploy_stack(ministack, project, "app", "prod")
    write(project, locked=locked)
    version = ministack.put_secret("app/db", "new")
    for command in ["update"] * locked + ["generate-params"]:
        project.run(command, *PROD, *["--frozen"] * (locked and command != "update"))
    assert version in project.read(COPY)


def test_a_secret_under_pinned_is_asked_for_and_does_not_stop(project, ministack):
    version = ministack.put_secret("app/db", "hush")
    deploy_as_written(project, ministack, reading_a_secret())
    write(project, "stamp: false\n    pinned: [app/db]", locked=False)
    project.run("generate-params", *PROD)
    assert version in project.read(COPY)


def test_the_line_that_stamps_a_held_task_leaves_the_other_stamps(project, ministack):
    ministack.put("/host", "one")
    exported = "Outputs:\n  Arn: {Value: !Ref Web, Export: {Name: arn}}\n"
    project.write("t.yaml", f"Resources:\n{task()}{task('Worker')}{exported}")
    write(project, locked=False)
    project.run("generate-params", *PROD)
    deploy_stack(ministack, project, "app", "prod")
    said = project.run("status", *PROD).stdout
    write(project, re.search("`(restart: .*?)`", said)[1], locked=False)
    project.run("generate-params", *PROD)
    assert project.read(COPY).count("PARAMBRIDGE_STAMP") == 2
