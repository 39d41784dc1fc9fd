"""User data that includes other user data."""

from tests.support.manifests import write_manifest


def write_keys(project, count, *, last, placeholders=5, gzip="false"):
    """Each of the keys names the next one, and the last has this text."""
    for number in range(count - 1):
        project.write(f"{number}.sh", f"{{{{ bridge.K{number + 1} }}}}" * placeholders)
    project.write(f"{count - 1}.sh", last)
    write_manifest(project, "\n".join(f"K{n}: {{user_data: {n}.sh, gzip: {gzip}}}" for n in range(count)))


def test_a_cycle_is_one_error(project):
    write_keys(project, 20, last="{{ bridge.K0 }}" * 5)
    assert project.external(env="dev", keys="K0", expect=2).stderr == (
        "error: params.yaml:6: the user data K0 includes itself\n  fix: remove one {{ bridge.* }} from the circle\n"
    )


def test_each_key_of_a_deep_diamond_is_built_once(project):
    write_keys(project, 40, last="")
    assert project.external(env="dev", keys="K0")["K0"] == ""


def test_a_diamond_that_grows_is_an_error(project):
    write_keys(project, 40, last="echo 1\n", gzip="true")
    assert "31.sh:1: with its values, 31.sh is longer than 1 MiB" in project.external(env="dev", expect=2).stderr


def test_a_long_chain_is_an_error(project):
    write_keys(project, 300, last="", placeholders=1)
    assert "more than 50 levels deep" in project.external(env="dev", keys="K0", expect=2).stderr
