import pytest

from tests.faults.store import Store
from tests.support.environment import NOWHERE
from tests.support.wire import Wire


@pytest.fixture
def store(monkeypatch):
    with Wire(NOWHERE) as wire:
        monkeypatch.setenv("AWS_ENDPOINT_URL", wire.url)
        yield Store(wire)
