"""Run a workflow's steps, and the GitHub Action's, as a runner would."""

import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support.environment import REPOSITORY
from tests.support.project import Result, execute

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_bytes())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


@dataclass(frozen=True)
class StepResult(Result):
    outputs: dict
    summary: str
    path: str


def filled(text, context):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: str(context[match[1]]), str(text))


def is_chosen(step, context):
    if "if" not in step:
        return True
    name, operator, text = re.fullmatch(r"(\S+) ([=!]=) '(.*)'", step["if"]).groups()
    return (context[name] == text) == (operator == "==")


def run_step(step, context, folder, temporary, *, env=None, expect=0):
    files = Path(tempfile.mkdtemp(dir=temporary))
    names = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH")
    for name in names:
        (files / name).touch()
    variables = {name: str(files / name) for name in names} | (env or {})
    variables |= {"RUNNER_TEMP": str(temporary), "GITHUB_ACTION_PATH": str(REPOSITORY)}
    variables |= {name: filled(text, context) for name, text in step.get("env", {}).items()}
    cwd = folder / filled(step.get("working-directory", "."), context)
    done = execute(["bash", "-ec", filled(step["run"], context)], cwd=cwd, env=variables, expect=expect)
    outputs, summary, path = ((files / name).read_text(encoding="utf-8") for name in names)
    outputs = dict(line.split("=", 1) for line in outputs.splitlines())
    return StepResult(done.code, done.stdout, done.stderr, outputs, summary, path.strip())


def run_action(inputs, folder, temporary, *, python=sys.executable, **options):
    """The step after the install, by default with the tests' own parambridge. None if it is not chosen."""
    assert set(inputs) <= set(ACTION["inputs"])
    context = {f"inputs.{name}": inputs.get(name, each["default"]) for name, each in ACTION["inputs"].items()}
    context["steps.install.outputs.python"] = python
    return run_step(STEPS["run"], context, folder, temporary, **options) if is_chosen(STEPS["run"], context) else None


def run_job(job, folder, temporary, *, env, expect=0):
    """Its shell steps and its uses of the Action, up to the first that fails. Gives their results, by id or number."""
    env = job.get("workflow_env", {}) | env
    context = {f"env.{name}": text for name, text in env.items()}
    results = {}
    for number, step in enumerate(job["steps"]):
        result = None
        if not is_chosen(step, context):
            continue
        if step.get("uses", "").startswith("OWNER/parambridge@"):
            inputs = {name: filled(text, context) for name, text in step.get("with", {}).items()}
            result = run_action(inputs, folder, temporary, env=env, expect=None)
        elif "run" in step:
            result = run_step(step, context, folder, temporary, env=env, expect=None)
        if result:
            results[step.get("id", number)] = result
            if result.code:
                break
    *_, last = results.values()
    assert last.code == expect, f"exit {last.code}\n{last.stdout}\n{last.stderr}"
    return results
