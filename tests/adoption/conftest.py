import pytest

from bridge.adoption.verify.comparisons import has_difference
from bridge.commands.init import adopt
from bridge.document import parse_document
from bridge.manifest.loading import from_document
from bridge.manifest.scope import Scope


class Adopted:
    """What init made of a folder, seen through the manifest's own reader."""

    def __init__(self, adoption, comparisons):
        assert not has_difference(comparisons), comparisons
        self.adoption, self.text = adoption, adoption.manifest
        self.manifest = from_document(parse_document(adoption.manifest, adoption.path))
        self.left = [problem.summary for problem in adoption.left if problem.at]
        self.targets = list(map(str, self.manifest.targets()))
        self.rows = {row.old: row.new or row.note for root in adoption.roots for row in root.replacements}

    def keys(self, env, region=None):
        """Each key's address, or a `value:` key's text."""
        scope = Scope(self.manifest, self.manifest.targets([env], [region] if region else [])[0], "ACCOUNT")
        return {
            key: scope.expand(each.spec.value, each.at) if each.spec.kind == "value" else str(scope.address(key))
            for key, each in scope.keys.items()
        }


@pytest.fixture
def init(project, monkeypatch):
    """Writes files into the project, and adopts it in-process."""
    monkeypatch.chdir(project.folder)

    def run(files, envs=(), regions=()):
        for name, content in files.items():
            project.write(name, content)
        return Adopted(*adopt(project.folder, envs, regions))

    return run
