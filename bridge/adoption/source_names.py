"""One spelling for what stacks and roots read, so that the two can be compared."""

from typing import NamedTuple

from bridge.model.address import SSM, SSM_PATH, bare_parameter_name


class SourceName(NamedTuple):
    env: str
    kind: str
    name: str  # in one spelling


def name_of(env: str, kind: str, name: str) -> SourceName:
    return SourceName(env, kind, bare_parameter_name(name) if kind in (SSM, SSM_PATH) else name)
