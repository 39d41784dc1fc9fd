import pytest

from tests.support.wire import Wire


@pytest.fixture
def ministack(ministack, monkeypatch):
    """Behind the proxy, because MiniStack ignores ClientRequestToken, and so refuses a provider's retry."""
    with Wire(ministack.url) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield ministack
