"""Where a root's state is, by the manifest alone."""

import jsonschema
import pytest
import yaml

from bridge.manifest import Target, load
from bridge.manifest.json_schema import json_schema
from bridge.manifest.scope import Scope
from bridge.model.problems import BridgeError


def manifest(root, key="{value: x}", more=""):
    return (
        "version: 1\nenvironments:\n"
        "  dev: {regions: [us-east-1], vars: {v: ''}}\n"
        "  prod: {regions: [us-east-1], vars: {v: ../dev}}\n"
        f"parameters:\n  K: {key}\nterraform:\n  net: {{{root}}}\n{more}"
    )


@pytest.fixture
def scope(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def make(*parts, env="prod", **named):
        return Scope(load(project.write("params.yaml", manifest(*parts, **named))), Target(env, "us-east-1"), str)

    return make


@pytest.mark.parametrize(
    ("fields", "location"),
    [
        ("state: ./a/../s.tfstate", "s.tfstate"),
        ("state: 's3://b/a//k'", "s3://b/a//k"),
        ("state: 's3://b/a/k', workspace: default", "s3://b/a/k"),
        ("state: 's3://b/a/k', workspace: '${env}', cli: tofu", "s3://b/env:/prod/a/k"),
        ("state: {path: 's3://b/k', workspace_key_prefix: 'w/${region}'}, workspace: p", "s3://b/w/us-east-1/p/k"),
        ("state: {path: 's3://b/k', workspace_key_prefix: ''}, workspace: p", "s3://b/p/k"),
        ("state: elsewhere/s.tfstate, workspace: p", "n/terraform.tfstate.d/p/terraform.tfstate"),
    ],
)
def test_a_workspace_is_where_terraform_keeps_it(scope, fields, location):
    found = scope(f"dir: n, {fields}", f"{{terraform_output: o, state: '{location}'}}")
    assert found.root("net").state.location == location
    jsonschema.validate(yaml.safe_load(manifest(f"dir: n, {fields}")), json_schema())


@pytest.mark.parametrize(
    ("fields", "more"),
    [
        ("state: s", ""),
        ("state: {path: 's3://b/k', profile: p}, workspace: default", ""),
        ("cli: tofu, workspace: '${env}'", "&workspace=prod"),
    ],
)
def test_an_outputs_address_names_only_its_root_and_workspace(scope, fields, more):
    found = scope(f"dir: n, {fields}", "{terraform_output: o, root: net}")
    assert str(found.address("K")) == f"terraform_output:o?root=net{more}"


def test_root_and_state_replace_each_other_in_an_override(scope):
    for base, override, selectors in (
        ("state: s, profile: p", "root: net", "root=net"),
        ("root: net", "state: s, profile: p", "profile=p&state=s"),
    ):
        found = scope("dir: n, state: s", f"{{terraform_output: o, {base}, environments: {{prod: {{{override}}}}}}}")
        assert str(found.address("K")) == f"terraform_output:o?{selectors}"


@pytest.mark.parametrize(
    ("root", "key", "message"),
    [
        ("state: s", "", "6: K needs state or root"),
        ("state: s", "root: net, state: s", "6: K takes state or root, not both"),
        (
            "state: s",
            "root: net, profile: p",
            "6: K has a root, so region, profile and role_arn belong in that root's state",
        ),
        ("state: s", "root: nett", "6: there is no root named nett"),
        ("state: s", "root: '${env}'", "6: there is no root named prod"),
        ("", "root: net", "6: root net has no state to read"),
        (
            "state: s, environments: [dev]",
            "root: net",
            "6: root net is not in prod/us-east-1, so it has no outputs there",
        ),
        ("cli: pulumi", "root: net", "8: cli of root net must be 'terraform', 'tofu' or 'terragrunt'"),
        ("state: [a]", "root: net", "8: state of root net must be text, or a mapping with path"),
        ("state: ''", "root: net", "8: state of root net must not be empty"),
        ("state: {region: eu-west-1}", "root: net", "8: state of root net needs path"),
        ("state: {path: s, role: r}", "root: net", "8: state.role of root net is not a known field"),
        ("state: {path: s, role_arn: }", "root: net", "8: state of root net has a blank role_arn"),
        (
            "state: {path: s, region: eu}",
            "root: net",
            "8: state.region of root net must be a region such as us-east-1, not 'eu'",
        ),
        (
            "state: s, workspace: '${v}'",
            "root: net",
            "8: workspace of root net must be a workspace's name, not '../dev'",
        ),
    ],
)
def test_mistakes(scope, root, key, message):
    with pytest.raises(BridgeError) as caught:
        found = scope(f"dir: n, {root}", f"{{terraform_output: o, {key}}}")
        found.state(found.address("K"))
    assert [problem.summary for problem in caught.value.problems] == [f"params.yaml:{message}"]


def test_a_workspace_that_expands_to_nothing_is_not_the_default(scope):
    with pytest.raises(BridgeError, match="must be a workspace's name, not ''"):
        scope("dir: n, cli: tofu, workspace: '${v}'", env="dev").root("net")


@pytest.mark.parametrize(
    ("root", "more", "second"),
    [
        ("dir: n, cli: tofu", "", "net"),
        ("dir: n, cli: tofu, workspace: '${region}'", "", "net"),
        (
            "dir: n, cli: tofu, environments: [dev]",
            "  b: {dir: x/../n, cli: tofu, workspace: default, environments: [prod]}",
            "b",
        ),
    ],
)
def test_two_targets_that_would_pull_one_state_are_refused(scope, root, more, second):
    with pytest.raises(BridgeError) as caught:
        scope(root, more=more)
    assert [problem.message for problem in caught.value.problems] == [
        f"root {second} in prod/us-east-1 has the same dir and workspace as root net in dev/us-east-1, "
        "so tofu would give both the same state"
    ]


@pytest.mark.parametrize(
    ("root", "command"),
    [
        ("dir: n, state: s", "terraform -chdir=n apply"),
        ("dir: n, cli: tofu, state: '${env}'", "tofu -chdir=n apply"),
        ("dir: n, cli: tofu, workspace: '${env}'", "TF_WORKSPACE=prod tofu -chdir=n apply"),
        ("dir: 'a b/${env}', cli: terragrunt", "terragrunt run --working-dir 'a b/prod' -- apply"),
    ],
)
def test_a_fix_names_the_program_and_the_workspace(scope, root, command):
    assert scope(root).root("net").cli.command("apply") == command


def test_a_fix_names_the_default_workspace_where_another_is_selected(scope, project):
    project.write("n/.terraform/environment", "scratch")
    assert scope("dir: n, state: s").root("net").cli.command("apply") == "TF_WORKSPACE=default terraform -chdir=n apply"
