"""A query with `stack`: what `aws_cloudformation_stack` needs to deploy one of the manifest's stacks."""

import json
from collections.abc import Iterator, Mapping

from bridge.cloudformation.build import BuiltStack
from bridge.cloudformation.parsing.template import INLINE_LIMIT, Template
from bridge.estate.consumers import Chosen
from bridge.manifest import Target
from bridge.manifest.scope import entry_of
from bridge.model.problems import Position, Problem, error, raise_any
from bridge.run.building import build_for_deploy, check_overrides
from bridge.run.handout import Handout
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.terraform.external import as_sent, nfc_warnings, rewritten_numbers, template_body

_NEVER_EMPTY = "so every plan will show a change"


def stack_result(
    session: Session,
    target: Target,
    key: str,
    overrides: Mapping[str, str] | None = None,
    *,
    handout: Handout | None = None,
) -> tuple[dict[str, str], list[Problem]]:
    """Return the query's result and its warnings.

    `overrides` are applied before pinning, so a pin that depends on one follows it.
    """
    overrides = overrides or {}
    chosen = Chosen(stacks=[key])
    if (declared := session.manifest.stacks[entry_of(key)]).spec.cdk:
        fix = "deploy it with `parambridge generate-params ... && cdk deploy --app ...`"
        raise error(f"stack {key} is a CDK app, whose assets Terraform does not upload", at=declared.at, fix=fix)
    refuse_shared_stacks(session, [target], chosen)
    resolver = session.resolver(target, chosen)
    stack = resolver.scope.stack(key)
    template = session.templates.read(stack.template, stack.at)
    check_overrides(overrides, template.parameters, queried=key)
    stacks, warnings = build_for_deploy(
        session, resolver, [key], overrides=overrides, handout=handout or Handout(is_checked=False)
    )
    built = stacks[key]
    body = template_body(built.files[built.template_name])
    sent = as_sent(body, is_json=template.document.is_json)
    raise_any(_refusals(key, template, built, sent))
    warnings += _plan_warnings(key, template, built, sent)
    parameters = json.dumps(built.parameters, sort_keys=True, ensure_ascii=False)
    return {"name": stack.name, "template_body": body, "parameters": parameters}, warnings


def _refusals(key: str, template: Template, built: BuiltStack, sent: str) -> Iterator[Problem]:
    for path, at in built.rebased_or_nested:
        yield Problem(
            at=at,
            message=f"stack {key} needs a local file ({path}), which Terraform does not upload",
            fix="run `aws cloudformation package` or `sam package` first, and name its output as the stack's template",
        )
    if (size := len(sent.encode(errors="replace"))) > INLINE_LIMIT:
        yield Problem(
            at=Position(template.path),
            message=f"the template of stack {key} would be sent as {size:,} bytes, "
            f"and CloudFormation takes {INLINE_LIMIT:,} inline",
            fix="shorten it, or deploy the files of `generate-params` through S3",
        )
    for number in rewritten_numbers(template.document):
        yield Problem(
            at=template.document.at(number),
            message=f"the AWS provider would rewrite the number {number.text}",
            fix=f'write "{number.text}", or the number in its shortest form',
        )
    for name, parameter in template.parameters.items():
        bound = built.bound.get(name)
        if bound and bound.field == "file" and bound.is_private:
            why = "is NoEcho" if parameter.no_echo else "may hold a credential"
            yield Problem(
                at=parameter.at,
                message=f"{name} of stack {key} {why} and comes from a parameter file, "
                "and Terraform would keep its value in the state",
                fix="store the value as a secret and bind its key, or deploy the files of `generate-params`",
            )
        if name in built.supplied:
            yield Problem(
                at=parameter.at,
                message=f"{name} of stack {key} is left to the pipeline, and Terraform keeps no previous value",
                fix="pass it in the module's `parameters`",
            )
        elif parameter.no_echo and name not in built.parameters:
            yield Problem(
                at=parameter.at,
                message=f"no value is bound to the NoEcho parameter {name} of stack {key}, "
                "and Terraform would reset a deployed value to the default",
                fix="bind it in the manifest; if the default is meant, pass that in the module's `parameters`",
            )


def _plan_warnings(key: str, template: Template, built: BuiltStack, sent: str) -> Iterator[Problem]:
    """Warn where a plan would show a change that is none, or miss one."""
    if foreign := next((character for character in sent if not character.isascii()), None):
        yield Problem(
            at=Position(template.path),
            message=f"the template of stack {key} holds U+{ord(foreign):04X}, "
            f"which CloudFormation reads back as ?, {_NEVER_EMPTY}",
            fix="keep to ASCII, in comments too",
        )
    yield from nfc_warnings(f"the template of stack {key}", sent, Position(template.path))
    for name, text in built.parameters.items():
        parameter, subject = template.parameters[name], f"{name} of stack {key}"
        if parameter.no_echo:
            message = f"{subject} is NoEcho and reads back as ****, {_NEVER_EMPTY}"
            fix = "write the secret's reference in the template, in place of the parameter"
            yield Problem(at=parameter.at, message=message, fix=fix)
        elif not text.isascii():
            message = f"{subject} holds a character that CloudFormation reads back as ?, {_NEVER_EMPTY}"
            yield Problem(at=parameter.at, message=message, fix="keep it in Parameter Store, and pass its reference")
        yield from nfc_warnings(subject, text, parameter.at)
    for name, bound in built.bound.items():
        parameter, subject = template.parameters[name], f"{name} of stack {key}"
        if parameter.ssm_value_type and not bound.retyped:
            message = f"{subject} gets a parameter's name, so no plan will show a change of its value"
            fix = f"declare {name} as a plain type and bind it to a key, or lock the environment"
            yield Problem(at=parameter.at, message=message, fix=fix)
