"""What the splicer must know to edit a template."""

import re
from typing import TypeGuard

from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.parsing.template import Template
from bridge.document import Mapping, Node
from bridge.document.editing.splicer import Splicer
from bridge.model.problems import BridgeError, Position, error

_PARAMETER_TYPE = re.compile(r"String|CommaDelimitedList|(?:List<|AWS::).*")
_STAMPED_ID = re.compile(r"[A-Za-z0-9]+v[0-9a-f]{12}(\.\w+)?")


class TemplateSplicer(Splicer):
    """The splicer of a template's copies. Use through `template.derived`."""

    def __init__(self, template: Template) -> None:
        super().__init__(template.document, template.source_map)

    def can_add_to(self, node: Node | None) -> TypeGuard[Mapping]:
        """A second key would undo a function such as `{Ref: Name}`."""
        return super().can_add_to(node) and not call_of(node)

    def _stays_text(self, plain: str) -> bool:
        return super()._stays_text(plain) or bool(_PARAMETER_TYPE.fullmatch(plain) or _STAMPED_ID.fullmatch(plain))

    def _refusal(self, at: Position) -> BridgeError:
        return error(
            "this cannot be changed in the copy without changing what the template means",
            at=at,
            fix="write it as one double-quoted line with no anchor, or list its name under the stack's `unpinned`",
        )
