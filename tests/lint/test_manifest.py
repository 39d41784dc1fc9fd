"""Templates that a manifest pins."""

import pytest

from bridge.model.problems import BridgeError
from tests.lint.samples import (
    LABELLED,
    OWN_PARAMETER,
    UNVERSIONED,
    create_only,
    holding,
    ids,
    manifest,
    nesting,
    places,
)

APP = "Parameters:\n  App: {Type: String}\n"
NAMED_BY_APP = "!Sub '{{resolve:ssm:/${App}/host:stable}}'"
SPLIT = "!Split [',', '{{resolve:ssm:/app/ips}}']"
SECRET = "'{{resolve:secretsmanager:app/db:SecretString:pw}}'"
ONLY_IF_ON = APP + "Conditions:\n  On: !Equals [!Ref App, 'on']\n"
REPLACES = "a new text in R.TopicName can replace the resource"
UNPINNED = "it is listed under the stack's `unpinned`"


@pytest.mark.parametrize(
    ("template", "stack", "keys"),
    [
        (holding(UNVERSIONED), "", ""),
        (holding(LABELLED), "", ""),
        (holding(SPLIT), "", ""),
        (holding(SECRET), "", "Db: {secret: app/db}"),
        (holding("!Sub '{{resolve:secretsmanager:${App}/db}}'", before=APP), "", "Db: {secret: app/db}"),
        (create_only(LABELLED), "pinned: ['/app/*']", ""),
        (holding(NAMED_BY_APP, before=APP), "", "App: /app/name"),
        (holding(NAMED_BY_APP, before=APP), "", ""),  # App comes from --set
        (holding(NAMED_BY_APP, before=APP), "unpinned: [/other/host]", "App: {value: app}"),
        (create_only(NAMED_BY_APP, before=APP), "pinned: [/app/host]", "App: /app/name"),
        (holding("!Sub ['{{resolve:ssm:${N}:stable}}', {N: !ImportValue name}]"), "", ""),
        (holding(f"!If [On, {LABELLED}, x]", before=ONLY_IF_ON), "", "App: /app/name"),
    ],
)
def test_what_pinning_cures_is_not_reported(project, lint, template, stack, keys):
    project.write("t.yaml", template)
    project.write("params.yaml", manifest(stack, keys))
    linted = lint()
    assert (linted.findings, linted.floating, linted.problems) == ([], [], [])
    assert lint("t.yaml", use_manifest=False).findings


@pytest.mark.parametrize(
    ("template", "stack", "keys", "rule", "ending"),
    [
        (create_only(LABELLED), "", "", "label", f"dev, because {REPLACES}"),
        (holding(LABELLED), "unpinned: ['/app/*']", "", "label", f"dev, because {UNPINNED}"),
        (holding(SPLIT), "unpinned: ['/app/*']", "", "split", f"dev, because {UNPINNED}"),
        (
            holding(NAMED_BY_APP, before=APP),
            "unpinned: [/prod/host]",
            "App: {value: '${env}'}",
            "label",
            f"prod, because {UNPINNED}",
        ),
        (holding(LABELLED) + OWN_PARAMETER, "", "", "label", "dev, because the stack itself creates it, as Made"),
        (
            create_only(f"!If [On, {LABELLED}, x]", before=ONLY_IF_ON),
            "",
            "App: /app/name",
            "label",
            f"dev, because {REPLACES}",
        ),
        (
            holding(SPLIT),
            "",
            "Ips: {ssm: /app/ips, sensitive: true}",
            "split",
            "dev, because it is secret, so its value cannot stand in the copy",
        ),
    ],
)
def test_what_would_fail_to_deploy_is_reported(project, findings, template, stack, keys, rule, ending):
    project.write("params.yaml", manifest(stack, keys))
    [finding] = findings(template)
    assert (finding.rule.id, finding.message.partition("; ")[2]) == (rule, f"stack app skips it in {ending}")
    assert "`stacks`" not in finding.fix


def test_a_secret_under_split_and_other_rules_stay(project, findings):
    project.write("params.yaml", manifest(keys="Db: {secret: app/db}"))
    assert ids(findings(holding(f"!Split [',', {SECRET}]"))) == ["split"]
    assert ids(findings(holding("'{{resolve:ssm-secure:/app/token}}'"))) == ["secure-property"]


@pytest.mark.parametrize(
    ("template", "stack", "keys", "reason"),
    [
        (create_only(UNVERSIONED), "", "", f"{REPLACES}; to pin it, list it under `pinned`"),
        (holding(UNVERSIONED), "unpinned: ['/app/*']", "", UNPINNED),
        (holding(SECRET), "pin_secrets: false", "", "the stack has `pin_secrets: false`, and no key names this secret"),
        (holding(SECRET), "", "Db: {secret: app/db, pin: false}", "its entry has `pin: false`"),
    ],
)
def test_what_only_floats_is_listed_apart(project, lint, template, stack, keys, reason):
    project.write("t.yaml", template)
    project.write("params.yaml", manifest(stack, keys))
    linted = lint()
    assert (linted.findings, [each.reason for each in linted.floating]) == ([], [reason])


def test_children_and_every_environment_count_as_pinned(project, lint):
    project.write("params.yaml", manifest(template="cfn/${env}.yaml"))
    project.write("cfn/dev.yaml", holding(LABELLED))
    project.write("cfn/prod.yaml", nesting("parts/child.yaml"))
    project.write("cfn/parts/child.yaml", nesting("../leaf.yaml"))
    project.write("cfn/leaf.yaml", holding(LABELLED))
    project.write("cfn/stray.yaml", holding(LABELLED))
    assert places(lint(".").findings) == [("stray.yaml", 5, "label")]
    assert lint("cfn/parts/../leaf.yaml").findings == []
    assert [path.name for path in lint().templates] == ["dev.yaml", "leaf.yaml", "child.yaml", "prod.yaml"]


def test_a_label_that_reaches_a_childs_create_only_property(project, findings):
    project.write("params.yaml", manifest())
    project.write("child.yaml", create_only("!Ref App", before=APP))
    [finding] = findings(nesting("child.yaml", f"{{App: {LABELLED}}}"))
    assert finding.message.partition("because ")[2].startswith(REPLACES)


def test_a_circle_of_nested_stacks_ends(project, findings):
    project.write("params.yaml", manifest())
    assert findings(nesting("t.yaml", f"{{App: {LABELLED}}}")) == []


def test_a_manifest_is_found_above_the_template(project, lint):
    project.write("infra/params.yaml", manifest(template="cfn/t.yaml"))
    project.write("infra/cfn/t.yaml", holding(LABELLED))
    assert lint("infra/cfn/t.yaml").findings == []


def test_a_named_manifest_is_the_only_one(project, lint, monkeypatch):
    project.write("params.yaml", manifest())
    project.write("other.yaml", manifest(template="u.yaml"))
    project.write("t.yaml", holding(LABELLED))
    project.write("u.yaml", holding(LABELLED))
    assert places(lint(".", manifest="other.yaml").findings) == [("t.yaml", 5, "label")]
    monkeypatch.setenv("PARAMBRIDGE_MANIFEST", "other.yaml")
    assert places(lint(".").findings) == [("t.yaml", 5, "label")]


def test_another_tools_params_file_is_no_manifest(project, findings):
    project.write("params.yaml", "train: {epochs: 3}\n")
    assert ids(findings(holding(LABELLED))) == ["label"]


def test_a_broken_manifest_holds_back_only_what_it_could_cure(project, lint):
    project.write("params.yaml", manifest("unpined: []"))
    project.write("t.yaml", holding("'{{resolve:ssm:/a}} {{resolve:sm:/b}}'"))
    linted = lint("t.yaml")
    assert ids(linted.findings) == ["malformed"]
    assert [str(each.at) for each in linted.problems] == ["params.yaml:8"]


@pytest.mark.parametrize(
    ("template", "summary"),
    [
        ("t.yaml", "params.yaml:6: cannot read t.yaml: No such file or directory"),
        (
            "${account}.yaml",
            "params.yaml:6: the template of stack app depends on the account, and lint does not ask AWS",
        ),
    ],
)
def test_a_manifests_template_that_cannot_be_found(project, lint, template, summary):
    project.write("params.yaml", manifest(template=template))
    assert {each.summary for each in lint().problems} == {summary}


def test_nothing_to_lint(project, lint):
    with pytest.raises(BridgeError, match="no file is named, and no manifest lists any"):
        lint()
    project.write("params.yaml", manifest().partition("stacks")[0])
    with pytest.raises(BridgeError, match="no file is named, and the manifest has no stacks"):
        lint()
