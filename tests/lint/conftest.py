from pathlib import Path

import pytest

from bridge.commands.lint import lint as lint_paths


@pytest.fixture
def lint(project, monkeypatch):
    """In-process, from the project's folder."""
    monkeypatch.chdir(project.folder)
    return lambda *paths, **options: lint_paths([Path(path) for path in paths], **options)


@pytest.fixture
def findings(project, lint):
    """Those of t.yaml, which is written first."""

    def run(template):
        project.write("t.yaml", template)
        linted = lint("t.yaml")
        assert linted.problems == []
        return linted.findings

    return run
