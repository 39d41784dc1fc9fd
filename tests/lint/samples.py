"""Small templates and manifests."""

from textwrap import dedent, indent

UNVERSIONED = "'{{resolve:ssm:/app/host}}'"
LABELLED = "'{{resolve:ssm:/app/host:stable}}'"
OWN_PARAMETER = "  Made:\n    Type: AWS::SSM::Parameter\n    Properties: {Name: /app/host, Type: String, Value: x}\n"


def holding(value, *, before="", type="AWS::SNS::Topic", property="DisplayName"):
    """One resource, R, whose one property is on line 5 unless something comes before."""
    return f"{dedent(before).lstrip()}Resources:\n  R:\n    Type: {type}\n    Properties:\n      {property}: {value}\n"


def create_only(value, **options):
    return holding(value, property="TopicName", **options)


def nesting(path, parameters="{}"):
    return (
        holding(path, type="AWS::CloudFormation::Stack", property="TemplateURL") + f"      Parameters: {parameters}\n"
    )


def manifest(stack="", keys="", template="t.yaml"):
    return (
        "version: 1\nenvironments:\n  dev: {regions: [us-east-1]}\n  prod: {regions: [us-east-1], locked: true}\n"
        f"stacks:\n  app:\n    template: {template}\n{indent(stack, '    ')}\n"
        + (f"parameters:\n{indent(keys, '  ')}\n" if keys else "")
    )


def ids(findings):
    return [finding.rule.id for finding in findings]


def places(findings):
    return [(finding.at.file.name, finding.at.line, finding.rule.id) for finding in findings]
