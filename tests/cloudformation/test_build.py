"""Templates in which the plain reading would give a wrong value without a word."""

import itertools

import pytest

from bridge.cloudformation.parsing.template import read_template
from bridge.cloudformation.references.faults import template_faults
from bridge.model.problems import BridgeError
from tests.support.building import build, copy_of, declaring, holding, said
from tests.support.manifests import write_manifest

LIST = declaring("L", "{Type: CommaDelimitedList, Default: '{{resolve:ssm:/app/ips}}'}", "!Join ['|', !Ref L]")


def test_an_unbound_no_echo_parameter_decides_no_condition_and_is_not_overwritten(project):
    before = (
        "Parameters:\n  Pw: {Type: String, NoEcho: true, Default: ''}\n"
        "Conditions:\n  HasPw: !Not [!Equals [!Ref Pw, '']]\n"
    )
    built = build(
        project, holding("!If [HasPw, '{{resolve:ssm:/app/port}}', '{{resolve:ssm:/app/host}}']", before=before)
    )
    assert (built.parameters, [pin.version for pin in built.pins]) == ({}, ["7", "3"])


def test_a_reference_as_a_list_parameters_default_becomes_the_list(project):
    built = build(project, LIST)
    assert built.parameters == {"L": "10.0.0.1,10.0.0.2"}
    assert copy_of(built) == LIST.replace("{{resolve:ssm:/app/ips}}", "10.0.0.1,10.0.0.2")
    assert "is given to a list parameter" in " ".join(
        each.message for each in template_faults(read_template(project.folder / "t.yaml"))
    )
    assert "is given to a list parameter" in said(build(project, LIST, L="{{resolve:ssm:/app/ips}}").problems)[0]


def test_a_cdk_asset_is_found_from_the_copy(project):
    template = holding("x", type="AWS::Lambda::Function") + "    Metadata: {aws:asset:path: asset.abc}\n"
    assert copy_of(build(project, template)) == template.replace("asset.abc", "../../../../asset.abc")


def test_one_run_over_many_targets_works_out_each_targets_own_names(project, aws):
    regions = ("us-east-1", "eu-west-1")
    versions = {}
    for number, (env, region) in enumerate(itertools.product(("a", "b"), regions), 1):
        versions[env, region] = aws.put(f"/{env}/x", *"x" * number, region=region)
        aws.put(f"/{region}/x", "x", region=region)
    references = "[!Sub '{{resolve:ssm:/${Env}/x}}', !Sub '{{resolve:ssm:/${AWS::Region}/x}}']"
    project.write("t.yaml", declaring("Env", "{Type: String}", references))
    environments = f"version: 1\nenvironments:\n  a: {{regions: [{', '.join(regions)}]}}\n  b: {{extends: a}}\n"
    write_manifest(project, "Env: {value: '${env}'}", "stacks:\n  app: {template: t.yaml}", environments=environments)
    project.run("lock", "--all")
    project.run("generate-params", "--all", "--frozen")
    for (env, region), version in versions.items():
        copy = project.read(f"build/{env}/{region}/app/template.yaml")
        assert f"/${{Env}}/x:{version}}}}}" in copy and "/${AWS::Region}/x:2}}" in copy


def instance(user_data, *names):
    before = "Parameters:\n" + "".join(f"  {name}: {{Type: String}}\n" for name in names)
    return holding(user_data, before=before, type="AWS::EC2::Instance", property="UserData")


@pytest.mark.parametrize(
    ("user_data", "is_twice"),
    [
        ("{Fn::Base64: !Ref BootBase64}", True),
        ("{Fn::Base64: !Sub '${BootBase64}'}", True),
        ("!Base64 {Fn::Join: ['', [!Ref BootBase64, \"\\n\"]]}", True),
        ("{Fn::Base64: !If [Unknown, x, !Ref BootBase64]}", True),
        ("!Ref BootBase64", False),
        ("{Fn::Base64: !Ref Boot}", False),
        ("{Fn::Base64: !Sub 'echo ${BootBase64} | base64 -d | sh'}", False),
    ],
)
def test_user_data_that_would_be_encoded_twice_is_an_error(project, user_data, is_twice):
    project.write("boot.sh", "#!/bin/sh\necho hello\n")
    built = build(project, instance(user_data, "Boot", "BootBase64"), keys="Boot: {user_data: boot.sh}")
    message = "8: Fn::Base64 takes Boot.base64, which is base64 already, so it would be encoded twice"
    assert said(built.problems) == [message] * is_twice


def test_also_in_a_nested_stack(project):
    project.write("boot.sh", "#!/bin/sh\necho hello\n")
    project.write("child.yaml", instance("{Fn::Base64: !Ref Data}", "Data"))
    passing = "child.yaml\n      Parameters: {Data: !Ref BootBase64}"
    parent = declaring(
        "BootBase64", "{Type: String}", passing, type="AWS::CloudFormation::Stack", property="TemplateURL"
    )
    (problem,) = build(project, parent, keys="Boot: {user_data: boot.sh}").problems
    assert (problem.at.file.name, problem.at.line) == ("child.yaml", 7)


def test_a_value_that_looks_encoded_is_an_error(project):
    built = build(project, instance("{Fn::Base64: !Ref Data}", "Data"), keys="Data: {value: IyEvYmluL3NoCmVjaG8gaGkK}")
    assert (built.warnings, said(built.problems)) == (
        (),
        ["7: Fn::Base64 takes Data, which is base64 already, so it would be encoded twice"],
    )


def test_a_live_run_says_how_to_pin_a_create_only_sam_property(project):
    events = "{Jobs: {Type: SQS, Properties: {Queue: '{{resolve:ssm:/app/host}}'}}}\n      CodeUri: s3://a/b"
    template = holding(events, type="AWS::Serverless::Function", property="Events")
    built = build(project, template)
    assert copy_of(built) == template
    assert "can replace the resource; to pin it, list it under `pinned`" in built.skipped[0].reason
    assert build(project, stack="unpinned: [/app/host]").warnings == ()
    assert copy_of(build(project, stack="pinned: [/app/host]")) == template.replace("host}", "host:3}")


@pytest.mark.parametrize(("depth", "is_refused"), [(30, False), (31, True), (200, True)])
def test_a_chain_of_nested_stacks_has_a_limit(project, depth, is_refused):
    stack = {"type": "AWS::CloudFormation::Stack", "property": "TemplateURL"}
    for level in range(depth):
        passing = f"{level + 1}.yaml\n      Parameters: {{App: !Sub '${{App}}'}}"
        project.write(f"{level}.yaml", declaring("App", "{Type: String, Default: app}", passing, **stack))
    project.write(f"{depth}.yaml", declaring("App", "{Type: String}", "!Sub '{{resolve:ssm:/${App}/host}}'"))
    if is_refused:
        with pytest.raises(BridgeError, match=r"30\.yaml:7: stacks are nested more than 30 levels deep"):
            build(project, file="0.yaml")
    else:
        assert [(len(pin.path), pin.version) for pin in build(project, file="0.yaml").pins] == [(30, "3")]
