"""`user_data` and `decode` entries, through the commands."""

import base64
import json

import pytest

from bridge.userdata.decode import decode
from tests.support.wrappings import SCRIPT, b64, gz, sha1

MANIFEST = """
version: 1
environments:
  prod: {regions: [us-east-1], locked: true}
parameters:
  Host: /app/host
  Boot:
    user_data: boot.sh
    gzip: false
stacks:
  app: {template: app.yaml}
terraform:
  web: {dir: web}
"""
TEMPLATE = """
Parameters:
  Boot: {Type: String}
  BootBase64: {Type: String}
Resources:
  Topic: {Type: AWS::SNS::Topic}
"""
PROD = ("--env", "prod")


@pytest.fixture
def app(project, aws):
    aws.put("/app/host", "one")
    project.write("params.yaml", MANIFEST)
    project.write("app.yaml", TEMPLATE)
    project.write("web/main.tf", 'variable "boot" {}\nvariable "boot_base64" {}\n')
    project.write("boot.sh", "#!/bin/sh\nping {{ bridge.Host }}\n")
    return project


def test_every_consumer_gets_the_locked_script_until_it_is_moved(app, aws):
    app.replace("params.yaml", "gzip: false", "gzip: true")
    app.run("lock", *PROD)
    aws.put("/app/host", "two")
    app.run("generate-params", *PROD)
    app.run("tfvars", *PROD)
    result, text = app.external(env="prod"), "#!/bin/sh\nping one\n"
    packed = result["Boot.base64"]
    assert (result["Boot"], decode(packed).text, decode(packed).encoding) == (text, text, "base64+gzip")
    assert app.parameters("app", "prod") == {"Boot": text, "BootBase64": packed}
    assert json.loads(app.read("build/prod/us-east-1/web.tfvars.json")) == {"boot": text, "boot_base64": packed}

    moved = [line.strip() for line in app.run("update", *PROD).stdout.splitlines()]
    assert "-ping one" in moved and "+ping two" in moved


def test_an_edited_script_is_a_gap_until_it_is_locked(app):
    app.run("lock", *PROD)
    app.replace("boot.sh", "ping", "dig")
    assert "parambridge lock" in app.run("generate-params", *PROD, expect=2).stderr
    assert "+dig one" in app.run("lock", *PROD).stdout
    assert base64.b64decode(app.external(env="prod")["Boot.base64"]) == b"#!/bin/sh\ndig one\n"


def test_a_secret_in_a_script_is_refused(app, aws):
    aws.put("/app/token", "hunter2", type="SecureString")
    app.replace("params.yaml", "/app/host", "/app/token")
    refusal = app.run("lock", *PROD, expect=2).stderr
    assert "boot.sh:2: Host is a secret" in refusal and "hunter2" not in refusal


def test_a_parameters_size_limit_suggests_gzip(app):
    app.replace("app.yaml", "  Boot: {Type: String}\n", "")
    app.write("boot.sh", SCRIPT * 200)
    app.run("lock", *PROD)
    refusal = app.run("generate-params", *PROD, expect=2).stderr
    assert "4,096" in refusal and "gzip" in refusal


def test_ec2s_size_limit_suggests_gzip_which_then_fits_a_parameter(app):
    app.replace("app.yaml", "  Boot: {Type: String}\n", "")
    app.write("boot.sh", SCRIPT * 1000)
    assert "EC2 takes 16,384\n  fix: add `gzip: true`" in app.run("lock", *PROD, expect=2).stderr
    app.replace("params.yaml", "gzip: false", "gzip: true")
    app.run("lock", *PROD)
    app.run("generate-params", *PROD)
    assert decode(app.parameters("app", "prod")["BootBase64"]).text == SCRIPT * 1000


def test_a_decoded_entry_is_readable_and_so_is_its_update(app, aws):
    aws.put("/app/boot", b64(gz(SCRIPT)))
    app.replace("params.yaml", "user_data: boot.sh\n    gzip: false", "ssm: /app/boot\n    decode: true")
    app.replace("app.yaml", "  BootBase64: {Type: String}\n", "")
    app.write("web/main.tf", 'variable "boot" {}\n')
    app.run("lock", *PROD)
    assert app.external(env="prod")["Boot"] == SCRIPT
    aws.put("/app/boot", b64(gz(SCRIPT + "reboot\n")))
    assert "+reboot" in app.run("update", *PROD).stdout


def test_update_shows_the_changed_line_of_a_part_that_is_not_ascii(app, aws):
    app.replace("params.yaml", "boot.sh", "[boot.sh]")
    app.replace("boot.sh", "ping", "# café\nping")
    app.run("lock", *PROD)
    aws.put("/app/host", "two")
    assert "+ping two" in app.run("update", *PROD).stdout


def test_the_decode_query_needs_no_manifest(project):
    assert project.external(decode=b64(gz(SCRIPT))) == {"text": SCRIPT, "sha1": sha1(SCRIPT), "encoding": "base64+gzip"}
    assert project.external(decode="") == {"text": "", "sha1": sha1(""), "encoding": "plain"}


def test_a_decoded_entry_that_is_not_text_is_refused(app, aws):
    aws.put("/app/boot", b64(gz(b"\0\1\2")))
    app.replace("params.yaml", "user_data: boot.sh\n    gzip: false", "ssm: /app/boot\n    decode: true")
    assert "what Boot decodes to is not text" in app.run("lock", *PROD, expect=2).stderr
