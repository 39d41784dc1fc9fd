from bridge.cloudformation.makes import exporter as exporter  # SHIM
from bridge.cloudformation.parsing.template import members
from bridge.document import Node


def export_name_of(output: Node) -> Node | None:
    return members(members(output).get("Export")).get("Name")
