"""Find the templates, and which of them other templates deploy or include."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq
from pathlib import Path

from bridge.adoption.names import is_specific
from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.parsing.local_paths import local_paths
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.parsing.template import NestedTemplate, Resource, Template, is_template, template_of
from bridge.cloudformation.passes import receivers_of
from bridge.document import Node, parse_document, read_text
from bridge.document.nodes import members, scalars
from bridge.model.naming_conventions import USUAL_NAMES
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, Position, Problem
from bridge.terraform.hcl.module import Module

MAX_FILE_SIZE = 2**20  # CloudFormation takes no larger template
_SUFFIXES = (".yaml", ".yml", ".json", ".template", ".cfn")
_SURELY_CFN = re.compile(r"AWS::\w+::|AWSTemplateFormatVersion")
_FILE_IN_URL = re.compile(r"(?<![\w./-])[\w./-]+\.(?:ya?ml|json|template)(?![\w.-])")
# Resources that take a template and make no nested stack of it.
_TAKES_A_TEMPLATE = {
    "AWS::CloudFormation::StackSet": "a StackSet's template",
    "AWS::ServiceCatalog::CloudFormationProduct": "a Service Catalog product's template",
    "aws_cloudformation_stack_set": "a StackSet's template",
    "aws_servicecatalog_product": "a Service Catalog product's template",
}
_INCLUDED = "a fragment for AWS::Include"
# In both of S3's styles. A bucket whose name is filled in at deploy does not match.
_BUCKET = re.compile(r"(?:https?|s3)://(?:s3[.-][^/]*/)?([a-z0-9][a-z0-9.-]*?)(?:\.s3[.-][^/]*)?/")
_PUBLISHED_BY_AWS = re.compile(r"://(?:s3[.-][^/]*/)?(?:aws-quickstart|aws-ia|solutions-|cloudformation-templates-)")
_VERSION = re.compile(r"v\d[\d.]*|\d+(\.\d+)+")


@dataclass(frozen=True, kw_only=True, slots=True)
class FoundTemplates:
    """All of a repository's templates, and those among them that are only parts of others."""

    templates: Mapping[Path, Template]  # their `children` include those in S3 whose source is here
    local_children: frozenset[Path]
    uploaded_children: frozenset[Path]  # the sources of children in S3
    parts: Mapping[Path, Problem]  # templates that another seems to use, with the note if it is taken for no stack


def find_templates(paths: Sequence[Path], modules: Iterable[Module], problems: list[Problem]) -> FoundTemplates:
    templates = {template.path: template for template in _read(paths, problems)}
    local = {
        child.path for parent in templates.values() for child in parent.children.values() if child.path != parent.path
    }
    by_name: dict[str, list[Template]] = {}
    for template in templates.values():
        by_name.setdefault(template.path.name, []).append(template)
    parts: dict[Path, Problem] = {}

    def note(part: Template, what: str, at: Position) -> None:
        message = f"{Position(part.path)} is taken for {what}, not for a stack of its own"
        parts.setdefault(
            part.path, Problem(message=message, at=at, fix="add it to `stacks` if it is also deployed alone")
        )

    uses = [use for template in templates.values() for use in _other_uses(template)]
    for text, what, at in (*uses, *_uses_in_terraform(modules if templates else (), {*paths})):
        for part in _named(text, at.file, by_name):
            note(part, what, at)
    sources: set[Path] = set()
    for template in list(templates.values()):
        uploaded = {}
        for resource, url in _child_urls(template):
            named = _named(_texts(url), template.path, by_name)
            for child in named:
                note(child, "the nested stack that this URL names", template.document.at(url))
            possible = [child for child in named if not _url_contradicts(url, child.path, template.path)]
            if len(fitting := [child for child in possible if _takes_parameters(child, resource)]) == 1:
                sources.add(fitting[0].path)
                uploaded[resource.name] = NestedTemplate(resource=resource, node=url, path=fitting[0].path)
            elif named:
                message = f"the source of the nested stack {resource.name} is not certain, so it is not followed"
                fix = "name its source under the stack's `nested`"
                problems.append(Problem(message=message, at=resource.at, fix=fix))
        templates[template.path] = replace(template, children=template.children | uploaded)
    return FoundTemplates(
        templates=templates, local_children=frozenset(local), uploaded_children=frozenset(sources), parts=parts
    )


def nested_sources(template: Template, templates: Mapping[Path, Template]) -> dict[str, Path]:
    """The stack's `nested`: each child in S3 whose source is here, by the logical ids from the top down."""
    found: dict[str, Path] = {}
    seen = {template.path}
    waiting = [("", template)]
    for above, parent in waiting:
        for name, child in parent.children.items():
            if not _is_local(child, parent):
                found[above + name] = child.path
            if child.path in templates and child.path not in seen:
                seen.add(child.path)
                waiting.append((f"{above}{name}/", templates[child.path]))
    return found


def no_echo_parameters(template: Template, templates: Mapping[Path, Template]) -> set[str]:
    """The template's NoEcho parameters, and those that it passes to a nested stack's."""

    def read_child(parent: Template, path: StackPath) -> Template | None:
        child = parent.children.get(path[-1])
        return templates.get(child.path) if child else None

    return {name for name in template.parameters if receivers_of(template, name, read_child).hidden_in}


def child_file_names(template: Template, ids: Sequence[str], templates: Mapping[Path, Template]) -> set[str]:
    """The file names in the URL of the child that the logical ids lead to, from the top down."""
    first, *rest = ids
    if rest:
        child = template.children.get(first)
        return child_file_names(templates[child.path], rest, templates) if child and child.path in templates else set()
    resource = template.resources.get(first)
    url = resource.child_url if resource else None
    return {Path(name).name for name in _FILE_IN_URL.findall(_texts(url))} if url else set()


def is_terraform_json(path: Path) -> bool:
    return path.name.endswith((".tf.json", ".tofu.json", ".tfvars.json"))


def _read(paths: Iterable[Path], problems: list[Problem]) -> Iterator[Template]:
    """Read the templates. Other YAML and JSON, such as a Helm chart, is skipped silently if it does not parse."""
    for path in paths:
        if path.suffix.lower() in _SUFFIXES and not is_terraform_json(path):
            is_cfn = path.stat().st_size <= MAX_FILE_SIZE  # until its text says more
            try:
                text = read_text(path)
                is_cfn = bool(_SURELY_CFN.search(text))
                may_be = "Resources" in text and "::" in text and len(text) <= MAX_FILE_SIZE
                if (is_cfn or may_be) and is_template(document := parse_document(text, path)):
                    is_cfn = True
                    yield template_of(document)
            except BridgeError as cause:
                problems += cause.problems if is_cfn else ()


def _is_local(child: NestedTemplate, parent: Template) -> bool:
    return normal(parent.path.parent / _texts(child.node)) == child.path


def _child_urls(template: Template) -> Iterator[tuple[Resource, Node]]:
    for name, resource in template.resources.items():
        if resource.child_url and name not in template.children:
            yield resource, resource.child_url


def _other_uses(template: Template) -> Iterator[tuple[str, str, Position]]:
    """The strings that may name a StackSet's, a product's or an included template, each with its role and place."""
    for resource in template.resources.values():
        if what := _TAKES_A_TEMPLATE.get(resource.type):
            yield from ((scalar.text, what, template.document.at(scalar)) for scalar in scalars(resource.node))
    if "AWS::Include" in template.document.text:
        lines = template.document.text.splitlines()
        for location, at in template.derived(local_paths).includes:
            yield location or "".join(lines[(at.line or 1) - 1 :][:2]), _INCLUDED, at


def _uses_in_terraform(modules: Iterable[Module], paths: Container[Path]) -> Iterator[tuple[str, str, Position]]:
    for block in (block for module in modules for block in module.of_kind("resource")):
        if block.labels and block.at.file in paths and (what := _TAKES_A_TEMPLATE.get(block.labels[0])):
            yield " ".join(argument.source for argument in block.expressions()), what, block.at


def _texts(node: Node) -> str:
    return " ".join(scalar.text for scalar in scalars(node))


def _named(text: str, user: Path, by_name: Mapping[str, list[Template]]) -> list[Template]:
    """The templates whose paths end most like a path in the text."""
    found: list[Template] = []
    for written in map(Path, _FILE_IN_URL.findall(text)):
        others = [template for template in by_name.get(written.name, ()) if template.path != user]
        ranks = {
            template: (
                template.path == normal(user.parent / written),
                _shared_length(template.path.parts[::-1], written.parts[::-1]),
                _shared_length(template.path.parts, user.parts),
            )
            for template in others
        }
        found += (template for template, rank in ranks.items() if rank == max(ranks.values()) and template not in found)
    return found


def _shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _takes_parameters(child: Template, resource: Resource) -> bool:
    """Whether CloudFormation would accept this template for the resource. One of the same name may be another."""
    node = resource.child_parameters
    if node and call_of(node):
        return True
    required = {name for name, parameter in child.parameters.items() if parameter.default is None}
    return required <= members(node).keys() <= child.parameters.keys()


def _url_contradicts(url: Node, source: Path, parent: Path) -> bool:
    """Whether the URL's bucket or folders say that it is someone else's template, or another version."""
    text = next((scalar.text for scalar in scalars(url) if source.name in scalar.text), "")
    remote = {part for part in text.partition(source.name)[0].split("://")[-1].lower().split("/")[:-1] if part}
    common = next(folder for folder in source.parents if parent.is_relative_to(folder))
    local = {part.lower() for part in source.parent.relative_to(common).parts}
    kinds = [
        ({*filter(is_kind, remote)}, {*filter(is_kind, local)})
        for is_kind in (_VERSION.fullmatch, USUAL_NAMES.spelling)
    ]
    # Uploads often rename folders, so other names count only in a bucket that the URL fixes.
    if bucket := _BUCKET.match(text):
        folders = text[bucket.end() :].lower().split("/")[:-1]
        named = {name for name in folders if is_specific(name) and "${" not in name and not _VERSION.fullmatch(name)}
        around = {part.lower() for part in common.parts[-1:]}
        kinds.append((named, own | around if (own := {*filter(is_specific, local)}) else own))
    return bool(_PUBLISHED_BY_AWS.search(_texts(url))) or any(
        one and other and one.isdisjoint(other) for one, other in kinds
    )
