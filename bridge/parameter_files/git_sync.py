"""Read and write the stack deployment file of Git sync."""

from collections.abc import Iterator, Mapping

from bridge import document as nodes
from bridge.document import Document
from bridge.document.nodes import is_null
from bridge.model.problems import error, nearest
from bridge.parameter_files.formats import yaml_string
from bridge.parameter_files.model import Data, Destination, FileContent
from bridge.parameter_files.node_values import members_of, place_in, settings_in, text_in

_TEMPLATE = "template-file-path"


def is_deployment_file(root: nodes.Mapping) -> bool:
    return _TEMPLATE in root.values or isinstance(root.values.get("parameters"), nodes.Mapping)


def deployment_destination(document: Document, root: nodes.Mapping) -> list[Destination]:
    if (template := text_in(root.values.get(_TEMPLATE))) is None:
        return []
    at = document.at(root.keys[_TEMPLATE])
    return [Destination(at=at, templates=(template,), region=text_in(root.values.get("region")))]


def read_deployment_file(document: Document, root: nodes.Mapping) -> FileContent:
    for name, node in root.values.items():
        is_mapping = isinstance(node, nodes.Mapping) or is_null(node)
        meant = nearest(name, ("parameters", "tags"))
        # Another field is carried over, unless it looks like one of these two mistyped.
        if meant and (is_mapping or name.lower() == meant) and not (is_mapping and name == meant):
            message = f"a deployment file takes `{meant}`, in lower case, as a mapping"
            raise error(message, at=document.at(root.keys[name]), fix="write each as Name: value")
    fields = members_of(root, typed=False)
    return FileContent(
        settings=settings_in(document, root.values.get("parameters")),
        format="gitsync",
        carried={name: data for name, data in fields.items() if name not in (_TEMPLATE, "parameters")},
        stack_name=text_in(root.values.get("stack-name")),
        place=place_in(document, root.values),
    )


def render_deployment_file(
    parameters: Mapping[str, str], carried: Mapping[str, Data], *, template: str, stack_name: str, region: str
) -> bytes:
    """AWS documents no name and no region in this file, so they are written only where the user's own has them."""
    ours = {name: text for name, text in (("stack-name", stack_name), ("region", region)) if name in carried}
    fields: dict[str, Data] = {_TEMPLATE: template, "parameters": dict(parameters), **carried, **ours}
    return "".join(f"{line}\n" for line in _lines(fields)).encode()


def _lines(fields: Mapping[str, Data]) -> Iterator[str]:
    for name, data in fields.items():
        key = name if name in (_TEMPLATE, "parameters", "tags") else yaml_string(name)
        if isinstance(data, dict) and data:
            yield f"{key}:"
            yield from (f"  {yaml_string(inner)}: {_flow(value)}" for inner, value in data.items())
        else:
            yield f"{key}: {_flow(data)}"


def _flow(data: Data) -> str:
    if isinstance(data, dict):
        return "{" + ", ".join(f"{yaml_string(name)}: {_flow(value)}" for name, value in data.items()) + "}"
    return "[" + ", ".join(map(_flow, data)) + "]" if isinstance(data, list) else yaml_string(str(data))
