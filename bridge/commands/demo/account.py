"""What a person would do in AWS, done on the demo's emulator. This is the only code that writes to an endpoint."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.model.problems import error

_WAIT = {"Delay": 0.1, "MaxAttempts": 600}


@dataclass(frozen=True, kw_only=True, slots=True)
class ChangeSet:
    changes: tuple[str, ...]
    reason: str  # why CloudFormation refused it, if it did


@dataclass(frozen=True, kw_only=True, slots=True)
class EmulatedAccount:
    """The AWS account of the demo's emulator."""

    url: str

    def put_parameter(self, name: str, value: str) -> None:
        self._client("ssm").put_parameter(Name=name, Value=value, Type="String", Overwrite=True)

    def deploy(self, stack: str, template: Path, parameters: Path | None = None) -> ChangeSet:
        """Make a change set and execute it, as `aws cloudformation deploy` does."""
        from botocore.exceptions import WaiterError

        cloudformation = self._client("cloudformation")
        exists = any(found["StackName"] == stack for found in cloudformation.describe_stacks()["Stacks"])
        kind = "update" if exists else "create"
        names = {"StackName": stack, "ChangeSetName": f"demo-{uuid.uuid4().hex}"}
        cloudformation.create_change_set(
            **names,
            ChangeSetType=kind.upper(),
            TemplateBody=template.read_text("utf-8"),
            Parameters=json.loads(parameters.read_bytes()) if parameters else [],
        )
        try:
            cloudformation.get_waiter("change_set_create_complete").wait(**names, WaiterConfig=_WAIT)
        except WaiterError as refusal:
            if exists and (reason := refusal.last_response.get("StatusReason")):
                return ChangeSet(changes=(), reason=reason)
            raise error(f"the demo could not deploy {stack}: {refusal}", fix="please report this") from refusal
        changes = [change["ResourceChange"] for change in cloudformation.describe_change_set(**names)["Changes"]]
        cloudformation.execute_change_set(**names)
        cloudformation.get_waiter(f"stack_{kind}_complete").wait(StackName=stack, WaiterConfig=_WAIT)
        return ChangeSet(
            changes=tuple(f"{change['Action']} {change['LogicalResourceId']}" for change in changes), reason=""
        )

    def function_variable(self, name: str) -> str:
        """An environment variable of the account's one Lambda function."""
        (function,) = self._client("lambda").list_functions()["Functions"]
        return str(function["Environment"]["Variables"][name])

    def _client(self, service: Any) -> Any:
        import boto3

        return boto3.client(service, endpoint_url=self.url)
