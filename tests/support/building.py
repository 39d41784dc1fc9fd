"""Build one stack in-process, from a template and the parts of a manifest that matter."""

import json
import re
from textwrap import dedent, indent

from bridge.cloudformation.build import build_stack
from bridge.cloudformation.parsing.template import Templates
from tests.support.fake_source import FakeSource, parameter, resolve, secret

ENTRIES = {
    "ssm:/app/host": parameter("db.example", 3),
    "ssm:/app/host?label=stable": parameter("old.example", 2),
    "ssm:/app/host?version=1": parameter("first.example", 1),
    "ssm:/app/port": parameter("5432", 7),
    "ssm:/app/ips": parameter("10.0.0.1,10.0.0.2", 4, "StringList"),
    "ssm:/app/token": parameter(version=5, type="SecureString"),
    "ssm:/app/name": parameter("app", 9),
    "ssm:/other/host": parameter("other.example", 8),
    "secret:app/db": secret("app/db"),
    "secret:app/db?stage=AWSPREVIOUS": secret("app/db", "P"),
}

_RULE = r'\{"Assertions": [^\r\n]*? for this deploy"\}\]\}'
TIES = re.compile(
    rf'(?:"?Rules"?: \{{"ParambridgeTarget": {_RULE}\}}|"?ParambridgeTarget"?: {_RULE}'
    r'|"?Allowed\w+"?: (?:\[[^\]\r\n]*\]|"[^"\r\n]*"),?\s+"?ConstraintDescription"?: "does not fit: [^"]*")'
    r"(?:, |(?:\r\n|\r|\n) *)"
)


def build(project, template=None, *, keys="", stack="", entries=None, source=None, locked=False, file="t.yaml", **set_):
    """Other keyword arguments are --set pairs. Pass a `source` to see what was asked for."""
    if template is not None:
        project.write(file, template)
    manifest = project.write(
        "params.yaml",
        (
            "version: 1\nenvironments:\n  dev: {regions: [us-east-1]}\n"
            f"stacks:\n  app:\n    template: {json.dumps(str(file))}\n{indent(dedent(stack), '    ')}\n"
            + (f"parameters:\n{indent(dedent(keys), '  ')}\n" if keys else "")
        ).encode(),
    )
    templates, out_dir = Templates(), project.folder / "build/dev/us-east-1/app"

    def job(values):
        return build_stack(values.scope.stack("app"), values, templates, out_dir=out_dir, overrides=set_)

    return resolve(manifest, source or FakeSource(ENTRIES | (entries or {})), job, locked=locked)


def holding(value, *, before="", type="AWS::SNS::Topic", property="DisplayName"):
    """A template with one resource, R, whose one property is `value`."""
    return f"{dedent(before).lstrip()}Resources:\n  R:\n    Type: {type}\n    Properties:\n      {property}: {value}\n"


def declaring(name, declaration, value=None, **options):
    return holding(value or f"!Ref {name}", before=f"Parameters:\n  {name}: {declaration}\n", **options)


def copy_of(built, name=None):
    assert built.problems == ()
    return untied(built.files[name or built.template_name].decode())


def untied(copy):
    """The copy less what it adds to fit only its target, which has tests of its own."""
    return TIES.sub("", copy)


def said(problems):
    return [f"{problem.at.line}: {problem.message}" for problem in problems]


def reasons(built):
    return [(each.reference, each.reason) for each in built.skipped]


def asked(source):
    return sorted(address for addresses in source.rounds for address in addresses)
