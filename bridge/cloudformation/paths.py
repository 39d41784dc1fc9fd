"""The local paths in a template, which `aws cloudformation package` and `sam build` read from its folder."""

import os
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

from bridge.cloudformation.intrinsics import LOOP, call_of, children_of
from bridge.cloudformation.splice import Changes, Edit, Splicer, first_own_key
from bridge.cloudformation.template import Template, is_local_path, members, text_of
from bridge.document import Mapping, Node, Scalar, Sequence
from bridge.errors import Position, Problem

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
    "AWS::Lambda::Function": ["Code"],
    "AWS::Lambda::LayerVersion": ["Content"],
    "AWS::Serverless::Api": ["DefinitionUri"],
    "AWS::Serverless::Application": ["Location"],
    "AWS::Serverless::Function": ["CodeUri"],
    "AWS::Serverless::GraphQLApi": ["SchemaUri", "Functions.*.CodeUri", "Resolvers.*.*.CodeUri"],
    "AWS::Serverless::HttpApi": ["DefinitionUri"],
    "AWS::Serverless::LayerVersion": ["ContentUri"],
    "AWS::Serverless::StateMachine": ["DefinitionUri"],
    "AWS::Serverless::WebFunction": ["CodeUri"],
    "AWS::StepFunctions::StateMachine": ["DefinitionS3Location"],
}
_BUILD_METADATA = ("DockerContext", "ContextPath", "ProjectRootDirectory", "WorkingDirectory")
_CDK_ASSET = "aws:asset:path"
_CODE_PROPERTIES = {"CodeUri", "InlineCode", "ImageUri"}


@dataclass(frozen=True, kw_only=True, slots=True)
class LocalPath:
    node: Scalar
    text: str  # the path; under Sub, the folders before the first variable
    property: str
    at: Position


@dataclass(frozen=True, kw_only=True, slots=True)
class LocalPaths:
    """Use through `template.derived(local_paths)`."""

    paths: tuple[LocalPath, ...]
    includes: tuple[tuple[str, Position], ...]  # each AWS::Include's Location, local or not
    implicit_code: tuple[Mapping, ...]  # the Properties of functions whose code is the template's own folder
    problems: tuple[Problem, ...]


def local_paths(template: Template) -> LocalPaths:
    found: list[tuple[str, Node]] = []
    implicit: list[Mapping] = []
    shared = members(template.section("Globals").get("Function"))
    for resource in _resources(template.section("Resources")):
        kind, properties = text_of(resource.get("Type")) or "", resource.get("Properties")
        for path in _PATH_PROPERTIES.get(kind, ()):
            found += ((path, node) for node in _at(properties, path.split(".")))
        if kind.startswith(("AWS::Serverless::", "AWS::Lambda::")):
            found += ((key, node) for key in _BUILD_METADATA for node in _at(resource.get("Metadata"), [key]))
        found += ((_CDK_ASSET, node) for node in _at(resource.get("Metadata"), [_CDK_ASSET]))
        if kind == "AWS::Serverless::Function" and isinstance(properties, Mapping) and not call_of(properties):
            merged = shared | properties.values
            if _CODE_PROPERTIES.isdisjoint(merged) and text_of(merged.get("PackageType")) != "Image":
                implicit.append(properties)
    for name, node in template.section("Globals").items():
        for path in _PATH_PROPERTIES.get(f"AWS::Serverless::{name}", ()):
            found += ((path, each) for each in _at(node, path.split(".")))
    repository = template.section("Metadata").get("AWS::ServerlessRepo::Application")
    found += ((key, node) for key in ("LicenseUrl", "ReadmeUrl") for node in _at(repository, [key]))
    includes = list(_includes(template.document.root))
    found += (("Location", node) for node in includes)

    at = template.document.at
    paths = [local for name, node in found if (local := _local(name, node, template))]
    counts = Counter(path.node for path in paths)
    anchors = Counter(_within(template.sections.get("Metadata")))  # where anchors are often defined
    problems = [
        Problem(
            at=at(node),
            message="this path is also used, through an alias, where it is no path, so the copy cannot rebase it",
            fix="write the path out in each place",
        )
        for node, count in counts.items()
        if template.derived(Splicer).uses(node) > count + anchors[node]
    ]
    message = "the function's code is the template's folder, and the copy has no place to say so"
    problems += (
        Problem(at=at(node), message=message, fix="add CodeUri") for node in implicit if not first_own_key(node)
    )
    return LocalPaths(
        paths=tuple(dict.fromkeys(paths)),
        includes=tuple((text_of(node) or "", at(node)) for node in dict.fromkeys(includes)),
        implicit_code=tuple(node for node in implicit if first_own_key(node)),
        problems=tuple(problems),
    )


def rebase(template: Template, folder: Path, changes: Changes, *, but: Container[Node]) -> None:
    """Add the changes that let a copy in `folder` find the same files."""
    local = template.derived(local_paths)
    if not (local.paths or local.implicit_code):
        return
    for path in local.paths:
        if path.node not in but:
            moved = _relative(template.path.parent / path.text, folder) + ("/" if path.text.endswith("/") else "")
            changes.edits.add(Edit(path.node, 0, len(path.text), moved))
    for properties in local.implicit_code:
        changes.added[properties] = ("CodeUri", _relative(template.path.parent, folder))


def _relative(path: Path, folder: Path) -> str:
    try:
        return PurePath(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # another drive, on Windows
        return path.as_posix()


def _local(name: str, node: Node, template: Template) -> LocalPath | None:
    text, call = text_of(node), call_of(node)
    if call and call.name == "Sub":
        node = call.items[0] if call.items else call.argument
        if isinstance(node, Scalar):
            text = node.text if "${" not in node.text else "".join(node.text.partition("${")[0].rpartition("/")[:2])
    if not (isinstance(node, Scalar) and text and is_local_path(text)) or PurePath(text).anchor:
        return None
    return LocalPath(node=node, text=text, property=name, at=template.document.at(node))


def _resources(entries: dict[str, Node]) -> Iterator[dict[str, Node]]:
    for name, node in entries.items():
        if name.startswith(LOOP) and isinstance(node, Sequence) and node.items:
            yield from _resources(members(node.items[-1]))
        else:
            yield members(node)


def _at(node: Node | None, path: list[str]) -> Iterator[Node]:
    if node is None:
        return
    if (call := call_of(node)) and call.name == "If":
        for branch in call.items[1:]:
            yield from _at(branch, path)
    elif not path:
        yield node
    else:
        for key, child in members(node).items():
            if path[0] in ("*", key):
                yield from _at(child, path[1:])


def _within(node: Node | None) -> Iterator[Node]:
    waiting = [node] if node else []
    while waiting:
        yield (each := waiting.pop())
        waiting += reversed(children_of(each))


def _includes(root: Node) -> Iterator[Node]:
    for node in _within(root):
        if isinstance(node, Mapping) and text_of(node.values.get("Name")) == "AWS::Include":
            yield from _at(node, ["Parameters", "Location"])
