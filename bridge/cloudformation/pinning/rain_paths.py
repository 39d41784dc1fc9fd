"""The paths that `rain pkg` reads from a template's folder."""

from collections.abc import Iterable, Iterator

from bridge.cloudformation.parsing.template import Template, members, text_of
from bridge.document import Node, Scalar

_DIRECTIVES = ("Rain::Embed", "Rain::Include", "Rain::Module", "Rain::S3", "Rain::S3Http")
_S3_FIELDS = ("Path", "Run")


def rain_paths(template: Template, nodes: Iterable[Node]) -> Iterator[tuple[str, Scalar]]:
    """Each path among the template's `nodes`, local or not, with the directive or section that names it."""
    packages = members(template.section("Rain").get("Packages")) | template.section("Packages")
    named = [found for node in nodes for found in _directives(node)] if "Rain::" in template.document.text else []
    named += (("Packages", members(each).get(key)) for each in packages.values() for key in ("Location", "Source"))
    named += (("Modules", members(each).get("Source")) for each in template.section("Modules").values())
    for name, node in named:
        if not isinstance(node, Scalar) or not (node.tag == f"!{name}" or text_of(node)):
            continue
        is_in_package = node.text.startswith("$") or any(node.text.startswith(f"{alias}/") for alias in packages)
        if not (is_in_package and name in ("Rain::Module", "Modules")):
            yield name, node


def _directives(node: Node) -> Iterator[tuple[str, Node | None]]:
    for name in _DIRECTIVES:
        argument = node if node.tag == f"!{name}" else members(node).get(name)
        if isinstance(argument, Scalar):
            yield name, argument
        elif argument is not None and name == "Rain::S3":
            yield from ((name, members(argument).get(key)) for key in _S3_FIELDS)
