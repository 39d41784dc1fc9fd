"""A proxy in front of an emulator that records each call and can answer in its place."""

import http.client
import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DROP = "drop the connection"
STALL = "keep the connection, and say nothing"
TRICKLE = "start a reply, and add a byte now and then"
CUT = "hang up in the middle of a reply"
_SCOPE = re.compile(r"Credential=([^/]+)/[^/]+/([^/]+)/([^/]+)/")
_REST_ACTIONS = {"s3": "GetObject", "lambda": "ListLayerVersions", "apigateway": "GET"}
_SIGN_IN_PATHS = {
    "/federation/credentials": ("sso", "GetRoleCredentials"),
    "/token": ("sso-oidc", "CreateToken"),
    "/v1/token": ("signin", "CreateOAuth2Token"),
}


@dataclass(frozen=True)
class Call:
    service: str
    action: str
    region: str
    access_key: str
    body: dict
    path: str


def failure(code, message="", status=400):
    """An error as the JSON services send it."""
    return status, {"__type": code, "message": message}


class Wire:
    """Set `intercept` to a function of a Call.

    None passes the call on; else DROP, STALL, TRICKLE, CUT, or (status, a dict or XML text).
    """

    def __init__(self, upstream):
        self.calls = []
        self.intercept = lambda call: None
        self.wrap = lambda connection: connection  # such as in TLS
        self.closing = threading.Event()
        self.upstream = urlsplit(upstream).netloc
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.wire = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def named(self, action):
        return [call for call in self.calls if call.action == action]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def finish_request(self, request, client_address):
        super().finish_request(self.wire.wrap(request), client_address)

    def handle_error(self, request, client_address):
        """Commands that a test kills hang up in mid-reply."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        wire, call = self.server.wire, self._call(raw)
        wire.calls.append(call)
        answer = wire.intercept(call)
        if answer == DROP:
            return
        if answer in (STALL, TRICKLE, CUT):
            self._misbehave(answer, wire.closing)
            return
        if answer is None:
            status, headers, content = self._forward(raw)
        else:
            status, body = answer
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            headers = [("Content-Length", str(len(content)))]
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_DELETE = do_HEAD = do_POST

    def _misbehave(self, how, closing):
        if how != STALL:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 100000\r\n\r\n{")
        for _ in range(0 if how == CUT else 6000):
            if closing.wait(0.1):
                return
            if how == TRICKLE:
                self.wfile.write(b" ")

    def _forward(self, raw):
        upstream = http.client.HTTPConnection(self.server.wire.upstream)
        upstream.request(self.command, self.path, raw, dict(self.headers))
        reply = upstream.getresponse()
        answer = reply.status, reply.getheaders(), reply.read()
        upstream.close()
        return answer

    def _call(self, raw):
        if unsigned := _SIGN_IN_PATHS.get(urlsplit(self.path).path):
            body = json.loads(raw) if raw else {"accessToken": self.headers["x-amz-sso_bearer_token"]}
            return Call(*unsigned, "", "", body, self.path)
        # AssumeRoleWithWebIdentity is not signed either.
        scope = _SCOPE.search(self.headers.get("Authorization", ""))
        key, region, service = scope.groups() if scope else ("", "", "sts")
        if target := self.headers.get("X-Amz-Target"):
            action, body = target.rpartition(".")[2], json.loads(raw)
        elif service in _REST_ACTIONS:
            action, body = _REST_ACTIONS[service] if self.command == "GET" else self.command, {}
        else:
            body = dict(parse_qsl(raw.decode()))
            action = body["Action"]
        return Call(service, action, region, key, body, self.path)

    def log_message(self, *_):
        pass
