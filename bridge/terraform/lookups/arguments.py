"""A block's arguments as text."""

from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import UnknownValue, as_bool, as_text
from bridge.terraform.hcl.nodes import Block


def optional_text(scope: ModuleScope, block: Block, name: str) -> str | None:
    value = scope.argument(block, name)
    return None if value is None else as_text(value) or None


def required_text(scope: ModuleScope, block: Block, name: str) -> str:
    if text := optional_text(scope, block, name):
        return text
    raise UnknownValue(f"its {name} is empty")


def flag(scope: ModuleScope, block: Block, name: str) -> bool:
    return (value := scope.argument(block, name)) is not None and as_bool(value)


def texts_of(scope: ModuleScope, block: Block, name: str) -> list[str]:
    items = scope.argument(block, name)
    return [as_text(item) for item in items] if isinstance(items, list) else []
