"""One check's stack. It is updated through change sets, as `aws cloudformation deploy` does it."""

import json
import re
from contextlib import contextmanager
from itertools import count

from botocore.exceptions import ClientError

from tests.conformance.account import code_of, items
from tests.conformance.removal import STACK
from tests.conformance.verdicts import NotTried, Rejected

_NO_CHANGES = re.compile(r"didn't contain changes|No updates are to be performed")


class Stack:
    def __init__(self, created, name):
        self._account, self._created, self.name = created.account, created, name
        self._numbers = count(1)

    @property
    def _client(self):
        return self._account.client("cloudformation")

    def create(self, template, **parameters):
        client = self._client
        with self._rejections(), self._created.creating(STACK, self.name):
            client.create_stack(**self._request(template, parameters))
        self._finish("CREATE_COMPLETE")

    def plan(self, template, **parameters):
        """What an update would change, by logical id."""
        return self._change_set(template, parameters)[1]

    def plan_against_drift(self, template):
        """What a drift-aware change set would change, by logical id."""
        return self._change_set(template, {}, DeploymentMode="REVERT_DRIFT")[1]

    def update(self, template, **parameters):
        """Returns what it changed, by logical id."""
        id, changes = self._change_set(template, parameters)
        if id:
            self._client.execute_change_set(ChangeSetName=id)
            # Until the change set has run, the stack may still show the status of the operation before.
            self._wait(lambda: self._execution(id), lambda status: status not in ("AVAILABLE", "EXECUTE_IN_PROGRESS"))
            self._finish("UPDATE_COMPLETE")
        return changes

    def describe(self):
        return self._client.describe_stacks(StackName=self.name)["Stacks"][0]

    def outputs(self):
        return {each["OutputKey"]: each["OutputValue"] for each in self.describe().get("Outputs", ())}

    def _request(self, template, parameters):
        return {
            "StackName": self.name,
            "TemplateBody": template if isinstance(template, str) else json.dumps(template, ensure_ascii=False),
            "Parameters": [{"ParameterKey": key, **_given(value)} for key, value in parameters.items()],
            "Capabilities": ["CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"],
        }

    def _change_set(self, template, parameters, **mode):
        """Its id and its changes. With nothing to do, the id is None."""
        with self._rejections():
            name = f"change-{next(self._numbers)}"
            id = self._client.create_change_set(ChangeSetName=name, **self._request(template, parameters), **mode)["Id"]
        found = self._wait(
            lambda: self._client.describe_change_set(ChangeSetName=id),
            lambda each: each["Status"] in ("CREATE_COMPLETE", "FAILED"),
        )
        if found["Status"] == "FAILED":
            if _NO_CHANGES.search(reason := found.get("StatusReason", "")):
                return None, {}
            raise self._rejected(reason)
        changes = items(self._client, "describe_change_set", "Changes", ChangeSetName=id)
        return id, {each["ResourceChange"]["LogicalResourceId"]: each["ResourceChange"] for each in changes}

    def _execution(self, id):
        try:
            return self._client.describe_change_set(ChangeSetName=id)["ExecutionStatus"]
        except ClientError as cause:
            if code_of(cause) != "ChangeSetNotFound":
                raise
            return None

    def _finish(self, expected):
        stack = self._wait(self.describe, lambda each: not each["StackStatus"].endswith("IN_PROGRESS"))
        if stack["StackStatus"] != expected:
            raise self._rejected(self._first_failure(stack["StackId"]) or f"the stack is {stack['StackStatus']}")

    def _first_failure(self, id):
        """The failures after the first only follow from it. A nested stack has the cause in its own events."""
        events = items(self._client, "describe_stack_events", "StackEvents", StackName=id)[::-1]
        failed = [each for each in events if each["ResourceStatus"].endswith("FAILED")]
        failed += (each for each in events if each["ResourceStatus"].endswith("ROLLBACK_IN_PROGRESS"))
        if not failed:
            return None
        child = failed[0].get("PhysicalResourceId", "")
        nested = self._first_failure(child) if ":stack/" in child and child != id else None
        return nested or failed[0].get("ResourceStatusReason")

    def _wait(self, read, is_done):
        if not is_done(found := self._account.poll(read, is_done, self._account.timeout)):
            raise NotTried(f"CloudFormation did not finish in {self._account.timeout} seconds")
        return found

    @contextmanager
    def _rejections(self):
        try:
            yield
        except ClientError as cause:
            if code_of(cause) == "ValidationError":
                raise self._rejected(cause.response["Error"].get("Message", "")) from cause
            raise

    def _rejected(self, reason):
        # Our names hold the check's id, whose words must not pass for CloudFormation's.
        return Rejected(re.sub(rf"/?{self._created.prefix}[\w/-]*", "NAME", reason))


def _given(value):
    """None keeps the previous value, as `deploy` does for a parameter that it is not given."""
    return {"UsePreviousValue": True} if value is None else {"ParameterValue": value}
