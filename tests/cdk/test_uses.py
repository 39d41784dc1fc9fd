def test_uses_names_the_stacks_of_an_assembly(app):
    (target,) = app.project.run("uses", "--format", "json").json["targets"]
    values = {each["key"] or each["address"]: each["uses"] for each in target["values"]}
    assert not [name for name in values if "cdk-bootstrap" in name]
    stacks = [use for use in values["Host"] if use["kind"] == "stack"]
    assert stacks and all(use["key"].startswith("web/") for use in stacks)
    for use in stacks:
        lines = app.project.read(use["file"]).splitlines()[use["line"] - 1 :]
        assert "host" in lines[0].lower()
    assert "`unpinned`" in values["ssm:/app/floating"][0]["reason"]
