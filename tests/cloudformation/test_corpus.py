"""Real templates, with stand-in values."""

import re
from collections import Counter
from pathlib import Path

import pytest

from bridge.cloudformation.parsing.template import read_template
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.model.address import Entry
from tests.support.building import build, untied
from tests.support.environment import REPOSITORY
from tests.support.fake_source import FakeSource, secret
from tests.support.project import execute

VERSION = "86753"
OPENING = re.compile(r"\{\{resolve:")
# Read off the text, without the product's grammar: a version that is written, or passed in through Join.
VERSIONED = re.compile(r'\{\{resolve:ssm(-secure)?:[^:}]+:([0-9]+\}\}|",$)')
GUARD = re.compile(r'Allowed\w+: .*\s*ConstraintDescription: "must come from.*\s*')
UNBOUND = re.compile(r"no value is bound to the parameter (\w+)")
SECRET_TAIL = "(?::SecretString)?:*"
KINDS = {
    "its name is known only at deploy time": "the name is known only at deploy time",
    "a new text in": "in a create-only property",
    "the stack itself creates it": "the stack creates it",
}


def source_for(path):
    """Each name exists. One that the template reads with ssm-secure is a SecureString."""
    names = re.findall(r"\{\{resolve:ssm-secure:((?:\$\{.*?\}|[^:}])+)", path.read_text(encoding="utf-8"))
    secure = [".*".join(map(re.escape, re.split(r"\$\{.*?\}", name))) for name in names]

    def stand_in(address):
        if address.kind == "secret":
            return secret(address.name, VERSION)
        if any(re.fullmatch(pattern, address.name) for pattern in secure):
            return Entry(type="SecureString", version=VERSION)
        is_image = re.search("ami|image|^/aws/service/", address.name, re.IGNORECASE)
        return Entry(type="String", version=VERSION, value="ami-0123456789abcdef0" if is_image else "7")

    return FakeSource(otherwise=stand_in)


def inputs(path):
    """The first allowed value, or a word, for each parameter that has no default."""
    unbound = (each for each in read_template(path).parameters.values() if each.default is None)
    return {
        each.name: (each.constraints.allowed_values or ["1" if "Number" in each.type else "x"])[0] for each in unbound
    }


def pinned(project, path, **options):
    """The manifest has no key."""
    return build(project, file=path, source=source_for(path), **inputs(path), **options)


def unversioned_in(path):
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    return {
        (number, match.start() + 1)
        for number, line in lines
        for match in OPENING.finditer(line)
        if not re.search(r"(^|\s)#", line[: match.start()]) and not VERSIONED.match(line, match.start())
    }


@pytest.fixture
def templates(corpus):
    found = sorted(path for path in (corpus / "cfn").rglob("*") if path.is_file())
    assert len(found) == 32
    return found


def test_every_parameter_is_bound_or_named_as_missing(project, templates):
    for path in templates:
        built = build(project, file=path, source=source_for(path))
        missing = {found[1] for problem in built.problems if (found := UNBOUND.match(problem.message))}
        assert missing == set(inputs(path)), path
        assert missing | set(built.bound) == set(built.declared), path


def test_only_true_faults_stop_a_template(project, templates):
    stops = {
        (path.name, problem.at.line, "is under Fn::Split" in problem.message)
        for path in templates
        for locked in (False, True)
        for problem in pinned(project, path, locked=locked).problems
        if not problem.message.startswith("the value")  # a stand-in that a constraint refuses
    }
    assert stops == {("cfnlint-split.yaml", 40, True)}


def test_every_reference_is_pinned_or_reported_and_the_docs_give_the_share(project, templates):
    counts = Counter()
    for path in templates:
        built = pinned(project, path)
        outcome = {(each.at.line, each.at.column): "pinned" for each in built.pins if not each.path}
        for each in built.skipped:
            if not each.path and each.reference.startswith("{{"):
                assert (each.at.line, each.at.column) not in outcome, each
                kind = next((kind for start, kind in KINDS.items() if each.reason.startswith(start)), each.reason)
                outcome[each.at.line, each.at.column] = kind
        own = {(pin.at.line, pin.at.column) for pin in built.pins if pin.kind == "parameter"}
        assert outcome.keys() - own == unversioned_in(path), path
        counts.update(kind for place, kind in outcome.items() if place not in own)
    page = (REPOSITORY / "docs/reference/templates.md").read_text(encoding="utf-8")
    assert dict(re.findall(r"(?m)^\| (.+?) \| (\d+) \|$", page)) == {kind: str(n) for kind, n in counts.items()}
    in_use = counts.total() - counts[str(Skip(SkipReason.UNUSED))]
    assert f"{counts['pinned']} of the {in_use} in use ({counts['pinned'] / in_use:.0%})" in page


def without_versions(new, old):
    """The line of the copy less its versions. A secret's id may bring colons along, and take a stage's place."""
    if "resolve:ssm" in old:
        return new.replace(f":{VERSION}}}}}", ":}}" if ":}}" in old else "}}")
    endings = iter(re.findall(rf"{SECRET_TAIL}(?:AWS[A-Z]+|\$\{{\w+Version\}})?(?=\}}\}}[^}}])", old))
    return re.sub(rf"{SECRET_TAIL}{VERSION}(?=\}}\}})", lambda _: next(filter(None, endings), ""), new)


def test_taking_the_versions_out_gives_the_original_bytes(project, templates):
    changed = 0
    for path in templates:
        built = pinned(project, path, stack="pinned: ['*']\nunpinned: [/aws/service/*]\nstamp: false")
        old = dict(enumerate(path.read_bytes().decode().splitlines(keepends=True), 1))
        new = GUARD.sub("", untied(built.files[built.template_name].decode())).splitlines(keepends=True)
        aside = {at.line for _, at in built.rebased_or_nested} | {p.at.line for p in built.pins if p.kind == "list"}
        for name in (name for name, bound in built.bound.items() if bound.retyped):
            template = read_template(path)
            keys, fields = template.parameters[name].node.keys, template.parameters[name].node.values
            aside.add(keys["Type"].line)
            for key in keys.keys() - {"Type", "Description"}:
                for number in range(keys[key].line, template.document.text.count("\n", 0, fields[key].end - 1) + 2):
                    del old[number]
        for name, parameter in read_template(path).parameters.items():
            if f"another value of {name};" in built.files[built.template_name].decode():
                fields = parameter.node.values
                for key in fields.keys() & {"AllowedPattern", "ConstraintDescription"}:
                    del old[parameter.node.keys[key].line]
        for (number, before), after in zip(old.items(), new, strict=True):
            if number not in aside:
                assert without_versions(after, before) == before, (path, number)
                changed += after != before
    assert changed > 150


def test_cfn_lint_finds_nothing_new(project, templates):
    copies = {}
    for number, path in enumerate(templates):
        built = pinned(project, path, stack="pinned: ['*']", locked=True)
        # Each copy stands as deep as the folder that it was built for, so that its rebased paths hold.
        for name, data in built.files.items():
            project.write(f"build/dev/us-east-1/{number}/{name}", data)
        copies[project.folder / f"build/dev/us-east-1/{number}/{built.template_name}"] = path
    report = execute(["cfn-lint", "--format", "json", "--", *templates, *copies], cwd=project.folder, expect=None).json
    found = {"old": Counter(), "new": Counter()}
    for finding in report:
        path = (project.folder / Path(finding["Filename"])).resolve()
        place = tuple(finding["Location"]["Path"] or ())
        found["new" if path in copies else "old"][copies.get(path, path).name, finding["Rule"]["Id"], place] += 1
    assert found["old"] and found["new"]
    assert found["new"] - found["old"] == Counter()
