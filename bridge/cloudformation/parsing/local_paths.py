"""The local paths in a template, which `aws cloudformation package`, `sam build` and `rain pkg` read."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from bridge.cloudformation.parsing.intrinsics import Looped, call_of, looped_members, ref_name
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import Template, is_local_path, text_of
from bridge.document import Mapping, Node, Scalar, Sequence
from bridge.document.editing.splicer import first_own_key
from bridge.document.nodes import children_of, members
from bridge.model.problems import Position, Problem

_APPSYNC = ["RequestMappingTemplateS3Location", "ResponseMappingTemplateS3Location", "CodeS3Location"]
# "*" is any key.
_PATH_PROPERTIES = {
    "AWS::ApiGateway::RestApi": ["BodyS3Location"],
    "AWS::ApiGatewayV2::Api": ["BodyS3Location"],
    "AWS::AppSync::FunctionConfiguration": _APPSYNC,
    "AWS::AppSync::GraphQLSchema": ["DefinitionS3Location"],
    "AWS::AppSync::Resolver": _APPSYNC,
    "AWS::CloudFormation::ModuleVersion": ["ModulePackage"],
    "AWS::CloudFormation::ResourceVersion": ["SchemaHandlerPackage"],
    "AWS::CloudFormation::Stack": ["TemplateURL"],
    "AWS::CloudFormation::StackSet": ["TemplateURL"],
    "AWS::CodeCommit::Repository": ["Code.S3"],
    "AWS::ElasticBeanstalk::ApplicationVersion": ["SourceBundle"],
    "AWS::Glue::Job": ["Command.ScriptLocation"],
    "AWS::Lambda::Function": ["Code", "Code.ImageUri"],
    "AWS::Lambda::LayerVersion": ["Content"],
    "AWS::Serverless::Api": ["DefinitionUri"],
    "AWS::Serverless::Application": ["Location"],
    "AWS::Serverless::Function": ["CodeUri", "ImageUri"],
    "AWS::Serverless::GraphQLApi": ["SchemaUri", "Functions.*.CodeUri", "Resolvers.*.*.CodeUri"],
    "AWS::Serverless::HttpApi": ["DefinitionUri"],
    "AWS::Serverless::LayerVersion": ["ContentUri"],
    "AWS::Serverless::StateMachine": ["DefinitionUri"],
    "AWS::Serverless::WebFunction": ["CodeUri"],
    "AWS::StepFunctions::StateMachine": ["DefinitionS3Location"],
}
_BUILD_METADATA = ("DockerContext", "ContextPath", "ProjectRootDirectory", "WorkingDirectory")
_BUILT_FOLDERS = ("CodeUri", "ContentUri", "DockerContext")
_TEXT_FUNCTIONS = ("Ref", "FindInMap", "Sub", "Join", "Select")
_CDK_ASSET = "aws:asset:path"
_CODE_PROPERTIES = {"CodeUri", "InlineCode", "ImageUri"}
_ARCHIVE = re.compile(r"\.\.?/.*|[^:@]*\.(tar|tar\.gz|tgz)")
_VARIABLE = re.compile(r"\$\{ *([^{} ]+) *\}")
_SOME_NAME = "name"
_RAIN_DIRECTIVES = ("Rain::Embed", "Rain::Include", "Rain::Module", "Rain::S3", "Rain::S3Http")
_RAIN_S3_FIELDS = ("Path", "Run")


@dataclass(frozen=True, kw_only=True, slots=True)
class LocalPath:
    """A relative path that is written in a template."""

    node: Scalar
    text: str  # the path; where it has variables, the folders before the first, which may be none
    property: str
    at: Position


@dataclass(frozen=True, kw_only=True, slots=True)
class ComputedPath:
    """An expression where a path may stand, such as `!Ref Source`. `sam build` evaluates it."""

    node: Node
    property: str
    resource: str | None
    is_looped: bool
    is_code: bool  # `sam build` would package whatever folder it names, even a missing one
    at: Position


@dataclass(frozen=True, kw_only=True, slots=True)
class LocalPaths:
    """All that a template names by a path, and what keeps a copy from adjusting one."""

    paths: tuple[LocalPath, ...]
    computed: tuple[ComputedPath, ...]
    includes: tuple[tuple[str, Position], ...]  # each AWS::Include's Location, local or not
    implicit_code: tuple[Mapping, ...]  # the Properties of functions whose code is the template's own folder
    problems: tuple[Problem, ...]


def local_paths(template: Template) -> LocalPaths:
    """Find the template's paths. Use through `template.derived`."""
    found: list[tuple[str, Looped]] = []
    implicit: list[Mapping] = []
    owners: dict[Node, str] = {}  # the logical id of each expression's resource
    names: dict[Node, str] = {resource.node: name for name, resource in template.resources.items()}
    root = Looped(template.document.root)
    shared = members(template.section("Globals").get("Function"))
    for resource in _at(root, ["Resources", "*"]):
        fields, first = members(resource.node), len(found)
        kind, properties = text_of(fields.get("Type")) or "", fields.get("Properties")
        for path in _PATH_PROPERTIES.get(kind, ()):
            found += ((path, place) for place in _at(resource, ["Properties", *path.split(".")]))
        is_built = kind.startswith(("AWS::Serverless::", "AWS::Lambda::"))
        for key in (*(_BUILD_METADATA if is_built else ()), _CDK_ASSET):
            found += ((key, place) for place in _at(resource, ["Metadata", key]))
        owners |= {place.node: names[resource.node] for _, place in found[first:] if resource.node in names}
        if kind == "AWS::Serverless::Function" and isinstance(properties, Mapping) and not call_of(properties):
            merged = shared | {key: place.node for key, place in looped_members(Looped(properties))}
            if _CODE_PROPERTIES.isdisjoint(merged) and text_of(merged.get("PackageType")) != "Image":
                implicit.append(properties)
    for name in template.section("Globals"):
        for path in _PATH_PROPERTIES.get(f"AWS::Serverless::{name}", ()):
            found += ((path, place) for place in _at(root, ["Globals", name, *path.split(".")]))
    for key in ("LicenseUrl", "ReadmeUrl"):
        found += ((key, place) for place in _at(root, ["Metadata", "AWS::ServerlessRepo::Application", key]))
    everything = list(_within(root))
    transforms = (place for place in everything if text_of(members(place.node).get("Name")) == "AWS::Include")
    includes = [location for transform in transforms for location in _at(transform, ["Parameters", "Location"])]
    found += (("Location", place) for place in includes)

    at = template.document.at
    paths = [local for name, place in found if (local := _local(name, place, template))]
    written = {path.node for path in paths}
    computed = tuple(
        ComputedPath(
            node=place.node,
            property=name,
            resource=owners.get(place.node),
            is_looped=bool(place.loops),
            is_code=name in _BUILT_FOLDERS,
            at=at(place.node),
        )
        for name, place in found
        if (call := call_of(place.node))
        and call.name in _TEXT_FUNCTIONS
        and written.isdisjoint((place.node, call.argument, *call.items[:1]))
    )
    paths += (
        LocalPath(node=node, text=node.text, property=name, at=at(node))
        for name, node in _rain_paths(template, (place.node for place in everything))
        if is_relative(node.text)
    )
    counts = Counter(path.node for path in paths)
    # Anchors are often defined in Metadata.
    anchors = Counter(place.node for section in _at(root, ["Metadata"]) for place in _within(section))
    problems = [
        Problem(
            at=at(node),
            message="this path is also used, through an alias, where it is no path, so the copy cannot adjust it",
            fix="write the path out in each place",
        )
        for node, count in counts.items()
        if template.derived(TemplateSplicer).counts[node] > count + anchors[node]
    ]
    message = "the function's code is the template's folder, and that path cannot be added to the generated copy"
    problems += (
        Problem(at=at(node), message=message, fix="add CodeUri") for node in implicit if not first_own_key(node)
    )
    return LocalPaths(
        paths=tuple(dict.fromkeys(paths)),
        computed=computed,
        includes=tuple((text_of(node) or "", at(node)) for node in dict.fromkeys(place.node for place in includes)),
        implicit_code=tuple(node for node in implicit if first_own_key(node)),
        problems=tuple(problems),
    )


def _local(name: str, found: Looped, template: Template) -> LocalPath | None:
    node, call = found.node, call_of(found.node)
    text = text_of(node)
    variables = {variable: _items(collection, template) for variable, collection in found.loops}
    has_variables = bool(found.loops)  # the SAM CLI fills in a loop's variables without Sub too
    if call and call.name == "Sub":
        node, has_variables = call.items[0] if call.items else call.argument, True
        text = node.text if isinstance(node, Scalar) and node is found.node else text_of(node)
        own = members(call.items[1] if len(call.items) > 1 else None)
        variables |= {variable: _values(value, variables) for variable, value in own.items()}
    if not (isinstance(node, Scalar) and text):
        return None
    fixed, spellings = text, [text]
    if has_variables and "${" in text:
        fixed = "".join(text.partition("${")[0].rpartition("/")[:2])
    if leading := _VARIABLE.match(text):
        spellings = [value + text[leading.end() :] for value in variables.get(leading[1], ())]
    starts = [fixed] if fixed else [_VARIABLE.sub(_SOME_NAME, spelling) for spelling in spellings]
    if not starts or not all(map(is_relative, starts)):
        return None
    if name.endswith("ImageUri") and not any(_is_archive(spelling, template) for spelling in spellings):
        return None
    return LocalPath(node=node, text=fixed, property=name, at=template.document.at(node))


def _items(collection: Node, template: Template) -> list[str]:
    """A loop's items. They go into logical ids, so one that is not written down is taken for a plain name."""
    if isinstance(collection, Sequence) and not collection.tag:
        return [text_of(item) or _SOME_NAME for item in collection.items]
    parameter = template.parameters.get(ref_name(collection))
    if parameter and parameter.default and not parameter.ssm_value_type:
        return [item.strip() for item in parameter.default.split(",")]
    return [_SOME_NAME]


def _values(node: Node, variables: dict[str, list[str]]) -> list[str]:
    """What one of a Sub's own variables can be; nothing where that is not known."""
    return [text] if (text := text_of(node)) else variables.get(ref_name(node), [])


def is_relative(text: str) -> bool:
    return is_local_path(text) and not PurePath(text).anchor


def names_a_file(property: str, text: str, template: Template) -> bool:
    if property.endswith("ImageUri"):
        return _is_archive(text, template)
    return os.path.exists(template.path.parent / text)  # noqa: PTH110 (Path's raises for a name that is too long)


def _is_archive(text: str, template: Template) -> bool:
    """Whether an ImageUri names an archive, which may not be built yet. An image's name looks like a path too."""
    if _ARCHIVE.fullmatch(_VARIABLE.sub(_SOME_NAME, text)):
        return True
    return os.path.isfile(template.path.parent / text)  # noqa: PTH113 (Path.is_file raises for a name that is too long)


def _at(parent: Looped, path: list[str]) -> Iterator[Looped]:
    if (call := call_of(parent.node)) and call.name == "If":
        for branch in call.items[1:]:
            yield from _at(Looped(branch, parent.loops), path)
    elif not path:
        yield parent
    else:
        for key, child in looped_members(parent):
            if path[0] in ("*", key):
                yield from _at(child, path[1:])


def _within(top: Looped) -> Iterator[Looped]:
    waiting = [top]
    while waiting:
        yield (place := waiting.pop())
        if isinstance(place.node, Mapping):
            waiting += reversed([child for _, child in looped_members(place)])
        else:
            waiting += (Looped(child, place.loops) for child in reversed(children_of(place.node)))


def _rain_paths(template: Template, nodes: Iterable[Node]) -> Iterator[tuple[str, Scalar]]:
    """Each path among `nodes` that `rain pkg` reads, local or not, with the directive or section that names it."""
    packages = members(template.section("Rain").get("Packages")) | template.section("Packages")
    named = [found for node in nodes for found in _rain_directives(node)] if "Rain::" in template.document.text else []
    named += (
        ("Packages", members(package).get(key)) for package in packages.values() for key in ("Location", "Source")
    )
    named += (("Modules", members(module).get("Source")) for module in template.section("Modules").values())
    for name, node in named:
        if not isinstance(node, Scalar) or not (node.tag == f"!{name}" or text_of(node)):
            continue
        is_in_package = node.text.startswith("$") or any(node.text.startswith(f"{alias}/") for alias in packages)
        if not (is_in_package and name in ("Rain::Module", "Modules")):
            yield name, node


def _rain_directives(node: Node) -> Iterator[tuple[str, Node | None]]:
    for name in _RAIN_DIRECTIVES:
        argument = node if node.tag == f"!{name}" else members(node).get(name)
        if isinstance(argument, Scalar):
            yield name, argument
        elif argument is not None and name == "Rain::S3":
            yield from ((name, members(argument).get(key)) for key in _RAIN_S3_FIELDS)
