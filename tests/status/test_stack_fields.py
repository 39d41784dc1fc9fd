"""`status` for what `nested` and loops pin."""

from tests.support.deploying import deploy_stack
from tests.support.status import child, deploy_with_child, report, states, template

MANIFEST = (
    "version: 1\nenvironments: {prod: {regions: [us-east-1], locked: true}}\nstacks:\n  app:\n    template: app.yaml\n"
)
LOOP = """
    Transform: AWS::LanguageExtensions
    Resources:
      Fn::ForEach::Topics:
        - App
        - [a, b]
        - T${App}:
            Type: AWS::SNS::Topic
            Properties:
              DisplayName: !Sub '{{resolve:ssm:/${App}/host}}'
    """


def test_a_secret_with_no_entry_in_a_child_from_s3(project, ministack):
    ministack.put_secret("app/db", "one")
    project.write("params.yaml", f"{MANIFEST}    nested: {{Child: child.yaml}}\n")
    project.write("app.yaml", template(more=child("https://bucket.s3.amazonaws.com/child.yaml")))
    project.write("child.yaml", template("'{{resolve:secretsmanager:app/db}}'"))
    project.run("lock", "--env", "prod")
    project.run("generate-params", "--env", "prod")
    deploy_with_child(ministack, project)
    assert states(report(project, "--strict", expect=0)) == {"secret:app/db": ("ok", "app ok")}
    assert project.run("lint", "--format", "json").json["floating"] == []
    ministack.put_secret("app/db", "two")
    project.run("update", "app/db", "--env", "prod")
    assert states(report(project, expect=1)) == {"secret:app/db": ("differs", "app differs")}


def test_each_round_of_a_loop_is_compared_by_itself(project, ministack):
    ministack.put("/a/host", "a")
    ministack.put("/b/host", "old", "b")
    project.write("params.yaml", MANIFEST)
    project.write("app.yaml", LOOP)
    project.run("lock", "--env", "prod")
    ministack.put("/b/host", "new")
    project.run("generate-params", "--env", "prod")
    deploy_stack(ministack, project, "app", "prod")
    topics = ministack.client("sns")
    shown = (
        topics.get_topic_attributes(**each)["Attributes"]["DisplayName"] for each in topics.list_topics()["Topics"]
    )
    assert sorted(shown) == ["a", "b"]
    project.run("update", "--env", "prod")
    assert states(report(project, expect=1)) == {
        "ssm:/a/host": ("ok", "app ok"),
        "ssm:/b/host": ("differs", "app differs"),
    }
