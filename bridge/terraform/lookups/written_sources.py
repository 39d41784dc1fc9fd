"""What a root's own apply may write, and so what a `depends_on` may be waiting for."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from bridge.model.address import SECRET, SSM, Address, bare_parameter_name
from bridge.model.dynamic_references import HOLE
from bridge.terraform.evaluation.module_scope import ModuleScope, instances_of, origin_of, partial_text
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION, Cause, SecretId, UnknownValue
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.roots.modules import called_module, module_instances, modules_below
from bridge.terraform.roots.providers import Refused
from bridge.terraform.roots.references import referenced_blocks
from bridge.terraform.roots.source_types import SOURCE_TYPES, source_type

# These run code or a template of their own, or make images, so they may write anything.
_OPAQUE = re.compile(
    r"(?!aws_|random_|tls_).*|aws_(cloudformation_|cloudcontrolapi_|lambda_invocation|ssm_association|ami"
    r"|imagebuilder_|serverlessapplicationrepository_|servicecatalog_provisioned_).*"
)
_SAME_APPLY_FIX = "keep the data source, since a lock holds only what exists before the apply"


class _Written(NamedTuple):
    kind: str
    name: str  # with a HOLE for each part that is not known
    scope: ModuleScope
    block: Block


class WrittenSources:
    """The parameters and secrets that a root writes in one environment. They are evaluated only when asked for."""

    def __init__(self, root: ModuleScope) -> None:
        self._root = root

    def secure_strings(self) -> Iterator[str]:
        with suppress(UnknownValue, RecursionError):
            for kind, name, scope, block in self._written:
                if kind == SSM and (type := block.attributes.get("type")) and scope.attempt(type) == "SecureString":
                    yield name

    def check_waiting(self, scope: ModuleScope, block: Block, address: Address) -> None:
        """Refuses a look-up whose `depends_on`, or that of a module around it, may wait for its source."""
        waiting = [(scope, block)]
        while caller := waiting[-1][0].caller:
            waiting.append(caller)
        for owner, waiter in waiting:
            if targets := waiter.attributes.get("depends_on"):
                blocks = referenced_blocks(owner.module, targets)
                if writer := next((one for one in blocks if self._is_opaque(owner.module, one)), self._writer(address)):
                    name = ".".join([writer.kind, *writer.labels][writer.kind == "resource" :])
                    reason = f"it waits for depends_on, and {name} may write its source"
                    raise Refused(reason, _SAME_APPLY_FIX, cause=Cause.SAME_APPLY)

    def _is_opaque(self, module: Module, block: Block) -> bool:
        modules = self._root.modules
        if block.kind == "module" and (child := called_module(module, block, modules)):
            inner = ((parent, one) for parent in modules_below(child, modules.get) for one in parent.blocks)
            return any(_is_opaque_alone(one) and not called_module(parent, one, modules) for parent, one in inner)
        return _is_opaque_alone(block)

    def _writer(self, address: Address) -> Block | None:
        if address.is_path:
            start = self._spelling(SSM, address.name + "/")
            for written in self._written:
                if written.kind == SSM and _may_start_with(self._spelling(SSM, written.name), start):
                    return written.block
            return None
        name = self._spelling(address.kind, address.name)
        for written in self._written:
            pattern = ".*".join(map(re.escape, self._spelling(written.kind, written.name).split(HOLE)))
            is_by_arn = address.kind == SECRET and "arn:" in name + written.name
            if written.kind == address.kind and (is_by_arn or re.fullmatch(pattern, name)):
                return written.block
        return None

    def _spelling(self, kind: str, name: str) -> str:
        name = name.replace(ENV, self._root.env).replace(REGION, self._root.region or HOLE).replace(ACCOUNT, HOLE)
        return re.sub(f"{HOLE}+", HOLE, bare_parameter_name(name) if kind == SSM else name)

    @cached_property
    def _written(self) -> list[_Written]:
        instances = module_instances(self._root, lambda module: bool(_writers(module)))
        return [
            _Written(SOURCE_TYPES[block.labels[0]].kind, name, scope, block)
            for instance in instances
            for block in (() if instance.is_off else _writers(instance.scope.module))
            for scope in instances_of(instance.scope, block)
            if (name := _written_name(scope, block))
        ]


def _writers(module: Module) -> list[Block]:
    """The resources that write a parameter or a secret. A stack counts among those that may write anything."""
    types = ((block, source_type(block)) for block in module.of_kind("resource"))
    return [block for block, type in types if type and type.writes and type.kind in (SSM, SECRET)]


def _written_name(scope: ModuleScope, block: Block) -> str | None:
    """The name that a resource writes. None for a version of a secret that the root's own resource names."""
    if (argument := SOURCE_TYPES[block.labels[0]].name_argument(block)) is None:
        return None
    name = block.attributes[argument]
    if argument == "name_prefix":
        return partial_text(scope, name) + HOLE
    if origin_of(scope, name)[1].source.startswith("aws_secretsmanager_secret."):
        return None
    secret = scope.attempt(name)
    return secret.address.name if isinstance(secret, SecretId) else partial_text(scope, name)


def _may_start_with(name: str, start: str) -> bool:
    known, hole, _ = name.partition(HOLE)
    return HOLE in start or known.startswith(start) or bool(hole and start.startswith(known))


def _is_opaque_alone(block: Block) -> bool:
    if block.kind == "resource" and block.labels:
        return bool(_OPAQUE.fullmatch(block.labels[0]) or block.of_kind("provisioner"))
    return block.kind == "module"
