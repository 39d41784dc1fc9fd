"""SAM names a function's version by a hash of some of its properties, as they are written. A pin changes that hash."""

from bridge.cloudformation.parsing.intrinsics import MentionIndex, call_of
from bridge.cloudformation.parsing.resources import SAM_FUNCTION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope
from bridge.cloudformation.stamps.stamp import TURNED_OFF
from bridge.cloudformation.stamps.tracing import published_properties
from bridge.cloudformation.stamps.version_readers import VersionReaders, may_publish
from bridge.document import Node
from bridge.document.nodes import walk

ALL_PROPERTIES = "AutoPublishAliasAllProperties"
_HASHED = ("CodeUri", "InlineCode", "ImageUri", "Environment", "MemorySize", "SnapStart")
# Under ALL_PROPERTIES a change of these makes SAM ask for a version, which Lambda refuses: it sees nothing new.
_ONLY_HASHED = ("Tags", "ReservedConcurrentExecutions", "CodeSigningConfigArn", "RecursiveLoop")


def keep_pins_out_of_hashes(build: StackBuild) -> None:
    """Mark where a pin would replace a version that must stay, or ask for one that no stamp makes possible."""
    readers = VersionReaders(build)
    for scope in (scope for scope in build.scopes if scope.template.derived(may_publish)):
        resources = scope.template.derived(written_resources).values()
        for function in (resource for resource in resources if resource.get("AutoPublishAlias")):
            if why := readers.fixed.get((scope.copy, function)):
                scope.copy.hashed |= dict.fromkeys(versioned_nodes(function), why)
            elif not build.stack.stamp and has_alias(scope, function):
                why = f"Lambda refuses one of an unchanged function: {TURNED_OFF}"
                # Other pins stay: they may be deployed, and to take one out changes the hash too.
                scope.copy.unstamped |= dict.fromkeys(versioned_nodes(function), why)
                scope.copy.hashed |= dict.fromkeys(_nodes(function, _ONLY_HASHED) if hashes_all(function) else (), why)


def has_alias(scope: StackScope, function: WrittenResource) -> bool:
    return function.type == SAM_FUNCTION and bool(scope.known_conditions.branches(function.get("AutoPublishAlias")))


def has_pin(scope: StackScope, function: WrittenResource) -> bool:
    return any(node in scope.pinned_values for node in versioned_nodes(function))


def hashes_all(function: WrittenResource) -> bool:
    node = function.get(ALL_PROPERTIES)
    # The language extensions may make `true` of a function.
    is_on = bool(node and call_of(node)) or (text_of(node) or "").lower() in ("true", "yes", "on")
    return is_on and not function.get("AutoPublishCodeSha256")


def versioned_nodes(function: WrittenResource) -> list[Node]:
    """The nodes whose text decides whether SAM's version is replaced."""
    hashed = (*published_properties(function), *_ONLY_HASHED) if hashes_all(function) else _HASHED
    return _nodes(function, ("VersionDescription", *(() if function.get("AutoPublishCodeSha256") else hashed)))


def only_hashed(scope: StackScope, function: WrittenResource) -> list[Node]:
    """The nodes through which a value changes the hash of all properties, and nothing that Lambda publishes."""
    if _sees_values(scope.template):
        return [node for name in _ONLY_HASHED for node in function.merged(name)]
    return [node for node in _nodes(function, _ONLY_HASHED) if node in scope.pinned_values]


def hashed_parameters(template: Template, function: WrittenResource) -> list[str]:
    """The parameters whose values decide whether SAM's version is replaced."""
    nodes = versioned_nodes(function) if function.type == SAM_FUNCTION and _sees_values(template) else ()
    return sorted({name for node in nodes for name in template.derived(MentionIndex).of(node).parameters})


def _sees_values(template: Template) -> bool:
    """SAM sees the name of a parameter and not its value, unless the language extensions run first."""
    return "AWS::LanguageExtensions" in template.document.text


def _nodes(function: WrittenResource, names: tuple[str, ...]) -> list[Node]:
    return [node for name in names for top in function.merged(name) for node in walk(top)]
