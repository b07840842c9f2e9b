"""Runs commands and times them, one JSON line in and one out.

This file's text is given to an interpreter inside each subject, so it imports nothing of ours.
"""

import hashlib
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    import ctypes
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) != 0:
        raise OSError("cannot adopt what a command leaves running")


def await_orphans(patience: float) -> None:
    """What a command leaves to finish in the background would slow the next one."""
    deadline = time.monotonic() + patience
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.002)
        raise OSError(f"a process was still running {patience:.0f} s after the command")


def execute(argv: list[str], cwd: str, env: dict[str, str], patience: float) -> dict[str, object]:
    """With `patience`, waits that long for all that the command started, after taking the time."""
    if patience:
        adopt_orphans()
    env = os.environ | env
    # Output goes to memory: a pipe's reader would compete with the work for a core, and would wait
    # for every daemon that inherits the pipe.
    with open(os.memfd_create("out"), "w+b") as out, open(os.memfd_create("err"), "w+b") as err:
        start = time.perf_counter()
        status = subprocess.call(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out,
                                 stderr=err)
        seconds = time.perf_counter() - start
        if patience:
            await_orphans(patience)
        out.seek(0)
        err.seek(0)
        # Neither a directory nor a threaded program promises an order.
        lines = sorted(out.read().splitlines())
        return {
            "seconds": seconds,
            "status": status,
            "errors": err.read()[-2000:].decode(errors="replace"),
            "lines": len(lines),
            "digest": hashlib.sha256(b"\n".join(lines)).hexdigest(),
            "start": b"\n".join(lines[:3])[:120].decode(errors="replace"),
        }


if __name__ == "__main__":
    for request in sys.stdin:
        try:
            reply = execute(**json.loads(request))
        except OSError as error:
            reply = {"status": 126, "errors": str(error)}
        print(json.dumps(reply), flush=True)
