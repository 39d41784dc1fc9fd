"""A new logical id for an API's deployment, in all that the copy of an assembly says of it."""

import hashlib
import json

import pytest

from tests.cdk.test_copy import top_key, uploads

PATH = "Web/Api/Deployment/Resource"
API = {
    "Api": {"Type": "AWS::ApiGateway::RestApi", "Properties": {"Body": {"host": "{{resolve:ssm:/app/host}}"}}},
    "Deployment": {
        "Type": "AWS::ApiGateway::Deployment",
        "Properties": {"RestApiId": {"Ref": "Api"}, "StageName": "live"},
        "Metadata": {"aws:cdk:path": PATH},
    },
}


@pytest.mark.parametrize("in_own_file", [False, True])
def test_the_metadata_and_the_asset_follow_the_deployment(app, in_own_file):
    entry = [{"type": "aws:cdk:logicalId", "data": "Deployment"}]
    metadata = {f"/{PATH}": entry, "/Web/Nested/Other": entry}
    (app.source / "own.json").write_text(json.dumps(metadata))
    fields = {"additionalMetadataFile": "own.json"} if in_own_file else {"metadata": metadata}
    app.edit("manifest.json", lambda manifest: manifest["artifacts"]["Web"].update(fields))
    app.edit("Web.template.json", lambda template: template["Resources"].update(API))
    app.generate()

    (name,) = (name for name in app.read("Web.template.json")["Resources"] if name.startswith("Deploymentv"))
    copied = app.read("own.json") if in_own_file else app.read("manifest.json")["artifacts"]["Web"]["metadata"]
    assert [entries[0]["data"] for entries in copied.values()] == [name, "Deployment"]
    key = top_key(app.copy, "Web")
    assert key.endswith(hashlib.sha256(uploads(app.copy, "Web")[key].read_bytes()).hexdigest() + ".json")
