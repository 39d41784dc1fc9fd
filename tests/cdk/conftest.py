import json
import shutil
from pathlib import Path

import pytest

from bridge.commands.generate import GenerateRequest, generate
from bridge.manifest import load
from bridge.model.problems import BridgeError
from bridge.run.session import Session
from tests.support.cdk import synthesize
from tests.support.project import Project


@pytest.fixture(scope="session")
def synthesized(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("app"))
    shutil.copy(Path(__file__).with_name("app.js"), project.folder)
    synthesize(project)
    return project.folder / "cdk.out"


class App:
    def __init__(self, project, synthesized):
        shutil.copytree(synthesized, project.folder / "cdk.out", symlinks=True)
        self.project = project
        self.source, self.copy = project.folder / "cdk.out", project.folder / "build/dev/us-east-1/web/cdk.out"
        self.configure()

    def configure(self, *, keys=None, environment=None, **entry):
        manifest = {
            "version": 1,
            "environments": {"dev": {"regions": ["us-east-1"], **(environment or {})}},
            "parameters": {"Host": "/app/host", **(keys or {})},
            "stacks": {"web": {"cdk": "cdk.out", "unpinned": ["/app/floating"], **entry}},
            "terraform": {"net": {"dir": "."}},
        }
        self.project.write("params.yaml", json.dumps(manifest))

    def edit(self, name, change):
        data = json.loads((self.source / name).read_text())
        change(data)
        (self.source / name).write_text(json.dumps(data, indent=1))

    def generate(self, **request):
        manifest = load(self.project.folder / "params.yaml")
        return generate(Session(manifest), manifest.targets(), GenerateRequest(**request), is_all=True)

    def refusal(self, **request):
        before = self.project.files()
        with pytest.raises(BridgeError) as raised:
            self.generate(**request)
        assert self.project.files() == before
        assert all(problem.at and problem.fix for problem in raised.value.problems)
        return "\n".join(problem.message for problem in raised.value.problems)

    def read(self, name):
        return json.loads((self.copy / name).read_text())

    def stacks(self):
        return sorted(path.name.split(".")[0] for path in self.copy.rglob("*.assets.json"))


@pytest.fixture
def app(project, synthesized, store):
    """The assembly of app.js, and a Parameter Store in which every name exists."""
    return App(project, synthesized)
