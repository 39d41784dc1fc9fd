"""The manifest and the jobs of the pipeline guide, as the page has them."""

import yaml

from tests.support.pages import blocks

MANIFEST, *_workflows, _cli_steps, _hooks = blocks("docs/how-to/build-a-pipeline.md", "yaml")
JOBS = {
    name: job | {"workflow_env": workflow["env"]}
    for workflow in map(yaml.safe_load, _workflows)
    for name, job in workflow["jobs"].items()
}
CLI_STEPS = yaml.safe_load(_cli_steps)
GIT = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
