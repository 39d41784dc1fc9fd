"""The account under test: its clients, and how long to wait for it."""

import re
import time
from contextlib import nullcontext
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

from bridge.aws.client import Aws, Connection
from bridge.aws.sign_in import new_session
from tests.conformance.verdicts import NotTried

_SERVICES = ("sts", "ssm", "cloudformation", "secretsmanager", "s3", "lambda", "apigateway")
_AWS_HOST = re.compile(r"\.(amazonaws\.(com|com\.cn|eu)|api\.aws)$")
_CONFIG = Config(retries={"mode": "standard", "max_attempts": 5}, connect_timeout=10, read_timeout=30)


class Refusal(Exception):
    """Why the run does not start."""


class Account:
    def __init__(self, id, region):
        # The package signs in first: it asks for an MFA code, and its messages quote no credential.
        if (actual := Aws().account(Connection(region))) != id:
            raise Refusal(f"the credentials are for the account {actual}, not {id}")
        signed_in, _ = new_session(None, region, seconds=90, pause=nullcontext)
        session = boto3.Session(botocore_session=signed_in, region_name=region)
        self.id, self.region = id, region
        self.clients = {service: session.client(service, config=_CONFIG) for service in _SERVICES}
        on_aws = {is_aws(each.meta.endpoint_url) for each in self.clients.values()}
        if len(on_aws) > 1:
            raise Refusal("only some services have an endpoint of their own, so the account cannot be confirmed")
        self.is_emulator = on_aws == {False}
        # In seconds: between two polls, until a write shows in every read, and for one stack operation.
        self.pause, self.lag, self.timeout = (0.05, 1, 60) if self.is_emulator else (4, 30, 1200)
        self.is_stopping = False  # not an Event, whose lock two signals in a row could deadlock on

    def client(self, service):
        """A client for a check. A stop takes effect here, between calls, so that no write is cut off halfway."""
        self.sleep(0)
        return self.clients[service]

    def clients_as(self, keys, services):
        """Clients with the credentials of a role that a check has assumed."""
        session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"], self.region)
        endpoints = {service: self.clients[service].meta.endpoint_url for service in services}
        return {name: session.client(name, config=_CONFIG, endpoint_url=url) for name, url in endpoints.items()}

    def sleep(self, seconds):
        deadline = time.monotonic() + seconds
        while not self.is_stopping and time.monotonic() < deadline:
            time.sleep(0.05)
        if self.is_stopping:
            raise NotTried("the run was interrupted")

    def poll(self, read, is_done, seconds):
        """The first reading that is done, or else the last one."""
        deadline = time.monotonic() + seconds
        while not is_done(found := read()) and time.monotonic() < deadline:
            self.sleep(self.pause)
        return found


def is_aws(url):
    """
    >>> is_aws("https://ssm.eu-west-1.amazonaws.com"), is_aws("https://s3.cn-north-1.amazonaws.com.cn")
    (True, True)
    >>> is_aws("http://127.0.0.1:4566")
    False
    """
    return bool(_AWS_HOST.search(urlsplit(url).hostname))


def code_of(cause):
    return cause.response.get("Error", {}).get("Code", "") if isinstance(cause, ClientError) else ""


def items(client, operation, field, **arguments):
    return [item for page in client.get_paginator(operation).paginate(**arguments) for item in page.get(field, ())]
