"""Give a parameter its value inside the template.

The CDK's CLI keeps a parameter's previous value, whatever its Default. So the name carries a digest of the value, and a
new value is a new parameter.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from bridge.cdk.model import JsonObject

_MARK, _DIGITS = "Parambridge", 12
_SUFFIX = re.compile(rf"(?<=.){_MARK}[0-9a-f]{{{_DIGITS}}}$")
_SUB_VARIABLE = re.compile(r"(?<=\$\{)\s*([^!${}\s]+)\s*(?=\})")
LONGEST_NAME = 255 - len(_MARK) - _DIGITS


def name_with_digest(name: str, text: str) -> str:
    """
    >>> name_with_digest("Release", "1.0")
    'ReleaseParambridged0ff5974b6aa'
    """
    return name + _MARK + hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:_DIGITS]


def original_name(name: str) -> str:
    return _SUFFIX.sub("", name)


def with_values(template: JsonObject, texts: Mapping[str, str]) -> JsonObject:
    """Return the template with each of these parameters renamed, and its text as its Default."""
    names = {name: name_with_digest(name, text) for name, text in texts.items()}
    result: JsonObject = {section: _renamed(body, names) for section, body in template.items()}
    result["Parameters"] = {
        names.get(name, name): {**fields, "Default": texts[name]} if name in texts else fields
        for name, fields in template["Parameters"].items()
    }
    match result:
        case {"Metadata": {"AWS::CloudFormation::Interface": dict(interface)}}:
            _rename_in_interface(interface, names)
    return result


def _renamed(node: Any, names: Mapping[str, str]) -> Any:
    match node:
        case {"Ref": str(name)} if len(node) == 1:
            return {"Ref": names.get(name, name)}
        case {"Fn::Sub": str(text)} if len(node) == 1:
            return {"Fn::Sub": _renamed_in_sub(text, names)}
        case {"Fn::Sub": [str(text), dict(variables)]} if len(node) == 1:
            visible = {name: new for name, new in names.items() if name not in variables}
            values = {name: _renamed(value, names) for name, value in variables.items()}
            return {"Fn::Sub": [_renamed_in_sub(text, visible), values]}
        case {"Fn::ValueOf": [str(name), attribute]} if len(node) == 1:
            return {"Fn::ValueOf": [names.get(name, name), attribute]}
        case dict():
            return {key: _renamed(value, names) for key, value in node.items()}
        case list():
            return [_renamed(item, names) for item in node]
    return node


def _renamed_in_sub(text: str, names: Mapping[str, str]) -> str:
    return _SUB_VARIABLE.sub(lambda found: names.get(found[1], found[0]), text)


def _rename_in_interface(interface: JsonObject, names: Mapping[str, str]) -> None:
    if isinstance(labels := interface.get("ParameterLabels"), dict):
        interface["ParameterLabels"] = {names.get(name, name): label for name, label in labels.items()}
    for group in groups if isinstance(groups := interface.get("ParameterGroups"), list) else ():
        match group:
            case {"Parameters": list(listed)}:
                group["Parameters"] = [names.get(name, name) if isinstance(name, str) else name for name in listed]
