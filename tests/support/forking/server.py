"""Imports parambridge once, and then forks for each command that a test runs.

usage: python server.py LISTENING_SOCKET

A request is one connection from client.py. The answer is the exit status, or `refused` if a fork would differ from a
new process. The fork runs the installed script itself, with the client's streams, arguments, variables and folder.
"""

import atexit
import gc
import importlib
import marshal
import os
import pkgutil
import re
import runpy
import select
import signal
import socket
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from client import inherited, variables

# Python and the C library read these before any module is imported.
READ_AT_START = (b"PYTHON", b"LANG", b"LC_", b"LD_", b"TZ", b"OPENSSL_")
LAZY_IMPORT = re.compile(r"^ +(?:from|import) ([\w.]+)(?: import |$)", re.MULTILINE)
SERVICES = ("cloudformation", "s3", "secretsmanager", "ssm", "sts")


@contextmanager
def recording_variables():
    """Gives the names of the variables that are read in the block. A fork cannot take new values for those."""
    names, environ = set(), type(os.environ)
    read = environ.__getitem__
    environ.__getitem__ = lambda self, name: (names.add(os.fsencode(name)), read(self, name))[1]
    try:
        yield names
    finally:
        environ.__getitem__ = read


def import_everything():
    """A module that fails is left out, so that the command that needs it fails as it would for a user."""
    import bridge

    modules = (module.name for module in pkgutil.walk_packages(bridge.__path__, "bridge.", lambda name: None))
    sources = (path.read_text("utf-8") for path in Path(bridge.__file__).parent.rglob("*.py"))
    libraries = sorted({name for source in sources for name in LAZY_IMPORT.findall(source)})
    for name in (*modules, *libraries):
        if not name.endswith("__main__"):
            with suppress(Exception):
                importlib.import_module(name)


def build_parsers():
    """These libraries would build them at first use."""
    import hcl2
    from pydantic import BaseModel

    hcl2.parses_to_tree("")
    models = BaseModel.__subclasses__()
    for model in models:
        models += model.__subclasses__()
        with suppress(Exception):
            model.model_rebuild()


def read_service_models():
    """Each file is handed out once in a fork, so no two sessions share what botocore may change."""
    from botocore.loaders import JSONFileLoader, Loader

    load_file, list_services = JSONFileLoader.load_file, Loader.list_available_services
    files, services = {}, {}

    def listed(loader, type_name):
        key = type_name, *filter(os.path.isdir, loader.search_paths)
        return services.get(key) or services.setdefault(key, list_services(loader, type_name))

    Loader.list_available_services = listed
    JSONFileLoader.load_file = lambda self, path: files.setdefault(path, load_file(self, path))
    loader = Loader()
    for name in ("endpoints", "partitions", "sdk-default-configuration", "_retry"):
        loader.load_data(name)
    for service in SERVICES:
        for kind in ("service-2", "endpoint-rule-set-1"):
            loader.load_service_model(service, kind)
    JSONFileLoader.load_file = lambda self, path: files.pop(path, None) or load_file(self, path)


def serve(listener, read_at_import):
    """Returns only in a fork, with its request. The server ends when its standard input does."""
    own_variables, own_inheritance = variables(), inherited()
    waiting = {}  # the process id of each connection's fork

    def can_fork(request):
        changed = {name for name, _ in request["variables"].items() ^ own_variables.items()}
        is_stale = any(name in read_at_import or name.startswith(READ_AT_START) for name in changed)
        return not is_stale and request["inherited"] == own_inheritance

    def answer(connection, text):
        with suppress(OSError), connection:
            connection.sendall(text.encode())

    # The handler does nothing, since the byte that a signal writes is what wakes the loop.
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while 0 not in (ready := select.select([0, listener, woken, *waiting], [], [])[0]):
        if woken in ready:
            woken.recv(4096)
        for connection, pid in list(waiting.items()):
            if has_gone := connection in ready:
                os.kill(pid, signal.SIGKILL)
            ended, status = os.waitpid(pid, 0 if has_gone else os.WNOHANG)
            if ended:
                del waiting[connection]
                answer(connection, str(os.waitstatus_to_exitcode(status)))
        if listener not in ready:
            continue
        connection, _ = listener.accept()
        _, streams, _, _ = socket.recv_fds(connection, 1, 3)
        request = None
        with suppress(EOFError), connection.makefile("rb") as sent:  # the client may have been killed
            request = marshal.load(sent)
        if not request or not can_fork(request):
            answer(connection, "refused")
        elif pid := os.fork():
            waiting[connection] = pid
        else:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for unused in (listener, woken, waker, connection, *waiting):
                unused.close()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
                os.close(stream)
            return request
        for stream in streams:
            os.close(stream)
    for pid in waiting.values():
        os.kill(pid, signal.SIGKILL)
    os._exit(0)


def leave_early(statuses):
    """The last exit handler. All that Python would still do is free each module, which in a fork copies every page."""
    if statuses and isinstance(status := statuses[0], int):
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)


def become(request, statuses):
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environb.update(request["variables"])
    tempfile.tempdir = None
    sys.argv = request["argv"]
    gc.enable()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as leaving:
        statuses.append(leaving.code or 0)
        raise


def main():
    sys.path[0] = str(Path(sys.executable).parent)  # as for the installed script
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # as the entry point does before it imports pydantic
    atexit.register(leave_early, statuses := [])
    gc.disable()
    with recording_variables() as names:
        import_everything()
        build_parsers()
        read_service_models()
    gc.freeze()  # or a fork's collections would copy every page
    become(serve(socket.socket(fileno=int(sys.argv[1])), names), statuses)


if __name__ == "__main__":
    main()
