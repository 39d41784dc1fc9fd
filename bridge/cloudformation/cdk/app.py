"""What the stacks of a CDK app have together, and what keeps a stack's values out of the app's copy."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from bridge.cdk.parameters import LONGEST_NAME
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.makes import written_names
from bridge.cloudformation.parsing.nested_templates import every_template, unmatched_fields
from bridge.cloudformation.parsing.template import Templates
from bridge.manifest.cdk_stacks import stacks_in, with_assets
from bridge.manifest.model import Target
from bridge.manifest.names import is_glob
from bridge.manifest.scope import Scope, entry_of
from bridge.manifest.stack import Stack
from bridge.model.address import Address
from bridge.model.problems import BridgeError, Problem, suggest
from bridge.model.source_matching import plain_names

T = TypeVar("T")
_known: WeakKeyDictionary[Scope, dict[Hashable, object]] = WeakKeyDictionary()


def cached_for_cdk_app(
    analyse: Callable[[Scope, str, Templates], T], scope: Scope, key: str, templates: Templates
) -> T:
    """`analyse(scope, entry, templates)`, worked out once in a target, however many of the entry's stacks ask."""
    known, asked = _known.setdefault(scope, {}), (analyse, entry_of(key), templates)
    if asked not in known:
        known[asked] = analyse(scope, entry_of(key), templates)
    return cast(T, known[asked])


def names_made_by_app(scope: Scope, entry: str, templates: Templates) -> dict[tuple[str, str], list[str]]:
    """The app's stacks that make each parameter, secret and export, by its kind and plain name."""
    made: dict[tuple[str, str], list[str]] = {}
    for key in scope.keys_of(entry):
        with suppress(BridgeError):  # a broken template is its own stack's problem
            stack = scope.stack(key)
            for path, template in every_template(stack, templates):
                for kind, text in written_names(
                    template, region=scope.target.region, stack_name=None if path else stack.name
                ):
                    if name := texts.exact(text):
                        for plain in plain_names(Address(kind, name)):
                            made.setdefault((kind, plain), []).append(key)
    return made


def with_cdk_problems(built: BuiltStack, stack: Stack, scope: Scope, templates: Templates) -> BuiltStack:
    """Add the problems of its entry's fields, and those of the values that the app's copy cannot hold."""
    declared = templates.read(stack.template, stack.at).parameters
    problems = list(cached_for_cdk_app(_unmatched_in_app, scope, stack.key, templates))
    for name in built.parameters:
        bound, at = built.bound[name], declared[name].at
        if len(name) > LONGEST_NAME:
            message = f"the name of {name} leaves no room for the digest that the copy adds"
            problems.append(Problem(at=at, message=message, fix=f"shorten it to {LONGEST_NAME} characters"))
        elif bound.is_private and bound.field != "default":
            why = "is NoEcho" if bound.no_echo else "may hold a credential"
            message = f"{name} {why}, and the copy of a CDK app would hold its value in clear"
            fix = "bind it to a secret or to a key's `.ref`, or give it only to `cdk deploy --parameters`"
            if bound.value and bound.value.address and not bound.no_echo:
                fix = f"give {bound.value.key} `sensitive: true`, or `sensitive: false` if it is none"
            problems.append(Problem(at=at, message=message, fix=fix))
    return replace(built, problems=(*built.problems, *problems))


def _unmatched_in_app(scope: Scope, entry: str, templates: Templates) -> list[Problem]:
    """Find what the entry's fields name and no stack of the app has, in any region or stage."""
    with suppress(BridgeError):  # a broken template is its own stack's problem
        own = [scope.stack(key) for key in scope.keys_of(entry)]
        if own and any(_unmatched_among(own, entry, templates)):
            return list(_unmatched_among([*own, *_whole_app(scope, entry, own[0], templates)], entry, templates))
    return []


def _unmatched_among(stacks: Sequence[Stack], entry: str, templates: Templates) -> Iterator[Problem]:
    yield from unmatched_fields(stacks, templates)
    given = {name: setting.at for name, setting in stacks[0].parameter_settings.items()}
    given |= {name: binding.at for name, binding in stacks[0].parameters.items()}
    supplied = {name: at for name, at in stacks[0].supplied.items() if not is_glob(name)}
    if not (given or supplied):
        return
    declared = {name for stack in stacks for name in templates.read(stack.template, stack.at).parameters}
    for name, at in (supplied | given).items():
        if name not in declared:
            what = f"binds {name}" if name in given else f"lists {name} under `supplied`"
            message = f"stack {entry} {what}, but none of its stacks has such a parameter"
            yield Problem(at=at, message=message, fix=suggest(name, declared))


def _whole_app(scope: Scope, entry: str, like: Stack, templates: Templates) -> Iterator[Stack]:
    """Every readable stack of the assembly, and of the other regions' if each has its own."""
    manifest, declared = scope.manifest, scope.manifest.stacks[entry]
    scopes = (
        Scope(manifest, Target(scope.target.env, region), scope.account) for region in scope.environment.spec.regions
    )
    for folder in dict.fromkeys(regional.expand(declared.spec.cdk or "", declared.at) for regional in scopes):
        with suppress(BridgeError):  # the target that needs it says so
            for artifact in stacks_in(manifest, declared, manifest.folder / folder):
                templates.read(artifact.template, declared.at)
                yield replace(like, template=artifact.template, cdk=with_assets(manifest, artifact))
