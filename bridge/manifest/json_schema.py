"""The manifest's JSON Schema, for editors.

pydantic describes each section. This module adds what is read before a model is chosen: the named lists of sections, a
key's short form, and its overrides.
"""

from typing import Any

from pydantic.json_schema import models_json_schema

from bridge.manifest.environment_names import NAME_OR_GLOB
from bridge.manifest.field_types import Section
from bridge.manifest.names import KEY
from bridge.manifest.sections import Environment, RootSection, Settings, StackSection
from bridge.manifest.specs import SPECS


def json_schema() -> dict[str, Any]:
    models: list[type[Section]] = [Settings, Environment, StackSection, RootSection, *SPECS.values()]
    definitions = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    top, environment, stack, root, *specs = (definitions.pop(model.__name__) for model in models)
    short = {"type": "string", "description": "The name of a parameter in Parameter Store: short for `ssm: NAME`."}
    fields = {name: field for spec in specs for name, field in spec["properties"].items()}
    override = {"type": "object", "properties": fields, "additionalProperties": False}
    overrides = {
        "environments": _by_name({"anyOf": [short, {"$ref": "#/$defs/Override"}]})
        | {"description": "The fields that differ in some environments, under the name of each environment."}
    }
    no_source = {name: field for name, field in fields.items() if name not in SPECS}
    only_overrides: dict[str, Any] = {**override, "properties": no_source, "required": ["environments"]}
    entries = [{**spec, "properties": spec["properties"] | overrides} for spec in (*specs, only_overrides)]
    top["properties"] |= {
        "environments": _by_name(environment)
        | {
            "description": "The environments, by name. A name with one `*`, such as `pr-*`, stands for previews.",
            "propertyNames": {"pattern": f"^{NAME_OR_GLOB.pattern}$"},
        },
        "parameters": _by_name({"anyOf": [short, *entries]})
        | {
            "description": "The values that you need. Each has a name, called its key, and says where it is read from.",
            "propertyNames": {"pattern": f"^{KEY.pattern}$"},
        },
        "stacks": _by_name(stack)
        | {"description": "The CloudFormation stacks, SAM applications and CDK apps that use the values."},
        "terraform": _by_name(root) | {"description": "The Terraform root modules that use the values."},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **top,
        "title": "parambridge manifest",
        "required": ["version", "environments"],
        "patternProperties": {"^x-": {"description": "This is ignored, so it is a place for YAML anchors."}},
        "$defs": {"Override": override, **definitions},
    }


def _by_name(member: dict[str, Any]) -> dict[str, Any]:
    return {"type": ["object", "null"], "additionalProperties": member}
