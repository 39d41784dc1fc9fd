import re

from tests.support.building import build, copy_of, declaring, holding
from tests.support.environment import REPOSITORY
from tests.support.fake_source import parameter

PAGE = (REPOSITORY / "docs/reference/templates.md").read_text(encoding="utf-8")


def test_the_pinning_examples(project):
    rows = re.findall(r"(?m)^\| `(.*resolve.*)` \| `(.*)` \|$", PAGE)
    assert len(rows) == 7
    for row in rows:
        written, copied = (declaring("App", "{Type: String}", value) for value in row)
        assert copy_of(build(project, written, App="app")) == copied


def test_the_examples_under_split(project):
    rows = re.findall(r"(?m)^\| `(.*(?:LIST|TEXT).*)` \| .* \| (.*) \|$", PAGE)
    entries = {"ssm:/LIST": parameter("a,b", type="StringList"), "ssm:/TEXT": parameter("a,b")}
    outcomes = []
    for written, _ in rows:
        template = holding(re.sub("LIST|TEXT", r"{{resolve:ssm:/\g<0>}}", written))
        built = build(project, template, entries=entries)
        copy = copy_of(build(project, entries=entries, stack="pinned: [/LIST]") if built.problems else built)
        outcomes.append((re.search("Split .',', '(.*?)'", copy)[1], len(built.warnings), len(built.problems)))
    assert outcomes == [("a,b", 0, 0), ("first,a,b", 0, 0), ("{{resolve:ssm:/TEXT:3}},last", 1, 0), ("a,b,last", 0, 1)]


def test_the_example_of_a_fault(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    (problem,) = build(project, holding("'{{ resolve:ssm:/app/host }}'"), file="app.yaml").problems
    assert f"error: {problem}\n" in PAGE


def test_the_example_without_quotes(project):
    value = re.search(r"(?m)^DisplayName: (.*007.*)$", PAGE)[1]
    assert [each.fix for each in build(project, holding(value)).problems] == ["put it in quotes"]
