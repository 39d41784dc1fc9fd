"""Every AWS client is made here, and every call goes through here."""

import io
import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from bridge.aws.deadline import Deadline, DeadlinePassed
from bridge.aws.errors import AwsError, explain, is_bug, is_transient, not_from_aws, unanswered
from bridge.aws.rate_limit import DEFAULT_RATE, RateLimit, SharedRateLimit, wait_for_turn
from bridge.model.address import Address
from bridge.model.problems import BridgeError, Problem

if TYPE_CHECKING:
    from bridge.aws.sign_in import Profile

# The only calls that parambridge can make, as IAM names them. None writes or decrypts.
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
        "ssm:GetParameterHistory",
        "ssm:GetParameters",
        "ssm:GetParametersByPath",
        "sts:AssumeRole",
        "sts:GetCallerIdentity",
    }
)
T = TypeVar("T")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])
Reply = dict[str, Any]
Explainer = Callable[[Exception], AwsError]

# botocore accepts any JSON or XML as a reply. One without this field did not come from AWS.
_ALWAYS_IN_REPLY = {
    "cloudformation:DescribeStacks": "Stacks",
    "secretsmanager:DescribeSecret": "ARN",
    "sts:AssumeRole": "Credentials",
    "sts:GetCallerIdentity": "Account",
}
MAX_PAGES = 20_000  # an account holds at most 100,000 parameters, and a page 10
_CONNECTIONS = 72  # nine targets, each on eight threads


class Connection(NamedTuple):
    """Where to read, and as whom. With no region, the shell's or else the profile's."""

    region: str | None
    profile: str | None = None
    role_arn: str | None = None

    def changed(self, *, region: str | None, profile: str | None, role_arn: str | None) -> "Connection":
        """Another profile replaces these credentials, role and all. Another role is assumed from the profile."""
        role_arn = role_arn or (None if profile else self.role_arn)
        return Connection(region or self.region, profile or self.profile, role_arn)

    def for_source(self, address: Address) -> "Connection":
        """With the region and the credentials that the address names."""
        arn_region = "".join(address.name.split(":")[3:4]) if address.name.startswith("arn:") else None
        region = address.get("region") or arn_region
        return self.changed(region=region, profile=address.get("profile"), role_arn=address.get("role_arn"))


def account_of_role(arn: str) -> str | None:
    return "".join(arn.split(":")[4:5]) or None


class Aws:
    """One run's clients. Safe to share between threads."""

    def __init__(self, *, max_rate: float | None = None) -> None:
        self.calls: Counter[str] = Counter()  # by action, retries included
        self.seconds: dict[str, float] = defaultdict(float)
        self.while_asking: Callable[[], AbstractContextManager[object]] = nullcontext  # frees the terminal
        self._max_rate = max_rate or DEFAULT_RATE
        self._lock = threading.Lock()
        self._building = threading.Lock()  # botocore's sessions are not thread-safe
        self._key_locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}
        self._profiles: dict[str | None, Profile] = {}
        self._broken: dict[tuple[Connection, str], AwsError] = {}
        self._fatal: AwsError | None = None  # the failure that stopped every call of the run
        self._fatal_connection: Connection | None = None

    def call(self, connection: Connection, action: str, *, resource: str, **arguments: Any) -> Reply:
        """Make one call, and return its reply.

        `action` is as IAM names it, and `resource` what a message should name. Raises AwsError.
        """
        if action not in ACTIONS or arguments.get("WithDecryption"):
            raise PermissionError(f"parambridge never makes this {action} call")
        service = action.partition(":")[0]
        if broken := self._broken.get((connection, service)):
            raise broken
        start = time.perf_counter()
        try:
            return self._call_with_retries(connection, action, resource, arguments)
        except AwsError as failure:
            raise self._broken.setdefault((connection, service), failure) if failure.is_lasting else failure from None
        finally:
            with self._lock:
                self.seconds[f"waiting for {service}"] += time.perf_counter() - start

    def pages(
        self,
        connection: Connection,
        action: str,
        *,
        resource: str,
        tokens: tuple[str, str] = ("NextToken",) * 2,
        **arguments: Any,
    ) -> Iterator[Reply]:
        """Every page, empty ones too. `tokens` names the reply's field and the request's."""
        seen = set()
        for _ in range(MAX_PAGES):
            yield (page := self.call(connection, action, resource=resource, **arguments))
            if not (token := page.get(tokens[0])):
                return
            if token in seen:
                raise AwsError(f"{action} on {resource} gives the same page again and again", "try again later")
            seen.add(token)
            arguments[tokens[1]] = token
        raise AwsError(f"{action} on {resource} has more than {MAX_PAGES:,} pages", "ask for less")

    def account(self, connection: Connection) -> str:
        def ask() -> str:
            return str(self.call(connection, "sts:GetCallerIdentity", resource="the caller")["Account"])

        return self.once(("account", connection.profile, connection.role_arn), ask)

    def known_account(self, connection: Connection) -> str | None:
        """The account that an earlier call gave, or that the role's ARN names."""
        if isinstance(asked := self._results.get(("account", connection.profile, connection.role_arn)), str):
            return asked
        return account_of_role(connection.role_arn or "")

    def failed_connection(self, problem: Problem) -> Connection | None:
        """The connection that failed, if this problem is the one that stopped every call."""
        return self._fatal_connection if self._fatal and problem in self._fatal.problems else None

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result, or the error, of the first `make` for this key in this process."""
        with self._lock:
            key_lock = self._key_locks.setdefault(key, threading.Lock())
        with key_lock:
            if key not in self._results:
                try:
                    self._results[key] = make()
                except BridgeError as cause:
                    self._results[key] = cause
        if isinstance(result := self._results[key], BridgeError):
            raise result
        return result  # type: ignore[no-any-return]

    def _call_with_retries(
        self, connection: Connection, action: str, resource: str, arguments: dict[str, Any]
    ) -> Reply:
        """The retries are ours: botocore's have no deadline, and a client stops making them after about a hundred."""
        from botocore import xform_name

        explained = partial(self._explained, action=action, resource=resource)
        service, operation = action.split(":")
        deadline = self._deadline()
        client = self.once(
            ("client", connection, service),
            lambda: self._new_client(connection, service, partial(explained, connection)),
        )
        region = client.meta.region_name
        send = partial(getattr(client, xform_name(operation)), **arguments)
        rate_limit, shared = (
            self._rate_limits(connection, client.meta.endpoint_url) if service == "ssm" else (None, None)
        )
        failure, failures, since = unanswered(action, client.meta.endpoint_url), 0, None
        try:
            while True:
                if rate_limit and shared:
                    wait_for_turn(rate_limit, shared, partial(deadline.sleep, since=since))
                deadline.sleep(0, since=since)  # no call is sent once the run has given up
                since = since or time.monotonic()
                with self._lock:
                    self.calls[action] += 1
                try:
                    reply = deadline.run(lambda: _downloaded(send(), deadline), since=since)
                except DeadlinePassed:
                    raise
                except Exception as cause:
                    failure, failures = explained(connection._replace(region=region), cause), failures + 1
                    if not is_transient(cause) or failures >= deadline.attempts:
                        raise failure from None
                    if rate_limit and failure.is_throttling:
                        rate_limit.throttled(time.monotonic())
                    deadline.sleep(deadline.backoff(failures), since=since)
                else:
                    deadline.answered()
                    if rate_limit:
                        rate_limit.answered()
                    if action in _ALWAYS_IN_REPLY and not reply.get(_ALWAYS_IN_REPLY[action]):
                        raise not_from_aws(action, region)
                    return reply
        except DeadlinePassed:
            raise self._give_up(failure, connection) from None

    def _give_up(self, failure: AwsError, connection: Connection) -> AwsError:
        """Stop every waiting call. All of them report the first failure that outlasted its retries."""
        with self._lock:
            self._fatal_connection = self._fatal_connection or connection
            first = self._fatal = self._fatal or failure
        self._deadline().give_up()
        return first

    def _deadline(self) -> Deadline:
        return self.once("deadline", Deadline)

    def _new_client(self, connection: Connection, service: str, explained: Explainer) -> Any:
        from botocore.config import Config

        keys = (
            self.once(("role", connection.profile, connection.role_arn), lambda: self._assume(connection))
            if connection.role_arn
            else {}
        )
        config = Config(retries={"mode": "standard", "total_max_attempts": 1}, max_pool_connections=_CONNECTIONS)

        def attempt(step: Callable[[], T]) -> T:
            try:
                return step()
            except Exception as cause:
                failure = explained(cause)
                raise self._give_up(failure, connection) if is_transient(cause) else failure from None

        with self._building:
            if self._fatal:
                raise self._fatal
            # Once, so that a wrong MFA code is not asked for again by each target.
            session = self.once(("session", connection.profile), lambda: attempt(lambda: self._new_session(connection)))
            return attempt(lambda: session.create_client(service, region_name=connection.region, config=config, **keys))

    def _new_session(self, connection: Connection) -> Any:
        """Signs in before any call's clock runs, since a person may have to type."""
        from bridge.aws.sign_in import new_session, sign_in

        session, self._profiles[connection.profile] = new_session(
            connection.profile, connection.region, seconds=self._deadline().seconds, pause=lambda: self.while_asking()
        )
        sign_in(session)
        return session

    def _explained(self, connection: Connection, cause: Exception, *, action: str, resource: str) -> AwsError:
        """Return the failure in plain words, or raise it again if it is a bug."""
        from bridge.aws.sign_in import explain_sign_in, read_profile

        if isinstance(cause, AwsError):
            return cause
        profile = self._profiles.get(connection.profile) or read_profile(connection.profile or "default", {})
        if failure := explain_sign_in(cause, profile):
            return failure
        if is_bug(cause):
            raise cause
        region = connection.region or "the default region"
        return explain(
            cause, action=action, resource=resource, region=region, profile=connection.profile, renewal=profile.renewal
        )

    def _assume(self, connection: Connection) -> dict[str, str]:
        role = connection.role_arn or ""
        reply = self.call(
            connection._replace(role_arn=None),
            "sts:AssumeRole",
            resource=role,
            RoleArn=role,
            RoleSessionName="parambridge",
        )["Credentials"]
        return {
            "aws_access_key_id": reply["AccessKeyId"],
            "aws_secret_access_key": reply["SecretAccessKey"],
            "aws_session_token": reply["SessionToken"],
        }

    def _rate_limits(self, connection: Connection, endpoint: str) -> tuple[RateLimit, SharedRateLimit]:
        """Return the limits of an account and region. Connections whose account is not known share them."""
        account = self.known_account(connection)
        caller = account or connection.profile or os.environ.get("AWS_PROFILE") or os.environ.get("AWS_ACCESS_KEY_ID")
        return self.once(
            ("rate limit", account, connection.region),
            lambda: (
                RateLimit(self._max_rate),
                SharedRateLimit(self._max_rate, f"{caller} {connection.region} {endpoint}"),
            ),
        )


def _downloaded(reply: Reply, deadline: Deadline) -> Reply:
    """Read a streamed body within its call. Each MiB restarts the deadline."""
    from bridge.terraform_state.outputs import MAX_STATE_BYTES

    if "Body" in reply and reply.get("ContentLength", 0) <= MAX_STATE_BYTES:
        body = io.BytesIO()
        while body.tell() <= MAX_STATE_BYTES and (chunk := reply["Body"].read(2**20)):
            body.write(chunk)
            deadline.answered()
        body.seek(0)
        reply["Body"] = body
    return reply


def in_parallel(work: Callable[[T], R], items: Iterable[T], *, workers: int = 8) -> list[R]:
    """Run slow calls side by side, and return the results in the items' order.

    On an error or Ctrl-C, work that has not started never does.
    """
    todo = list(items)
    if len(todo) < 2 or workers < 2:
        return [work(item) for item in todo]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, todo))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def once_a_run(read: F) -> F:
    """Keep the result, or the error, of a function whose first argument is the run's `Aws`, by its other arguments."""

    @wraps(read)
    def read_once(aws: Aws, *arguments: Hashable) -> Any:
        return aws.once((read, arguments), lambda: read(aws, *arguments))

    return cast(F, read_once)
