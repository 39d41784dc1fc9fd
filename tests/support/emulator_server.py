"""Starts an emulator that carries out each call once, however often the call is sent.

usage: python emulator_server.py moto|ministack ARGUMENT...

Terraform's AWS provider now and then loses a very fast reply on loopback, and sends the call again. A create would
then fail, because what it makes exists. Every SDK gives the attempts of one call the same `amz-sdk-invocation-id`,
so a later attempt gets the first one's reply. A failed attempt is not kept, since its retry is meant to do the work.

This file runs in each emulator's own environment, so it imports nothing from the project.
"""

import asyncio
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

CALLS_KEPT = 4096


@dataclass
class Call:
    lock: Any  # held while an attempt runs, since the next one may come before the first has ended
    reply: Any = None


def recent_calls(new_lock):
    return lru_cache(CALLS_KEPT)(lambda invocation, path: Call(new_lock()))


def wsgi_once(app):
    from werkzeug.wrappers import Request, Response

    call_of, finding = recent_calls(threading.Lock), threading.Lock()

    def answer(environ, start_response):
        if not (invocation := environ.get("HTTP_AMZ_SDK_INVOCATION_ID")):
            return app(environ, start_response)
        with finding:
            call = call_of(invocation, environ["PATH_INFO"])
        with call.lock:
            if reply := call.reply:
                Request(environ).get_data()
            else:
                reply = Response.from_app(app, environ, buffered=True)
                call.reply = reply if reply.status_code < 300 else None
        start_response(reply.status, list(reply.headers))
        return reply.response

    return answer


def asgi_once(app):
    call_of = recent_calls(asyncio.Lock)

    async def answer(scope, receive, send):
        if scope["type"] != "http" or not (invocation := dict(scope["headers"]).get(b"amz-sdk-invocation-id")):
            return await app(scope, receive, send)
        call, messages = call_of(invocation, scope["path"]), []

        async def keep(message):
            messages.append(message)

        async with call.lock:
            if call.reply:
                while (await receive()).get("more_body"):
                    pass
            else:
                await app(scope, receive, keep)
                call.reply = messages if messages and messages[0]["status"] < 300 else None
        for message in call.reply or messages:
            await send(message)
        return None

    return answer


def serve_moto():
    from moto import server

    run = server.run_simple
    server.run_simple = lambda host, port, app, **options: run(host, port, wsgi_once(app), **options)
    server.main()


def serve_ministack():
    from ministack import app as server

    server.app = asgi_once(server.app)
    server.main()


if __name__ == "__main__":
    {"moto": serve_moto, "ministack": serve_ministack}[sys.argv.pop(1)]()
