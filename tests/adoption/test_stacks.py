"""Templates and parameter files in, stacks and keys out."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.commands.init import adopt
from bridge.parameter_files.formats import render_parameters
from tests.adoption.conftest import Adopted
from tests.adoption.stack_values import deployed

TYPED = "AWS::SSM::Parameter::Value<String>"


def template(resources=None, **parameters):
    declared = {name: {"Type": "String", **fields} for name, fields in parameters.items()}
    return json.dumps({"Parameters": declared, "Resources": resources or {"T": {"Type": "AWS::SNS::Topic"}}}, indent=1)


def values(**parameters):
    return render_parameters(parameters, "cli")


def stacks(made):
    return {stack.name: list(stack.environments) for stack in made.adoption.stacks}


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", '[{"ParameterKey": "DiskSize", "ParameterValue": "SIZE"}]'),
        ("json", '\ufeff[\r\n\t{"parameter_key": "DiskSize", "parameter_value": "SIZE"}\r\n]'),
        ("yaml", "- parameter_key: DiskSize\n  parameter_value: 'SIZE'"),
        ("json", '["DiskSize=SIZE"]'),
        ("json", '{"Parameters": {"DiskSize": "SIZE"}, "Tags": {"Team": "shop"}}'),
        ("json", '{"DiskSize": "SIZE"}'),
        ("yaml", "DiskSize: 'SIZE'"),
        ("sam.yaml", "DiskSize: 'SIZE'"),
        ("toml", 'DiskSize = "SIZE"'),
        ("properties", "DiskSize=SIZE\r\n"),
        ("yaml", "template-file-path: app.yaml\nparameters:\n  DiskSize: 'SIZE'"),
    ],
)
def test_a_file_of_any_form_stays_where_it_is(init, suffix, text):
    sizes = {"dev": "${env}", "prod": "012"}
    files = {f"my settings/{env}.{suffix}": text.replace("SIZE", size) for env, size in sizes.items()}
    made = init({"app.yaml": template(DiskSize={"Default": "small"})} | files)
    assert f'    parameter_file: "my settings/${{env}}.{suffix}"\n' in made.text
    assert (made.keys("prod"), made.left) == ({}, [])
    assert [deployed(made, env) for env in sizes] == [{f"app-{env}": {"DiskSize": sizes[env]}} for env in sizes]


@pytest.mark.parametrize(
    ("name", "text"),
    [("prod.yml", "disk_size: large"), ("prod.json", '[{"parameter_key": "disk_size", "parameter_value": "large"}]')],
)
def test_names_in_snake_case_are_read(init, name, text):
    made = init({"app.json": template(DiskSize={"Default": "small"}), name: text})
    assert deployed(made, "prod") == {"app-prod": {"DiskSize": "large"}}


def test_a_file_with_a_name_that_the_template_lacks_is_copied(init):
    files = {"app-dev.json": values(A="1", B="2"), "app-prod.json": values(A="3", B="4", Old="5")}
    made = init({"app.json": template(A={}, B={})} | files)
    assert [deployed(made, env)[f"app-{env}"] for env in ("dev", "prod")] == [
        {"A": "1", "B": "2"},
        {"A": "3", "B": "4"},
    ]
    assert made.left == [
        "app-prod.json:11: app.json declares no Old, so the other values were copied into the manifest"
    ]


def test_a_flat_file_that_sam_would_read_otherwise_is_listed(init):
    made = init({"app.json": template(Flag={}), "prod.yaml": "Flag: true"})
    assert made.left == ["prod.yaml:1: Flag is taken as it is typed, and SAM CLI would read another text"]


@pytest.mark.parametrize("name", ["Size", "size"])
def test_two_stacks_equal_literals_are_kept_apart(init, name):
    files = {f"{stack}.json": template(Size={}) for stack in ("api", "web")}
    for env, size in {"dev": "s", "prod": "l"}.items():
        files |= {f"params/{stack}-{env}.json": values(**{name: size}) for stack in ("api", "web")}
    made = init(files)
    api, web = (made.manifest.stacks[key].spec for key in ("api", "web"))
    assert made.keys("prod") == {}
    assert (api.parameter_file, api.parameters) != (web.parameter_file, web.parameters)
    assert deployed(made, "prod") == {"api-prod": {"Size": "l"}, "web-prod": {"Size": "l"}}


def test_layers_apply_from_the_shared_file_to_the_regions(init):
    made = init(
        {
            "app.json": template(A={}, B={}, C={"Default": "default"}),
            "params/common.json": values(A="common", B="common"),
            "params/dev.json": values(B="dev"),
            "params/production.json": values(B="production", C="production"),
            "params/production.eu-west-1.json": values(C="europe"),
        },
        regions=["us-east-1"],
    )
    assert deployed(made, "dev") == {"app-dev": {"A": "common", "B": "dev", "C": "default"}}
    assert [deployed(made, "production", region) for region in ("us-east-1", "eu-west-1")] == [
        {"app-production": {"A": "common", "B": "production", "C": text}} for text in ("production", "europe")
    ]


def test_a_stack_is_only_where_it_has_a_file(init):
    made = init({"app.json": template(Size={"Default": "s"}), "app-dev.json": values(Size="m")}, ["dev", "prod"])
    assert (deployed(made, "dev"), deployed(made, "prod")) == ({"app-dev": {"Size": "m"}}, {})


@given(
    st.lists(
        st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=12)
        | st.lists(st.sampled_from(["dev", "prod", "$", "${", "}", "env", "-", ": ", " #", "no", "\\", '"'])).map(
            "".join
        ),
        min_size=2,
        max_size=2,
    )
)
def test_any_copied_value_survives_the_manifest(texts):
    with TemporaryDirectory() as name:
        (Path(name) / "app.json").write_text(template(TheValue={}))
        for env, text in zip(("dev", "prod"), texts, strict=True):
            (Path(name) / f"{env}.json").write_bytes(values(the_value=text))
        made = Adopted(*adopt(Path(name)))
        found = [deployed(made, env)[f"app-{env}"] for env in ("dev", "prod")]
    assert found == [{"TheValue": text} for text in texts]


def test_a_previous_value_is_kept_and_a_number_becomes_text(init):
    made = init(
        {
            "app.json": template(Count={}, Image={"Default": "latest"}),
            "dev.json": '[{"ParameterKey": "Count", "ParameterValue": 1.10}]',
            "prod.json": '[{"ParameterKey": "Count", "ParameterValue": 3},\n'
            '{"ParameterKey": "Image", "UsePreviousValue": true}]',
        }
    )
    assert deployed(made, "dev") == {"app-dev": {"Count": "1.10", "Image": "latest"}}
    assert deployed(made, "prod") == {"app-prod": {"Count": "3"}}
    assert made.left == [] and "supplied" not in made.text
    # A name in snake case has the values copied into the manifest.
    made = init({"prod.json": '["count=3", {"ParameterKey": "Image", "UsePreviousValue": true}]'})
    assert deployed(made, "prod") == {"app-prod": {"Count": "3"}}
    assert "    supplied: [Image]" in made.text


def test_a_no_echo_value_stays_in_its_file(init):
    made = init({"app.json": template(Password={"NoEcho": True}), "prod.json": values(Password="hunter2")})
    assert (deployed(made, "prod"), made.left) == ({"app-prod": {"Password": "hunter2"}}, [])
    assert "hunter2" not in repr(made.adoption)


@pytest.mark.parametrize("url", ["db.json", "https://bucket.s3.amazonaws.com/db.json"])
def test_a_value_that_a_child_takes_as_no_echo_is_never_copied(init, url):
    child = {
        "Type": "AWS::CloudFormation::Stack",
        "Properties": {"TemplateURL": url, "Parameters": {"Secret": {"Ref": "Word"}}},
    }
    made = init(
        {
            "app.json": template({"Db": child}, Word={}),
            "db.json": template(Secret={"NoEcho": "true"}),
            "params/prod.json": values(word="hunter2"),
        }
    )
    assert "params/prod.json:3: Word is NoEcho, so its value is not copied" in made.left
    assert "hunter2" not in repr(made.adoption)


def test_a_key_takes_the_place_of_no_files_value_and_no_default(init):
    made = init(
        {
            "api.json": template(Size={"Type": TYPED}, Engine={"Type": TYPED}),
            "api-prod.json": values(Size="/size", Engine="/engine"),
            "web.json": template(Size={}, EngineVersion={"Default": "16"}),
            "web-prod.json": values(Size="large"),
            "main.tf": 'data "aws_ssm_parameter" "size" { name = "/another" }',
        }
    )
    assert sorted(made.keys("prod").values()) == ["ssm:/another", "ssm:/engine", "ssm:/size"]
    assert deployed(made, "prod") == {
        "api-prod": {"Size": "/size", "Engine": "/engine"},
        "web-prod": {"Size": "large", "EngineVersion": "16"},
    }


def test_two_stacks_typed_parameters_of_one_name_keep_their_own_sources(init):
    files = {f"{name}.json": template(Host={"Type": TYPED}) for name in ("api", "web")}
    made = init(files | {f"{name}-prod.json": values(Host=f"/{name}") for name in ("api", "web")})
    assert deployed(made, "prod") == {"api-prod": {"Host": "ssm:/api"}, "web-prod": {"Host": "ssm:/web"}}


def test_a_file_that_leaves_a_parameter_out_means_its_default(init):
    made = init(
        {
            "app.json": template(Env={"Default": "development"}, Size={"Default": "small"}, Zone={}),
            "dev.json": values(Zone="a"),
            "prod.json": values(Env="prod", Size="large"),
        }
    )
    assert deployed(made, "dev") == {"app-dev": {"Env": "development", "Size": "small", "Zone": "a"}}
    assert deployed(made, "prod") == {"app-prod": {"Env": "prod", "Size": "large"}}
    assert made.left == ["app.json:11: Zone has no default, and no parameter file gives it a value in prod"]


@pytest.mark.parametrize(("default", "doubted"), [("prod", "dev"), ("production", "dev"), ("v1", None)])
def test_with_no_files_an_environment_parameter_keeps_its_default(init, default, doubted):
    made = init({"app.json": template(StageName={"Default": default})}, ["dev", "prod"])
    assert (made.keys("dev"), made.keys("prod"), made.manifest.stacks["app"].spec.parameters) == ({}, {}, {})
    message = f"no file sets StageName in {doubted}, so it keeps its default, {default}"
    assert made.left == [f"app.json:3: {message}"] * bool(doubted)
    assert (f"# TODO: {message}; if it should be" in made.text) == bool(doubted)


@pytest.mark.parametrize(
    ("files", "unset"),
    [({}, "dev, prod"), ({"dev.json": values(EnvironmentName="dev"), "prod.json": values(A="")}, "prod")],
)
def test_an_environment_parameter_with_no_value_is_marked_as_an_assumption(init, files, unset):
    made = init({"app.json": template(EnvironmentName={}, A={"Default": ""})} | files, ["dev", "prod"])
    message = f"no file sets EnvironmentName in {unset}, so it is assumed to be the environment's name"
    assert made.left == [f"app.json:3: {message}"]
    assert f"    # TODO: {message}; check that against the deployed stack.\n" in made.text
    assert 'EnvironmentName: {value: "${env}"}' in made.text


def test_the_default_of_an_environment_parameter_is_marked_beside_other_values(init):
    files = {f"{env}.json": values(Size=env) for env in ("dev", "prod")}
    made = init({"app.json": template(Environment={"Default": "dev"}, Size={})} | files)
    assert made.left == ["app.json:3: no file sets Environment in prod, so it keeps its default, dev"]


def test_regions_come_from_file_names(init):
    made = init(
        {"app.json": template(Bucket={}, Image={})}
        | {
            f"prod.{region}.json": values(Bucket=f"b-{region}", Image=image)
            for region, image in [("us-east-1", "a"), ("eu-west-1", "b")]
        }
    )
    assert made.targets == ["prod/eu-west-1", "prod/us-east-1"]
    assert "    parameter_file: ${env}.${region}.json\n" in made.text
    assert deployed(made, "prod", "eu-west-1") == {"app-prod": {"Bucket": "b-eu-west-1", "Image": "b"}}
    assert made.left == []


def test_one_regions_file_does_not_speak_for_another(init):
    files = {
        "app.json": template(Size={}),
        "prod-eu-west-1.json": values(Size="a"),
        "dev-us-east-1.json": values(Size="b"),
    }
    made = init(files, regions=["us-east-1"])
    assert [deployed(made, *target.split("/")) for target in made.targets] == [
        {"app-dev": {"Size": "b"}},
        {},
        {"app-prod": {"Size": "a"}},
    ]


def test_a_folders_name_does_not_outweigh_a_better_fit(init):
    made = init(
        {
            "app/template.json": template(Env={}, Size={"Default": "s"}),
            "app/vpc.json": template(Env={}, Size={}, Cidr={}),
            "app/params/network-dev.json": values(Env="dev", Size="l", Cidr="10.0.0.0/16"),
        }
    )
    assert {stack.name: len(stack.files) for stack in made.adoption.stacks} == {"app": 0, "vpc": 1}


def test_two_files_that_disagree_need_their_environments_named(init):
    files = {"app.json": template(Size={}), "prod.json": values(Size="a"), "prod-dr.json": values(Size="b")}
    made = init(files)
    assert made.left == ["prod-dr.json: prod-dr.json was not taken, since prod.json is for the same place"]
    assert deployed(made, "prod") == {"app-prod": {"Size": "a"}}
    made = init({}, ["prod-dr"])
    assert deployed(made, "prod") | deployed(made, "prod-dr") == {
        "app-prod": {"Size": "a"},
        "app-prod-dr": {"Size": "b"},
    }


def test_a_file_that_fits_two_templates_feeds_neither(init):
    made = init(
        {"a.json": template(Size={"Default": "s"}), "b.json": template(Size={}), "prod.json": values(Size="l")},
        ["prod"],
    )
    assert (made.keys("prod"), stacks(made)) == ({}, {"a": [], "b": ["prod"]})
    assert "prod.json: this parameter file fits a.json and b.json, so its values were not taken" in made.left


def test_a_file_goes_to_the_template_that_it_names_or_lies_beside(init):
    made = init(
        {f"{name}.json": template(Size={}) for name in ("cfn/app", "cfn/app-db", "api/template", "web/template")}
        | {"params/app-dev.json": values(Size="1"), "params/app-db-dev.json": values(Size="2")}
        | {"api/params/dev.json": values(Size="3"), "web/dev.json": values(Size="4")}
    )
    sizes = {name: given["Size"] for name, given in deployed(made, "dev").items()}
    assert sizes == {"app-dev": "1", "app-db-dev": "2", "api-dev": "3", "web-dev": "4"}


def nested(url, **passed):
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url, "Parameters": passed}}


def test_children_in_s3_go_under_nested(init):
    made = init(
        {
            "app.json": template(
                {"Net": nested({"Fn::Sub": "https://${B}/v1/net/main.json"}), "Db": nested("db.json")}
            ),
            "db.json": template({"Disk": nested({"Fn::Join": ["/", ["https://b", "disk.json"]]}, Size="1")}),
            "net/main.json": template(),
            "web/main.json": template(),
            "disk.json": template(Size={}),
        }
    )
    assert list(stacks(made)) == ["app", "web"]
    assert made.manifest.stacks["app"].spec.nested == {"Net": "net/main.json", "Db/Disk": "disk.json"}
    assert made.left == ["app.json: the local files under `nested` will be deployed in place of the children's URLs"]


@pytest.mark.parametrize(
    ("url", "source", "is_taken"),
    [
        ("https://aws-quickstart.s3.amazonaws.com/quickstart-aws-vpc/templates/vpc.json", "vpc.json", False),
        ("https://s3.amazonaws.com/vendor/product/vpc.json", "mine/vpc.json", False),
        ("https://b.s3.amazonaws.com/v1/vpc.json", "v2/vpc.json", False),
        ({"Fn::Sub": "https://${B}.s3.amazonaws.com/1.2/net/vpc.json"}, "1.3/net/vpc.json", False),
        ({"Fn::Sub": "https://${B}.s3.amazonaws.com/prod/vpc.json"}, "dev/vpc.json", False),
        ({"Fn::Sub": "https://${B}.s3.amazonaws.com/shop/vpc.json"}, "parts/vpc.json", True),
        ("https://b.s3.amazonaws.com/v2/vpc.json", "v2/vpc.json", True),
        ("https://s3.eu-west-1.amazonaws.com/b/templates/vpc.json", "parts/vpc.json", True),
    ],
)
def test_a_url_of_another_owner_or_version_is_not_the_local_files(init, url, source, is_taken):
    made = init({"app.json": template({"Net": nested(url)}), source: template()})
    assert made.manifest.stacks["app"].spec.nested == ({"Net": source} if is_taken else {})
    assert any("is not certain" in each for each in made.left) != is_taken


def test_a_template_of_the_childs_name_with_other_parameters_is_not_its_source(init):
    made = init({"app.json": template({"Net": nested("https://b/vpc.json", Cidr="x")}), "vpc.json": template()})
    assert made.manifest.stacks["app"].spec.nested == {}
    assert "app.json:4: the source of the nested stack Net is not certain, so it is not followed" in made.left


@pytest.mark.parametrize(
    ("resource", "what"),
    [
        ("{Type: AWS::CloudFormation::StackSet, Properties: {TemplateURL: ./parts/a.yaml}}", "a StackSet's template"),
        (
            "{Type: AWS::CloudFormation::StackSet, Properties: {TemplateURL: !Sub 'https://${B}/${P}a.yaml'}}",
            "a StackSet's template",
        ),
        (
            "{Type: AWS::ServiceCatalog::CloudFormationProduct, Properties: "
            "{ProvisioningArtifactParameters: [{Info: {LoadTemplateFromURL: 'https://b.example/v1/a.yaml'}}]}}",
            "a Service Catalog product's template",
        ),
        (
            "{'Fn::Transform': {Name: AWS::Include, Parameters: {Location: parts/a.yaml}}}",
            "a fragment for AWS::Include",
        ),
        (
            "{'Fn::Transform': {Name: AWS::Include, Parameters: {Location: !Sub 's3://${B}/a.yaml'}}}",
            "a fragment for AWS::Include",
        ),
    ],
)
def test_what_a_template_only_uses_is_no_stack(init, resource, what):
    app = f"Resources:\n  T: {{Type: AWS::SNS::Topic}}\n  Other: {resource}"
    made = init({"app.yaml": app, "parts/a.yaml": template(Size={})})
    assert list(stacks(made)) == ["app"]
    assert made.left == [f"app.yaml:3: parts/a.yaml is taken for {what}, not for a stack of its own"]


def test_a_nested_child_is_no_stack_but_what_it_reads_counts(init):
    def child(url):
        return {
            "Type": "AWS::CloudFormation::Stack",
            "Properties": {"TemplateURL": url, "Parameters": {"Tier": {"Ref": "Stage"}}},
        }

    topic = {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": {"Fn::Sub": "{{resolve:ssm:/${Tier}/host}}"}}}
    made = init(
        {
            "app.json": template(
                {"A": child("parts/a.json"), "B": child({"Fn::Sub": "https://${X}/b.json"})}, Stage={}
            ),
            "parts/a.json": template({"T": topic}, Tier={}),
            "parts/b.json": template(),
            "tf/main.tf": 'variable "env" {}\ndata "aws_ssm_parameter" "host" { name = "/${var.env}/host" }',
        },
        ["prod"],
    )
    assert stacks(made) == {"app": ["prod"]}
    [shared] = made.adoption.shared
    assert (shared.key, shared.source) == ("Host", "ssm: /${env}/host")
    assert [(each.consumer.key, str(each.at)) for each in shared.readers] == [
        ("app", "parts/a.json:11"),
        ("main", "tf/main.tf:2"),
    ]


def test_names_that_differ_in_one_environment_are_two_keys(init):
    made = init(
        {
            "app.json": template(Host={"Type": TYPED}),
            "dev.json": values(Host="/dev/host"),
            "prod.json": values(Host="/production/host"),
            "main.tf": 'variable "env" {}\ndata "aws_ssm_parameter" "db" { name = "/${var.env}/host" }',
        }
    )
    assert made.keys("prod") == {"Host": "ssm:/production/host", "Db": "ssm:/prod/host"}


@pytest.mark.parametrize("is_repository", [True, False])
def test_what_is_not_the_users_code_is_skipped(init, project, is_repository):
    if is_repository:
        subprocess.run(["git", "init", "--quiet"], cwd=project.folder, check=True)
    skipped = (".terraform/modules/a", "node_modules/a", "cfn/build/a", "out/a", "cfn/a.packaged", ".aws-sam/a")
    made = init(
        {f"{name}.json": template() for name in (*skipped, "cfn/app")}
        | {".gitignore": "out/\n*.packaged.json\n", "chart/values.yaml": "a: {{ .b }}: [", "logo.json": "[1]"}
    )
    assert (stacks(made), made.left) == ({"app": ["dev"]}, [])


def test_a_broken_template_is_listed_and_the_rest_goes_on(init):
    made = init({"a.yaml": "Resources:\n  T:\n    Type: AWS::SNS::Topic\n   x: 1\n", "b.json": template()})
    assert stacks(made) == {"b": ["dev"]}
    assert made.left == ["a.yaml:4: not valid YAML: did not find expected key while parsing a block mapping"]


def test_a_spoilt_parameter_file_of_no_stack_is_listed(init):
    assert init({"app.json": template(), "prod.json": '[{"ParameterKey": "Size"}, {"Key": "a"}]'}).left == [
        "prod.json:1: this item names no parameter"
    ]


def test_the_corpus_gives_a_manifest_of_every_template_but_the_children(corpus):
    made = Adopted(*adopt(corpus / "cfn", ["dev", "prod"], ["eu-west-1"]))
    templates = {path.relative_to(corpus / "cfn").as_posix() for path in (corpus / "cfn").rglob("*.*")}
    assert {stack.spec.template for stack in made.manifest.stacks.values()} == {
        name for name in templates if "nested-stacks" not in name
    }
    assert made.keys("prod")["DbEngine"] == "ssm:/myApp/DbEngine"
    assert [problem for problem in made.left if "has no default" not in problem and "no file sets" not in problem] == []


def test_a_typed_parameters_name_that_a_manifest_would_refuse_is_reported(init):
    files = {"dev/app.json": values(Host="/a//b"), "prod/app.json": values(Host="/a/b")}
    made = init({"app.yaml": template(Host={"Type": TYPED, "Default": "/a/default"})} | files)
    assert (made.keys("dev"), deployed(made, "dev")) == ({}, {"app-dev": {"Host": "/a//b"}})
    assert any("'/a//b' is not a parameter name" in each for each in made.left)


def test_a_template_that_terraform_gives_a_stack_set_is_no_stack(init):
    code = 'resource "aws_cloudformation_stack_set" "a" {\n  template_body = file("${path.module}/role.json")\n}\n'
    made = init({"app.json": template(), "tf/role.json": template(), "tf/main.tf": code})
    assert list(stacks(made)) == ["app"]


def test_a_stack_set_is_found_in_code_and_not_in_a_comment(init):
    as_json = '{"resource": {"aws_cloudformation_stack_set": {"a": {"template_body": "${file(\\"role.json\\")}"}}}}'
    code = 'resource "aws_cloudformation_stack_set" "b" {\n  # like app.json\n  name = "b"\n}\n'
    made = init({"app.json": template(), "tf/role.json": template(), "tf/a.tf.json": as_json, "tf/b.tf": code})
    assert list(stacks(made)) == ["app"]


def test_a_broken_argument_of_a_stack_set_is_reported(init):
    made = init({"app.json": template(), "main.tf": 'resource "aws_cloudformation_stack_set" "a" {\n  name = 1 2\n}\n'})
    assert list(stacks(made)) == ["app"]
    assert [line.partition(" ")[0] for line in made.left] == ["main.tf:2:"]


def test_a_reference_in_a_branch_that_may_be_taken_is_read(init):
    name = {"Fn::If": ["IsBig", "{{resolve:ssm:/host}}", "none"]}
    app = json.loads(template({"T": {"Type": "AWS::SNS::Topic", "Properties": {"DisplayName": name}}}, Size={}))
    app["Conditions"] = {"IsBig": {"Fn::Equals": [{"Ref": "Size"}, "big"]}}
    made = init({"app.json": json.dumps(app), "main.tf": 'data "aws_ssm_parameter" "host" { name = "/host" }'})
    assert [shared.source for shared in made.adoption.shared] == ["ssm: /host"]


def test_no_key_gets_a_name_that_would_bind_a_variable_with_hyphens(init):
    code = 'variable "db-host" { default = "a" }\ndata "aws_ssm_parameter" "db_host" { name = "/shop/host" }'
    assert init({"main.tf": code}).keys("dev") == {"ShopHost": "ssm:/shop/host"}
