"""What Parameter Store takes as the name of a parameter, or as a path."""

import re
from dataclasses import replace

from bridge.manifest.model import Declared
from bridge.manifest.specs import Spec
from bridge.model.address import SSM, SSM_PATH, Address
from bridge.model.problems import Problem

MAX_LEVELS = 15
MAX_LENGTH = 1011

_ARN_START = re.compile(r"arn:[a-z-]+:ssm:[a-z0-9-]+:(?:[0-9]{12})?:parameter(?=/)")
_FOREIGN_CHARACTER = re.compile(r"[^A-Za-z0-9_./-]")
_SECRET = re.compile(r"/?aws/reference/secretsmanager(?:/(.*))?", re.DOTALL)
_LEVELS = f"up to {MAX_LEVELS} levels of letters, digits and _ . -, each after one /"


def key_name_problem(declared: Declared[Spec], address: Address) -> Problem | None:
    """The problem with a key's address, at the line that names it."""
    problem = parameter_name_problem(address.kind, address.name)
    return problem and replace(
        problem, at=declared.at_field(address.kind), message=f"{declared.name}: {problem.message}"
    )


def parameter_name_problem(kind: str, name: str) -> Problem | None:
    """Why the name of an `ssm` or `ssm_path` address cannot be read. Other kinds have no problem here."""
    if kind not in (SSM, SSM_PATH):
        return None
    is_path = kind == SSM_PATH
    arn = None if is_path else _ARN_START.match(name)
    bare = name[arn.end() :] if arn else name
    if secret := _SECRET.fullmatch(bare):
        message = f"{name!r} is in Secrets Manager, and Parameter Store gives it only decrypted"
        if is_path or not secret[1]:
            return Problem(message=message, fix="use one key with `secret: NAME` for each secret")
        return Problem(message=message, fix=f"use `secret: {secret[1]}` in the manifest")
    if (is_path and name == "/") or not (fault := _fault(bare, needs_slash=is_path or "/" in bare)):
        return None
    if is_path:
        return Problem(message=f"{name!r} is not a parameter path: {fault}", fix=f"write {_LEVELS}, as in /a/b")
    fix = f"write {_LEVELS}, as in /a/b/c; one level needs no /, and a shared parameter takes its ARN"
    if ":" in bare and not bare.startswith("arn:"):
        fix += "; a version or a label goes in `version:` or `label:`"
    return Problem(message=f"{name!r} is not a parameter name: {fault}", fix=fix)


def _fault(name: str, *, needs_slash: bool) -> str | None:
    levels = name.removeprefix("/").split("/")
    if not name:
        return "it is empty"
    if name.startswith("arn:"):
        return "an ARN here must name one parameter, as arn:aws:ssm:REGION:ACCOUNT:parameter/NAME"
    if foreign := _FOREIGN_CHARACTER.search(name):
        return f"it holds {'a space' if foreign[0] == ' ' else repr(foreign[0])}"
    if needs_slash and not name.startswith("/"):
        return "it does not start with /"
    if name.endswith("/"):
        return "it ends with /"
    if "" in levels:
        return "it has an empty level"
    if len(levels) > MAX_LEVELS:
        return f"it has {len(levels)} levels"
    if len(name) > MAX_LENGTH:
        return f"it is longer than {MAX_LENGTH:,} characters"
    return None
