"""What the stacks of a CDK app have together: the names that they write, for one."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.makes import written_names
from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.cloudformation.parsing.template import Templates
from bridge.cloudformation.pinning.stack_scope import StackBuild, comparable_name
from bridge.manifest.scope import Scope, entry_of
from bridge.model.problems import BridgeError

T = TypeVar("T")
_known: WeakKeyDictionary[Scope, dict[Hashable, object]] = WeakKeyDictionary()


def of_the_app(analyse: Callable[[Scope, str, Templates], T], scope: Scope, key: str, templates: Templates) -> T:
    """`analyse(scope, entry, templates)`, worked out once in a target, however many of the entry's stacks ask."""
    known, asked = _known.setdefault(scope, {}), (analyse, entry_of(key), templates)
    if asked not in known:
        known[asked] = analyse(scope, entry_of(key), templates)
    return cast(T, known[asked])


def add_names_made_by_the_app(build: StackBuild, templates: Templates) -> None:
    build.made_by_the_app = of_the_app(_made_names, build.values.scope, build.stack.key, templates)


def _made_names(scope: Scope, entry: str, templates: Templates) -> dict[tuple[str, str], list[str]]:
    made: dict[tuple[str, str], list[str]] = {}
    for key in scope.keys_of(entry):
        with suppress(BridgeError):  # a broken template is its own stack's problem
            stack = scope.stack(key)
            for path, template in every_template(stack, templates):
                for kind, text in written_names(
                    template, region=scope.target.region, stack_name=None if path else stack.name
                ):
                    if name := texts.exact(text):
                        made.setdefault((kind, comparable_name(kind, name)), []).append(key)
    return made
