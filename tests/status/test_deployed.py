import json

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.status import STACK, TYPED, child, deploy_with_child, release, report, states, template


def test_a_deployed_version_that_aws_no_longer_has_is_broken(project, aws, wire):
    names = ("/pin", "/passed", "/numbered", "/written", "/plain")
    for name in names:
        aws.put(name, "1")
    first = aws.put_secret("db", "1")
    parameters = [f"{name}: {{Type: String}}" for name in ("PassedRef", "NumberedVersion", "Plain")]
    texts = ("'{{resolve:ssm:/pin}}'", "'{{resolve:ssm:/written:1}}'", "'{{resolve:secretsmanager:db}}'")
    project.write("app.yaml", template(*texts, parameters=parameters))
    stack = STACK.replace("}", ", parameters: {NumberedVersion: Numbered.version, PassedRef: Passed.ref}}")
    write_manifest(project, "Passed: /passed\nNumbered: /numbered\nPlain: /plain\nDb: {secret: db}", stack)
    release(aws, project, "dev")
    project.run("status", "--env", "dev", "--strict")

    for name in names:
        aws.put(name, *map(str, range(2, 102)))
    aws.put_secret("db", "2")
    last = aws.put_secret("db", "3")
    broken, differs = ("broken", "app broken"), ("differs", "app differs")
    expected = dict.fromkeys(("Numbered", "Passed", "ssm:/pin", "ssm:/written?version=1"), broken)
    assert states(report(project, env="dev", expect=1)) == expected | {"Plain": differs, "Db": differs}

    listing = (200, {"Versions": [{"VersionId": last}]})
    wire.intercept = lambda call: listing if call.action == "ListSecretVersionIds" else None
    ((user,),) = (row["users"] for row in report(project, "Db", env="dev", expect=1)["values"])
    assert (user["state"], user["note"]) == (
        "broken",
        f"a rollback would fail: the secret db in us-east-1 has no version {first}",
    )


def test_a_deployed_stack_that_still_reads_what_the_template_dropped_is_named(project, ministack):
    aws = ministack
    for name in ("/written", "/passed", "/typed", "/host", "/deep", "/kept", "/old"):
        aws.put(name, "1")
    aws.put_secret("db", "hush")
    parameters = ["Other: {Type: String}", "Host: {Type: String}", "Old: {Type: String}"]
    parameters.append(f"Typed: {{Type: {TYPED}, Default: /typed}}")
    kept = "'{{resolve:ssm:/kept}}'"
    texts = (kept, "'{{resolve:ssm:/written}}'", "'{{resolve:secretsmanager:db}}'")
    project.write("child.yaml", template("'{{resolve:ssm:/deep}}'"))
    project.write("app.yaml", template(*texts, parameters=parameters, more=child("child.yaml")))
    keys = "Db: {secret: db}\nPassed: /passed\nHost: /host"
    write_manifest(
        project, keys + "\nOld: /old", "stacks:\n  app: {template: app.yaml, parameters: {Other: Passed.ref}}"
    )
    project.run("generate-params", "--env", "dev")
    deploy_with_child(aws, project, "dev")
    project.run("status", "--env", "dev", "--strict")

    project.write("app.yaml", template(kept))
    write_manifest(project, keys, STACK)
    dropped = ("Db", "Host", "Passed", "app.Old", "app.Other", "ssm:/deep", "ssm:/typed", "ssm:/written")
    assert states(report(project, env="dev", expect=1)) == {
        "ssm:/kept": ("ok", "app ok"),
        **dict.fromkeys(dropped, ("differs", "app differs")),
    }
    assert set(states(report(project, "Old", "Db", "/deep", env="dev", expect=1))) == {"Db", "app.Old", "ssm:/deep"}


def test_a_key_that_only_the_lock_remembers_still_finds_its_deployed_user(project, aws):
    aws.put_secret("db", "hush")
    project.write("app.yaml", template("'{{resolve:secretsmanager:db}}'"))
    write_manifest(project, "Db: {secret: db}", STACK)
    release(aws, project)
    project.write("app.yaml", template())
    write_manifest(project, "", STACK)
    assert states(report(project, "Db", expect=1)) == {"secret:db": ("differs", "app differs")}


def test_a_version_written_by_hand_and_a_secrets_json_key_are_compared(project, aws):
    aws.put("/a", "1", "2")
    aws.put_secret("db", "{}")
    project.write("app.yaml", template("'{{resolve:ssm:/a:1}}'", "'{{resolve:secretsmanager:db:SecretString:user}}'"))
    write_manifest(project, "Db: {secret: db}", STACK)
    release(aws, project, "dev")
    project.replace("app.yaml", "/a:1", "/a:2")
    project.replace("app.yaml", ":user", ":password")
    assert states(report(project, env="dev", expect=1)) == dict.fromkeys(
        ("Db", "ssm:/a?version=2"), ("differs", "app differs")
    )


def test_a_name_in_place_of_its_value_differs(project, ministack):
    aws = ministack
    aws.put("/host", "db.internal")
    aws.put("/token", "hush")
    parameters = [f"Host: {{Type: {TYPED}, Default: /host}}", f"Token: {{Type: {TYPED}, Default: /token}}"]
    project.write("app.yaml", template("!Ref Host", "!Ref Token", parameters=parameters))
    write_manifest(project, "Token: {ssm: /token, sensitive: true}", STACK)
    release(aws, project)
    project.run("status", "--env", "prod", "--strict")

    old = [{"ParameterKey": name, "ParameterValue": f"/{name.lower()}"} for name in ("Host", "Token")]
    project.write("build/prod/us-east-1/app/params.json", json.dumps(old))
    plain = template("!Ref Host", "!Ref Token", parameters=["Host: {Type: String}", "Token: {Type: String}"])
    deploy_stack(aws, project, "app", "prod", template=plain)
    assert [(row["state"], row["users"][0]["note"]) for row in report(project, expect=1)["values"]] == [
        ("differs", f"{name} holds the parameter's name in place of its value") for name in ("Token", "Host")
    ]

    deploy_stack(aws, project, "app", "prod", template=project.read("app.yaml"))
    found = report(project, expect=1)
    assert states(found) == {"Token": ("unknown", "app unknown"), "ssm:/host": ("ok", "app ok")}
    assert "hush" not in json.dumps(found)


def test_a_deployed_template_that_cannot_be_parsed_is_unknown(project, aws, wire):
    aws.put("/pin", "1")
    aws.put("/other", "1")
    project.write("app.yaml", template("'{{resolve:ssm:/pin}}'"))
    write_manifest(project, "Other: /other", STACK)
    release(aws, project, "dev")
    body = "<GetTemplateResult><TemplateBody>Resources: [</TemplateBody></GetTemplateResult>"
    reply = (200, f"<GetTemplateResponse>{body}</GetTemplateResponse>")
    wire.intercept = lambda call: reply if call.action == "GetTemplate" else None
    assert states(report(project, env="dev", expect=1)) == {"Other": ("ok",), "ssm:/pin": ("unknown", "app unknown")}
    said = project.run("status", "Other", "--env", "dev", "--strict", expect=1).stdout
    assert "unknown: the deployed template of app-dev cannot be read" in said


def test_a_list_is_compared_in_its_place_however_the_function_is_spelled(project, aws):
    aws.put("/one", "a,b", type="StringList")
    aws.put("/two", "c,d", type="StringList")
    project.write(
        "app.yaml", template(*(f"!Select [0, !Split [',', '{{{{resolve:ssm:/{n}}}}}']]" for n in ("one", "two")))
    )
    write_manifest(project, "", STACK)
    project.run("generate-params", "--env", "dev")
    packaged = template(*(f"{{'Fn::Select': [0, {{'Fn::Split': [',', '{text}']}}]}}" for text in ("a,b", "c,d")))
    deploy_stack(aws, project, "app", "dev", template=packaged)
    project.run("status", "--env", "dev", "--strict")
    aws.put("/one", "c,d", type="StringList")
    assert states(report(project, env="dev", expect=1)) == {
        "ssm:/one": ("differs", "app differs"),
        "ssm:/two": ("ok", "app ok"),
    }


def bound(parameters):
    return f"stacks:\n  app: {{template: app.yaml, parameters: {{{parameters}}}}}\n"


def test_a_dropped_parameter_is_traced_by_its_binding_or_its_text_or_else_is_unknown(project, aws):
    aws.put("/k", "plain")
    aws.put("/t", "typed")
    aws.put_secret("db", "hush")
    keys, password = "K: /k\nDb: {secret: db}", "Password: {Type: String, NoEcho: true}"
    parameters = [password, "Other: {Type: String}", f"Ami: {{Type: {TYPED}, Default: /t}}"]
    project.write("app.yaml", template("!Ref Ami", parameters=parameters))
    write_manifest(project, keys, bound("Password: Db, Other: K"))
    release(aws, project)
    project.write("app.yaml", template())
    differs = ("differs", "app differs")
    assert states(report(project, "Db", expect=1)) == {"Db": differs}

    write_manifest(project, keys, STACK)
    assert states(report(project, "K", "/t", expect=1)) == {"K": differs, "ssm:/t": differs}
    found = report(project, "Db", "--strict", expect=1)
    assert states(found) == {"Db": ("unknown", "app unknown")}
    assert "Password, which cannot be traced to a key" in found["values"][0]["users"][0]["note"]


def test_a_parameter_that_is_bound_anew_may_still_hold_the_old_key(project, aws):
    for name in ("k", "j", "idle"):
        aws.put(f"/{name}", name)
    aws.put_secret("db", "hush")
    aws.put_secret("next", "hush")
    keys = "K: /k\nJ: /j\nIdle: /idle\nDb: {secret: db}\nNext: {secret: next}"
    parameters = ["Password: {Type: String, NoEcho: true}", "Other: {Type: String}"]
    project.write("app.yaml", template(parameters=parameters))
    write_manifest(project, keys, bound("Password: Db, Other: K"))
    release(aws, project)
    write_manifest(project, keys, bound("Password: Next, Other: J"))
    unknown = ("unknown", "app unknown")
    found = report(project, "Db", "K", "Idle", "--strict", expect=1)
    assert states(found) == {"Db": unknown, "K": unknown, "Idle": ("ok",)}

    project.write("app.yaml", template(parameters=[*parameters, "NextVersion: {Type: String}"]))
    release(aws, project)
    assert states(report(project, "Db", "K", "--strict", expect=0)) == {"Db": ("ok",), "K": ("ok",)}


def test_a_typed_parameter_that_is_not_pinned_is_compared_by_the_name_that_it_was_given(project, aws):
    for name in ("/free/ours", "/free/theirs"):
        aws.put(name, "same")
    project.write("app.yaml", template("!Ref Typed", parameters=[f"Typed: {{Type: {TYPED}, Default: /free/ours}}"]))
    write_manifest(project, "", "stacks:\n  app: {template: app.yaml, unpinned: ['/free/*']}\n")
    release(aws, project, "dev")
    project.run("status", "--env", "dev", "--strict")
    deploy_stack(aws, project, "app", "dev", parameters=[{"ParameterKey": "Typed", "ParameterValue": "/free/theirs"}])
    assert states(report(project, env="dev", expect=1)) == {
        "app.Typed": ("differs", "app differs"),
        "ssm:/free/ours": ("floating", "app floating"),
        "ssm:/free/theirs": ("differs", "app differs"),
    }


def test_only_a_list_parameter_is_compared_item_by_item(project, aws):
    project.write("app.yaml", template(parameters=["Zones: {Type: CommaDelimitedList}", "Text: {Type: String}"]))
    write_manifest(project, "Zones: {value: 'a, b'}\nText: {value: 'a,b'}", STACK)
    project.run("generate-params", "--env", "dev")
    given = {"Zones": "a,b", "Text": "['a', 'b']"}
    parameters = [{"ParameterKey": name, "ParameterValue": text} for name, text in given.items()]
    deploy_stack(aws, project, "app", "dev", parameters=parameters)
    assert states(report(project, env="dev", expect=1)) == {
        "Text": ("differs", "app differs"),
        "Zones": ("ok", "app ok"),
    }


def test_a_version_that_would_leave_a_create_only_property_is_not_fixed_by_a_deploy(project, ministack):
    aws = ministack
    aws.put("/queue", "jobs")
    topic = "  Named: {Type: AWS::SNS::Topic, Properties: {TopicName: '{{resolve:ssm:/queue}}'}}\n"
    project.write("app.yaml", template(more=topic))
    pinned = "stacks:\n  app: {template: app.yaml, pinned: [/queue]}\n"
    write_manifest(project, "", pinned)
    release(aws, project, "dev")
    write_manifest(project, "", STACK)
    ((user,),) = (row["users"] for row in report(project, env="dev", expect=1)["values"])
    assert (user["state"], user["note"], user["fix"]) == (
        "differs",
        "the next deploy takes this version out of a create-only property, which may replace the resource",
        "list /queue under the stack's `pinned`",
    )
    write_manifest(project, "", pinned)
    project.run("status", "--env", "dev", "--strict")
