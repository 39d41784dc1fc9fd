"""Each way for a value to become secret, alone; and what must stay visible."""

import json
import time

import pytest

from tests.support.canary import holds
from tests.support.deploying import deploy_stack
from tests.support.environment import NOWHERE
from tests.support.manifests import write_manifest

MARK = "planted-canary"
LOCK = "locks/prod.us-east-1.json"
STACK = "stacks:\n  app: {template: app.yaml}"
REST = "\nHost: /host\nBoot: {user_data: boot.sh, gzip: true}\nOther: {user_data: other.sh}"
SCRIPT = "#!/bin/sh\necho {{ bridge.Host }}\n"
DIFF = ("userdata", "diff", "--stack", "app", "--format", "json", "--env")


def template(user_data, parameters):
    return (
        f"Parameters: {{{parameters}}}\nResources:\n  Web:\n    Type: AWS::EC2::LaunchTemplate\n"
        f"    Properties: {{LaunchTemplateName: web, LaunchTemplateData: {{UserData: {user_data}}}}}\n"
    )


def write_output(project, *, sensitive):
    output = {"value": MARK, "type": "string", "sensitive": sensitive}
    project.write("source.tfstate", json.dumps({"version": 4, "outputs": {"tok": output}}))


def release(project, aws, key, env="prod"):
    aws.put("/app/tok", MARK)
    aws.put("/host", "one")
    write_output(project, sensitive=False)
    project.write("boot.sh", SCRIPT + "echo {{ bridge.AppTok }}\n")
    project.write("other.sh", "#!/bin/sh\necho unrelated\n")
    project.write("app.yaml", template("!Ref BootBase64", "BootBase64: {Type: String}"))
    write_manifest(project, key + REST, STACK)
    if env == "prod":
        project.run("lock", "--env", env)
    project.run("generate-params", "--env", env)
    deploy_stack(aws, project, "app", env)


def overwrite(project, aws):
    aws.put("/app/tok", "another", type="SecureString")


def remake(project, aws):
    aws.client("ssm").delete_parameter(Name="/app/tok")
    overwrite(project, aws)


def edit(old, new):
    def change(project, aws):
        aws.put_secret("tok", "another")
        project.replace("params.yaml", old, new)

    return change


WAYS = {
    "overwritten": ("AppTok: /app/tok", overwrite),
    "made again": ("AppTok: /app/tok", remake),
    "fixed version": ("AppTok: {ssm: /app/tok, version: 1}", overwrite),
    "under a path": ("App: {ssm_path: /app}", remake),
    "marked path": ("App: {ssm_path: /app}", edit("/app}", "/app, sensitive: true}")),
    "switched": ("AppTok: /app/tok", edit("/app/tok", "{secret: tok}")),
    "output": (
        "AppTok: {terraform_output: tok, state: source.tfstate}",
        lambda project, aws: write_output(project, sensitive=True),
    ),
}


def quiet(project, *arguments, expect=None):
    result = project.run(*arguments, expect=expect)
    assert not holds(result.stdout + result.stderr, MARK), result
    return result


@pytest.mark.parametrize("way", WAYS)
def test_one_way_alone(project, aws, way):
    key, make_secret = WAYS[way]
    release(project, aws, key)
    make_secret(project, aws)
    aws.put("/host", "two")
    if way in ("marked path", "switched"):  # the manifest alone refuses the placeholder
        project.write("boot.sh", SCRIPT)
    status = ("status", "Boot", "--env", "prod", "--format", "json")
    assert quiet(project, *status).json["targets"][0]["values"][0]["secret"]
    quiet(project, "update", "Host", "--env", "prod", "--format", "json", expect=0)
    assert not holds(project.read(LOCK), MARK)
    assert project.external(env="prod", keys="Other")["Other"] == "#!/bin/sh\necho unrelated\n"
    project.write("boot.sh", SCRIPT)
    quiet(project, "lock", "--env", "prod", "--stack", "app", "--format", "json", expect=0)
    quiet(project, *status, expect=1)
    assert [each["hidden"] for each in quiet(project, *DIFF, "prod", expect=1).json["changes"]] == [True]


def test_a_failed_update_says_that_the_lock_holds_a_secret_and_the_next_one_scrubs_it(project, aws):
    release(project, aws, "AppTok: /app/tok")
    overwrite(project, aws)
    assert quiet(project, "update", "--env", "prod", expect=2).stderr.endswith(
        "error: the lock of prod/us-east-1 still holds the text of /app/tok, which is now secret\n"
        "  fix: correct the other errors, then run `parambridge update --env prod`, which takes it out; "
        "`lock` would not, and could print it\n"
    )
    project.write("boot.sh", SCRIPT)
    write_manifest(project, REST, STACK)
    changes = quiet(project, "update", "--env", "prod", "--format", "json", expect=0).json["targets"][0]["changes"]
    assert [(each["keys"], each["action"], each["secret"]) for each in changes] == [
        (["AppTok"], "removed", True),
        (["Boot"], "moved", True),
    ]
    assert not holds(project.read(LOCK), MARK)


def test_a_scrubbed_version_is_not_read_back_into_the_lock(project, aws):
    release(project, aws, "AppTok: /app/tok")
    overwrite(project, aws)
    project.write("boot.sh", SCRIPT)
    assert quiet(project, "update", "--env", "prod", "--stack", "app", expect=0).stderr == (
        "warning: the lock of prod/us-east-1 drops the text of AppTok, which is now secret\n"
        "  fix: run `parambridge update AppTok --env prod`\n"
        f"warning: {LOCK}: the lock held the text of /app/tok, which is secret or may be a credential. "
        "It is taken out, but stays in git's history\n"
        "  fix: change the credential, and run `parambridge update --env prod`\n"
    )
    assert quiet(project, "lock", "--env", "prod", expect=2).stderr == (
        "error: params.yaml:6: AppTok: /app/tok is now a SecureString, so its version 1 is not used in clear\n"
        "  fix: run `parambridge update /app/tok --env prod`\n"
    )
    quiet(project, "update", "AppTok", "--env", "prod", expect=0)
    assert project.external(env="prod")["AppTok.ref"] == "{{resolve:ssm-secure:/app/tok:2}}"
    quiet(project, "update", "AppTok", "--env", "prod", "--to", "1", expect=2)


def test_a_script_that_an_earlier_release_left_stale_is_scrubbed(project, aws):
    release(project, aws, "AppTok: /app/tok")
    overwrite(project, aws)
    lock = json.loads(project.read(LOCK))
    lock["entries"]["ssm:/app/tok"] = {"type": "SecureString", "version": "2"}
    project.write(LOCK, json.dumps(lock))
    project.write("boot.sh", SCRIPT)
    quiet(project, "update", "--env", "prod", expect=0)
    assert not holds(project.read(LOCK), MARK)


def test_line_diffs_stay_beside_secrets_that_always_were(project, aws):
    aws.put("/secure", "a", "b", type="SecureString")
    aws.put("/marked", "never-in-a-script")
    aws.put_secret("db", "a")
    time.sleep(1)  # a secret made in the very second of a deploy may be younger than it
    secrets = "\nSecure: /secure\nMarked: {ssm: /marked, sensitive: true}\nDb: {secret: db}"
    release(project, aws, "AppTok: /app/tok" + secrets)
    aws.put("/secure", "rotated", type="SecureString")
    project.replace("boot.sh", "echo {{ bridge.Host }}", "echo edited")
    report = project.run("lock", "--env", "prod", "--format", "json", env={"AWS_ENDPOINT_URL": NOWHERE}).json
    lines = ["@@ -1,3 +1,3 @@", " #!/bin/sh", "-echo one", "+echo edited", f" echo {MARK}"]
    masked = [line.replace("one", "{{ bridge.Host }}") for line in lines]
    assert [each["diff"] for each in report["targets"][0]["changes"]] == [masked]
    project.replace("boot.sh", "echo edited", "echo one")
    project.run("update", "--env", "prod")
    project.replace("boot.sh", "echo one", "echo edited")
    assert project.run("update", "--env", "prod", "--format", "json").json["targets"][0]["changes"][0]["diff"] == lines
    assert project.run(*DIFF, "prod", expect=1).json["changes"][0]["diff"] == lines


@pytest.mark.parametrize("now", ["{ssm: /tok, sensitive: true}", "{secret: tok}"])
def test_a_deployed_parameter_that_is_now_secret_is_masked(project, aws, now):
    aws.put("/tok", MARK)
    aws.put_secret("tok", "another")
    time.sleep(1)  # a secret made in the very second of a deploy may be younger than it
    script = '{"Fn::Base64": !Sub "#!/bin/sh\\necho ${Tok}\\n"}'
    project.write("app.yaml", template(script, "Tok: {Type: String}"))
    write_manifest(project, "Tok: /tok", STACK)
    project.run("generate-params", "--env", "dev")
    deploy_stack(aws, project, "app", "dev")
    write_manifest(project, f"Tok: {now}", STACK)
    quiet(project, *DIFF, "dev")
    project.write("app.yaml", template(script.replace("${Tok}", "nothing"), ""))
    (change,) = quiet(project, *DIFF, "dev", expect=1).json["changes"]
    assert change["hidden"] if "secret" in now and not change["diff"] else "-echo ${Tok}" in change["diff"]


@pytest.mark.parametrize("passed", ["!Ref Tok", "!Select [1, !Split ['=', !Ref Tok]]", None])
def test_a_nested_stack_shows_neither_what_it_was_passed_nor_its_inlined_default(project, ministack, passed):
    aws = ministack
    aws.put("/tok", f"key={MARK}")
    declared = "{Type: String}" if passed else "{Type: 'AWS::SSM::Parameter::Value<String>', Default: /tok}"
    project.write("child.yaml", template('{"Fn::Base64": !Sub "#!/bin/sh\\necho ${A}\\n"}', f"A: {declared}"))
    child = f"{{TemplateURL: child.yaml, Parameters: {{{f'A: {passed}' if passed else ''}}}}}"
    resources = f"Resources:\n  Child: {{Type: AWS::CloudFormation::Stack, Properties: {child}}}\n"
    project.write("app.yaml", "Parameters: {Tok: {Type: String}}\n" + resources)
    write_manifest(project, "Tok: /tok", STACK)
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    folder = "build/prod/us-east-1/app/"
    aws.client("s3").create_bucket(Bucket="templates")
    aws.client("s3").put_object(Bucket="templates", Key="c", Body=project.read(folder + "nested/Child/template.yaml"))
    packaged = project.read(folder + "template.yaml").replace("nested/Child/template.yaml", f"'{aws.url}/templates/c'")
    deploy_stack(aws, project, "app", "prod", template=packaged)
    write_manifest(project, "Tok: {ssm: /tok, sensitive: true}", STACK)
    project.write("app.yaml", resources.replace(passed or "\0", "plain"))
    project.replace("child.yaml", "#!/bin/sh", "#!/bin/bash")
    quiet(project, "lock", "--env", "prod", expect=0)
    quiet(project, "status", "*", "--env", "prod", "--format", "json")
    (change,) = quiet(project, *DIFF, "prod", expect=1).json["changes"]
    assert (change["name"], change["status"]) == ("app-prod Child/Web", "changed")


def test_a_broken_constraint_does_not_show_the_value_in_status(project, aws):
    aws.put("/tok", "planted-value")
    write_manifest(project, "Tok: /tok", STACK)
    project.write("app.yaml", "Parameters: {Tok: {Type: String}}\nResources: {T: {Type: AWS::SNS::Topic}}\n")
    project.run("lock", "--env", "prod")
    project.replace("app.yaml", "String", "String, MaxLength: 3")
    aws.client("ssm").delete_parameter(Name="/tok")
    aws.put("/tok", "other", type="SecureString")
    report = project.run("status", "--env", "prod", "--pins-only", "--format", "json", expect=1).stdout
    assert "the value for Tok, from Tok, is longer than its MaxLength" in report and "planted" not in report


def test_lock_does_not_print_a_value_that_leaves_a_script(project, ministack):
    release(project, ministack, "AppTok: /app/tok")
    overwrite(project, ministack)
    project.write("boot.sh", SCRIPT)
    write_manifest(project, REST, STACK)
    offline = {"env": {"AWS_ENDPOINT_URL": NOWHERE}, "expect": 1}
    assert "-echo {{ bridge.AppTok }}" in project.run("lock", "--env", "prod", "--check", **offline).stdout
    assert MARK not in project.run("lock", "--env", "prod", "--check", "--format", "json", **offline).stdout
    project.run("lock", "--env", "prod")
    assert MARK not in project.run("status", "--env", "prod", "--format", "json", expect=1).stdout


def test_a_move_into_a_secret_that_rotates(project, ministack):
    release(project, ministack, "AppTok: /app/tok")
    ministack.put_secret("tok", MARK)
    ministack.client("secretsmanager").rotate_secret(
        SecretId="tok",
        RotationRules={"AutomaticallyAfterDays": 30},
        RotationLambdaARN="arn:aws:lambda:us-east-1:000000000000:function:rotate",
        RotateImmediately=False,
    )
    project.write("boot.sh", SCRIPT)
    write_manifest(project, "AppTok: {secret: tok}" + REST, STACK)
    project.run("update", "--env", "prod")
    assert MARK not in project.run(*DIFF, "prod", expect=1).stdout


def test_a_fix_does_not_repeat_what_is_set_in_place_of_a_secret(project):
    write_manifest(project, "U: {ssm_path: /u, sensitive: true}\nV: /u/v\nGap: /gap", STACK)
    project.write(
        "app.yaml", template("x", "UA: {Type: String}, V: {Type: String}, W: {Type: String}, Gap: {Type: String}")
    )
    flags = ("--set", f"UA={MARK}", "--set", f"V={MARK}", "--set", "W=plain")
    assert "--set UA --set V --set W=plain" in project.run("generate-params", "--env", "prod", *flags, expect=2).stderr
