"""The worked example in the repository."""

import shutil

from tests.support.environment import REPOSITORY


def copy_example(project):
    shutil.copy(REPOSITORY / "params.yaml", project.folder)
    for folder in ("cfn", "terraform"):
        ignored = shutil.ignore_patterns(".terraform*", "*.tfstate")
        shutil.copytree(REPOSITORY / folder, project.folder / folder, ignore=ignored)


def seed_example(aws, env):
    aws.put(f"/shop/{env}/db/host", "old.internal")
    aws.put(f"/shop/{env}/ips", "10.0.0.0/24,10.0.1.0/24", type="StringList")
    aws.put("/shop/release", "1.0")
    aws.put_secret(f"shop/{env}/db", '{"password": "from-the-secret"}')
