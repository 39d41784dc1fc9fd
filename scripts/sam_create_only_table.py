"""Write sam_create_only.json: the SAM properties whose change replaces a resource.

SAM's types have no resource schemas. So this puts a marker in each property that SAM's own schema lists, runs SAM's
translator, and looks up where the marker lands in create_only.json. It calls no AWS service.

Run it after upgrading the SAM CLI or cfn-lint: .tools/sam/bin/python scripts/sam_create_only_table.py
`--print` writes nothing. `--explain` shows what became of every property.
"""

import json
import logging
import os
import sys
from collections import defaultdict
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import boto3
import yaml
from samtranslator.internal import schema_source
from samtranslator.parser.parser import Parser
from samtranslator.translator import translator as sam

FOLDER = Path(__file__).resolve().parents[1] / "bridge" / "cloudformation" / "references"
CREATE_ONLY = json.loads((FOLDER / "create_only.json").read_bytes())
SAMPLES = yaml.safe_load(Path(__file__).with_name("sam_samples.yaml").read_bytes())
SESSION = boto3.Session(region_name="us-east-1")
ANY = "Any"
MARKER = "{{resolve:ssm:/marker"
# SAM makes these anew as a matter of course, and they hold nothing that could be lost.
DISPOSABLE = {
    "AWS::ApiGateway::Deployment",
    "AWS::Lambda::LayerVersion",
    "AWS::Lambda::Permission",
    "AWS::Lambda::WebFunctionRevision",
}
# A new logical id is how SAM publishes these. Under the same id they cannot be changed.
PUBLISHED = {"AWS::Lambda::Version", "AWS::StepFunctions::StateMachineVersion"}
# SAM reads these itself and takes no reference in them, so no trial finds them. A parameter can change them.
READ_BY_SAM = {"AWS::Serverless::Function": {"PackageType"}, "AWS::Serverless::SimpleTable": {"PrimaryKey"}}


def schemas():
    """Each SAM type's short name, its JSON Schema, and the properties that Globals takes for it."""
    for found in iter_modules(schema_source.__path__):
        if found.name.startswith("aws_serverless_"):
            module = import_module(f"{schema_source.__name__}.{found.name}")
            schema = module.Resource.schema()
            shared = module.Globals.schema()["properties"] if hasattr(module, "Globals") else {}
            yield schema["properties"]["Type"]["enum"][0].rpartition("::")[2], schema, shared


def properties_in(schema, definitions, path=(), event=None):
    """The path of every property, with the type of the event source that it belongs to. A list's item is 0."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if path == ("Events", ANY) and "properties" in schema:
        for event_type in schema["properties"]["Type"]["enum"]:
            yield from properties_in(schema["properties"]["Properties"], definitions, (*path, "Properties"), event_type)
        return
    inner = [(each, path) for each in (*schema.get("anyOf", ()), *schema.get("allOf", ()))]
    inner += [(each, (*path, key)) for key, each in schema.get("properties", {}).items()]
    for keyword, step in (("additionalProperties", ANY), ("items", 0)):
        if isinstance(schema.get(keyword), dict):
            inner.append((schema[keyword], (*path, step)))
    for each, below in inner:
        yield from properties_in(each, definitions, below, event)
    if not inner and path:
        yield path, event


def samples_for(name, event):
    samples = SAMPLES["resources"][name]
    if event is None:
        return samples
    return [samples[0] | {"Events": {ANY: {"Type": event, "Properties": each}}} for each in SAMPLES["events"][event]]


def with_value(node, path, value):
    if not path:
        return value
    if path[0] == 0:
        return [with_value(node[0] if isinstance(node, list) else None, path[1:], value)]
    node = node if isinstance(node, dict) else {}
    return node | {path[0]: with_value(node.get(path[0]), path[1:], value)}


def translate(name, properties, in_globals):
    """The resources that SAM makes, or None if it refuses. `in_globals` is a property to move to Globals."""
    own = {key: value for key, value in properties.items() if key != in_globals}
    resources = SAMPLES["others"] | {"Subject": {"Type": f"AWS::Serverless::{name}", "Properties": own}}
    if name.endswith("Api"):  # an API with no route has no use for its authorizers
        route = {"Path": "/a", "Method": "get", "RestApiId" if name == "Api" else "ApiId": {"Ref": "Subject"}}
        if name in ("Api", "HttpApi") and "DefinitionUri" not in properties:
            handler = SAMPLES["resources"]["Function"][0] | {"Events": {ANY: {"Type": name, "Properties": route}}}
            resources["Handler"] = {"Type": "AWS::Serverless::Function", "Properties": handler}
    template = {"Resources": resources} | (
        {"Globals": {name: {in_globals: properties[in_globals]}}} if in_globals else {}
    )
    translator = sam.Translator(None, Parser(), boto_session=SESSION)
    try:
        return translator.translate(json.loads(json.dumps(template)), {}, get_managed_policy_map=dict)["Resources"]
    except Exception:  # the translator has no one error for a value of the wrong shape
        return None


def marked_paths(node, path=()):
    if isinstance(node, dict):
        for key, value in node.items():
            yield from marked_paths(value, path if key.startswith("Fn::") else (*path, key))
    elif isinstance(node, list):
        for item in node:
            yield from marked_paths(item, path)
    elif MARKER in str(node):
        yield "/".join(path)


def replacements(before, after):
    """Each resource that a new version replaces: the keys below the marked property that do it, and the cause."""
    for logical_id, resource in before.items():
        kind = resource["Type"]
        if kind in DISPOSABLE:
            continue
        if logical_id not in after:
            if kind not in PUBLISHED:
                yield "", f"the logical id of {kind}"
            continue
        for landed in marked_paths(resource.get("Properties")):
            for listed in CREATE_ONLY.get(kind, ()):
                if f"{landed}/".startswith(f"{listed}/"):
                    yield "", f"{kind} {listed}"
                elif listed.startswith(f"{landed}/"):  # SAM passes the mapping through
                    yield listed.removeprefix(landed), f"{kind} {listed}"


def trial(name, path, event, shared):
    """What a new version at this path replaces, or None if SAM takes no reference there."""
    shapes = (lambda text: text, lambda text: {"Fn::Sub": text}, lambda text: [text], lambda text: {ANY: text})
    found = None
    for sample in samples_for(name, event):
        for in_globals in (None, path[0]) if path[0] in shared else (None,):
            for shape in shapes:
                versions = (with_value(sample, path, shape(f"{MARKER}:{number}}}}}")) for number in (1, 2))
                if before := translate(name, next(versions), in_globals):
                    found = {*(found or ()), *replacements(before, translate(name, next(versions), in_globals))}
                    break
    return found


def trials():
    for name, schema, shared in schemas():
        paths = dict.fromkeys(properties_in(schema["properties"]["Properties"], schema["definitions"]))
        for event in dict.fromkeys(event for _, event in paths):
            for sample in samples_for(name, event):
                assert translate(name, sample, None), f"SAM refuses this sample of {name}: {sample}"
        for path, event in paths:
            if (name, path[0]) != ("Application", "Location"):  # SAM would look that up in AWS
                written = "/".join("*" if step == ANY else step for step in path if step != 0)
                yield f"AWS::Serverless::{name}", written, event, trial(name, path, event, shared)


def render():
    table = defaultdict(set, {kind: set(paths) for kind, paths in READ_BY_SAM.items()})
    for kind, path, _, found in trials():
        table[kind].update(path + below for below, _ in found or ())
    return json.dumps({kind: sorted(paths) for kind, paths in sorted(table.items()) if paths}, indent=2) + "\n"


if __name__ == "__main__":
    os.environ["AWS_DEFAULT_REGION"] = SESSION.region_name
    boto3.DEFAULT_SESSION = SESSION
    logging.disable()
    # SAM checks its own policy templates before each translation, which takes most of the time.
    sam.make_policy_template_for_function_plugin = cache(sam.make_policy_template_for_function_plugin)
    if "--explain" in sys.argv:
        for kind, path, event, found in trials():
            outcome = "takes no reference" if found is None else ", ".join(sorted(why for _, why in found)) or "-"
            print(f"{kind} {path}{f' ({event})' if event else ''}: {outcome}")
    elif "--print" in sys.argv:
        print(render(), end="")
    else:
        (FOLDER / "sam_create_only.json").write_bytes(render().encode())
