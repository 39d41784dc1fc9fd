"""What `git add .` takes of the output, who may read it, and whose files are replaced."""

import json
import os
import stat

import pytest

from bridge.output.writer import PrivateBytes, writing
from tests.support.building import declaring
from tests.support.manifests import write_manifest, write_template

TARGET = "dev/us-east-1"
GENERATE = ("generate-params", "--env", "dev")
PASSWORD = ("--set", "Password=hunter2")


@pytest.fixture
def repository(project):
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: t.yaml}\n  web: {template: web.yaml}")
    write_template(project, "t.yaml", "A", "Password: {Type: String, NoEcho: true, Default: ''}")
    write_template(project, "web.yaml", "A")
    project.paste("git init -q")
    return project


def added(project, folder):
    return [
        name.removeprefix(f"{TARGET}/")
        for name in project.paste(f"git add . && git -C {folder} ls-files").stdout.split()
    ]


def mode(project, name):
    return stat.S_IMODE((project.folder / name).stat().st_mode)


def test_a_no_echo_value_from_an_ignored_file_is_not_staged_and_has_mode_600(repository):
    repository.write(".gitignore", "secrets.env\n")
    repository.write("secrets.env", "Password=hunter2").chmod(0o600)
    repository.replace("params.yaml", "t.yaml}", "t.yaml, parameter_file: secrets.env}")
    repository.run(*GENERATE)
    assert repository.parameters("app", "dev")["Password"] == "hunter2"
    assert (added(repository, "build"), mode(repository, f"build/{TARGET}/app/params.json")) == ([], 0o600)


def test_the_users_own_files_in_the_folder_are_not_hidden(repository):
    for name in ("Dockerfile", f"{TARGET}/notes.txt"):
        repository.write(f"build/{name}", "mine")
    repository.run(*GENERATE, *PASSWORD)
    assert added(repository, "build") == ["Dockerfile", "notes.txt"]


def test_a_folder_named_by_out_is_taken_but_for_what_is_private(repository):
    repository.run(*GENERATE, *PASSWORD, "--out", "out")
    record = repository.read(f"out/{TARGET}/.parambridge.json")
    repository.run(*GENERATE, "--stack", "web", "--out", "out")
    assert added(repository, "out") == [
        ".parambridge.json",
        "app/template.yaml",
        "web/params.json",
        "web/template.yaml",
    ]
    assert mode(repository, f"out/{TARGET}/app/params.json") == 0o600
    repository.run(*GENERATE, "--set", "Password=another", "--out", "out")
    assert repository.read(f"out/{TARGET}/.parambridge.json") == record  # it holds no digest to guess against


def test_only_the_stack_for_git_sync_is_taken_from_build(repository):
    repository.run(*GENERATE, *PASSWORD)
    repository.run(*GENERATE, "--stack", "web", "--format", "gitsync")
    assert added(repository, "build") == [".parambridge.json", "web/deployment.yaml", "web/template.yaml"]


def test_a_file_that_git_tracks_gets_no_private_text(repository):
    repository.run(*GENERATE, "--out", "my out")
    repository.paste("git add .")
    before = repository.files()
    said = repository.run(*GENERATE, *PASSWORD, "--out", "my out", expect=2).stderr
    assert "app/params.json: git tracks this" in said and repository.files() == before
    repository.paste(said.split("`")[1])
    repository.run(*GENERATE, *PASSWORD, "--out", "my out")
    assert "app/params.json" not in added(repository, "'my out'")


def test_the_users_own_gitignore_is_kept_and_must_cover_what_is_private(repository):
    repository.write(f"out/{TARGET}/.gitignore", "*.log\n")
    repository.run(*GENERATE, "--out", "out")
    said = repository.run(*GENERATE, *PASSWORD, "--out", "out", expect=2).stderr
    assert said.endswith("fix: delete it, or add these lines: /app/params.json\n")
    repository.write(f"out/{TARGET}/.gitignore", b"*.log\r\n/app/params.json\r\n")
    repository.run(*GENERATE, *PASSWORD, "--out", "out")
    assert "app/params.json" not in added(repository, "out")


def test_with_no_stacks_a_credential_is_private_and_not_printed(project, aws):
    aws.put("/db/url", "postgres://app:hunter2@db/x")
    write_manifest(project, "Url: /db/url")
    project.paste("git init -q")
    project.run(*GENERATE, "--out", "out")
    assert "hunter2" in project.read(f"out/{TARGET}/params.json")
    assert (added(project, "out"), mode(project, f"out/{TARGET}/params.json")) == ([], 0o600)
    result = project.run(*GENERATE, "--stdout", expect=2)
    assert "params.yaml:6: Url may be a credential" in result.stderr and "hunter2" not in repr(result)


def test_the_output_of_the_earlier_release_is_ours_and_becomes_private(repository):
    repository.run(*GENERATE, *PASSWORD)
    folder = repository.folder / "build" / TARGET
    (folder / ".gitignore").unlink()
    (folder / "app/params.json").chmod(0o644)
    repository.replace(f"build/{TARGET}/.parambridge.json", '"private"', '"0123456789abcdef"')
    repository.run(*GENERATE, *PASSWORD)
    assert (added(repository, "build"), mode(repository, f"build/{TARGET}/app/params.json")) == ([], 0o600)


def test_a_private_file_has_its_mode_before_its_first_byte(tmp_path, monkeypatch):
    (tmp_path / "file").write_bytes(b"old")
    modes, real_open = [], os.open

    def watched(path, *arguments, **options):
        descriptor = real_open(path, *arguments, **options)
        if stat.S_ISREG(found := os.fstat(descriptor).st_mode):
            modes.append(stat.S_IMODE(found))
        return descriptor

    monkeypatch.setattr(os, "open", watched)
    with writing(tmp_path) as writer:
        writer.write(tmp_path / "file", PrivateBytes(b"new"))
    assert modes == [0o600]


def test_tfvars_does_not_replace_the_users_own_file(project):
    write_manifest(project, "A: {value: a}", "terraform:\n  web: {dir: web}")
    project.write("web/main.tf", 'variable "a" {}')
    project.write(name := f"vars/{TARGET}/web.tfvars.json", '{"a": "mine"}')
    before = project.files()
    assert project.run("tfvars", "--env", "dev", "--out", "vars", expect=2).stderr == (
        f"error: {name}: this file was not generated by parambridge, so it is not replaced\n"
        "  fix: delete it, or choose another --out\n"
    )
    assert project.files() == before
    (project.folder / name).unlink()
    project.run("tfvars", "--env", "dev", "--out", "vars")
    assert json.loads(project.read(name)) == {"a": "a"}


def test_an_out_that_reaches_the_template_through_a_link_is_refused(project):
    write_manifest(project, "A: {value: a}", f"stacks:\n  app: {{template: cfn/{TARGET}/app/template.yaml}}")
    write_template(project, f"cfn/{TARGET}/app/template.yaml", "A")
    (project.folder / "out").symlink_to("cfn")
    before = project.files()
    assert "would replace the template of stack app" in project.run(*GENERATE, "--out", "out", expect=2).stderr
    assert project.files() == before


@pytest.mark.parametrize("name", ["app/params.json", "app", ".parambridge.json", ".gitignore"])
def test_a_link_that_has_taken_the_place_of_our_output_is_refused(repository, name):
    repository.run(*GENERATE)
    mine, path = repository.write("mine/params.json", "[]"), repository.folder / "build" / TARGET / name
    path.rename(repository.folder / "moved")
    path.symlink_to(mine.parent if name == "app" else mine)
    before = repository.files()
    assert "parambridge" in repository.run(*GENERATE, "--set", "A=b", expect=2).stderr
    assert repository.files() == before and path.is_symlink()


def test_a_users_file_that_needs_no_change_stays_theirs(repository):
    repository.run(*GENERATE, "--out", "out")
    (repository.folder / f"out/{TARGET}/.parambridge.json").unlink()
    repository.run(*GENERATE, "--out", "out")
    assert "was not generated by" in repository.run(*GENERATE, "--out", "out", "--set", "A=b", expect=2).stderr


def test_a_credential_that_switches_a_pin_on_is_in_no_file_that_git_takes(project, aws):
    write_manifest(project, "A: {value: a}", "stacks:\n  app: {template: t.yaml}")
    reference = "!If [Has, '{{resolve:ssm:/app/host}}', none]"
    condition = "Conditions:\n  Has: !Not [!Equals [!Ref ApiToken, '']]\n"
    aws.put("/app/host", "db")
    project.write("t.yaml", declaring("ApiToken", "{Type: String}", reference) + condition)
    project.paste("git init -q")
    project.run(*GENERATE, "--out", "out", "--set", "ApiToken=hunter2")
    assert "hunter2" in project.read(f"out/{TARGET}/app/params.json")
    assert "hunter2" not in project.paste("git add . && git diff --cached").stdout
