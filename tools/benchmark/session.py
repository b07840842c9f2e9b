"""A subject that is attached to a directory, with a timer waiting inside it for commands."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import host
from .daemon import Daemon
from .host import PATIENCE, BenchError
from .subjects import Access, Earlier, Place, Subject

COMMAND_LIMIT = 600.0  # seconds
PYTHON = [os.path.realpath(sys.executable), "-I", "-S"]
SHELL = ["/bin/sh", "-ec"]


@dataclass(frozen=True)
class Output:
    """What a command printed, whatever the order of its lines."""

    lines: int
    digest: str
    start: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.lines} lines, {self.start!r}..., digest {self.digest[:8]}"


class Timer:
    """The host's end of timer.py."""

    def __init__(self, access: Access, wrapped: bool = True) -> None:
        self._access = access
        self._errors = tempfile.TemporaryFile()
        self._busy = False
        source = Path(__file__).with_name("timer.py").read_text()
        self._process = subprocess.Popen(
            [*(access.wrapper if wrapped else []), *PYTHON, "-c", source], env=access.env,
            cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors,
            start_new_session=True)

    def send(self, command: str, whole: bool = False) -> None:
        """A `whole` command starts the subject, with no shell around it or in it."""
        assert self._process.stdin
        argv = [*self._access.wrapper, *shlex.split(command)] if whole else [*SHELL, command]
        request = {"argv": argv, "cwd": str(self._access.view), "env": host.NEUTRAL,
                   "patience": PATIENCE if whole else 0}
        self._busy = True
        with suppress(BrokenPipeError):  # receive() says why
            os.write(self._process.stdin.fileno(), json.dumps(request).encode() + b"\n")

    def receive(self) -> tuple[float, Output]:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], COMMAND_LIMIT)[0]:
            raise BenchError(f"no result after {COMMAND_LIMIT:.0f} s")
        line = self._process.stdout.readline()
        self._busy = False
        if not line:
            self._errors.seek(0)
            raise BenchError("ended early: " + host.last_words(os.fsdecode(self._errors.read())))
        reply = json.loads(line)
        if reply["status"] != 0:
            raise BenchError(f"status {reply['status']}: {host.last_words(reply['errors'])}")
        return reply["seconds"], Output(reply["lines"], reply["digest"], reply["start"])

    def run(self, command: str) -> tuple[float, Output]:
        self.send(command)
        return self.receive()

    def close(self) -> None:
        try:
            self._process.communicate(timeout=0 if self._busy else PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        self._errors.close()


@dataclass
class Session:
    access: Access
    timers: list[Timer]
    daemons: list[Daemon]


def open_session(subject: Subject, place: Place, cleanup: ExitStack, copies: int = 1,
                 inside: bool = True) -> Session:
    """Starts `copies` sandboxes at once. Unless `inside`, the timer stays outside the sandbox."""
    daemons: list[Daemon] = []
    cleanup.callback(_await_all, daemons)  # last, when nothing is mounted any more
    timers = []
    for _ in range(copies):
        access = subject.attach(place, cleanup)
        access = replace(access, env=access.env | place.env)
        if access.earlier:
            _run_earlier(access, cleanup)
        timer = Timer(access, inside)
        cleanup.callback(timer.close)
        timer.send(access.probe)
        timers.append(timer)
    for timer in timers:
        timer.receive()
    if inside or access.earlier:
        daemons += subject.daemons(place)
    return Session(access, timers, daemons)


def _run_earlier(access: Access, cleanup: ExitStack) -> None:
    with ExitStack() as ending:
        timer = Timer(access)
        (cleanup if access.earlier is Earlier.LIVE else ending).callback(timer.close)
        timer.run(access.probe)


def _await_all(daemons: list[Daemon]) -> None:
    for daemon in daemons:
        daemon.await_end()
