"""Values that wait for their publishers: cycles, the order of a first deploy, --since and `uses`."""

import pytest

from bridge.cloudformation.parsing.template import Templates
from bridge.estate.estate import Codebase, Estate
from bridge.estate.graph import waiting_cycles
from bridge.lock import Lock, read_lock
from bridge.lock.storage import render_lock
from bridge.manifest import Target, load
from bridge.model.address import ABSENT, Address, Entry
from bridge.model.consumer import Publisher
from tests.estate.conftest import HEAD
from tests.estate.test_command import LOCK, git

HEN, EGG = Address("ssm", "/hen"), Address("ssm", "/egg")
SEEN = Entry(type="String", version="1", value="x")
KEYS = "parameters: {Hen: /hen, Egg: /egg}\n"
STACKS = "stacks: {a: {template: a.yaml}, b: {template: b.yaml}}\n"
CYCLE = (
    "prod/us-east-1 has a cycle: "
    "stack b needs ssm /hen from stack a (b.yaml:1); stack a needs ssm /egg from stack b (a.yaml:1)"
)


def stack(makes, takes=None):
    parameters = f"Parameters: {{{takes}: {{Type: String}}}}\n" if takes else ""
    return parameters + f"Resources: {{P: {{Type: AWS::SSM::Parameter, Properties: {{Name: {makes}, Value: x}}}}}}\n"


def root(makes, names=None):
    code = f'resource "aws_ssm_parameter" "p" {{\n name = "{makes}"\n value = "x"\n}}\n'
    code += 'module "p" {\n source = "../modules/parameters"\n env = "prod"\n}\n'
    return code + (f'output "o" {{ value = module.p.values["{names}"] }}\n' if names else "")


EACH_OTHER = {"a.yaml": stack("/hen", "Egg"), "b.yaml": stack("/egg", "Hen")}


def lock_of(hen=ABSENT, egg=ABSENT, *, by=("stack a", "stack b"), **more):
    publishers = dict(zip((HEN, EGG), map(Publisher.parse, by), strict=True))
    entries, keys = {HEN: hen, EGG: egg}, {"Hen": HEN, "Egg": EGG}
    return Lock(account="123456789012", region="us-east-1", entries=entries, keys=keys, publishers=publishers, **more)


def cycles(project, lock, exists=None):
    codebase = Codebase(manifest=load(project.folder / "params.yaml"), templates=Templates(), command="lock")
    return [problem.message for problem in waiting_cycles(Estate(codebase, Target("prod", "us-east-1"), lock), exists)]


def test_values_that_wait_for_each_other_are_a_cycle(graph, project):
    found = graph(KEYS + STACKS, EACH_OTHER | {LOCK: render_lock(lock_of())})
    assert (found["order"], len(found["cycles"])) == ([], 1)
    assert cycles(project, lock_of()) == [CYCLE]
    assert cycles(project, lock_of(hen=SEEN)) == []


def test_what_exists_now_counts_before_the_lock(graph, project):
    graph(KEYS + STACKS, EACH_OTHER)
    assert cycles(project, lock_of(SEEN, SEEN), lambda address: False) == [CYCLE]
    assert cycles(project, None, lambda address: address == EGG) == []


@pytest.mark.parametrize(
    ("keys", "lock", "order", "so"),
    [
        (KEYS, lock_of(hen=SEEN), "ba", "it gets ssm /hen as it is now"),
        (KEYS, lock_of(egg=SEEN), "ab", "it gets ssm /egg as it is now"),
        (KEYS.replace("/hen", "{ssm: /hen, default: x}"), lock_of(), "ba", "it does without ssm /hen at first"),
        (KEYS.replace("/hen", "{ssm: /hen, default: x}"), lock_of(egg=SEEN), "ab", "it gets ssm /egg as it is now"),
    ],
)
def test_a_cycle_breaks_at_a_value_that_need_not_wait(graph, keys, lock, order, so):
    found = graph(keys + STACKS, EACH_OTHER | {LOCK: render_lock(lock)})
    first, second = order
    assert (found["order"], found["cycles"], len(found["edges"])) == ([[first], [second]], [], 2)
    assert found["warnings"] == [
        f"{first}.yaml:1: stack {first} is put before stack {second} to break a cycle, so {so}"
    ]


@pytest.mark.parametrize(("first", "second", "named"), [("a", "b", "Hen"), ("b", "a", "Egg")])
def test_roots_with_no_keys_go_in_the_order_of_what_their_code_names(graph, first, second, named):
    makes = {"a": "/hen", "b": "/egg"}
    files = {f"{first}/main.tf": root(makes[first]), f"{second}/main.tf": root(makes[second], named)}
    found = graph(KEYS + "terraform: {a: {dir: a}, b: {dir: b}}", files)
    assert (found["order"], found["warnings"]) == ([[first], [second]], [])


@pytest.mark.parametrize(("first", "second"), ["ab", "ba"])
@pytest.mark.parametrize("takes", ['output "o" { value = module.p.values["%s"] }', 'variable "%s" {}', "boot"])
def test_each_parameter_under_a_path_is_named_by_itself(graph, first, second, takes):
    key = f"App{first.upper()}"
    code = 'output "o" { value = module.p.values.Boot }' if takes == "boot" else takes % key
    files = {f"{first}/main.tf": root(f"/app/{first}", "AppSize"), f"{second}/main.tf": root(f"/app/{second}") + code}
    params = "parameters: {App: {ssm_path: /app}, Boot: {user_data: boot.sh}}\nterraform: {a: {dir: a}, b: {dir: b}}"
    found = graph(params, files | {"boot.sh": f"#!/bin/sh\n{{{{ bridge.{key} }}}}\n"})
    assert (found["order"], found["warnings"]) == ([[first], [second]], [])


@pytest.mark.parametrize(
    ("takes", "is_cycle"),
    [
        ('output "o" { value = module.p.values["Egg"] }', True),
        ('variable "egg" {}', True),
        ('output "o" { value = [module.p.values.Egg, keys(module.p.values)] }', True),
        ('output "o" { value = try(module.p.values.Egg, null) }', False),
        ('output "o" { value = lookup(module.p.values, "Egg", "") }', False),
        ('output "o" { value = keys(module.p.values) }', False),
    ],
)
def test_a_root_with_no_keys_goes_first_only_if_it_can_do_without_the_value(graph, takes, is_cycle):
    files = {"r/main.tf": root("/hen") + takes, "b.yaml": stack("/egg", "Hen")}
    found = graph(KEYS + "stacks: {b: {template: b.yaml}}\nterraform: {r: {dir: r}}", files)
    assert (found["order"], len(found["cycles"])) == (([], 1) if is_cycle else ([["r"], ["b"]], 0))


def test_a_script_that_a_root_only_implies_closes_no_cycle(graph):
    params = "parameters: {Hen: /hen, Egg: /egg, Boot: {user_data: boot.sh}}\n"
    files = {"r/main.tf": root("/hen"), "b.yaml": stack("/egg", "Hen"), "boot.sh": "#!/bin/sh\n{{ bridge.Egg }}\n"}
    found = graph(params + "stacks: {b: {template: b.yaml}}\nterraform: {r: {dir: r}}", files)
    assert (found["order"], found["warnings"]) == ([["r"], ["b"]], [])


@pytest.mark.parametrize(
    ("keys", "hen", "is_cycle"), [("keys: [Hen]", ABSENT, True), ("keys: [Hen]", SEEN, False), ("", ABSENT, False)]
)
def test_a_root_that_names_its_own_waiting_value_is_a_cycle_of_one(graph, project, keys, hen, is_cycle):
    lock = lock_of(hen, SEEN, by=("root r", "root r"))
    found = graph(KEYS + f"terraform: {{r: {{dir: r, {keys}}}}}", {"r/main.tf": root("/hen"), LOCK: render_lock(lock)})
    assert (found["order"], found["links"]) == (([], ["r > r: ssm /hen"]) if is_cycle else ([["r"]], []))
    assert (
        cycles(project, lock)
        == ["prod/us-east-1 has a cycle: root r needs ssm /hen from root r (params.yaml:5)"] * is_cycle
    )


def test_a_path_does_not_wait_for_its_own_reader(graph):
    files = {"r/main.tf": root("/hen"), LOCK: render_lock(lock_of(egg=SEEN, by=("root r", "root r")))}
    found = graph("parameters: {All: {ssm_path: /}}\nterraform: {r: {dir: r, keys: [All]}}", files)
    assert (found["order"], found["cycles"]) == ([["r"]], [])


def test_a_key_of_its_own_secret_waits_for_who_writes_the_value(graph):
    template = (
        "Parameters: {Db: {Type: String}}\nResources: {S: {Type: AWS::SecretsManager::Secret, Properties: {Name: db}}}"
    )
    code = 'resource "aws_secretsmanager_secret_version" "v" {\n secret_id = "db"\n secret_string = "x"\n}'
    params = "parameters: {Db: {secret: db}}\nstacks: {a: {template: a.yaml}}\nterraform: {r: {dir: r, keys: []}}"
    found = graph(params, {"a.yaml": template, "r/main.tf": code})
    assert (found["order"], found["links"]) == ([], ["r > a: secret db", "a > r: secret db"])


@pytest.mark.parametrize(("publisher", "kept"), [("stack b", []), ("stack b in shared/us-east-1", [["a"]])])
def test_since_passes_over_what_waited_before_but_not_what_another_target_publishes(graph, project, publisher, kept):
    files = {
        "a.yaml": stack("/hen", "Egg"),
        "b.yaml": stack("/egg"),
        LOCK: render_lock(lock_of(by=("stack a", publisher))),
    }
    graph(KEYS + STACKS, files)
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "lock"]):
        git(project, *arguments)
    found = graph(KEYS + STACKS, files, "--since", "HEAD")
    assert (found["order"], found["warnings"]) == (kept, [])


@pytest.mark.parametrize(
    ("lock", "shown"),
    [
        (lock_of(), ["Egg (waiting)", "no: it follows stack b"]),
        (lock_of(egg=SEEN), ["Egg v1", "no: it follows stack b"]),
        (lock_of(egg=SEEN, held=frozenset({EGG})), ["Egg v1 (held)", "yes"]),
    ],
)
def test_uses_and_lint_take_a_published_value(project, lock, shown):
    template = stack("/hen", "Egg").replace("Value: x", "Value: '{{resolve:ssm:/egg}}'")
    files = {"params.yaml": HEAD + KEYS + STACKS, "a.yaml": template, "b.yaml": stack("/egg"), LOCK: render_lock(lock)}
    for name, text in files.items():
        project.write(name, text)
    rows = [line.strip().split("  ") for line in project.run("uses", "Egg").stdout.splitlines()[2:]]
    assert [[row[0], row[-1].strip()] for row in rows] == [shown] * 2
    (value,) = project.run("uses", "Egg", "--format", "json").json["targets"][0]["values"]
    assert (value["publisher"], value["waiting"]) == ("stack b", lock.entries[EGG].is_absent)
    assert project.run("lint").stderr == "0 findings in 2 templates\n"


def test_a_first_lock_names_a_publisher_whose_name_is_made_of_a_locked_value(project, aws):
    aws.put("/name", "egg")
    project.write("params.yaml", HEAD + "parameters: {Egg: /egg, Name: /name}\n" + STACKS)
    project.write("a.yaml", stack("/hen", "Egg"))
    project.write("b.yaml", stack("!Sub '/${Name}'", "Name"))
    project.run("lock", "--env", "prod")
    assert read_lock(project.folder / LOCK, env="prod").publishers == {EGG: Publisher.parse("stack b")}
    project.run("lock", "--env", "prod", "--check")


def test_lock_says_that_a_parameter_stays_locked_until_its_makers_name_is_known(project, aws):
    aws.put("/hen", "old")
    project.write("params.yaml", HEAD + "parameters: {Hen: /hen}\nterraform: {r: {dir: r}}")
    project.write("r/main.tf", root("/${terraform.workspace}"))
    assert "r/main.tf:1: root r may set /hen, but its name" in project.run("lock", "--env", "prod").stderr
    project.replace("params.yaml", "dir: r", "dir: r, workspace: hen")
    assert project.run("lock", "--env", "prod").stderr == ""
    aws.put("/hen", "new")
    assert project.external(env="prod")["Hen"] == "new"


def test_a_missing_placeholder_is_made_by_its_own_root_first(project, aws):
    project.write("params.yaml", HEAD + "parameters: {Hen: /hen}\nterraform: {r: {dir: r}}")
    project.write("r/main.tf", root("/hen").replace('"x"\n', '"x"\n lifecycle { ignore_changes = [value] }\n'))
    assert project.run("lock", "--env", "prod", expect=2).stderr.endswith(
        "fix: deploy root r, which makes it as a placeholder, and fill it in; "
        "for that deploy, run `lock` with `--root r`, once the root has `keys` that leave this one out\n"
    )
    project.replace("params.yaml", "dir: r", "dir: r, keys: []")
    project.replace("r/main.tf", 'env = "prod"', 'env = "prod"\n root = "r"')
    project.run("lock", "--env", "prod", "--root", "r")
    project.external(env="prod", root="r")
    aws.put("/hen", "x", "filled in")
    project.run("lock", "--env", "prod")
    assert project.external(env="prod")["Hen"] == "filled in"


def test_an_output_that_the_code_lacks_fails_the_lock_of_an_empty_account(project, aws):
    project.write("params.yaml", HEAD + "parameters: {Egg: {stack_output: b-prod.Eg}}\n" + STACKS)
    project.write("a.yaml", stack("/hen", "Egg"))
    project.write("b.yaml", stack("/egg") + "Outputs: {Egg: {Value: x}}")
    failure = project.run("lock", "--env", "prod", expect=2).stderr
    assert failure.endswith("fix: add the output Eg to stack b, whose code lacks it, or did you mean Egg?\n")
    project.replace("params.yaml", ".Eg}", ".Egg}")
    project.run("lock", "--env", "prod")
