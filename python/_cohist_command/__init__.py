"""Starts the compiled command. It is apart from the cohist package so as not to wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    folder = os.path.dirname(__file__)
    program = os.path.join(folder, "cohist")
    if not os.path.exists(program):
        with open(os.path.join(folder, "missing.txt"), encoding="utf-8") as reason:
            sys.exit(f"cohist: {reason.read().strip()}")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(program, ["cohist", *sys.argv[1:]])
