"""What an `ssm_path` reads."""

from tests.support.manifests import write_manifest, write_template


def test_a_path_with_nothing_below_it_stops_until_that_is_allowed(project, aws):
    aws.put("/dev/db/host", "db.internal")
    write_template(project, "app.yaml", "DbHost: {Type: String, Default: localhost}")
    write_manifest(project, "Db: {ssm_path: '/${env}/bd'}", "stacks:\n  app: {template: app.yaml}")
    assert project.run("generate-params", "--env", "dev", expect=2).stderr == (
        "error: params.yaml:6: Db: there is no parameter under /dev/bd in us-east-1\n"
        "  fix: correct the path, or give Db `allow_empty: true`\n"
    )
    assert "no parameter under /prod/bd" in project.run("lock", "--env", "prod", expect=2).stderr
    assert "no parameter under /dev/bd" in project.external(env="dev", expect=2).stderr

    project.replace("params.yaml", "bd'", "bd', allow_empty: true")
    assert "warning" not in project.run("generate-params", "--env", "dev").stderr
    assert project.parameters("app", "dev") == {}


def test_a_path_that_is_not_recursive_reads_one_level(project, aws):
    aws.put("/prod/app/host", "db")
    aws.put("/prod/app/deeper/port", "5432")
    write_manifest(project, "App: {ssm_path: '/${env}/app', recursive: false}")
    project.run("lock", "--env", "prod")
    assert [key for key in project.external(env="prod") if key.isalpha()] == ["AppHost"]
    assert "deeper" not in project.read("locks/prod.us-east-1.json")

    aws.put("/prod/app/host", "db2")
    project.run("update", "App", "--env", "prod")
    assert project.external(env="prod")["AppHost"] == "db2"
