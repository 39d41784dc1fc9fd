"""Every AWS client is made here, and every call goes through here."""

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

from bridge.errors import BridgeError
from bridge.sources.failures import AwsError, explain
from bridge.sources.pacing import Pace

T = TypeVar("T")
Reply = dict[str, Any]

# The only calls that can be made. None writes or decrypts.
ACTIONS = frozenset(
    {
        "cloudformation:DescribeStacks",
        "cloudformation:GetTemplate",
        "cloudformation:ListExports",
        "cloudformation:ListStackResources",
        "ec2:DescribeImages",
        "ec2:DescribeInstanceAttribute",
        "ec2:DescribeLaunchTemplateVersions",
        "lambda:ListLayerVersions",
        "s3:GetObject",
        "secretsmanager:DescribeSecret",
        "secretsmanager:ListSecretVersionIds",
        "ssm:GetParameters",
        "ssm:GetParametersByPath",
        "sts:AssumeRole",
        "sts:GetCallerIdentity",
    }
)
_ATTEMPTS = 8
_CONNECT_SECONDS = 5
_READ_SECONDS = 10


class Place(NamedTuple):
    """Where to read, and as whom. With no region, the profile's or the shell's."""

    region: str | None
    profile: str | None = None
    role_arn: str | None = None


class Aws:
    """One run's clients. Safe to share between threads."""

    def __init__(self, *, max_rate: float | None = None) -> None:
        self.calls: Counter[str] = Counter()  # by action, retries included
        self.seconds: dict[str, float] = defaultdict(float)
        self._max_rate = max_rate
        self._lock = threading.Lock()
        self._building = threading.Lock()  # botocore's sessions are not thread-safe
        self._guards: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}
        self._broken: dict[tuple[Place, str], AwsError] = {}

    def call(self, place: Place, action: str, *, resource: str, **arguments: Any) -> Reply:
        """`action` is as IAM names it, and `resource` what a message should name. Raises AwsError."""
        from botocore import exceptions, parsers, xform_name

        if action not in ACTIONS or arguments.get("WithDecryption"):
            raise PermissionError(f"parambridge never makes this {action} call")
        service, operation = action.split(":")
        if broken := self._broken.get((place, service)):
            raise broken
        start = time.perf_counter()
        try:
            reply: Reply = getattr(self._client(place, service), xform_name(operation))(**arguments)
        except (exceptions.BotoCoreError, exceptions.ClientError, parsers.ResponseParserError, ValueError) as cause:
            region = place.region or "the default region"
            failure = explain(cause, action=action, resource=resource, region=region, profile=place.profile)
            raise self._broken.setdefault((place, service), failure) if failure.lasts else failure from None
        finally:
            with self._lock:
                self.seconds[f"waiting for {service}"] += time.perf_counter() - start
        return reply

    def pages(
        self,
        place: Place,
        action: str,
        *,
        resource: str,
        tokens: tuple[str, str] = ("NextToken",) * 2,
        **arguments: Any,
    ) -> Iterator[Reply]:
        """Every page, empty ones too. `tokens` names the reply's field and the request's."""
        while True:
            yield (page := self.call(place, action, resource=resource, **arguments))
            if not (token := page.get(tokens[0])):
                return
            if token == arguments.get(tokens[1]):
                raise AwsError(f"{action} on {resource} gives the same page again and again", "try again later")
            arguments[tokens[1]] = token

    def account(self, place: Place) -> str:
        def ask() -> str:
            return str(self.call(place, "sts:GetCallerIdentity", resource="the caller")["Account"])

        return self.once(("account", place.profile, place.role_arn), ask)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result, or the error, of the first `make` for this key in this run."""
        with self._lock:
            guard = self._guards.setdefault(key, threading.Lock())
        with guard:
            if key not in self._results:
                try:
                    self._results[key] = make()
                except BridgeError as cause:
                    self._results[key] = cause
        if isinstance(result := self._results[key], BridgeError):
            raise result
        return result  # type: ignore[no-any-return]

    def _client(self, place: Place, service: str) -> Any:
        return self.once(("client", place, service), lambda: self._new_client(place, service))

    def _new_client(self, place: Place, service: str) -> Any:
        import boto3
        from botocore.config import Config

        keys = self.once(("role", place.profile, place.role_arn), lambda: self._assume(place)) if place.role_arn else {}
        retries: Any = {"mode": "standard"}
        if "AWS_MAX_ATTEMPTS" not in os.environ:
            retries["total_max_attempts"] = _ATTEMPTS
        config = Config(
            retries=retries, connect_timeout=_CONNECT_SECONDS, read_timeout=_READ_SECONDS, max_pool_connections=32
        )
        with self._building:
            session: Any = self.once(("session", place.profile), lambda: boto3.Session(profile_name=place.profile))
            client = session.client(service, region_name=place.region, config=config, **keys)

        def before_send(event_name: str, **_: Any) -> None:
            with self._lock:
                self.calls[f"{service}:{event_name.rpartition('.')[2]}"] += 1
            if service == "ssm":
                self._pace(place).wait()

        client.meta.events.register("before-send", before_send)
        return client

    def _assume(self, place: Place) -> dict[str, str]:
        role = place.role_arn or ""
        reply = self.call(
            place._replace(role_arn=None), "sts:AssumeRole", resource=role, RoleArn=role, RoleSessionName="parambridge"
        )["Credentials"]
        return {
            "aws_access_key_id": reply["AccessKeyId"],
            "aws_secret_access_key": reply["SecretAccessKey"],
            "aws_session_token": reply["SessionToken"],
        }

    def _pace(self, place: Place) -> Pace:
        """Credentials whose account nobody has asked for share one pace."""
        account = self._results.get(("account", place.profile, place.role_arn))
        if account is None and place.role_arn:
            account = "".join(place.role_arn.split(":")[4:5])
        return self.once(("pace", account, place.region), lambda: Pace(self._max_rate))
