import json

import pytest

from tests.support.manifests import write_manifest
from tests.support.status import STACK, release, report, states, store_results, template

LOCK = "locks/prod.us-east-1.json"


@pytest.mark.parametrize("emulator", ["aws", "ministack"])
def test_defaults_are_compared(project, request, emulator):
    aws = request.getfixturevalue(emulator)
    aws.put("/host", "1")
    parameters = [
        "Size: {Type: String, Default: small}",
        "Zones: {Type: CommaDelimitedList, Default: 'a, b'}",
        "Ports: {Type: List<Number>, Default: '80,443'}",
        "Ratio: {Type: Number, Default: '1.5'}",
        "Empty: {Type: String, Default: ''}",
        "Address: {Type: String, Default: '{{resolve:ssm:/host}}'}",
        "Password: {Type: String, NoEcho: true, Default: unset}",
        "Colour: {Type: String, Default: blue}",
    ]
    project.write("app.yaml", template(parameters=parameters))
    write_manifest(project, "", STACK)
    release(aws, project, "dev", "--set", "Colour=green")
    assert "app.Password" not in states(report(project, "--strict", "--set", "Colour=green", env="dev", expect=0))

    aws.put("/host", "2")
    project.replace("app.yaml", "small", "large")
    redeploy = "parambridge generate-params --env dev --stack app  # then deploy it"
    users = {
        ",".join(row["keys"]) or row["address"]: row["users"][0]
        for row in report(project, env="dev", expect=1)["values"]
    }
    assert {name: (each["value"], each["fix"]) for name, each in users.items() if each["state"] != "ok"} == {
        "app.Colour": (
            None,
            "write `Colour: {value: ...}` under the stack's `parameters`, or list it under `supplied`",
        ),
        "app.Size": ("small", "write `Size: {value: ...}` under the stack's `parameters`"),
        "ssm:/host": (None, redeploy),
    }


def test_a_stack_that_got_a_boolean_default_as_it_was_typed_differs(project, ministack):
    project.write("app.yaml", template(parameters=["Debug: {Type: String, Default: Yes}"]))
    write_manifest(project, "", STACK)
    release(ministack, project, "dev", "--set", "Debug=Yes")
    ((user,),) = (row["users"] for row in report(project, env="dev", expect=1)["values"])
    assert (user["state"], user["value"]) == ("differs", "Yes")
    release(ministack, project, "dev", "--set", "Debug=true")
    project.run("status", "--env", "dev", "--strict")


def test_a_bare_number_that_reads_back_as_another_is_unknown(project, aws):
    project.write("app.yaml", template(parameters=["Python: {Type: String, Default: 3.10}"]))
    write_manifest(project, "", STACK)
    release(aws, project, "dev", "--set", "Python=3.1")
    ((user,),) = (row["users"] for row in report(project, env="dev", expect=1)["values"])
    assert (user["state"], user["fix"]) == ("unknown", "put it in quotes")


def test_a_value_that_was_edited_in_the_lock_is_broken(project, aws):
    for name in ("/same", "/moved"):
        aws.put(name, "true")
    aws.client("lambda").publish_layer_version(LayerName="deps", Content={"ZipFile": b"x"})
    write_manifest(project, "Same: /same\nMoved: /moved\nLayer: {lambda_layer: deps}")
    project.run("lock", "--env", "prod")
    sound = project.read(LOCK)
    lock = json.loads(sound)
    for entry in lock["entries"].values():
        entry["value"] = "edited"
    project.write(LOCK, json.dumps(lock))
    aws.put("/moved", "later")
    for flags in ([], ["--pins-only"]):
        rows = report(project, *flags, expect=1)["values"]
        assert [(row["state"], row["note"]) for row in rows] == [
            ("broken", f"the lock holds something other than version 1 of {name}")
            for name in ("deps", "/moved", "/same")
        ]
    for row in rows:
        project.run(*row["fix"].split()[1:])
    assert project.read(LOCK) == sound


def test_user_data_that_was_edited_in_the_lock_is_broken_and_an_edited_script_is_a_gap(project, aws):
    project.write("boot.sh", "#!/bin/sh\necho one\n")
    write_manifest(project, "Boot: {user_data: boot.sh}")
    project.run("lock", "--env", "prod")
    project.replace("boot.sh", "one", "two")
    assert states(report(project, expect=1)) == {"Boot": ("unknown",)}
    project.replace("boot.sh", "two", "one")
    project.replace(LOCK, "echo one", "echo two")
    assert states(report(project, expect=1)) == {"Boot": ("broken",)}


def test_a_public_parameter_is_compared_as_a_value_or_as_a_pin(project, aws):
    name = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
    version = aws.client("ssm").get_parameter(Name=name)["Parameter"]["Version"]
    project.write("app.yaml", template(f"'{{{{resolve:ssm:{name}}}}}'"))
    write_manifest(project, "", STACK)
    release(aws, project, "dev")
    assert "resolve" not in project.read("build/dev/us-east-1/app/template.yaml")
    assert states(report(project, env="dev", expect=0)) == {f"ssm:{name}": ("ok", "app ok")}
    for text, state, code in (("ami-old", "differs", 1), (f"'{{{{resolve:ssm:{name}:{version}}}}}'", "ok", 0)):
        aws.client("cloudformation").update_stack(StackName="app-dev", TemplateBody=template(text))
        assert states(report(project, env="dev", expect=code)) == {f"ssm:{name}": (state, f"app {state}")}


def test_what_waits_for_a_gap_or_for_a_parameter_is_listed(project, aws):
    aws.put("/host", "1")
    project.write("boot.sh", "#!/bin/sh\necho {{ bridge.Host }}\n")
    project.write("app.yaml", template(parameters=["Given: {Type: String}"]))
    write_manifest(project, "", STACK)
    project.run("lock", "--env", "prod", "--set", "Given=x")
    project.run("generate-params", "--env", "prod", "--set", "Given=x")
    aws.client("cloudformation").create_stack(
        StackName="app-prod",
        TemplateBody=project.read("app.yaml"),
        Parameters=[{"ParameterKey": "Given", "ParameterValue": "x"}],
    )
    write_manifest(project, "Host: /host\nBoot: {user_data: boot.sh}", STACK)
    assert states(report(project, expect=1)) == {
        "Boot": ("unknown",),
        "Host": ("unknown",),
        "app.Given": ("unknown", "app unknown"),
    }
    found = report(project, "--pins-only", expect=1)
    assert states(found) == {"Boot": ("unknown",), "Host": ("broken",)}
    assert [(each["key"], each["state"]) for each in found["consumers"]] == [("app", "unknown")]


def test_a_roots_stack_query_and_a_key_that_the_manifest_dropped_are_compared(project, aws):
    aws.put("/pin", "1")
    project.write("app.yaml", template("'{{resolve:ssm:/pin}}'", parameters=["Size: {Type: String, Default: small}"]))
    consumers = STACK + "terraform:\n  net: {dir: net, state: net/terraform.tfstate}\n"
    write_manifest(project, "Old: {value: x}", consumers)
    release(aws, project, "dev", "--set", "Size=large")
    store_results(project, "net", {"env": "dev", "stack": "app", "set": '{"Size": "large"}'}, {"env": "dev"})
    project.run("status", "--env", "dev", "--strict")
    aws.put("/pin", "2")
    write_manifest(project, "", consumers)
    assert states(report(project, env="dev", expect=1)) == {
        "Old": ("differs", "net differs"),
        "app.Size": ("ok", "app ok"),
        "ssm:/pin": ("differs", "app differs"),
        "stack app": ("differs", "net differs"),
    }


def test_pins_only_compares_outputs_and_paths_and_finds_a_path_that_was_cut(project, aws):
    for name in ("/u/a", "/u/b", "/u/c"):
        aws.put(name, "1")
    outputs = '{"o": {"value": "real", "type": "string"}}'
    project.write("s.tfstate", f'{{"version": 4, "serial": 1, "lineage": "x", "outputs": {outputs}, "resources": []}}')
    write_manifest(project, "U: {ssm_path: /u}\nO: {terraform_output: o, state: s.tfstate}", STACK)
    project.write("app.yaml", template(parameters=["UA: {Type: String}"]))
    project.run("lock", "--env", "prod")
    aws.client("ssm").delete_parameter(Name="/u/c")
    project.run("update", "U", "--env", "prod", "--stack", "app")
    found = report(project, "--pins-only", "--strict", expect=0)
    assert (found["not_compared"], states(found)["O"], states(found)["U"]) == (0, ("ok",), ("ok",))
    aws.put("/u/d", "1")
    assert states(report(project, "--pins-only", expect=0))["U"] == ("behind",)
    aws.client("ssm").delete_parameter(Name="/u/d")

    project.replace("locks/prod.us-east-1.json", '"/u/a", "/u/b"', '"/u/a"')
    for flags in ([], ["--pins-only"]):
        assert states(report(project, *flags, expect=1))["U"][0] == "broken"
    project.run("update", "U", "--env", "prod")
    project.run("status", "--env", "prod", "--pins-only", "--strict")
