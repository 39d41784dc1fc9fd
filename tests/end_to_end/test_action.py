"""The GitHub Action's own steps, run by bash."""

import json
import os
import re
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.lint.samples import LABELLED, holding
from tests.support.project import execute
from tests.support.workflows import ACTION, STEPS, run_action, run_step


@pytest.fixture
def action(project, tmp_path):
    project.write("my infra/é.yaml", holding(LABELLED))
    return lambda command, inputs=None, **options: run_action(
        {"command": command, **(inputs or {})}, project.folder, tmp_path, **options
    )


def test_it_installs_its_checkout_once_and_puts_only_its_commands_on_the_path(project, tmp_path, action):
    # No network: the dependencies and the build backend are the tests' own. pip reads this 0 as "no isolation".
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    offline["PYTHONPATH"] = sysconfig.get_path("purelib")
    context = {"steps.python.outputs.python-path": sys.executable}
    first = run_step(STEPS["install"], context, project.folder, tmp_path, env=offline)
    assert sorted(os.listdir(first.path)) == ["generate-params", "parambridge"]  # noqa: PTH208
    python = first.outputs["python"]
    where = execute([python, "-c", "import bridge; print(bridge.__file__)"], cwd=project.folder, env=offline)
    assert Path(where.stdout).is_relative_to(tmp_path)
    assert execute([Path(first.path, "parambridge"), "lint", "--list-rules"], cwd=tmp_path, env=offline).stdout
    assert "| label |" in action("lint .", python=python, env=offline, expect=1).summary
    # Without the build backend a second install would fail.
    again = run_step(STEPS["install"], context, project.folder, tmp_path, env=offline | {"PYTHONPATH": None})
    assert again == first


def moved_python(prefix):
    """As in a container job: an interpreter whose library is not where it was built to look."""
    real = Path(sys.executable).resolve()
    name, library = re.search(r"(lib(?:python\S+|m\.so\S*)) => (\S+)", execute(["ldd", real], cwd=".").stdout).groups()
    moved, python, standard = f"liB{name[3:]}", prefix / "bin" / real.name, Path(sysconfig.get_path("stdlib"))
    python.parent.mkdir(parents=True)
    python.write_bytes(real.read_bytes().replace(name.encode(), moved.encode()))
    python.chmod(0o755)
    (prefix / "lib").mkdir()
    (prefix / "lib" / moved).symlink_to(library)
    (prefix / "lib" / standard.name).symlink_to(standard)
    return python


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux runners have container jobs")
def test_it_works_in_a_container_job(project, tmp_path, action):
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0", "LD_LIBRARY_PATH": None}
    offline["PYTHONPATH"] = sysconfig.get_path("purelib")
    python = moved_python(tmp_path / "tool cache")
    assert "cannot open shared object" in execute([python, "-V"], cwd=tmp_path, env=offline, expect=127).stderr
    context = {"steps.python.outputs.python-path": python}
    installed = run_step(STEPS["install"], context, project.folder, tmp_path, env=offline)
    assert "| label |" in action("lint .", python=installed.outputs["python"], env=offline, expect=1).summary
    later_step = [Path(installed.path, "parambridge"), "lint", "--list-rules"]
    assert "label" in execute(later_step, cwd=tmp_path, env=offline).stdout


def test_the_report_is_the_summary_and_the_exit_status_is_kept(action):
    result = action("lint é.yaml", {"working-directory": "my infra"}, expect=1)
    assert result.stdout.startswith("## parambridge lint\n") and "`é.yaml:5:21`" in result.stdout
    assert result.summary.strip() == result.stdout.strip()
    assert Path(result.outputs["report"]).read_bytes().decode() == result.stdout
    assert (set(result.outputs), result.outputs["exit-status"]) == (set(ACTION["outputs"]), "1")


def test_a_command_may_be_continued_with_a_backslash(action):
    assert (
        action("lint \\\n  . \\\n  --format json\n", expect=1).stdout == action("lint . --format json", expect=1).stdout
    )


@pytest.mark.parametrize(
    ("typed", "value"),
    [("'a\\\nb'", "a\\\nb"), ("\"a'\\\nb'\"", "a'b'"), ("a\\'\\\nb", "a'b"), ('"a\\\\\nb"', "a\\\nb")],
)
def test_a_backslash_at_a_lines_end_is_read_as_a_shell_reads_it(project, action, typed, value):
    project.write("params.yaml", "version: 1\nenvironments: {dev: {regions: [us-east-1]}}\nparameters: {A: {value: a}}")
    assert execute(["sh", "-c", f"printf %s {typed}"], cwd=project.folder).stdout == value
    printed = action(f"generate-params --env dev --stdout --set A={typed}").stdout
    assert json.loads(printed) == [{"ParameterKey": "A", "ParameterValue": value}]


def test_allowing_differences_hides_no_error(action):
    allowed = {"allow-differences": "true"}
    assert action("lint 'my infra'", allowed).outputs["exit-status"] == "1"
    result = action("status --all", allowed, expect=2)
    assert result.summary == f"```text\n{result.stderr}```\n" and "params.yaml" in result.stderr
    assert "true or false" in action("lint .", {"allow-differences": "yes"}, expect=2).stderr


def test_another_format_goes_to_the_file_alone(action):
    for command, key in (("lint . --format=sarif", "runs"), ("schema", "properties")):
        result = action(command, {"allow-differences": "true"})
        assert key in json.loads(Path(result.outputs["report"]).read_bytes()) and result.summary == ""


def test_a_subcommand_gets_markdown_too(project, action):
    project.write("a", "#!/bin/sh\necho a\n")
    project.write("b", "#!/bin/sh\necho b\n")
    assert "```diff" in action("userdata diff -- a b", expect=1).summary


def test_a_report_too_long_for_github_is_cut_at_a_line(project, action):
    for name in "ab":
        project.write(name, "#!/bin/sh\n" + "".join(f"echo {name}{n} {'x' * 300}\n" for n in range(2000)))
    result = action("userdata diff a b", expect=1)
    assert len(result.summary) < 2**20 < len(result.stdout)
    assert result.summary.endswith("x\n\nThe rest is in the job's log.\n\n")


def test_no_input_becomes_shell_code(project, action):
    assert [step["id"] for step in STEPS.values() if "${{" in step.get("run", "")] == []
    before = project.files()
    result = action("lint '$(touch a)' `touch` ;touch\n>b *", expect=2)
    assert re.findall(r"cannot read (.+): ", result.stderr) == ["$(touch a)", "`touch`", ";touch", ">b", "*"]
    assert project.files() == before
    assert "quote that is not closed" in action("lint 'a", expect=2).stderr
    assert "No such command" in action("lnit", expect=2).stderr
    assert action("") is None
