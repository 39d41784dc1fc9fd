"""Input past a limit is refused by the installed command, in 1 GB of address space."""

import pytest

from tests.support.project import execute

HEAD = "version: 1\nenvironments:\n  dev: {regions: [us-east-1]}\n"
STACK = HEAD + "stacks: {app: {template: t.yaml}}\n"
LONG_VARIABLE = f"version: 1\nenvironments:\n  dev: {{regions: [us-east-1], vars: {{v: {'x' * 60_000}}}}}\n"
DOCUMENTS = {
    "size": (lambda: "#" * (8 * 2**20 + 1), ": the file is larger than 8 MiB"),
    "yaml brackets": (lambda: "a: " + "[" * 100_000, ":1: nested more than 100 levels deep"),
    "json brackets": (lambda: "[" * 100_000, ":1: nested more than 100 levels deep"),
    "recursive alias": (lambda: "a: &a [*a]", ":1: the alias *a names no finished anchor"),
    "aliases of aliases": (
        lambda: "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 100}]\n" for n in range(1, 9)),
        ":4: the file has more than 1,000,000 values, counting what its aliases stand for",
    ),
    "aliases of a long text": (
        lambda: f"a: &a {'x' * 2**20}\nb: [{'*a,' * 100_000}]",
        ":2: the file has more than 64 MiB of text, counting what its aliases stand for",
    ),
}
MANIFESTS = {
    "values": (lambda: "a: [" + "x," * 2_000_000 + "]", "1: the file has more than 1,000,000 values, counting"),
    "variable in a text": (
        lambda: LONG_VARIABLE + f"parameters:\n  A: {{value: '{'${v}' * 100_000}'}}",
        "5: variables make this text longer than 1 MiB",
    ),
    "variable in a list": (
        lambda: LONG_VARIABLE + "parameters:\n  A: {value: [" + "'${v}'," * 50_000 + "]}",
        "5: variables make this text longer than 1 MiB",
    ),
    "environments": (
        lambda: HEAD + "".join(f"  e{n}: {{extends: dev}}\n" for n in range(1000)),
        "3: the manifest has more than 1,000 environments",
    ),
    "extends": (
        lambda: HEAD + "  e0: {extends: dev}\n" + "".join(f"  e{n + 1}: {{extends: e{n}}}\n" for n in range(900)),
        "24: environment e20 extends more than 20 others",
    ),
    "keys in all environments": (
        lambda: (
            HEAD
            + "".join(f"  e{n}: {{extends: dev}}\n" for n in range(999))
            + "parameters:\n"
            + "".join(f"  K{n}: /k\n" for n in range(50_000))
        ),
        "1004: the manifest has more than 5,000,000 keys, counting each once for each environment",
    ),
}


def refusal(project, *arguments):
    capped = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", "parambridge"]
    before = project.files()
    result = execute([*capped, "generate-params", "--all", *arguments], cwd=project.folder, expect=2)
    assert project.files() == before
    return result.stderr.split("\n")[0]


@pytest.mark.parametrize("name", ["params.yaml", "t.yaml"])
@pytest.mark.parametrize("case", DOCUMENTS)
def test_a_document_past_a_limit(project, name, case):
    text, message = DOCUMENTS[case]
    project.write("params.yaml", STACK)
    project.write(name, text().encode())
    assert refusal(project) == f"error: {name}{message}"


@pytest.mark.parametrize("case", MANIFESTS)
def test_a_manifest_past_a_limit(project, case):
    text, message = MANIFESTS[case]
    project.write("params.yaml", text().encode())
    assert refusal(project).startswith(f"error: params.yaml:{message}")


def test_a_template_without_an_end(project):
    project.write("params.yaml", STACK.replace("t.yaml", "/dev/zero"))
    assert refusal(project) == "error: /dev/zero: the file is larger than 8 MiB"


def test_a_lock_of_brackets(project):
    project.write("params.yaml", HEAD)
    project.write("locks/dev.us-east-1.json", b"[" * 100_000)
    message = "error: locks/dev.us-east-1.json: the lock is damaged: it does not have a lock's fields"
    assert refusal(project, "--frozen") == message


def test_what_is_within_each_limit_and_still_too_much_gets_a_message(project):
    project.write(
        "params.yaml",
        LONG_VARIABLE + "parameters:\n" + "".join(f"  K{n}: {{value: '{'${v}' * 17}'}}\n" for n in range(1200)),
    )
    assert refusal(project) == "error: parambridge ran out of memory"
