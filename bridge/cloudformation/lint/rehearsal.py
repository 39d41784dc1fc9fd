"""Pin a stack with stand-ins for all that AWS would say, to learn which references are left alone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from bridge.address import Address, Entry
from bridge.cloudformation.skips import Reason
from bridge.cloudformation.stack import BuiltStack, build_stack
from bridge.cloudformation.template import Templates
from bridge.errors import Position
from bridge.manifest.scope import Scope, Stack
from bridge.manifest.secrecy import Secrecy
from bridge.resolver import Resolver
from bridge.values import Values, settle

ACCOUNT = "000000000000"
_TEXT = "parambridge-stand-in"


@dataclass(frozen=True, kw_only=True, slots=True)
class Rehearsal:
    """A reference that is in none of these was not reached, perhaps only because a stand-in decided a condition."""

    pinned: frozenset[Position] = frozenset()
    refused: frozenset[Position] = frozenset()
    left_alone: Mapping[Position, str]


class _StandIns:
    def account(self) -> str:
        return ACCOUNT

    def fetch(self, addresses: Collection[Address]) -> dict[Address, Entry]:
        return {address: _stand_in(address) for address in addresses}


def rehearse(scope: Scope, stack: Stack, templates: Templates) -> Rehearsal:
    resolver = Resolver(scope, Secrecy(scope.manifest), source=_StandIns(), lock=None)

    def build(overrides: Mapping[str, str], values: Values) -> BuiltStack:
        return build_stack(stack, values, templates, out_dir=stack.template.parent, overrides=overrides)

    built = settle(resolver, {stack.key: partial(build, {})})[stack.key].result
    # What nothing feeds must come from --set, or from under a path.
    if built and (unfed := {name: _TEXT for name in built.declared if name not in built.bound}):
        built = settle(resolver, {stack.key: partial(build, unfed)})[stack.key].result
    if built is None:
        return Rehearsal(left_alone={})
    return Rehearsal(
        pinned=frozenset(pin.at for pin in built.pins),
        refused=frozenset(problem.at for problem in built.problems if problem.at),
        left_alone={
            each.at: each.reason
            for each in built.left_alone
            # The real name may be one that the stack opts in.
            if each.cause is not Reason.UNUSED
            and not (stack.pinned and (_TEXT in each.reference or ACCOUNT in each.reference))
        },
    )


def _stand_in(address: Address) -> Entry:
    if address.kind == "secret":
        return Entry(type="Secret", version="1", arn=f"arn:aws:secretsmanager::{ACCOUNT}:secret:{_TEXT}")
    if address.kind == "ssm_path":
        return Entry(type="Path", value=())
    return Entry(type="String", version=address.get("version") or "1", value=_TEXT)
