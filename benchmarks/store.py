"""A stand-in for STS, for Parameter Store and Secrets Manager, in which every name exists, and for deployed stacks.

`python -m benchmarks.store` prints its URL.
"""

import json
import re
import subprocess
import sys
import threading
import time
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

LATENCY = 0.030
RATE = BURST = 40
ACCOUNT = "123456789012"
SECRET_VERSION = "11111111-2222-3333-4444-555555555555"
_SCOPE = re.compile(r"Credential=[^/]+/[^/]+/([^/]+)/([^/]+)/")
_IDENTITY = (
    '<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><GetCallerIdentityResult>'
    f"<Account>{ACCOUNT}</Account><Arn>arn:aws:iam::{ACCOUNT}:user/bench</Arn><UserId>BENCH</UserId>"
    "</GetCallerIdentityResult></GetCallerIdentityResponse>"
)


class Bucket:
    """A quota: `burst` calls at once, refilled at `rate` a second."""

    def __init__(self, *, rate: float = RATE, burst: float = BURST) -> None:
        self._rate, self._burst = rate, burst
        self._tokens, self._then = burst, float("-inf")
        self._lock = threading.Lock()

    def take(self, now: float) -> bool:
        with self._lock:
            now = max(now, self._then)
            self._tokens, self._then = min(self._burst, self._tokens + (now - self._then) * self._rate), now
            if self._tokens < 1:
                return False
            self._tokens -= 1
            return True


def value_of(name: str) -> str:
    return f"value-of{name.replace('/', '-')}"


@contextmanager
def running() -> Iterator[str]:
    """The URL of a stand-in in a process of its own."""
    with subprocess.Popen([sys.executable, Path(__file__)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def take_counts(url: str) -> Counter[str]:
    """The calls since the last time by service, and the `throttled` ones among those to `ssm`. Refills the quota."""
    return Counter(json.loads(_ask(urllib.request.Request(url))))


def deploy(url: str, stacks: list[dict[str, object]]) -> None:
    """Replace the deployed stacks.

    Each has a `region`, a `name`, a `template` and `parameters`, and may have `outputs` and `exports`.
    """
    _ask(urllib.request.Request(url, json.dumps(stacks).encode(), method="PUT"))


def _ask(request: urllib.request.Request) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return reply.read()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.lock = threading.Lock()
        self.counts: Counter[str] = Counter()
        self.buckets: dict[str, Bucket] = defaultdict(Bucket)
        self.stacks: dict[tuple[str, str], dict] = {}  # by region and name


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 2**16
    server: _Server

    def do_GET(self) -> None:
        with self.server.lock:
            counts, self.server.counts = self.server.counts, Counter()
            self.server.buckets.clear()
        self._send(200, json.dumps(counts))

    def do_PUT(self) -> None:
        self.server.stacks = {(stack["region"], stack["name"]): stack for stack in json.loads(self._body())}
        self._send(200, "")

    def do_POST(self) -> None:
        body = self._body()
        region, service = _SCOPE.search(self.headers["Authorization"]).groups()
        action = self.headers.get("X-Amz-Target", "").rpartition(".")[2]
        with self.server.lock:
            is_throttled = service == "ssm" and not self.server.buckets[region].take(time.monotonic())
            self.server.counts[service] += 1
            self.server.counts["throttled"] += is_throttled
        time.sleep(LATENCY)
        if service == "sts":
            self._send(200, _IDENTITY)
        elif service == "cloudformation":
            self._send(*_stack_reply(dict(parse_qsl(body.decode())), region, self.server.stacks))
        elif service == "secretsmanager":
            self._send(200, json.dumps(_secret(json.loads(body)["SecretId"], region)))
        elif is_throttled:
            self._send(400, json.dumps({"__type": "ThrottlingException", "message": "Rate exceeded"}))
        elif action == "GetParameter":
            self._send(200, json.dumps({"Parameter": _parameter(json.loads(body)["Name"], region)}))
        elif action == "GetParameters" and len(names := json.loads(body)["Names"]) <= 10:
            found = [_parameter(name, region) for name in sorted(names)]
            self._send(200, json.dumps({"Parameters": found, "InvalidParameters": []}))
        else:
            self._send(400, json.dumps({"__type": "ValidationException", "message": "the stand-in cannot do that"}))

    def _body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def _send(self, status: int, text: str) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


def _secret(name: str, region: str) -> dict[str, object]:
    """It serves both DescribeSecret and ListSecretVersionIds."""
    return {
        "ARN": f"arn:aws:secretsmanager:{region}:{ACCOUNT}:secret:{name}-AbCdEf",
        "VersionIdsToStages": {SECRET_VERSION: ["AWSCURRENT"]},
        "Versions": [{"VersionId": SECRET_VERSION, "CreatedDate": 1_700_000_000.5}],
    }


def _parameter(asked: str, region: str) -> dict[str, object]:
    name, colon, selector = asked.partition(":")
    return {
        "Name": name,
        **({"Selector": colon + selector} if colon else {}),
        "Type": "String",
        "Value": value_of(name),
        "Version": 3,
        "LastModifiedDate": 1_700_000_000.5,
        "ARN": f"arn:aws:ssm:{region}:{ACCOUNT}:parameter{name}",
        "DataType": "text",
    }


def _stack_reply(query: dict[str, str], region: str, stacks: dict[tuple[str, str], dict]) -> tuple[int, str]:
    action, name = query["Action"], query.get("StackName", "").removesuffix("/id").rpartition("/")[2]
    if action == "ListExports":
        own = (stack for (place, _), stack in stacks.items() if place == region)
        names = (export for stack in own for export in stack.get("exports", ()))
        members = "".join(f"<member><Name>{export}</Name><Value>{export}</Value></member>" for export in names)
        result = f"<Exports>{members}</Exports>"
    elif action not in ("DescribeStacks", "GetTemplate") or (stack := stacks.get((region, name))) is None:
        error = f"<Code>ValidationError</Code><Message>the stand-in has no {action} for {name}</Message>"
        return 400, f"<ErrorResponse><Error>{error}</Error></ErrorResponse>"
    elif action == "GetTemplate":
        result = f"<TemplateBody>{escape(stack['template'])}</TemplateBody>"
    else:
        parameters = "".join(
            f"<member><ParameterKey>{key}</ParameterKey><ParameterValue>{escape(value)}</ParameterValue></member>"
            for key, value in stack["parameters"].items()
        )
        outputs = "".join(
            f"<member><OutputKey>{key}</OutputKey><OutputValue>{escape(value)}</OutputValue></member>"
            for key, value in stack.get("outputs", {}).items()
        )
        result = (
            f"<Stacks><member><StackId>arn:aws:cloudformation:{region}:{ACCOUNT}:stack/{name}/id</StackId>"
            f"<StackName>{name}</StackName><StackStatus>CREATE_COMPLETE</StackStatus>"
            f"<CreationTime>2024-01-01T00:00:00Z</CreationTime><Parameters>{parameters}</Parameters>"
            f"<Outputs>{outputs}</Outputs></member></Stacks>"
        )
    return 200, f"<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"


if __name__ == "__main__":
    with _Server() as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
