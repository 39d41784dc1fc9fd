"""Run parambridge, and send it a signal just before its Nth change to the working directory.

usage: python signalled.py SIGNAL N ARGUMENT...
"""

import os
import signal
import sys

from bridge.cli.main import main

_, name, moment, *sys.argv[1:] = sys.argv
left = int(moment)
here = os.path.realpath(".")


def watch(event, arguments):
    global left
    if event not in ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"):
        return
    path = str(arguments[0])
    if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        return
    if path.startswith(here) and (event != "os.remove" or os.path.lexists(path)):
        left -= 1
        if left == -1:
            print("signalled", flush=True)
            signal.raise_signal(signal.Signals[name])


sys.addaudithook(watch)
main()
