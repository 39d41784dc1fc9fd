import json

import pytest


@pytest.fixture
def in_lock(project):
    """A field of each entry of a lock, by its source's name."""

    def read(field="version", env="prod", region="us-east-1"):
        entries = json.loads(project.read(f"locks/{env}.{region}.json"))["entries"]
        return {address.partition(":")[2].partition("?")[0]: entry.get(field) for address, entry in entries.items()}

    return read
