"""Real Terraform or OpenTofu, with the providers that `make tools` installs."""

import json
import os
import shlex
from itertools import chain

from tests.support.environment import REPOSITORY, tool
from tests.support.project import execute

MODULES = REPOSITORY / "terraform" / "modules"
# The endpoint comes from AWS_ENDPOINT_URL.
AWS_PROVIDER = """
provider "aws" {
  region                  = "us-east-1"
  s3_use_path_style       = true
  skip_metadata_api_check = true
}
"""


def provider_mirror(mirror, providers="terraform"):
    """Fills a folder for -plugin-dir, which serves both programs.

    It holds a script that starts each provider. Every command hashes its providers, and AWS's has over a gigabyte.
    """
    programs = {}
    for source in ("terraform", providers):
        for provider in tool(f"{source}/plugins/registry.terraform.io/hashicorp").iterdir():
            programs[provider.name] = list(provider.glob("*/*/terraform-provider-*"))
    for registry in ("registry.terraform.io", "registry.opentofu.org"):
        for program in chain(*programs.values()):
            script = mirror.joinpath(registry, *program.parts[-5:])
            if not script.exists():
                script.parent.mkdir(parents=True)
                script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
                script.chmod(0o755)
    return mirror


def put_programs_on_path(monkeypatch):
    folders = [tool("terraform/bin"), tool("terragrunt/bin")]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


class Terraform:
    def __init__(self, folder, program="terraform"):
        self.folder, self.program = folder, program

    def run(self, command, *arguments, **options):
        program = tool(f"terraform/bin/{self.program}")
        return execute([program, command, "-no-color", *arguments], cwd=self.folder, **options)

    def init(self, *arguments, providers="terraform"):
        """`providers="terraform-aws5"` puts version 5 of the AWS provider in the place of 6."""
        mirror = provider_mirror(self.folder / ".terraform" / f"mirror-{providers}", providers)
        self.run("init", "-input=false", f"-plugin-dir={mirror}", *arguments)
        return self

    def apply(self, *arguments, **options):
        return self.run("apply", "-auto-approve", "-input=false", *arguments, **options)

    def plan(self, *arguments, **options):
        return self.run("plan", "-input=false", *arguments, **options)

    def outputs(self, state="terraform.tfstate"):
        stored = json.loads((self.folder / state).read_text())["outputs"]
        return {name: output["value"] for name, output in stored.items()}
