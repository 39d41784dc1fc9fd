"""Starts an emulator that carries out each call once, however often the call is sent.

usage: python emulator_server.py moto|ministack ARGUMENT...

Terraform's AWS provider now and then loses a very fast reply on loopback, and sends the call again. A create would
then fail, because what it makes exists. Every SDK gives the attempts of one call the same `amz-sdk-invocation-id`,
so a later attempt gets the first one's reply. A failed attempt is not kept, since its retry is meant to do the work.

DescribeStacks is also made to show parameters as AWS documents it, so that the product needs no code for an emulator.

This file runs in each emulator's own environment, so it imports nothing from the project.
"""

import asyncio
import re
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.sax.saxutils import escape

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


def shown_parameter(name, given, resolved):
    """AWS shows the text that a parameter was given, and beside it the value of a typed SSM parameter."""
    return {"ParameterKey": name, "ParameterValue": given} | ({} if resolved is None else {"ResolvedValue": resolved})


def moto_parameters(stack):
    """moto alone shows a list as Python does, and a typed SSM parameter's value in the place of its name."""
    held, shown = stack.resource_map, []
    for name, value in held.resolved_parameters.items():
        declared = held._template.get("Parameters", {}).get(name, {})
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        if declared.get("Type", "").startswith("AWS::SSM::Parameter::Value"):
            shown.append(shown_parameter(name, held.input_parameters.get(name, declared.get("Default")), text))
        else:
            shown.append(shown_parameter(name, text, None))
    return shown


def with_ministack_names(describe_stacks):
    """MiniStack alone shows a typed SSM parameter's value in the place of its name."""
    from ministack.services.cloudformation import _stacks

    def mend(stack):
        found = next((each for each in _stacks.values() if each["StackId"] == stack[1]), {})
        text = stack[0]
        for name, held in found.get("_resolved_params", {}).items():
            if "SsmName" in held and not held["NoEcho"]:
                start, source = f"<ParameterKey>{name}</ParameterKey>", escape(held["SsmName"])
                shown = rf"{start}<ParameterValue>{source}</ParameterValue><ResolvedValue>\1</ResolvedValue>"
                text = re.sub(rf"(?s){start}<ParameterValue>(.*?)</ParameterValue>", shown, text)
        return text

    def describe(request):
        status, headers, body = describe_stacks(request)
        return status, headers, re.sub(r"(?s)<StackId>(.*?)</StackId>.*?</Parameters>", mend, body.decode()).encode()

    return describe


def freeing_spent_names(create_change_set):
    """`deploy` names a change set after the current second, and an emulator can finish two deploys within one."""
    from ministack.services.cloudformation import _change_sets
    from ministack.services.cloudformation.changesets import _p

    def create(request):
        for arn, earlier in list(_change_sets.items()):
            is_named = all(earlier[name] == _p(request, name) for name in ("StackName", "ChangeSetName"))
            if is_named and earlier["ExecutionStatus"] != "AVAILABLE":
                _change_sets.pop(arn)
        return create_change_set(request)

    return create


def serve_moto():
    from moto import server
    from moto.cloudformation.models import Stack

    Stack.parameter_list = property(moto_parameters)
    run = server.run_simple
    server.run_simple = lambda host, port, app, **options: run(host, port, wsgi_once(app), **options)
    server.main()


def serve_ministack():
    from ministack import app as server
    from ministack.services.cloudformation.handlers import _ACTION_HANDLERS as handlers

    handlers["DescribeStacks"] = with_ministack_names(handlers["DescribeStacks"])
    handlers["CreateChangeSet"] = freeing_spent_names(handlers["CreateChangeSet"])
    server.app = asgi_once(server.app)
    server.main()


if __name__ == "__main__":
    {"moto": serve_moto, "ministack": serve_ministack}[sys.argv.pop(1)]()
