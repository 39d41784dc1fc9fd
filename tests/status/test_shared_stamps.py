"""Resources that read the same values have the same stamp."""

from tests.support.deploying import deploy_stack
from tests.support.manifests import write_manifest
from tests.support.status import report

CONTAINER = "{Name: a, Image: a, Memory: 128, Secrets: [{Name: A, ValueFrom: /app/host}]}"
TASK = f"{{Type: AWS::ECS::TaskDefinition, Properties: {{ContainerDefinitions: [{CONTAINER}]}}}}"


def test_one_resource_s_stamp_does_not_vouch_for_another(project, ministack):
    def release():
        project.run("generate-params", "--env", "dev")
        deploy_stack(ministack, project, "app", "dev")

    ministack.put("/app/host", "one")
    project.write("app.yaml", f"Resources:\n  Web: {TASK}\n  Job: {TASK}\n")
    write_manifest(project, "Host: /app/host", "stacks:\n  app: {template: app.yaml, restart: [Web]}\n")
    release()
    project.replace("params.yaml", "[Web]", "[Web, Job]")
    ((user,),) = (row["users"] for row in report(project, env="dev", expect=1)["values"])
    note = "Web or Job was deployed with an old stamp or none, so running code may hold an older value"
    assert (user["state"], user["note"]) == ("differs", note)
    release()
    report(project, env="dev", expect=0)
