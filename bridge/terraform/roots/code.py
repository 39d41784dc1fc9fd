"""Walk a root's code as one target sees it: through its Terragrunt unit, and into its local modules."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bridge.estate.model import ACCOUNT
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import error, raise_any
from bridge.resolve import Values
from bridge.terraform.evaluation import values as hcl
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.partial import instances_of, partial_text
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Block, Expression, Object, literal_text
from bridge.terraform.roots import terragrunt
from bridge.terraform.roots.variables import TerraformCode

# The packaged modules, each with an input that it requires.
_PACKAGED = {"parameters": "env", "snapshot": "file", "secret": "secret", "stack": "stack", "user-data": "user_data"}
_MAX_MODULES = 2000


class Instance(NamedTuple):
    """One instance of a block."""

    scope: ModuleScope
    block: Block
    condition: str | None  # what it depends on that is not known
    packaged: str | None = None  # which of parambridge's modules it calls
    is_unread: bool = False  # it calls a module whose code is not here


class RootCode:
    def __init__(self, values: Values, key: str, code: TerraformCode) -> None:
        self.scope = scope = values.scope
        self.root = root = scope.root(key)
        if HOLE in str(root.folder):
            message = f"the folder of root {key} depends on the account, which is not known without AWS"
            raise error(message, at=root.at, fix=f"give {scope.target.env} an `account`")
        self.folder = Path(os.path.normpath(root.folder))
        self.unit = unit = terragrunt.unit_in(self.folder)
        module = code.module(terragrunt.code_folder(unit) if unit else self.folder, root.at)
        self.top = code.scope(module, root, values, unit)
        account = scope.account().replace(HOLE, ACCOUNT)
        self._target = str.maketrans({hcl.ENV: scope.target.env, hcl.REGION: scope.target.region, hcl.ACCOUNT: account})
        self._code, self._modules = code, 0

    def instances(self) -> Iterator[Instance]:
        self._modules = 0
        return self._walk(self.top, None)

    def filled(self, text: str) -> str:
        return text.translate(self._target)

    def text(self, scope: ModuleScope, expression: Expression) -> str:
        """With a HOLE for each part that is not known."""
        return re.sub(f"{HOLE}+", HOLE, self.filled(partial_text(scope, expression)))

    def _walk(self, scope: ModuleScope, condition: str | None) -> Iterator[Instance]:
        raise_any(scope.module.problems)
        for block in scope.module.blocks:
            scopes, are_known = instances_of(scope, block) if block.kind != "locals" else ([scope], True)
            own = condition if are_known else f"the `count` or `for_each` of {'.'.join(block.labels)}"
            for each in (Instance(inner, block, own) for inner in scopes):
                yield from self._call(each) if block.kind == "module" and block.labels else [each]

    def _call(self, call: Instance) -> Iterator[Instance]:
        scope, block = call.scope, call.block
        source = literal_text(block.attributes.get("source")) or ""
        folder = Path(os.path.normpath(scope.module.folder / source.replace(HOLE, "")))
        is_local = source.startswith(("./", "../", "/"))
        if not (is_local and folder.is_dir()):
            # There is only the name to go by. A local folder may be one that `parambridge modules` has yet to write.
            name = source.partition("?")[0].rstrip("/").rpartition("/")[2]
            packaged = name if _PACKAGED.get(name) in block.attributes else None
            is_sure = packaged and (is_local or "parambridge" in source.lower())
            yield call._replace(packaged=packaged, is_unread=not is_sure)
        elif packaged := _packaged_as(module := self._code.module(folder, block.at)):
            yield call._replace(packaged=packaged)
        elif self._modules > _MAX_MODULES or folder in _folders_above(scope):
            yield call._replace(is_unread=True)
        else:
            self._modules += 1
            yield from self._walk(replace(scope, module=module, caller=(scope, block), instance={}), call.condition)
            yield call


def _packaged_as(module: Module) -> str | None:
    """Which packaged module this is a copy of, whatever its folder is called."""
    parts = {".".join(block.labels) for block in module.blocks if block.kind in ("resource", "module", "ephemeral")}
    if parts == {"terraform_data.parambridge_snapshot"}:
        return "snapshot"
    if parts == {"aws_secretsmanager_secret_version.this", "aws_ssm_parameter.this"}:
        is_ours = not module.of_kind("resource") and ("variable", "secret") in module.declared
        return "secret" if is_ours else None
    external, program = module.declared.get(("data", "external", "this")), module.declared.get(("variable", "program"))
    query = external.attributes.get("query") if external else None
    if not (program and isinstance(query, Object) and any("parambridge" in e.source for e in program.expressions())):
        return None
    passed = {literal_text(name): value.source for name, value in query.pairs}
    if passed.get("stack") == "var.stack" and parts == {"aws_cloudformation_stack.this"}:
        return "stack"
    is_ours = passed.get("root") == "var.root" and "var.keys" in passed.get("keys", "") and not parts
    return "parameters" if is_ours else None


def _folders_above(scope: ModuleScope) -> list[Path]:
    return [scope.module.folder, *(_folders_above(scope.caller[0]) if scope.caller else ())]
