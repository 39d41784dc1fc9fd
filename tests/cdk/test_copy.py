"""What the copy of an assembly holds."""

import errno
import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from bridge.model.problems import BridgeError
from tests.support.cdk import cdk


def uploads(folder, stack):
    """Each file that the CLI would upload, by its key."""
    files = json.loads((folder / f"{stack}.assets.json").read_text())["files"].values()
    return {to["objectKey"]: folder / each["source"]["path"] for each in files for to in each["destinations"].values()}


def top_key(folder, stack):
    artifact = json.loads((folder / "manifest.json").read_text())["artifacts"][stack]
    return artifact["properties"]["stackTemplateAssetObjectUrl"].split("/", 3)[3]


def reached(folder, key):
    """The templates that CloudFormation would fetch, starting from one key."""
    text = uploads(folder, "Web")[key].read_text()
    found = {key: text}
    for resource in json.loads(text)["Resources"].values():
        if url := resource["Properties"].get("TemplateURL"):
            child = url["Fn::Join"][1][-1][1:]
            found |= reached(folder, child)
            assert (folder / resource["Metadata"]["aws:asset:path"]).read_text() == found[child]
    return found


def state(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def code_of(app):
    return next(path for path in uploads(app.copy, "Base").values() if path.is_dir())


def set_code_path(app, path):
    def change(data):
        next(each for each in data["files"].values() if each["source"]["packaging"] == "zip")["source"]["path"] = path

    app.edit("Base.assets.json", change)


def test_each_changed_template_gets_a_new_key_up_to_the_top(app):
    app.configure(parameters={"Link": "Host"})
    app.generate()
    before, after = (reached(folder, top_key(folder, "Web")) for folder in (app.source, app.copy))
    assert after.keys() == uploads(app.copy, "Web").keys()
    assert (len(before), len(after)) == (5, 6)  # a and b still have the same text
    for key in after.keys() - before.keys():
        assert key == f"team/{hashlib.sha256(after[key].encode()).hexdigest()}.json"
    kept = [after[key] for key in before.keys() & after.keys()]
    assert len(kept) == 2 and not any(":1}}" in text for text in kept)
    assert sorted(re.findall(r"\{\{resolve:ssm:(.*)\}\}", "".join(after.values()))) == [
        "/app/${Name}",
        "/app/${Name}:1",
        "/app/deep:1",
        "/cdk/exports/Web/x",
    ]
    assert top_key(app.copy, "Base") == top_key(app.source, "Base")
    assert (app.copy / "Base.template.json").read_bytes() == (app.source / "Base.template.json").read_bytes()


def test_only_parameters_with_a_value_of_ours_are_renamed(app):
    app.configure(parameters={"Token": "Host.ref"})
    app.generate(overrides={"Link": 'a "é"'})
    parameters = app.read("Web.template.json")["Parameters"]
    assert {re.sub("[0-9a-f]{12}$", "", name): each.get("Default") for name, each in parameters.items()} == {
        "TokenParambridge": "{{resolve:ssm:/app/host:1}}",
        "Theirs": None,
        "LinkParambridge": 'a "é"',
        "BootstrapVersion": "/cdk-bootstrap/hnb659fds/version",
    }


def test_the_cli_finds_only_the_selected_stacks_and_a_left_out_dependency_is_named(app):
    app.generate()
    app.configure(select=["Web", "Prod/*"])
    (generated,) = app.generate()
    assert [each.message for each in generated.warnings] == ["Web depends on Base, which the copy leaves out"]
    assert not [*app.copy.glob("asset.*"), *app.copy.glob("Base*")]
    assert sorted(cdk(app.project, "list", "--app", app.copy).stdout.splitlines()) == ["Prod/My api (api)", "Web"]


@pytest.mark.parametrize("can_link", [True, False])
def test_assets_are_linked_or_copied_with_their_modes_links_and_empty_folders(app, monkeypatch, can_link):
    def across_file_systems(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if not can_link:
        monkeypatch.setattr(Path, "hardlink_to", across_file_systems)
    app.generate()
    shared = {name for name in state(app.copy) if (app.copy / name).stat().st_nlink > 1}
    assert shared == {name for name in state(app.source) if name.startswith("asset.") and can_link}
    assert {each.name for each in app.copy.glob("asset.*")} == {each.name for each in app.source.glob("asset.*")}
    assert not app.generate()[0].folders[0].changed
    shutil.rmtree(app.source)
    code = code_of(app)
    assert (code / "start").read_text() == "echo hello" and (code / "start").readlink() == Path("run.sh")
    assert os.access(code / "run.sh", os.X_OK) and (code / "empty").is_dir()


def test_an_asset_outside_the_assembly_is_copied_into_it(app, tmp_path):
    (tmp_path / "shared.txt").write_text("shared")
    app.project.write("src/main.py", "first")
    (app.project.folder / "src/shared.txt").symlink_to("../../shared.txt")
    set_code_path(app, str(app.project.folder))  # it holds build/ too
    app.generate()
    app.project.write("src/main.py", "second")
    (tmp_path / "shared.txt").unlink()
    code = code_of(app)
    assert code.parent == app.copy and not (code / "build").exists()
    assert [(code / "src" / name).read_text() for name in ("main.py", "shared.txt")] == ["first", "shared"]


def test_a_missing_asset_is_named(app):
    set_code_path(app, "gone")
    assert app.refusal() == "the cloud assembly is damaged: the asset gone is missing"


def test_only_what_changes_is_touched_and_what_the_cli_left_is_no_change(app, store):
    app.generate()
    first, content = state(app.copy), app.project.files()
    for name in (".cache/code.zip", "assembly-Prod/.cache/code.zip", "read.12.1.lock"):
        app.project.write(app.copy / name, "left by the CLI")
    assert not app.generate()[0].folders[0].changed
    store.version = 2
    assert app.generate()[0].folders[0].changed
    second = state(app.copy)
    assert second["Base.template.json"] == first["Base.template.json"]
    assert second["Web.template.json"] != first["Web.template.json"]
    store.version = 1
    app.generate()
    assert app.project.files() == content


def test_a_link_in_the_old_copy_leads_no_write_elsewhere(app, tmp_path):
    app.generate()
    content = app.project.files()
    shutil.rmtree(app.copy / "assembly-Prod")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (app.copy / "assembly-Prod").symlink_to(elsewhere)
    app.generate()
    assert app.project.files() == content and not list(elsewhere.iterdir())


@pytest.mark.parametrize("failing", ["rename", "replace"])
def test_a_failed_write_leaves_the_old_copy(app, store, monkeypatch, failing):
    app.generate()
    before, real = app.project.files(), getattr(Path, failing)
    store.version = 2
    app.project.replace("params.yaml", '"web":', '"site": {"cdk": "cdk.out", "select": "Base"}, "web":')

    def move(path, target):
        if path.name in (".cdk.out.parambridge-tmp", "..parambridge.json.parambridge-tmp"):
            raise OSError(errno.EIO, "Input/output error")
        return real(path, target)

    monkeypatch.setattr(Path, failing, move)
    with pytest.raises(BridgeError, match="cannot write"):
        app.generate()
    assert app.project.files() | {"params.yaml": b""} == before | {"params.yaml": b""}
    assert not (app.copy.parents[1] / "site").exists()


def test_the_copy_goes_with_its_entry(app):
    app.generate()
    app.project.replace("params.yaml", '"web":', '"site":')
    app.generate()
    assert sorted(path.name for path in app.copy.parents[1].iterdir()) == [".gitignore", ".parambridge.json", "site"]


def test_the_copy_never_replaces_the_assembly(app):
    app.generate()
    app.configure(cdk="build/dev/us-east-1/web/cdk.out")
    assert app.refusal() == "the copy of the assembly would replace the assembly"
