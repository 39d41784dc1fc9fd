import pytest

from bridge.model.problems import BridgeError, raise_any
from bridge.resolve import run_in_rounds
from bridge.resolve.updating import UpdatingResolver
from tests.support.fake_source import FakeSource, parameter, resolver_for
from tests.support.manifests import write_manifest


def moved_to(project, version):
    """The source gives version 3, whatever is asked for."""
    write_manifest(project, "Host: /host")
    source = FakeSource(otherwise=lambda address: parameter(version=3))
    first = resolver_for(project.folder / "params.yaml", source, locked=True)
    resolver = UpdatingResolver(first.scope, first.secrecy, source, first.lock, moves=bool, to_version=version)
    outcome = run_in_rounds(resolver, {"job": lambda values: values.get("Host")})["job"]
    raise_any(outcome.usage.problems)
    return outcome.result.version


def test_another_version_than_the_chosen_one_is_refused(project):
    assert moved_to(project, "3") == "3"
    with pytest.raises(BridgeError, match="Host: /host has no version 1"):
        moved_to(project, "1")
