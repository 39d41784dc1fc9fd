"""A forked command cannot be told from one that was really started."""

import pytest

from tests.support.manifests import write_manifest


@pytest.mark.parametrize(
    ("arguments", "options", "status"),
    [
        (["targets"], {}, 0),
        (["targets", "--help"], {"env": {"COLUMNS": "50"}}, 0),
        (["no-such-command"], {"stdin": "never read" * 100_000}, 2),
        (["external"], {"stdin": '{"env": "dev"}' + " " * 100_000}, 0),
        (["external"], {"stdin": '{"env": "none"}'}, 2),
    ],
)
def test_a_fork_gives_what_a_real_start_gives(project, arguments, options, status):
    write_manifest(project, "A: {value: café}")
    forked, started = (project.run(*arguments, fork=fork, expect=status, **options) for fork in (True, False))
    assert forked == started


@pytest.mark.parametrize(
    ("before", "is_forked"),
    [
        ("AWS_PROFILE=other", True),
        ("PYTHONPATH=other", False),
        ("LC_ALL=POSIX", False),
        ("TZ=other", False),
        ("HOME=other", False),  # botocore reads it when it is imported
        ("umask 0123;", False),
        ("ulimit -f 1234;", False),
    ],
)
def test_what_a_fork_cannot_take_over_gets_a_real_start(project, before, is_forked):
    project.write("tofu", "#!/bin/sh\ncat /proc/$PPID/cmdline > parent\n").chmod(0o755)
    environments = "version: 1\nenvironments: {dev: {regions: [us-east-1]}}\n"
    root = "terraform: {net: {dir: ., cli: tofu}}"
    write_manifest(project, "A: {terraform_output: a, root: net}", root, environments=environments)
    project.paste(f'PATH="$PWD:$PATH"; {before} parambridge external', stdin='{"env": "dev", "keys": "A"}', expect=2)
    assert ("server.py" in project.read("parent")) == is_forked
