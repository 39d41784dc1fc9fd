"""Which stacks may make a source, told at a glance, so that the others need not be read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.makes import written_names
from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.cloudformation.parsing.template import Templates
from bridge.document import read_text
from bridge.manifest.scope import Scope
from bridge.model.address import EXPORT, SECRET, SSM, Address
from bridge.model.consumer import Consumer
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError
from bridge.model.reads import STACK_OUTPUT, TERRAFORM_OUTPUT
from bridge.model.source_matching import may_overlap

_CHILD = "AWS::CloudFormation::Stack|AWS::Serverless::Application"
_SIGNS = {
    SSM: re.compile(f"AWS::SSM::Parameter(?!::)|{_CHILD}"),
    SECRET: re.compile(f"AWS::SecretsManager::Secret|{_CHILD}"),
    EXPORT: re.compile(f"Export|{_CHILD}"),
}


def kinds_made_in(template: Path) -> set[str]:
    """The kinds of source that a template may make. It is not parsed, which takes a hundred times as long."""
    with suppress(BridgeError):  # its stack reports it
        text = read_text(template)
        return {kind for kind, sign in _SIGNS.items() if sign.search(text)}
    return set()


class Outline:
    """The names that a target's templates write, whatever their parameters and conditions."""

    def __init__(self, scope: Scope, templates: Templates, kinds_made_in: Callable[[Path], set[str]]) -> None:
        self._scope, self._templates, self._kinds_made_in = scope, templates, kinds_made_in
        self._stacks: dict[str, dict[str, list[str]]] = {}  # their keys, by kind and name

    def stacks_making(self, source: Address) -> list[Consumer]:
        """Those that may, as the manifest orders them. The source's name may have a HOLE."""
        kind, name = source.kind, _comparable(source.name)
        if kind not in self._stacks:
            self._stacks[kind] = defaultdict(list)
            for key, written in self._written(kind) if kind != TERRAFORM_OUTPUT else ():
                self._stacks[kind][_comparable(written)].append(key)
        found = {key for written, keys in self._stacks[kind].items() if may_overlap(written, name) for key in keys}
        return [Consumer("stack", key) for key in self._scope.stack_keys if key in found] if found else []

    def _written(self, kind: str) -> Iterator[tuple[str, str]]:
        region = self._scope.target.region
        for key in self._scope.stack_keys:
            with suppress(BridgeError):  # that is the stack's own problem
                stack = self._scope.stack(key)
                if kind == STACK_OUTPUT:
                    yield key, stack.name
                elif kind in self._kinds_made_in(stack.template):
                    for path, template in every_template(stack, self._templates, []):
                        names = written_names(template, region=region, stack_name=None if path else stack.name)
                        yield from ((key, texts.flat(text)) for its_kind, text in names if its_kind == kind)


def _comparable(name: str) -> str:
    """Parameter Store takes a name with or without its first slash."""
    return name if name.startswith(HOLE) else f"/{name.lstrip('/')}"
