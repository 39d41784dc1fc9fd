"""Stands in for an installed command: a fork of server.py does the work, on this process's three streams.

usage: python -I -S client.py SOCKET SCRIPT ARGUMENT...

If the server says that a fork would differ from a new process, the script is really started.
It uses only modules that are built into Python, since its own start is what each command costs.
"""

import _signal
import _socket
import marshal
import os
import sys


def read(path):
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read()


def inherited():
    """What a process gets from its parent, and a fork would get from the server in its place."""
    kept = (b"Umask", b"Uid", b"Gid", b"Cap", b"SigIgn", b"Cpus_allowed")
    status = [line for line in read("/proc/self/status").splitlines() if line.startswith(kept)]
    return status, read("/proc/self/limits"), os.getsid(0)


def variables():
    """They are read from the kernel, because Python may add one for the locale to its own."""
    return dict(pair.split(b"=", 1) for pair in read("/proc/self/environ").split(b"\0") if b"=" in pair)


def main():
    _, address, *argv = sys.argv
    if all(stream and not stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        request = {"argv": argv, "cwd": os.getcwd(), "variables": variables(), "inherited": inherited()}  # noqa: PTH109
        streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
        server = _socket.socket(_socket.AF_UNIX)
        server.connect(address)
        server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        server.sendall(marshal.dumps(request))
        if (answer := server.recv(16)) != b"refused":
            if (status := int(answer)) < 0:
                if -status != _signal.SIGKILL:
                    _signal.signal(-status, _signal.SIG_DFL)
                _signal.raise_signal(-status)
            os._exit(status)
    os.execve(argv[0], argv, variables())


if __name__ == "__main__":
    main()
