"""A Terraform root as a deployment: what the manifest gives it, and what its code makes and reads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bridge.estate.deployment import Deployment
from bridge.estate.keys import TargetKeys, state_name
from bridge.manifest.root import Root
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope
from bridge.model.address import Address, fold
from bridge.model.consumer import Consumer
from bridge.model.dynamic_references import HOLE
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, Position, Problem
from bridge.model.reads import DEPENDENCY, TERRAFORM_OUTPUT, Made, Read
from bridge.resolve import Values
from bridge.terraform.binding import choose_key
from bridge.terraform.roots.code import RootCode, TerraformCode
from bridge.terraform.roots.reads import read_contents
from bridge.terraform.roots.var_files import variable_names


def read_root(key: str, keys: TargetKeys, code: TerraformCode) -> Deployment:
    """A root whose code cannot be read has `problems`, and still has the reads that the manifest gives it."""
    scope, consumer = keys.scope, Consumer("root", key)
    try:
        root = scope.root(key)
    except BridgeError as cause:
        return Deployment(consumer=consumer, problems=cause.problems)
    given = list(keys.reads(root.keys, "keys", scope.manifest.roots[key].at_field("keys")))
    for name, binding in root.variables.items():
        given += keys.reads([binding.key] if binding.key else [], "variable", binding.at, name)
    lines: list[Read] = []
    try:
        if UNKNOWN_ACCOUNT not in str(root.folder):
            lines += _lines_that_name_keys(root, keys, code)
        root_code = RootCode(Values(keys.resolver), key, code)
        found = read_contents(root_code)
    except BridgeError as cause:
        return Deployment(consumer=consumer, reads=[*given, *lines], problems=cause.problems)
    except RecursionError:
        problem = Problem(at=root.at, message=f"the values of root {key} depend on too long a chain", fix="shorten it")
        return Deployment(consumer=consumer, reads=[*given, *lines], problems=[problem])
    state = _state(scope, found.state)
    itself = [
        Made(source=Address(DEPENDENCY, os.path.realpath(root_code.folder)), shown=key, at=root.at),
        Made(
            source=Address(TERRAFORM_OUTPUT, state), shown=f"the state of root {key}", at=root.at, outputs=found.outputs
        ),
    ]
    own = (_with_state_name(scope, read) for read in found.reads)
    asked = (read for query in found.key_queries for read in keys.reads(query.patterns, "code", query.at))
    return Deployment(
        consumer=consumer,
        makes=[*itself, *found.makes],
        reads=[*found.dependencies, *given, *own, *asked, *lines],
        unread=sorted(found.unread, key=lambda part: not part.may_read_keys),
        queries=found.key_queries,
        stacks=found.stack_queries,
    )


def _state(scope: Scope, location: str) -> str:
    return location if HOLE in location else state_name(scope, location)


def _with_state_name(scope: Scope, read: Read) -> Read:
    if read.source and (location := read.source.get("state")):
        return replace(read, source=read.source.changed(state=_state(scope, location)))
    return read


def _lines_that_name_keys(root: Root, keys: TargetKeys, code: TerraformCode) -> Iterator[Read]:
    folder, selected, known = normal(root.folder), _selected(root.keys, keys, root.at), set(keys.names)
    variables = list(root.variables)
    with suppress(BridgeError):  # reading the code reports it
        variables += variable_names(code.module(folder, root.at))
    bound = {name: key for name in variables if (key := _key_of_variable(root, name, keys, selected))}
    for form, name, at in code.mentions(folder, [*known, *bound]):
        if form == "variable":
            if name in bound:
                yield Read(how="variable", at=at, key=bound[name], written=name, is_direct=False)
        elif form == "pattern":  # a module's own `keys` may ask for more than the manifest gives the root
            for key in sorted(_selected([name], keys, at)):
                yield Read(how="code", at=at, key=key, is_direct=False)
        # A lower-case member, as in `aws_vpc.main.id`, is a key by chance unless the root gets that key.
        elif name in known and (name in selected or name != name.lower() or form == "index"):
            yield Read(how="code", at=at, key=name, is_direct=False)


def _key_of_variable(root: Root, variable: str, keys: TargetKeys, selected: set[str]) -> str | None:
    """A key that is known comes before a path that no lock lists, and that may hold a parameter of this name."""

    def plain_key(name: str) -> str | None:
        return key if (key := keys.named(name)) not in keys.paths else None

    def path_above(name: str) -> str | None:
        return key if (key := keys.named(name)) and fold(key) != name else None

    choices = (choose_key(root, variable, find, selected.__contains__) for find in (plain_key, path_above))
    choice = next(filter(None, choices), None)
    return keys.named(choice.key) if choice and choice.key and choice.is_selected else None


def _selected(patterns: Sequence[str] | None, keys: TargetKeys, at: Position) -> set[str]:
    return {key for read in keys.reads(patterns, "keys", at) for key in keys.read_by(read)}
