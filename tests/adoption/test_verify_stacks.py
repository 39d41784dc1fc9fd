"""A manifest, as init wrote it or as someone edited it, is compared with the repository's own files."""

import pytest

from bridge.adoption.draft import ManifestDraft
from bridge.adoption.repository import GivenTargets, read_repository
from bridge.adoption.verify.comparisons import Agreement
from bridge.adoption.verify.stacks import compare_stacks
from bridge.commands.init import verify as verify_folder
from bridge.document import parse_document
from bridge.manifest.loading import from_document
from tests.adoption.test_sam_and_git_sync import section
from tests.adoption.test_stacks import TYPED, nested, template, values

FILES = {
    "api/template.yaml": template(Size={"Default": "small"}, Host={"Type": TYPED}, Password={"NoEcho": True}),
    "api/samconfig.toml": section(
        "prod", stack_name="shop", region="eu-west-1", parameter_overrides="Size=large Host=/host Password=hunter2"
    ),
    "config/config.yaml": "project_code: shop\nregion: eu-west-1",
    "templates/queue.yaml": template(Vpc={}, Delay={"Default": "0"}),
    "config/prod/jobs.yaml": "template_path: queue.yaml\nparameters: {Vpc: !stack_output_external net::A, Delay: 5}",
    "config/prod/mail.yaml": "template_path: queue.yaml\nparameters: {Vpc: vpc-1}",
}
KEYS, SAMCONFIG = "\nparameters:\n", "    parameter_file: api/samconfig.toml\n"


@pytest.fixture
def verify(init, project):
    def run(*edits, files=FILES):
        text = init(files).text
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        manifest = from_document(parse_document(text, project.folder / "params.yaml"))
        found = list(
            compare_stacks(manifest, ManifestDraft(read_repository(project.folder, GivenTargets(), []), []).stacks)
        )
        assert "hunter2" not in repr(found)
        return found

    return run


def rows(found, outcome):
    return [(each.consumer, each.name, each.in_files, each.in_manifest) for each in found if each.outcome is outcome]


def test_what_init_wrote_is_the_same(verify):
    found = verify()
    assert {each.outcome for each in found} == {Agreement.SAME}
    assert [row[1:3] for row in rows(found, Agreement.SAME) if row[0] != "mail"] == [
        ("(region)", "eu-west-1"),
        ("(deployed name)", "shop"),
        ("Size", "large"),
        ("Host", "/host"),
        ("Password", None),
        ("(region)", "eu-west-1"),
        ("(deployed name)", "shop-prod-jobs"),
        ("Vpc", "stack_output:net.A"),
        ("Delay", "5"),
    ]


def test_renamed_stacks_are_found_by_template_and_deployed_name(verify):
    found = verify(("  api:", "  a:"), ("  jobs:", "  b:"), ("  mail:", "  jobs:"))
    assert ({each.outcome for each in found}, {each.consumer for each in found}) == (
        {Agreement.SAME},
        {"a", "b", "jobs"},
    )


@pytest.mark.parametrize(
    ("old", "new", "differences"),
    [
        (KEYS, KEYS + "  Size: {value: tiny}\n", [("api", "Size", "large", "tiny")]),
        (KEYS, KEYS + "  size: /size\n", [("api", "Size", "large", "ssm:/size")]),
        (KEYS, KEYS + "  Delay: {value: '9'}\n", [("mail", "Delay", "0", "9")]),
        (KEYS, KEYS + "  Password: {value: hunter22}\n", [("api", "Password", None, None)]),
        ("Host: /host", "Host: /other", [("api", "Host", "/host", "/other")]),
        ("Host: /host", "Host: {ssm: /host, label: old}", [("api", "Host", "/host", "ssm:/host?label=old")]),
        ("net.A", "net.B", [("jobs", "Vpc", "stack_output:net.A", "stack_output:net.B")]),
        ('      Delay: {value: "5"}\n', "", [("jobs", "Delay", "5", "0")]),
        (SAMCONFIG, SAMCONFIG + "    name: other\n", [("api", "(deployed name)", "shop", "other")]),
        (SAMCONFIG, SAMCONFIG + "    config_env: gone\n", [("api", "(stack)", None, None)]),
        (SAMCONFIG, "    name: shop\n", [("api", "Size", "large", "small"), ("api", "Password", None, None)]),
        (SAMCONFIG, SAMCONFIG + "    environments: []\n", [("api", "(stack)", None, None)]),
        ("  api:\n    template: api/template.yaml\n" + SAMCONFIG, "", [("api", "(stack)", None, None)]),
        ("api/template.yaml", "other.yaml", [("api", "(template)", "api/template.yaml", "other.yaml")]),
        (
            "[eu-west-1]",
            "[eu-west-1, us-east-1]",
            [(stack, "(region)", "eu-west-1", "us-east-1") for stack in ("api", "jobs", "mail")],
        ),
    ],
)
def test_an_edit_that_changes_a_deploy_is_a_difference(verify, old, new, differences):
    assert rows(verify((old, new)), Agreement.DIFFERS) == differences


def test_another_region_is_a_difference(verify):
    assert ("api", "(region)", "eu-west-1", "us-east-1") in rows(
        verify(("[eu-west-1]", "[us-east-1]")), Agreement.DIFFERS
    )


def test_a_placeholder_region_may_be_corrected(verify):
    found = verify(("[us-east-1]", "[eu-west-2]"), files={"app.json": template(A={}), "prod.json": values(A="a")})
    assert [(each.region, each.name, each.outcome) for each in found] == [("eu-west-2", "A", Agreement.SAME)]


@pytest.mark.parametrize(("key", "name"), [("Password: {secret: db}", "Password"), ("Si: {ssm_path: /a}", "Size")])
def test_what_only_aws_could_tell_is_unknown(verify, key, name):
    found = verify((KEYS, f"{KEYS}  {key}\n"))
    assert [(each.name, each.outcome) for each in found if each.outcome is not Agreement.SAME] == [
        (name, Agreement.UNKNOWN)
    ]


def test_a_stack_that_was_left_out_must_not_come_back_with_its_default(verify):
    files = FILES | {"config/prod/mail.yaml": "template_path: queue.yaml\nparameters: {Vpc: a, Delay: !date ''}"}
    assert rows(verify(files=files), Agreement.UNKNOWN) == [("mail", "(stack)", None, None)]
    assert rows(verify(("    environments: []\n", ""), files=files), Agreement.DIFFERS) == [
        ("mail", "Delay", None, "0")
    ]


@pytest.mark.parametrize(
    ("url", "old", "new", "before"),
    [
        ("v2", "Db: v2/db.json", "Db: v2/other.json", "v2/db.json"),
        ("v1", "template: app.json\n", "template: app.json\n    nested: {Db: v2/other.json}\n", "db.json"),
    ],
)
def test_another_source_for_a_child_is_a_difference(verify, url, old, new, before):
    files = {"app.json": template({"Db": nested(f"https://b.s3.amazonaws.com/{url}/db.json")})}
    found = verify((old, new), files=files | {"v2/db.json": template(), "v2/other.json": template()})
    assert rows(found, Agreement.DIFFERS) == [("app", "(nested Db)", before, "v2/other.json")]


def test_a_config_that_can_no_longer_be_read_is_unknown(init, project):
    files = {name: FILES[name] for name in ("config/config.yaml", "templates/queue.yaml", "config/prod/mail.yaml")}
    files["config/prod/jobs.yaml"] = FILES["config/prod/mail.yaml"] + "\nregion: us-east-1"
    project.write("params.yaml", init(files).text)
    project.write("config/prod/jobs.yaml", "{% if true %}\n{% endif %}")
    found = verify_folder(project.folder)
    assert (rows(found, Agreement.DIFFERS), rows(found, Agreement.UNKNOWN)) == ([], [("jobs", "(stack)", None, None)])


def test_a_declared_key_is_certain_even_if_a_path_could_have_its_name(verify):
    found = verify((KEYS, KEYS + "  Ho: {ssm_path: /ho}\n  Si: {ssm_path: /si}\n"))
    assert {row.name: row.outcome for row in found if row.name in ("Host", "Size")} == {
        "Host": Agreement.SAME,
        "Size": Agreement.UNKNOWN,
    }
