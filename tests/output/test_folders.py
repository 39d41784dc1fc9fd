"""Only what we wrote is deleted, and nothing is written outside the output and lock folders."""

import hashlib
import json
from pathlib import Path

import pytest

from bridge.commands.generate import GenerateRequest, generate
from bridge.manifest import load
from bridge.model.problems import BridgeError
from bridge.run.session import Session

FOLDER = "build/dev/us-east-1"
RECORD = f"{FOLDER}/.parambridge.json"
LEAF = "Resources:\n  Topic: {Type: AWS::SNS::Topic}\n"


def parent_of(**children):
    stacks = (
        f"  {json.dumps(name)}: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: {path}}}}}\n"
        for name, path in children.items()
    )
    return LEAF + "".join(stacks)


def write_estate(project, *, env="dev", region="us-east-1", stack="app", root="net"):
    manifest = {
        "version": 1,
        "environments": {env: {"regions": [region]}},
        "stacks": {stack: {"template": "t.yaml"}},
        "terraform": {root: {"dir": "."}},
    }
    project.write("params.yaml", json.dumps(manifest))
    project.write("t.yaml", LEAF)


def generate_all(project):
    manifest = load(project.folder / "params.yaml")
    generate(Session(manifest), manifest.targets(), GenerateRequest(), is_all=True)


def claim(project, name, content):
    record = json.loads(project.read(RECORD))
    record["../../../params.yaml"]["stack gone"] = {name: hashlib.sha256(content).hexdigest()[:16]}
    project.write(RECORD, json.dumps(record))


def test_the_copies_of_a_removed_child_go_with_their_folders(project):
    write_estate(project)
    project.write("t.yaml", parent_of(Db="db.yaml", Web="leaf.yaml"))
    project.write("db.yaml", parent_of(Alarms="leaf.yaml"))
    project.write("leaf.yaml", LEAF)
    generate_all(project)
    nested = project.folder / FOLDER / "app/nested"
    assert (nested / "Db/nested/Alarms/template.yaml").is_file()
    project.write("t.yaml", parent_of(Web="leaf.yaml"))
    generate_all(project)
    assert sorted(path.relative_to(nested).as_posix() for path in nested.rglob("*")) == ["Web", "Web/template.yaml"]


@pytest.mark.parametrize("what", ["env", "region", "stack", "root", "child"])
@pytest.mark.parametrize("name", ["..", "../../../../out", "ABSOLUTE", "a/b", "a\\b", ".", "a\n"])
def test_a_name_that_would_lead_out_is_refused(project, tmp_path, what, name):
    name = name.replace("ABSOLUTE", str(tmp_path / "out"))
    write_estate(project, **({} if what == "child" else {what: name}))
    if what == "child":
        project.write("t.yaml", parent_of(**{name: "leaf.yaml"}))
        project.write("leaf.yaml", LEAF)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(BridgeError, match=r"is not (a )?valid|must be a region"):
        generate_all(project)
    assert set(tmp_path.rglob("*")) == before


def test_a_child_from_above_the_project_is_copied_below_its_stack(project, tmp_path):
    write_estate(project)
    (tmp_path / "leaf.yaml").write_text(LEAF)
    project.write("t.yaml", parent_of(Db="../leaf.yaml"))
    generate_all(project)
    assert project.read(f"{FOLDER}/app/nested/Db/template.yaml") == LEAF
    assert sorted(path.name for path in tmp_path.iterdir()) == ["leaf.yaml", "project"]


@pytest.mark.parametrize(
    "name", ["../../../mine", "ABSOLUTE", "../../../link", "../../../empty/../build/dev/us-east-1/note", "a\0"]
)
def test_a_record_that_names_a_file_elsewhere_is_refused(project, name):
    write_estate(project)
    generate_all(project)
    mine, note = project.write("mine", "mine"), project.write(f"{FOLDER}/note", "mine")
    (project.folder / "link").symlink_to(note)
    (project.folder / "empty").mkdir()
    claim(project, name.replace("ABSOLUTE", str(mine)), b"mine")
    before = set(project.folder.rglob("*"))
    with pytest.raises(BridgeError, match="the record of generated files is damaged"):
        generate_all(project)
    assert set(project.folder.rglob("*")) == before


@pytest.mark.parametrize("name", ["out/mine", "loop", "", "x" * 5000, "\ud800"], ids=range(5))
def test_a_recorded_name_that_is_no_file_of_ours_is_forgotten(project, name):
    write_estate(project)
    generate_all(project)
    project.write("elsewhere/mine", "mine")
    (project.folder / FOLDER / "out").symlink_to(project.folder / "elsewhere")
    (project.folder / FOLDER / "loop").symlink_to("loop")
    before = project.files()
    claim(project, name, b"mine")
    generate_all(project)
    assert project.files() == before


@pytest.mark.parametrize("text", ["", "[]", '{"a": {"b": []}}', "[" * 100_000], ids=range(4))
def test_a_damaged_record_is_refused(project, text):
    write_estate(project)
    project.write(RECORD, text)
    with pytest.raises(BridgeError, match="the record of generated files is damaged"):
        generate_all(project)


def test_a_link_in_a_staged_files_place_is_not_written_through(project):
    write_estate(project)
    mine = project.write("mine", "mine")
    (project.folder / FOLDER / "app").mkdir(parents=True)
    Path(project.folder, FOLDER, "app", ".params.json.parambridge-tmp").symlink_to(mine)
    generate_all(project)
    assert (project.read("mine"), project.parameters("app", "dev")) == ("mine", {})
