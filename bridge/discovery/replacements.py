"""What to write in a root: the module block, and a new expression for each old one."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.discovery.keys import Key
from bridge.discovery.needed_values import RootLookups
from bridge.manifest.loading import FILE_NAME
from bridge.model.problems import Position
from bridge.terraform.evaluation.values import Unknown
from bridge.terraform.lookups.find import Lookup
from bridge.terraform.lookups.uses import LookupUse, Shape

MODULE_SOURCE = "./path/to/parambridge/terraform/modules/parameters"
SECRET_VALUE = (
    "this is a secret's value, which parambridge never gives: pass on {module}.refs, .arns or .versions"
    ' with ["{key}"], or read it with an ephemeral resource'
)
_VALUE = 'values["{key}"]'
_ARN = 'arns["{key}"]'
# By kind of source and attribute: the module's output that takes its place.
_OUTPUTS = {
    "ssm": {"value": _VALUE, "insecure_value": _VALUE, "arn": _ARN, "version": 'versions["{key}"]'}
    | {"name": 'names["{key}"]', "id": 'names["{key}"]'},
    "secret": {"arn": _ARN, "secret_arn": _ARN, "version_id": 'versions["{key}"]', "name": 'names["{key}"]'},
    "ami": {"id": _VALUE, "image_id": _VALUE},
    "export": {"value": _VALUE},
}
_SECRET_ATTRIBUTES = ("value", "secret_string", "secret_binary")
_TYPE_IS_LOST = (
    "an output arrives as text, so check its type: a list needs `lists`, a bool tobool(), a number tonumber(),"
    " and a map jsondecode()"
)
_ITEMS_ARE_TEXT = (
    "`lists` gives the items as text; a map, or a list of numbers or objects, needs jsondecode() of `values`"
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Replacement:
    at: Position
    old: str
    new: str | None
    note: str | None = None
    is_secret_value: bool = False


def module_name(found: RootLookups) -> str:
    return "parambridge" if ("module", "params") in found.root.module.declared else "params"


def replacements(
    lookup: Lookup, uses: Iterable[LookupUse], keys: Mapping[str | None, Key], *, module: str, is_secure: bool
) -> Iterator[Replacement]:
    """`keys` is by output, or holds one key under None. `is_secure` is for a SecureString."""
    for use in uses:
        key = keys.get(use.output)
        if key and (key.kind == "secret" or is_secure) and use.attribute in _SECRET_ATTRIBUTES:
            note = SECRET_VALUE.format(module=f"module.{module}", key=key.name)
            yield Replacement(at=use.at, old=use.source, new=None, note=note, is_secret_value=True)
        elif key and (new := _expression(lookup, use, key, f"module.{module}")):
            new = new if use.after_splat is None else f"[{new}{use.after_splat}]"
            yield Replacement(at=use.at, old=use.source, new=new, note="; ".join(_cautions(lookup, use, key)) or None)
        else:
            yield Replacement(at=use.at, old=use.source, new=None, note="no equivalent: keep the data source for this")


def _expression(lookup: Lookup, use: LookupUse, key: Key, module: str) -> str | None:
    value = f"{module}.{_VALUE.format(key=key.name)}"
    if use.output:
        shape = _shape(lookup, use, key)
        if shape == "list":
            return f'{module}.lists["{key.name}"]'
        return f"jsondecode({value})" if shape else value
    if key.kind == "ssm_path" and use.attribute in ("names", "values", "arns"):
        return f'[for key, each in {module}.{use.attribute} : each if startswith(key, "{key.name}")]'
    attribute = use.attribute or ""
    if lookup.block.labels[0] == "aws_secretsmanager_secret" and attribute == "id":
        attribute = "arn"
    if attribute == "name" and any(each.name.startswith("arn:") for each in key.sources.values()):
        return None
    if output := _OUTPUTS.get(key.kind, {}).get(attribute):
        new = f"{module}.{output.format(key=key.name)}"
        return f"tonumber({new})" if attribute == "version" else new
    return None


def _shape(lookup: Lookup, use: LookupUse, key: Key) -> Shape | None:
    """One use of a state's output tells its type for all. A stack's output is always text."""
    shapes = {each.shape for each in lookup.uses if each.output == use.output and key.kind == "terraform_output"}
    return "nested" if "nested" in shapes else "list" if "list" in shapes else None


def _cautions(lookup: Lookup, use: LookupUse, key: Key) -> Iterator[str]:
    if lookup.calls:
        yield f"pass it in through module.{'.module.'.join(lookup.calls)}"
    if key.kind == "terraform_output":
        yield _ITEMS_ARE_TEXT if _shape(lookup, use, key) == "list" else _TYPE_IS_LOST
    if lookup.decrypts and use.attribute in ("value", "values"):
        yield "it is decrypted here, and a SecureString has no value in parambridge"
    if key.kind == "ssm_path":
        yield "sorted by key" + ("" if lookup.is_recursive else ", and with every descendant, not only the children")


def module_block(found: RootLookups, top: Path, *, guarded: bool) -> str:
    arguments, extra = _arguments(found, top, guarded=guarded)
    return "\n".join(
        [
            *extra,
            f'module "{module_name(found)}" {{',
            *_aligned({"source": f'"{MODULE_SOURCE}"'} | arguments, "  "),
            "}",
        ]
    )


def external_block(found: RootLookups, top: Path, *, guarded: bool) -> str:
    """The same without the module."""
    arguments, extra = _arguments(found, top, guarded=guarded)
    head = [f'data "external" "{module_name(found)}" {{', '  program = ["parambridge", "external"]', "  query = {"]
    return "\n".join([*extra, *head, *_aligned(arguments, "    "), "  }", "}"])


def _arguments(found: RootLookups, top: Path, *, guarded: bool) -> tuple[dict[str, str], list[str]]:
    """The query, and the declarations that it needs."""
    root, extra = found.root, []
    manifest = Path(os.path.relpath(top / FILE_NAME, root.module.folder)).as_posix()
    arguments = {"manifest": f'"${{path.module}}/{manifest}"', "root": _quoted(root.name), "env": _env(found) or ""}
    if not arguments["env"]:
        arguments["env"] = "var.parambridge_env"
        extra += ['variable "parambridge_env" {', "  type = string", "}", ""]
    if root.region_variable:
        arguments["region"] = f"var.{root.region_variable}"
    elif len(regions := {tuple(root.regions(env, found.scopes)) for env in found.scopes}) == 1 and any(regions):
        arguments["region"] = _quoted(regions.pop()[0])
    else:
        arguments["region"] = "data.aws_region.parambridge.name"
        extra += ['data "aws_region" "parambridge" {}', ""]
    if guarded:
        arguments["account"] = "data.aws_caller_identity.parambridge.account_id"
        extra += ['data "aws_caller_identity" "parambridge" {}', ""]
    return arguments, extra


def _env(found: RootLookups) -> str | None:
    variable = found.root.env_variable
    try:
        spelled = {scope.plain(scope.variable(variable)): env for env, scope in found.scopes.items() if variable}
    except Unknown:
        spelled = {}
    if len(spelled) < len(found.scopes):
        return _quoted(found.root.own_envs[0]) if len(found.root.own_envs) == 1 else None
    if all(text == env for text, env in spelled.items()):
        return f"var.{variable}"
    return (
        "{ " + ", ".join(f"{_quoted(text)} = {_quoted(env)}" for text, env in spelled.items()) + f" }}[var.{variable}]"
    )


def _aligned(arguments: Mapping[str, str], indent: str) -> list[str]:
    width = max(map(len, arguments))
    return [f"{indent}{name:{width}} = {value}" for name, value in arguments.items()]


def _quoted(text: str) -> str:
    return re.sub(r"([$%])\{", r"\1\1{", json.dumps(text, ensure_ascii=False))
