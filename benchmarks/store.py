"""A stand-in for Parameter Store and STS, in which every name exists. `python -m benchmarks.store` prints its URL."""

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

LATENCY = 0.030
RATE = BURST = 40
ACCOUNT = "123456789012"
_REGION = re.compile(r"Credential=[^/]+/[^/]+/([^/]+)/")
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
    """Parameter Store `calls`, of which `throttled`, and `sts` calls since the last time. Refills the quota."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return Counter(json.load(reply))


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.lock = threading.Lock()
        self.counts: Counter[str] = Counter()
        self.buckets: dict[str, Bucket] = defaultdict(Bucket)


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

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        region = _REGION.search(self.headers["Authorization"])[1]
        action = self.headers.get("X-Amz-Target", "").rpartition(".")[2]
        with self.server.lock:
            is_throttled = bool(action) and not self.server.buckets[region].take(time.monotonic())
            self.server.counts["calls" if action else "sts"] += 1
            self.server.counts["throttled"] += is_throttled
        time.sleep(LATENCY)
        if not action:
            self._send(200, _IDENTITY)
        elif is_throttled:
            self._send(400, json.dumps({"__type": "ThrottlingException", "message": "Rate exceeded"}))
        elif action == "GetParameter":
            self._send(200, json.dumps({"Parameter": _parameter(json.loads(body)["Name"], region)}))
        elif action == "GetParameters" and len(names := json.loads(body)["Names"]) <= 10:
            found = [_parameter(name, region) for name in sorted(names)]
            self._send(200, json.dumps({"Parameters": found, "InvalidParameters": []}))
        else:
            self._send(400, json.dumps({"__type": "ValidationException", "message": "the stand-in cannot do that"}))

    def _send(self, status: int, text: str) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


def _parameter(name: str, region: str) -> dict[str, object]:
    return {
        "Name": name,
        "Type": "String",
        "Value": value_of(name),
        "Version": 3,
        "LastModifiedDate": 1_700_000_000.5,
        "ARN": f"arn:aws:ssm:{region}:{ACCOUNT}:parameter{name}",
        "DataType": "text",
    }


if __name__ == "__main__":
    with _Server() as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
