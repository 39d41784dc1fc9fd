import os
import signal
import tempfile

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.support import manifests, quick
from tests.support.emulators import running_ministack, running_moto
from tests.support.environment import CORPUS, NOWHERE, isolated_environment
from tests.support.forking import forking
from tests.support.project import Project
from tests.support.store import Store
from tests.support.wire import Wire

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=50_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))
if settings.default.derandomize:
    # Hypothesis also draws constants from whichever of our modules are imported, so a seed alone fixes no examples.
    providers._get_local_constants = lambda: providers._local_constants

_isolated = isolated_environment()
os.environ.clear()
os.environ.update(_isolated)

# nohup and a shell's background jobs ignore signals, and a child would inherit that. It does not inherit a handler.
for _number in (each for each in signal.Signals if each.name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip each test where it would start a program but git.")


def pytest_configure(config):
    config.addinivalue_line("markers", "extended: a repeat, or a test of the project's own tools; only in test-all")
    config.addinivalue_line("markers", "long: it runs first, so that no worker is left alone with it at the end")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since some tests wait: on a time-out, or on the AWS provider's own pauses."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if hasattr(item, "callspec") and item.callspec.params.get("program") == "tofu":
            item.add_marker("extended")
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


@pytest.fixture(scope="session", autouse=True)
def _quick_run(request):
    if request.config.getoption("--quick"):
        quick.turn_on()


@pytest.fixture(scope="session", autouse=True)
def _own_temporary_folder():
    """Commands leave their lock and pace files there. It is short, since Terraform puts sockets in it."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", folder)
        patch.setenv("NODE_COMPILE_CACHE", f"{folder}/node")  # the CDK is slow to compile
        yield


@pytest.fixture(scope="session", autouse=True)
def _forked_commands(_own_temporary_folder):
    with forking():
        yield


@pytest.fixture
def project(tmp_path):
    """An empty folder. Its commands reach AWS only if the test also takes `aws`, `wire` or `ministack`."""
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def moto_server():
    with running_moto() as emulator:
        yield emulator


@pytest.fixture(scope="session")
def ministack_server(tmp_path_factory):
    with running_ministack(tmp_path_factory.mktemp("ministack")) as emulator:
        yield emulator


@pytest.fixture
def aws(moto_server, monkeypatch):
    """An empty moto."""
    moto_server.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_server.url)
    return moto_server


@pytest.fixture
def ministack(ministack_server, monkeypatch):
    """An empty MiniStack, which resolves dynamic references."""
    ministack_server.reset()
    monkeypatch.setenv("AWS_ENDPOINT_URL", ministack_server.url)
    monkeypatch.setattr(manifests, "account", ministack_server.account)
    return ministack_server


@pytest.fixture
def wire(aws, monkeypatch):
    """Records, and can spoil, the calls that commands make to moto."""
    with Wire(aws.url) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real files is not at ../shared/corpus")
    return CORPUS


@pytest.fixture
def store(monkeypatch):
    with Wire(NOWHERE) as wire:
        monkeypatch.setenv("AWS_ENDPOINT_URL", wire.url)
        yield Store(wire)
