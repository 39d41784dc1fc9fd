"""The user data that EC2 holds, as base64. Empty where there is none."""

import re

from bridge.aws.client import Aws, Connection
from bridge.model.problems import error

_TEMPLATE_ID = re.compile(r"lt-[0-9a-f]{17}")
_VERSION = re.compile(r"(?i)[0-9]+|\$?(latest|default)")


def instance_user_data(aws: Aws, connection: Connection, instance: str) -> str:
    action = "ec2:DescribeInstanceAttribute"
    reply = aws.call(connection, action, resource=instance, InstanceId=instance, Attribute="userData")
    return str(reply.get("UserData", {}).get("Value") or "")


def launch_template_user_data(aws: Aws, connection: Connection, template: str) -> str:
    """`template` is NAME[:VERSION], or an id for NAME. With no version, the default one, as at a launch."""
    name, colon, version = template.partition(":")
    if not name or (colon and not _VERSION.fullmatch(version)):
        fix = "write NAME, NAME:3, NAME:latest or NAME:default (a shell empties an unquoted $Latest)"
        raise error(f"{template} does not name a launch template's version", fix=fix)
    if not version.isdigit():
        version = "$" + (version.removeprefix("$") or "default").capitalize()
    which = {"LaunchTemplateId" if _TEMPLATE_ID.fullmatch(name) else "LaunchTemplateName": name}
    reply = aws.call(connection, "ec2:DescribeLaunchTemplateVersions", resource=template, Versions=[version], **which)
    if not (versions := reply.get("LaunchTemplateVersions")):
        raise error(f"the launch template {name} has no version {version}", fix="check the version")
    return str(versions[0].get("LaunchTemplateData", {}).get("UserData") or "")
