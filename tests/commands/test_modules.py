"""`modules`, from an editable install. The wheel is in end_to_end/test_install.py."""

import re

import pytest

from bridge.commands import modules
from bridge.model.problems import BridgeError
from tests.support.project import execute
from tests.support.terraform import MODULES

FIRST = {"a/main.tf": b"one\n", "a/old.tf": b"old\n", "b/main.tf": b"same\n", "gone/main.tf": b"gone\n"}
SECOND = {"a/main.tf": b"two\n", "a/new.tf": b"new\n", "b/main.tf": b"same\n"}
RECORD = ".parambridge-modules.json"


@pytest.fixture
def copy(project, monkeypatch):
    """Runs the command of a release that has these files."""
    monkeypatch.chdir(project.folder)

    def run(files, force=False):
        monkeypatch.setattr(modules, "module_files", lambda: files)
        return {each.folder.name: each.changed for each in modules.copy_modules(project.folder, force=force)}

    return run


def refusals(project, call):
    before = project.files()
    with pytest.raises(BridgeError) as caught:
        call()
    assert project.files() == before
    return [problem.summary for problem in caught.value.problems]


def test_every_file_but_the_tests_is_copied_once(project):
    assert "wrote my mods (é)/snapshot: 5 files\n" in project.run("modules", "my mods (é)").stderr
    folder = project.folder / "my mods (é)"
    tracked = {name for name in execute(["git", "ls-files"], cwd=MODULES).stdout.split() if "/tests/" not in name}
    assert {name.partition("/")[2] for name in project.files()} == {*tracked, RECORD}
    assert all((folder / name).read_bytes() == (MODULES / name).read_bytes() for name in tracked if ".tf" in name)
    links = [
        page.parent / link
        for page in folder.glob("*/*.md")
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links and all(link.exists() for link in links)
    assert (
        "(`docs/reference/terraform.md` in parambridge's repository)" in (folder / "parameters/README.md").read_text()
    )
    times = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    assert "wrote" not in project.run("modules", "my mods (é)").stderr
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == times


def test_an_upgrade_updates_and_deletes_only_our_files(project, copy):
    copy(FIRST)
    mine = {"a/override.tf": b"mine", "c/main.tf": b"mine", "b/main.tf": b"same\r\n"}
    for name, data in {**mine, "a/main.tf": b"one\r\n"}.items():
        project.write(name, data)
    assert copy(SECOND) == {"a": 3, "b": 0, "gone": 1}
    assert project.files() == SECOND | mine | {RECORD: project.files()[RECORD]}
    assert not (project.folder / "gone").exists()


def test_an_edited_or_foreign_file_is_replaced_only_by_force(project, copy):
    copy(FIRST)
    for name in ("a/main.tf", "a/new.tf", "a/old.tf"):
        project.write(name, "mine")
    assert refusals(project, lambda: copy(SECOND)) == [
        "a/main.tf: this file was edited",
        "a/new.tf: parambridge did not write this file",
        "a/old.tf: this file was edited",
    ]
    copy(SECOND, force=True)
    assert project.files() == SECOND | {RECORD: project.files()[RECORD]}


def test_ours_are_not_mixed_into_a_module_of_the_same_name(project, copy):
    project.write("b/mine.tf", "mine")
    assert refusals(project, lambda: copy(FIRST)) == ["b: this folder holds a module that parambridge did not write"]


@pytest.mark.parametrize("record", ["<<<<<<<", "[]", '{"../x.tf": "0"}'])
def test_a_damaged_record_is_refused(project, copy, record):
    project.write(RECORD, record)
    assert refusals(project, lambda: copy(FIRST)) == [f"{RECORD}: the record of copied modules is damaged"]


def test_a_symbolic_link_is_not_replaced(project):
    link = project.folder / "modules/stack/main.tf"
    link.parent.mkdir(parents=True)
    link.symlink_to("absent.tf")
    said = project.run("modules", "modules", "--force", expect=2).stderr
    assert "modules/stack/main.tf: this is a symbolic link, which is not replaced" in said and link.is_symlink()
