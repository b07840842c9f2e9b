"""What the tests of `beneath run` share."""

import contextlib
import json
import os
import pathlib
import re
import shlex
import subprocess

import pytest

from harness import BENEATH, mounts_beneath, populate, wait_until

# Runs a test twice; `draft` holds the options for each.
DIRECT_AND_DRAFT = pytest.mark.parametrize("draft", [(), ("--draft", "work")],
                                           ids=["direct", "draft"])


def inside(scene, script, *options, **keywords):
    """Runs a shell script, which stops at its first failure, under `beneath run`."""
    __tracebackhide__ = True
    return scene.beneath("run", *options, "--", "sh", "-ec", script, **keywords)


def program(path, script):
    """Writes a shell script that can be run, and returns its path."""
    populate(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)
    return path


def but_summary(said):
    """stderr, less the line with which a run in a draft ends."""
    return re.sub(r"(?m)^beneath: the draft \S+ has .*; see `beneath diff .*`\n\Z", "", said)


def remedies(said):
    """The options that a closing message names for what was missed, as a shell would read them."""
    return [word for line in said.splitlines() if line.startswith("  --expose ")
            for word in shlex.split(line, comments=True)]


def python_inside(scene, program, *options, **keywords):
    __tracebackhide__ = True
    return scene.beneath("run", *options, "--", "/usr/bin/python3", "-c", program, **keywords)


def start_inside(scene, script, *options, **popen):
    """Starts a script, and returns once it has printed a first line."""
    process = scene.start(BENEATH, "run", *options, "--", "sh", "-c", script,
                          **{"stdout": subprocess.PIPE, "stdin": subprocess.PIPE, **popen})
    assert process.stdout.readline(), f"the script ended with {process.wait()}"
    return process


def survivors(scene, program=b""):
    """The processes, in a sandbox or not, that were started for this scene and still live."""
    mark = os.fsencode(scene.dir)
    found = []
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (line := (process / "cmdline").read_bytes()) and line.startswith(program):
                found.append(int(process.name))
    return found


def idle_daemons(scene):
    """The pids of a view's daemon and a home's, once the children that park their mounts end."""
    await_parking(scene)
    return wait_until(lambda: len(found := survivors(scene)) == 2 and found, "two daemons alone")


def assert_nothing_left(scene):
    wait_until(lambda: not survivors(scene), "every process to end")
    wait_until(lambda: not mounts_beneath(scene.dir), "every mount to go")


def daemons(scene):
    """What `list` says of each mount and sandbox."""
    return json.loads(scene.beneath("list", "--json").stdout)["mounts"]


def await_parking(scene):
    """A mount that lasts leaves the host, after which runs join it another way."""
    wait_until(lambda: not mounts_beneath(scene.dir), "the mounts to leave the host")


class Shell:
    """A run that stays, and takes one line of script at a time."""

    def __init__(self, scene, *options, **popen):
        if "-C" not in options:  # survivors() goes by the command line
            options += ("-C", popen.get("cwd", scene.workspace))
        self.process = start_inside(
            scene, 'echo ready; while read -r line; do eval "$line"; echo "status $?"; done',
            *options, stderr=subprocess.PIPE, **popen)

    def __call__(self, line, status=0):
        """Returns what it printed."""
        __tracebackhide__ = True
        print(line, file=self.process.stdin, flush=True)
        printed = ""
        while not (last := self.process.stdout.readline()).startswith("status "):
            assert last, f"the run ended: {self.process.communicate()[1]}"
            printed += last
        assert int(last.split()[1]) == status, f"{line}: {last}"
        return printed

    def end(self, status=0):
        """Returns all that came on stderr."""
        said = self.process.communicate(f"exit {status}\n", 60)[1]
        assert self.process.returncode == status, said
        return said
