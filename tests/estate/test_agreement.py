"""`graph`, `uses` and `lint` read one estate, so they agree with each other and with generation."""

import random
import re

import pytest

from bridge.commands.graph import build_graphs
from bridge.commands.uses import find_uses
from bridge.lock import Lock, render_lock
from bridge.manifest import load
from bridge.model.address import Address, Entry
from bridge.model.source_matching import plain_names
from bridge.run.session import Session
from bridge.run.settings import RunSettings
from tests.estate.test_edges import MAKER, OFF, TWO_STACKS, container, reading, taking
from tests.support.project import Project

LIVE = "version: 1\nenvironments:\n  prod: {regions: [us-east-1]}\n"
LOCKED = LIVE.replace("]}", "], locked: true}")
ONE_STACK = "stacks: {a: {template: a.yaml}}\n"
STACK_AND_ROOT = ONE_STACK + "terraform: {r: {dir: r, keys: []}}\n"
MAKES_PORT = 'resource "aws_ssm_parameter" "p" {\n name = "/app/port"\n %s\n}\n'
INCLUDE = "{'Fn::Transform': {Name: AWS::Include, Parameters: {Location: parts/name.yaml}}}"


def write(project, manifest, files):
    for name, text in {"params.yaml": manifest, **files}.items():
        project.write(name, text)


def write_lock(project, entries, keys):
    lock = Lock(
        account="111111111111",
        region="us-east-1",
        entries={Address.parse(address): entry for address, entry in entries.items()},
        keys={key: Address.parse(address) for key, address in keys.items()},
    )
    project.write("locks/prod.us-east-1.json", render_lock(lock))


def parameter(value):
    return Entry(type="String", version="1", value=value)


def rows(project):
    """Each row of `uses`, and its warnings."""
    (target,) = project.run("uses", "--format", "json").json["targets"]
    found = [
        (value["key"] or value["address"], use["key"], f"{use['file']}:{use['line']}", use["how"], use["pinned"])
        for value in target["values"]
        for use in value["uses"]
    ]
    return found, [warning["message"] for warning in target["unknown"]]


@pytest.mark.parametrize(
    ("environment", "unused", "unknown"),
    [(LIVE, [], ["Blue", "Green"]), (LOCKED, ["Green"], [])],
    ids=["live", "locked"],
)
def test_only_a_locked_environment_takes_a_name_from_its_lock(project, environment, unused, unknown):
    keys = "parameters: {Tint: /tint, Blue: /hosts/blue, Green: /hosts/green}\n"
    template = reading("!Sub '{{resolve:ssm:/hosts/${Tint}}}'", "Parameters: {Tint: {Type: String}}\n")
    write(project, environment + keys + ONE_STACK, {"a.yaml": template})
    write_lock(project, {"ssm:/tint": parameter("blue")}, {"Tint": "ssm:/tint"})

    report = project.run("uses", "--unused", "--format", "json", expect=len(unused)).json

    assert [[key["key"] for key in report[state]] for state in ("unused", "unknown")] == [unused, unknown]


def test_an_import_in_a_loop_is_a_row_for_each_round(project):
    template = (
        "Transform: AWS::LanguageExtensions\n"
        "Resources:\n"
        "  Fn::ForEach::Topics:\n"
        "    - Part\n"
        "    - [url, arn]\n"
        "    - T${Part}: {Type: AWS::SNS::Topic, Properties: {DisplayName: {'Fn::ImportValue': !Sub 'net-${Part}'}}}\n"
    )
    write(project, LIVE + ONE_STACK, {"a.yaml": template})

    assert rows(project) == ([(f"export:net-{part}", "a", "a.yaml:6", "import", False) for part in ("arn", "url")], [])


@pytest.mark.parametrize(
    ("code", "values", "is_pinned"),
    [
        ('data "aws_ssm_parameter" "p" { name = "/app/port" }', ["Port"], False),
        ('data "aws_ssm_parameter" "p" { name = "/app/port:2" }', ["Port"], True),
        ('data "aws_ssm_parameters_by_path" "p" { path = "/app" }', ["Port", "ssm_path:/app?recursive=false"], False),
        ('data "aws_cloudformation_export" "e" { name = "a-prod-url" }', ["export:a-prod-url"], False),
        (
            'data "aws_ssm_parameter" "p" { name = "/app/port" }\nprovider "aws" { region = "eu-west-1" }',
            ["ssm:/app/port?region=eu-west-1"],
            False,
        ),
    ],
)
def test_a_roots_own_data_source_is_a_row(project, code, values, is_pinned):
    write(project, LIVE + "parameters: {Port: /app/port}\n" + STACK_AND_ROOT, {"a.yaml": MAKER, "r/main.tf": code})

    assert rows(project) == ([(value, "r", "r/main.tf:1", "data_source", is_pinned) for value in values], [])


def test_a_remote_state_reads_the_key_of_that_state_alone(project):
    manifest = (
        "parameters: {Mine: {terraform_output: vpc, root: net}, Other: {terraform_output: vpc, state: 's3://b/k'}}\n"
        "terraform: {net: {dir: net, state: net/terraform.tfstate, keys: []}, r: {dir: r, keys: []}}\n"
    )
    code = (
        'data "terraform_remote_state" "n" {\n backend = "local"\n config = { path = "../net/terraform.tfstate" }\n}\n'
        "locals { both = [data.terraform_remote_state.n.outputs.vpc, data.terraform_remote_state.n.outputs.zone] }"
    )
    write(project, LIVE + manifest, {"net/main.tf": "", "r/main.tf": code})

    assert [row[0] for row in rows(project)[0]] == ["Mine", "terraform_output:zone?state=net/terraform.tfstate"]


@pytest.mark.parametrize(
    ("image", "is_pinned"),
    [("resolve:ssm:/ami", False), ("!Sub 'resolve:ssm:/${Name}:stable'", False), ("resolve:ssm:/ami:3", True)],
)
def test_ec2_reads_an_image_id_with_no_braces(project, image, is_pinned):
    template = (
        "Parameters: {Name: {Type: String, Default: ami}}\n"
        "Resources:\n  T:\n    Type: AWS::EC2::LaunchTemplate\n    Properties:\n      LaunchTemplateData:\n"
        f"        ImageId: {image}\n"
    )
    write(project, LOCKED + "parameters: {Ami: /ami}\n" + ONE_STACK, {"a.yaml": template})

    assert rows(project) == ([("Ami", "a", "a.yaml:7", "image_id", is_pinned)], [])


def test_what_a_local_include_reads_floats(project):
    part = "A: '{{resolve:ssm:/app/port}}'\nB: {'Fn::Sub': '{{resolve:ssm:/${Mode}/name}}'}\nC: !ImportValue x"
    files = {"a.yaml": reading(INCLUDE, OFF), "parts/name.yaml": part}
    write(project, LOCKED + "parameters: {Port: /app/port}\n" + ONE_STACK, files)

    assert rows(project) == (
        [
            ("Port", "a", "parts/name.yaml:1", "include", False),
            ("export:x", "a", "parts/name.yaml:3", "import", False),
            ("ssm:/a/name", "a", "parts/name.yaml:2", "include", False),
        ],
        [],
    )


def test_an_include_that_cannot_be_parsed_might_read_any_source(project):
    write(project, LIVE + ONE_STACK, {"a.yaml": reading(INCLUDE), "parts/name.yaml": "[ '{{resolve:ssm:/a}}'"})

    message = "stack a may read more in the references in parts/name.yaml: what AWS::Include brings in is not copied"
    assert rows(project) == ([], [message])


def test_a_reference_of_an_unknown_service_might_read_any_parameter(project):
    template = reading("!Sub '{{resolve:${Lookup}}}'", "Parameters: {Lookup: {Type: String}}\n")
    write(project, LIVE + "parameters: {Port: /app/port}\n" + ONE_STACK, {"a.yaml": template})

    report = project.run("uses", "--unused", "--format", "json").json

    assert (report["unused"], [key["key"] for key in report["unknown"]]) == ([], ["Port"])


def test_a_key_that_is_passed_as_a_reference_gives_one_edge(project):
    template = reading("!Ref Db", "Parameters: {Db: {Type: String, NoEcho: true}}\n")
    write(project, LOCKED + "parameters: {Db: {secret: app/db}}\n" + TWO_STACKS, {"a.yaml": MAKER, "b.yaml": template})
    arn = "arn:aws:secretsmanager:us-east-1:111111111111:secret:app/db-AbCdEf"
    write_lock(project, {"secret:app/db": Entry(type="Secret", version="a" * 32, arn=arn)}, {"Db": "secret:app/db"})

    (target,) = project.run("graph", "--all", "--format", "json").json["targets"]

    assert [(edge["name"], edge["line"]) for edge in target["edges"]] == [("app/db", 1)]


def test_an_edge_whose_name_has_a_hidden_part_is_a_row_without_that_part(project):
    template = reading("!Sub '{{resolve:ssm:/app/${Hidden}}}'", HIDDEN % "port")
    write(project, LIVE + "parameters: {Port: /app/port}\n" + TWO_STACKS, {"a.yaml": MAKER, "b.yaml": template})

    assert rows(project) == (
        [("ssm:/app/${...}", "b", "b.yaml:5", "reference", None)],
        ["stack b reads a name that is not known here, in {{resolve:ssm:/app/${Hidden}}}"],
    )


def test_a_new_parameter_under_a_path_is_a_row_though_another_key_names_it(project):
    keys = "parameters: {Port: /app/port, App: {ssm_path: /app}}\n"
    write(project, LOCKED + keys + TWO_STACKS, {"a.yaml": MAKER, "b.yaml": taking("AppPort")})
    entries = {"ssm_path:/app": Entry(type="Path", value=("/app/old",)), "ssm:/app/old": parameter("x")}
    write_lock(project, entries, {"App": "ssm_path:/app", "AppOld": "ssm:/app/old"})

    assert rows(project) == ([("Port", "b", "b.yaml:1", "parameter", None)], [])


def test_the_order_of_a_templates_warnings(project):
    declared = "Parameters: {Open: {Type: String}, Typed: {Type: 'AWS::SSM::Parameter::Value<String>'}}\n"
    names = "[!Sub '{{resolve:ssm:/${Open}}}', {'Fn::ImportValue': !Sub 'a${Open}'}, {'Fn::ImportValue': !Ref Open}]"
    write(project, LIVE + ONE_STACK, {"a.yaml": reading(names, declared)})

    assert [warning.partition(", in ")[2] for warning in rows(project)[1]] == [
        "the parameter Typed",
        "Fn::ImportValue ${Open}",
        "Fn::ImportValue a${Open}",
        "{{resolve:ssm:/${Open}}}",
    ]


def test_a_container_takes_no_version_of_a_parameter(project):
    write(project, LIVE + ONE_STACK, {"a.yaml": container("'/app/port:3'")})

    assert rows(project) == ([("ssm:/app/port:3", "a", "a.yaml:1", "value_from", False)], [])


def warnings(project, *paths):
    """Those of `graph`. `lint` must give the same, and neither may fail for them."""
    found = project.run("graph", "--all").stderr
    assert project.run("lint", *paths, "--format", "json").stderr == found
    return found


@pytest.mark.parametrize("paths", [(), ("a.yaml",)])
def test_two_that_make_one_parameter_are_a_warning(project, paths):
    write(project, LIVE + STACK_AND_ROOT, {"a.yaml": MAKER, "r/main.tf": MAKES_PORT % ""})

    assert warnings(project, *paths) == (
        "warning: a.yaml:3: stack a makes ssm /app/port, and so does root r (r/main.tf:1)\n"
        "  fix: make it in one of them, and read it in the other\n"
    )


@pytest.mark.parametrize(
    "code",
    [
        MAKES_PORT % "count = 0",
        MAKES_PORT % "count = var.unknown" + 'variable "unknown" {}',
        MAKES_PORT % "" + 'provider "aws" { region = "eu-west-1" }',
        'resource "aws_secretsmanager_secret_version" "v" { secret_id = "app/db" }',
        'module "a" {\n source = "../modules/stack"\n env = "prod"\n stack = "a"\n}',
    ],
)
def test_what_is_not_made_twice(project, code):
    write(project, LIVE + STACK_AND_ROOT, {"a.yaml": MAKER, "r/main.tf": code})

    assert warnings(project) == ""


def test_lint_tells_only_the_conflicts_of_the_templates_that_it_checks(project):
    manifest = LIVE + TWO_STACKS + "terraform: {r: {dir: r, keys: []}}\n"
    files = {"a.yaml": MAKER, "b.yaml": reading("!ImportValue a-prod-url"), "r/main.tf": MAKES_PORT % ""}
    write(project, manifest, files)

    assert project.run("lint", "b.yaml", "--format", "json").stderr == ""


SWITCHED_OFF = OFF + reading("x") + "Outputs: {Url: {Condition: B, Value: x, Export: {Name: shop-url}}}\n"


@pytest.mark.parametrize(
    ("exporter", "export", "why"),
    [
        (MAKER, "a-prod-arn", "it is named after stack a, which has no such export"),
        (MAKER, "a-prod:queue-arn", "it is named after stack a, which has no such export"),
        (MAKER, "us-east-1-prod-a-VpcId", "it is named after stack a, which has no such export"),
        (
            MAKER.replace("-url", "-queue-url"),
            "a-prod-queue-arn",
            "it is named after stack a, which has no such export",
        ),
        (MAKER, "a-url", "it is named after stack a, which exports a-prod-url"),
        (SWITCHED_OFF, "shop-url", "stack a has it under a condition that is false in prod"),
    ],
)
def test_an_import_that_a_stack_no_longer_exports_is_a_warning(project, exporter, export, why):
    write(project, LIVE + TWO_STACKS, {"a.yaml": exporter, "b.yaml": reading(f"!ImportValue '{export}'")})

    assert warnings(project) == (
        f"warning: b.yaml:4: stack b reads the export {export}, which nobody makes: {why}\n"
        "  fix: export it from stack a, or stop reading it\n"
    )


@pytest.mark.parametrize(
    "export", ["a-prod-url", "network-VpcId", "a-prod-network-VpcId", "a-dev-url", "prod-url", "b-prod-url"]
)
def test_an_export_that_is_made_here_or_may_be_made_elsewhere_is_no_warning(project, export):
    write(project, LIVE + TWO_STACKS, {"a.yaml": MAKER, "b.yaml": reading(f"!ImportValue {export}")})

    assert warnings(project) == ""


HIDDEN = "Parameters: {Hidden: {Type: String, NoEcho: true, Default: %s}}\n"
# Each of these reads what deployment N makes. A stack's gives its template, and a root's its code and its `keys`.
STACK_READERS = [
    reading("!ImportValue url-N"),
    reading("!GetStackOutput {StackName: dN-prod, OutputName: Url}"),
    reading("!GetStackOutput {StackName: dN-prod, OutputName: !Ref Open}", "Parameters: {Open: {Type: String}}\n"),
    reading("'{{resolve:ssm:/dN/port}}'"),
    reading("!Sub '{{resolve:ssm:/dN/${Hidden}}}'", HIDDEN % "port"),
    reading("{'Fn::ImportValue': !Sub '${Hidden}-N'}", HIDDEN % "url"),
    reading("!Sub '{{resolve:ssm:/dN/${AWS::AccountId}:2}}'"),
    reading("'{{resolve:secretsmanager:arn:aws:secretsmanager:us-east-1:111111111111:secret:dN/db-AbCdEf}}'"),
    reading("!If [B, !ImportValue url-N, '{{resolve:ssm:/dN/port}}']", OFF.replace(", Default: a", "")),
    reading(INCLUDE.replace("name.yaml", "N.yaml")),
    container("/dN/port"),
    container("!Sub 'arn:aws:secretsmanager:us-east-1:${AWS::AccountId}:secret:dN/db:password::'"),
    taking("Typed", "Type: 'AWS::SSM::Parameter::Value<String>', Default: /dN/port"),
    taking("NameN", "Type: 'AWS::SSM::Parameter::Value<String>'"),
    taking("PortN"),
    taking("PathNPort"),
    taking("DbN"),
    taking("BootN"),
    "Resources: {L: {Type: AWS::EC2::LaunchTemplate, Properties: {ImageId: 'resolve:ssm:/dN/port'}}}",
    "Resources: {'Fn::ForEach::L': [X, [url], {'T${X}': {Properties: {Y: !ImportValue {'Fn::Sub': '${X}-N'}}}}]}",
]
ROOT_READERS = [
    ('data "aws_ssm_parameter" "p" { name = "/dN/port" }', ""),
    ('data "aws_ssm_parameters_by_path" "p" { path = "/dN" }', ""),
    ('data "aws_cloudformation_export" "e" { name = "url-N" }', ""),
    ('data "aws_cloudformation_stack" "s" { name = "dN-prod" }', ""),
    ('ephemeral "aws_secretsmanager_secret_version" "s" { secret_id = "dN/db" }', ""),
    ('data "terraform_remote_state" "n" {\n backend = "local"\n config = { path = "../dN/terraform.tfstate" }\n}', ""),
    ('locals { c = [{ valueFrom = "/dN/port" }] }', ""),
    ('module "p" {\n source = "../modules/parameters"\n env = "prod"\n keys = ["DbN"]\n}', ""),
    ('module "s" {\n source = "../modules/stack"\n env = "prod"\n stack = "reads0"\n}', ""),
    ('output "o" { value = module.p.values["PortN"] }', "PortN"),
    ("", "'PathN*'"),
    ("", "BootN"),
]
STACK_MAKES = """
  Port: {Type: AWS::SSM::Parameter, Properties: {Name: /dN/port}}
  Own: {Type: AWS::SSM::Parameter, Properties: {Name: !Sub '/dN/${AWS::AccountId}'}}
  Secret: {Type: AWS::SecretsManager::Secret, Properties: {Name: dN/db}}
Outputs: {Url: {Value: x, Export: {Name: url-N}}}
"""
ROOT_MAKES = """
resource "aws_ssm_parameter" "port" { name = "/dN/port" }
resource "aws_secretsmanager_secret" "db" { name = "dN/db" }
"""
KEYS = """
  PortN: /dN/port
  NameN: {value: /dN/port}
  PathN: {ssm_path: /dN}
  DbN: {secret: dN/db}
  BootN: {user_data: bootN.sh}"""


def numbered(text, number):
    """Put the number in the place of each N that is no part of a word such as `Name` or `SNS`."""
    return re.sub(r"(?<![A-Z])N(?![a-z])", str(number), text)


def write_estate(project, chance, size=12):
    """Each deployment makes its own things, and reads those of another in one of the ways."""
    stacks, roots, files = [], [], {}
    for own in range(size):
        other = chance.randrange(size)
        files[f"boot{own}.sh"] = numbered("#!/bin/sh\necho {{ bridge.PortN }}\n", own)
        files[f"parts/{own}.yaml"] = numbered("Text: '{{resolve:ssm:/dN/port}}'", own)
        if own == 0 or chance.random() < 0.6:
            template = numbered(chance.choice(STACK_READERS), other)
            makes = numbered(STACK_MAKES, own)
            if chance.random() < 0.3:  # the read is in a nested stack
                files[child := f"child{own}.yaml"] = template
                template = (
                    f"Resources: {{C: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: {child}}}}}}}"
                )
            files[f"makes{own}.yaml"], files[f"d{own}.yaml"] = f"Resources:{makes}", template
            stacks += [f"d{own}: {{template: makes{own}.yaml}}", f"reads{own}: {{template: d{own}.yaml}}"]
        else:
            code, keys = (numbered(text, other) for text in chance.choice(ROOT_READERS))
            files[f"d{own}/main.tf"] = code + numbered(ROOT_MAKES, own)
            if chance.random() < 0.2:
                files[f"d{own}/terragrunt.hcl"] = f'dependencies {{ paths = ["../d{other}"] }}'
            roots.append(f"d{own}: {{dir: d{own}, state: d{own}/terraform.tfstate, keys: [{keys}]}}")
    keys = "".join(numbered(KEYS, own) for own in range(size))
    manifest = f"parameters:{keys}\nstacks: {{{', '.join(stacks)}}}\nterraform: {{{', '.join(roots)}}}\n"
    write(project, LOCKED + manifest, files)
    if chance.random() < 0.5:  # a lock from before the parameters under the paths were made
        entries, keys = {}, {}
        for own in range(size):
            entries[f"ssm_path:/d{own}"] = Entry(type="Path", value=(f"/d{own}/old",))
            entries[f"ssm:/d{own}/old"] = parameter("x")
            keys |= {f"Path{own}": f"ssm_path:/d{own}", f"Path{own}Old": f"ssm:/d{own}/old"}
        write_lock(project, entries, keys)


def is_row_of(edge, value, is_listed):
    address = value.address
    if address is None or not any(use.reader == edge.consumer for use in value.uses):
        return False
    if edge.kind == "dependency":
        return address == Address("dependency", edge.producer.key)
    if re.search(r"\$\{(Hidden|Open)\}", edge.name):  # the name is not all shown, so only its place tells
        return (edge.at.file, edge.at.line) in {(use.at.file, use.at.line) for use in value.uses}
    name = re.sub(r"\$\{(AWS::AccountId|account)\}", "*", edge.name).removesuffix(":password::")
    if address.is_path:
        # Where the lock lists a path's parameters, the path has their rows, which do not stand for one that it lacks.
        return edge.kind == "ssm" and address.holds(name) and not (value.key and is_listed)
    names = {re.sub("[0-9]{12}", "*", plain) for plain in plain_names(Address(edge.kind, name))}
    return address.kind == edge.kind and any(re.sub("[0-9]{12}", "*", plain) in names for plain in plain_names(address))


def test_every_edge_of_graph_is_a_row_of_uses(project):
    kinds = set()
    for seed in range(20):
        (project.folder / str(seed)).mkdir()
        write_estate(estate := Project(project.folder / str(seed)), random.Random(seed))
        session = Session(load(estate.folder / "params.yaml"), RunSettings(frozen=True))
        targets = session.manifest.targets()

        (graph,), (uses,) = build_graphs(session, targets, None), find_uses(session, targets, ())

        is_listed = (estate.folder / "locks").exists()
        missing = [edge for edge in graph.edges if not any(is_row_of(edge, value, is_listed) for value in uses.values)]
        assert missing == [], seed
        kinds |= {(edge.consumer.kind, edge.kind) for edge in graph.edges}
    shared = {
        (consumer, kind) for consumer in ("stack", "root") for kind in ("ssm", "secret", "export", "stack_output")
    }
    assert kinds == shared | {("root", "terraform_output"), ("root", "dependency")}


def test_an_export_that_another_environment_of_the_account_makes_is_no_warning(project):
    environments = ", ".join(f"{env}: {{regions: [us-east-1], account: '111111111111'}}" for env in ("prod", "shared"))
    manifest = (
        f"version: 1\nenvironments: {{{environments}}}\nparameters: {{Mode: {{value: '${{env}}'}}}}\n{TWO_STACKS}"
    )
    exporter = SWITCHED_OFF.replace("Mode, b", "Mode, shared")
    write(project, manifest, {"a.yaml": exporter, "b.yaml": reading("!ImportValue shop-url")})

    assert warnings(project) == ""
