"""Evaluate the same expressions here and in Terraform."""

import json
from decimal import Decimal

from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import ENV, InvalidValue, UnknownValue, as_text
from bridge.terraform.hcl.module import read_module
from bridge.terraform.roots.addresses import read_data
from tests.support.terraform import Terraform

ERROR = "an error"


def scope_of(folder, **fields):
    modules = {each: read_module(each) for each in {path.parent for path in folder.rglob("*.tf")}}
    assert [problem for module in modules.values() for problem in module.problems] == []
    defaults = {"env": "default", "workspace": ENV, "may_read": lambda path: path.is_relative_to(folder)}
    return ModuleScope(module=modules[folder], root=folder, modules=modules, read_data=read_data, **defaults | fields)


def ours(project, expressions, **fields):
    """Each expression's value, or the UnknownValue that it raises."""
    values = (f'try(jsonencode({each}\n), "{ERROR}")' for each in expressions)
    outputs = (f'output "o{number}" {{\n  value = {value}\n}}\n' for number, value in enumerate(values))
    project.write("outputs.tf", "".join(outputs).encode())
    scope, found = scope_of(project.folder, **fields), {}
    for expression, block in zip(expressions, scope.module.of_kind("output"), strict=True):
        try:
            found[expression] = scope.value(block.attributes["value"].operands[0].operands[0])
        except UnknownValue as unknown:
            found[expression] = unknown
    return found


def compared(project, expressions):
    """Our values, and those that differ from Terraform's."""
    found = ours(project, expressions)
    terraform = Terraform(project.folder)
    terraform.init().apply()
    state = json.loads((project.folder / "terraform.tfstate").read_text())
    theirs = {each: state["outputs"][f"o{number}"]["value"] for number, each in enumerate(expressions)}
    return found, {each: (found[each], theirs[each]) for each in found if not _agree(found[each], theirs[each])}


def _agree(value, theirs):
    if isinstance(value, InvalidValue):
        return theirs == ERROR
    if isinstance(value, UnknownValue):
        return True
    return theirs != ERROR and _same(value, json.loads(theirs, parse_float=Decimal, parse_int=Decimal))


def _same(value, theirs):
    match value:
        case UnknownValue():
            return True
        case list():
            return isinstance(theirs, list) and len(value) == len(theirs) and all(map(_same, value, theirs))
        case dict():
            is_alike = isinstance(theirs, dict) and value.keys() == theirs.keys()
            return is_alike and all(_same(member, theirs[name]) for name, member in value.items())
        case str():
            return as_text(value).replace(ENV, "default") == theirs
    return type(value) is type(theirs) and value == theirs


def is_whole(value):
    if isinstance(value, list | dict):
        return all(map(is_whole, value.values() if isinstance(value, dict) else value))
    return isinstance(value, InvalidValue) or not isinstance(value, UnknownValue)
