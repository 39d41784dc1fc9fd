"""Short ways to write a manifest and a template."""

from textwrap import dedent, indent

ENVIRONMENTS = """\
version: 1
environments:
  dev: {regions: [us-east-1]}
  prod: {regions: [us-east-1], locked: true}
"""
account = "123456789012"  # moto's; the `ministack` fixture sets its own


def write_manifest(project, parameters, rest="", *, environments=None):
    """With the default environments, the first key is on line 6, and prod names the emulator's account."""
    environments = environments or ENVIRONMENTS.replace("locked: true", f'locked: true, account: "{account}"')
    keys = indent(dedent(parameters).strip("\n"), "  ")
    text = f"{dedent(environments).lstrip()}parameters:\n{keys}\n{dedent(rest).lstrip()}"
    return project.write("params.yaml", text.encode())


def write_template(project, name, *parameters):
    """A template that only declares parameters: each is "Name" or "Name: {Type: ...}"."""
    declared = "".join(f"  {each if ':' in each else each + ': {Type: String}'}\n" for each in parameters)
    return project.write(name, f"Parameters:\n{declared}Resources:\n  Topic: {{Type: AWS::SNS::Topic}}\n")
