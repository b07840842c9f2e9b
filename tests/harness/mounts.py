"""A mount whose daemon is a child of the test, so that its end and its stderr are seen."""

import dataclasses
import json
import os
import pathlib
import re
import select
import signal
import subprocess

from .checks import wait_until


@dataclasses.dataclass(frozen=True)
class Variant:
    draft: bool
    opens: str

    @property
    def options(self):
        return ("--opens", self.opens) + (("--draft", "work") if self.draft else ())

    def __str__(self):
        return f"{'draft' if self.draft else 'direct'}-{self.opens}"


VARIANTS = [Variant(draft, opens) for draft in (False, True) for opens in ("checked", "cached")]


@dataclasses.dataclass(frozen=True)
class MountLine:
    point: str
    options: list
    type: str
    source: str


def _unescape(field):
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), field))


def mounts_beneath(directory):
    """What the kernel says is mounted at or beneath `directory`, in the order of mounting."""
    found = []
    for line in pathlib.Path("/proc/self/mountinfo").read_bytes().split(b"\n")[:-1]:
        ours, theirs = ([_unescape(field) for field in half.split(b" ")]
                        for half in line.split(b" - ", 1))
        if f"{ours[4]}/".startswith(f"{os.fspath(directory)}/"):
            options = ours[5].split(",") + theirs[2].split(",")
            found.append(MountLine(ours[4], options, theirs[0], theirs[1]))
    return found


def read_audit(path):
    """The complete lines of an audit log, parsed; none if there is no such file."""
    try:
        return [json.loads(line) for line in pathlib.Path(path).read_bytes().split(b"\n")[:-1]]
    except FileNotFoundError:
        return []


class Mount:
    """Stands for the view's path: `view / "name"`, `os.listdir(view)`, `cwd=view`."""

    def __init__(self, scene, command, workspace, point, **popen):
        words = [os.fspath(word) for word in command]
        self.scene = scene
        self.workspace = pathlib.Path(workspace)
        self.point = point
        self.draft = "--draft" in words
        self.cached = "cached" in words
        self._log = words[words.index("--log") + 1] if "--log" in words else None
        self._killed = False
        self._stderr = scene.new_path("daemon-stderr")
        with open(self._stderr, "wb") as stderr:
            self.daemon = scene.start(*words, stdout=subprocess.PIPE, stderr=stderr, **popen)
        self.pid = self.daemon.pid
        ready, _, _ = select.select([self.daemon.stdout], [], [], 60)
        line = self.daemon.stdout.readline() if ready else ""
        assert line.endswith("\n"), f"{words} named no view:\n{self.stderr}"
        self.path = pathlib.Path(line[:-1])

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def __truediv__(self, name):
        return self.path / name

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    def run(self, *command, **keywords):
        """Scene.run(), in the view."""
        return self.scene.run(*command, **{"cwd": self.path, **keywords})

    def sh(self, script, *arguments, **keywords):
        """Scene.sh(), in the view."""
        return self.scene.sh(script, *arguments, **{"cwd": self.path, **keywords})

    def records(self, **fields):
        """The audit records that have these values."""
        records = read_audit(self._log) if self._log else self.scene.audit()
        return [record for record in records if fields.items() <= record.items()]

    def wait_for_record(self, **fields):
        return wait_until(lambda: self.records(**fields), f"an audit record with {fields}")[0]

    def wait_for_host_edits(self):
        """Returns once the view shows all that the host has done so far; changes come in order."""
        name = self.scene.new_path("mark").name
        (self.workspace / name).touch()
        wait_until((self / name).exists, "the host's new file")
        (self.workspace / name).unlink()
        wait_until(lambda: not (self / name).exists(), "the host's removal")

    def descriptors(self):
        """How many the daemon holds."""
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def unmount(self):
        """As a user does it; returns once the daemon has ended, and ended well."""
        self.scene.beneath("unmount", self.path)
        self.close()

    def kill(self):
        """Kills the daemon on purpose, and leaves the dead mount."""
        self._killed = True
        self.daemon.kill()
        self.daemon.wait()

    def close(self):
        """Ends the daemon if it still runs. A crash or a hang fails the test."""
        # Only if it is stopped: as it ends, a SIGCONT would leave the leak checker waiting.
        if self.daemon.poll() is None and ") T " in pathlib.Path(
                f"/proc/{self.daemon.pid}/stat").read_text():
            self.daemon.send_signal(signal.SIGCONT)
        self.daemon.terminate()
        try:
            status = self.daemon.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"the daemon outlived SIGTERM:\n{self.stderr}") from None
        self.scene.check_stderr(self.stderr)
        assert self._killed or status == 0, f"the daemon ended with {status}:\n{self.stderr}"
