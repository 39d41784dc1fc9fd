"""The pre-commit hooks, with the settings that the manual gives them."""

import shlex

import yaml

from tests.lint.samples import UNVERSIONED, holding, manifest
from tests.support.environment import REPOSITORY
from tests.support.pages import blocks
from tests.support.project import execute

HOOKS = {hook["id"]: hook for hook in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_bytes())}
CONFIG = yaml.safe_load(blocks("docs/how-to/build-a-pipeline.md", "yaml")[-1])


def test_the_lock_hook_fails_until_the_lock_has_a_new_reference_and_then_needs_no_aws(project, store):
    def check(expect):
        return execute([*shlex.split(hook["entry"]), *hook["args"]], cwd=project.folder, expect=expect)

    configured = {each["id"]: each for each in CONFIG["repos"][0]["hooks"]}
    assert set(configured) == set(HOOKS)
    hook = HOOKS["parambridge-lock-check"] | configured["parambridge-lock-check"]
    assert hook["pass_filenames"] is False and hook["stages"][0] in CONFIG["default_install_hook_types"]
    project.write("params.yaml", manifest())
    project.replace("params.yaml", "  dev:", "  staging: {regions: [us-east-1], locked: true}\n  dev:")
    project.replace("params.yaml", "locked: true", 'locked: true, account: "123456789012"')
    project.write("t.yaml", holding("plain"))
    project.run("lock", "--env", "staging", "--env", "prod")
    project.write("t.yaml", holding(UNVERSIONED))
    before = project.files()
    assert "/app/host" in check(expect=1).stdout and project.files() == before
    project.run("lock", "--env", "staging", "--env", "prod")
    store.version = 2  # a newer value is no reason to stop a push
    store.wire.calls.clear()
    check(expect=0)
    assert store.wire.calls == []
