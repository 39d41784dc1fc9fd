import json

import jsonschema
import pytest
import yaml

from bridge.cloudformation.parsing.template import Templates
from bridge.lint.pinned_templates import ManifestTemplates
from bridge.manifest import Target, load
from bridge.manifest.json_schema import json_schema
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope
from bridge.manifest.secrecy import Secrecy
from bridge.model.address import Address
from bridge.model.problems import BridgeError

ENVIRONMENTS = """\
version: 1
environments:
  dev: {regions: [us-east-1], locked: true}
  "pr-*": {extends: dev}
  "pr-big-*": {extends: "pr-*", regions: [eu-west-1]}
  "*-eu": {extends: dev}
  pr-main: {extends: dev}
"""
TEMPLATE = "Parameters: {Host: {Type: String}}\nResources: {Topic: {Type: AWS::SNS::Topic}}\n"


def manifest_of(project, rest=""):
    project.write("params.yaml", ENVIRONMENTS + rest)
    return load(project.folder / "params.yaml")


def test_a_preview_takes_the_overrides_and_stacks_of_its_glob(project):
    rest = """\
parameters:
  Host: {ssm: /shared, environments: {"pr-*": "/app/${env}"}}
stacks:
  app: {template: t.yaml, environments: ["pr-*"]}
"""
    manifest = manifest_of(project, rest)
    scopes = [Scope(manifest, target, str) for target in manifest.targets(["pr-412", "pr-big-7", "pr-main"])]
    assert [(str(scope.target), scope.address("Host").name, scope.stack_keys) for scope in scopes] == [
        ("pr-412/us-east-1", "/app/pr-412", ["app"]),
        ("pr-big-7/eu-west-1", "/app/pr-big-7", []),
        ("pr-main/us-east-1", "/shared", []),
    ]
    assert manifest.targets() == [Target("dev", "us-east-1"), Target("pr-main", "us-east-1")]
    jsonschema.validate(yaml.safe_load(ENVIRONMENTS + rest), json_schema())


@pytest.mark.parametrize(
    ("name", "message", "fix"),
    [
        ("pr-*", "pr-* is a glob, not an environment", "such as pr-412"),
        ("pr-", "there is no environment named pr-", "(or a name that fits pr-* or pr-big-* or *-eu)"),
        ("pr-a/b", "'pr-a/b' fits pr-*, but is not a valid environment name", "up to 128 letters"),
        ("pr-" + "1" * 126, "is not a valid environment name", "up to 128 letters"),
        ("pr-1-eu", "pr-1-eu fits both pr-* and *-eu", "an entry of its own"),
        ("pr-Fix", "pr-Fix does not fit pr-*", "did you mean pr-fix?"),
        ("PR-1", "PR-1 does not fit pr-*", "did you mean pr-1?"),
        ("pr-ma_in", "pr-ma_in and pr-main differ only in case or underscores", "did you mean pr-main?"),
    ],
)
def test_a_name_that_is_no_preview_is_refused(project, name, message, fix):
    manifest = manifest_of(project)
    with pytest.raises(BridgeError) as caught:
        manifest.targets([name])
    (problem,) = caught.value.problems
    assert message in problem.message
    assert fix in problem.fix


@pytest.mark.parametrize("glob", ["a-*-*", "a-?", "a-[0-9]*"])
def test_a_glob_has_one_star(project, glob):
    with pytest.raises(BridgeError, match="a glob for previews also has one"):
        manifest_of(project, f'  "{glob}": {{extends: dev}}\n')


def test_a_sensitive_name_is_secret_for_every_preview(project):
    rest = """\
parameters:
  Token: {environments: {"pr-*": {ssm: "/app/${env}/${account}/${env}", sensitive: true}}}
  Keys: {environments: {"pr-*": {ssm_path: "/keys/${env}", sensitive: true}}}
  Shared: {environments: {"*-eu": {ssm: /shared, sensitive: true}}}
"""
    secrecy = Secrecy(manifest_of(project, rest))
    secret = ["/app/pr-9/123456789012/pr-9", "/keys/pr-123456789012/a/b", "/keys/pr-big-1/a", "/shared"]
    plain = ["/app/pr-9/123456789012/pr-8", "/keys/dev/a", "/keys/pr-main/a", "/keys/pr-9"]
    assert [name for name in secret + plain if secrecy.covers(Address("ssm", name))] == secret


@pytest.mark.parametrize("field", ["snapshot: s.json", "cli: terraform"])
def test_two_previews_share_no_snapshot_or_backend(project, field):
    with pytest.raises(BridgeError, match=r"root net in pr-2/us-east-1 .* root net in pr-1/us-east-1"):
        manifest_of(project, f'terraform:\n  net: {{dir: net, {field}, environments: ["pr-*"]}}\n')


def test_a_preview_whose_name_leads_to_the_backend_of_dev_is_refused(project):
    rest = """\
terraform:
  old: {dir: net, cli: terraform, workspace: pr-77, environments: [dev]}
  net: {dir: net, cli: terraform, workspace: "${env}", environments: ["pr-*"]}
"""
    manifest = manifest_of(project, rest)
    assert manifest.targets(["pr-76"]) == [Target("pr-76", "us-east-1")]
    with pytest.raises(BridgeError, match="root net in pr-77/us-east-1 has the same dir and workspace as root old"):
        manifest.targets(["pr-77"])


def test_lint_reads_the_templates_of_previews(project):
    rest = """\
stacks:
  app: {template: app.yaml, parameter_file: "${env}.json", environments: ["pr-*"]}
  own: {template: "cfn/${env}.yaml", environments: ["pr-*"]}
  gone: {template: gone.yaml, environments: ["pr-*"]}
"""
    for name in ("app.yaml", "cfn/pr-412.yaml", "cfn/pr-main.yaml"):
        project.write(name, TEMPLATE)
    found = ManifestTemplates(manifest_of(project, rest), Templates())
    assert sorted(template.path.name for template in found.templates) == ["app.yaml", "pr-412.yaml"]
    assert ["gone.yaml" in str(problem) for problem in found.problems] == [True]


def test_a_preview_is_locked_generated_and_kept(project, aws):
    manifest_of(project, 'parameters:\n  Host: "/app/${env}"\nstacks:\n  app: {template: t.yaml}\n')
    project.write("t.yaml", TEMPLATE)
    for env in ("dev", "pr-main", "pr-412"):
        aws.put(f"/app/{env}", f"host of {env}")
    project.run("lock", "--env", "pr-412", "--env", "dev", "--env", "pr-main")
    project.run("generate-params", "--env", "pr-412")
    project.run("generate-params", "--all")
    assert "host of pr-412" in json.dumps(project.parameters("app", "pr-412"))
    assert "host of pr-412" in str(project.external(env="pr-412"))
    project.run("update", "--env", "dev", "--from", "pr-412")
    words = {"_PARAMBRIDGE_COMPLETE": "bash_complete", "COMP_WORDS": "parambridge lock --env pr", "COMP_CWORD": "3"}
    assert project.run(env=words).stdout.split() == ["plain,pr-main", "plain,pr-412"]
    project.replace("params.yaml", '"pr-*"', '"mr-*"')
    project.run("generate-params", "--all")
    assert not list((project.folder / "build" / "pr-412").rglob("*.json"))


@pytest.mark.parametrize("env", ["dev", "pr-7"])
@pytest.mark.parametrize("account", ["123456789012", UNKNOWN_ACCOUNT])
def test_a_sensitive_name_is_secret_whether_or_not_its_account_is_known(project, env, account):
    secrecy = Secrecy(manifest_of(project, "parameters: {A: {ssm: '/${account}/${env}/a', sensitive: true}}"))
    assert secrecy.covers(Address.of("ssm", f"/{account}/{env}/a"))
    assert not secrecy.covers(Address.of("ssm", f"/{account}/{env}/b"))
