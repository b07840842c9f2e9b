"""Watching a FUSE daemon from outside: its CPU time, memory and, for beneath, its requests."""

import json
import os
import select
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .host import PATIENCE, BenchError, wait_until

CPUCLOCK_SCHED = 2


@dataclass
class Counts:
    requests: dict[str, int] = field(default_factory=dict)
    nodes: int = 0


class Daemon:
    """A process that a subject started. Signals go by pidfd, so they reach no other."""

    def __init__(self, pid: int, stats: Path | None = None) -> None:
        self.pid = pid
        self._stats = stats
        self._pidfd = os.pidfd_open(pid)

    def cpu_seconds(self) -> float:
        """Of all threads, past and present. The clock is clock_getcpuclockid(3)'s."""
        return time.clock_gettime(~self.pid << 3 | CPUCLOCK_SCHED)

    def peak_kib(self) -> int:
        return int(self._field("status", "VmHWM:"))

    def descriptor_limit(self) -> int:
        return int(self._field("limits", "Max open files"))

    def counts(self) -> Counts:
        """Empty for a daemon that does not count."""
        if self._stats is None:
            return Counts()
        stats: Path = self._stats
        counts = Counts()

        def written() -> bool:
            try:
                data = json.loads(stats.read_text())
            except (FileNotFoundError, ValueError):
                return False
            counts.requests, counts.nodes = data["requests"], data["nodes"]
            return True

        stats.unlink(missing_ok=True)
        signal.pidfd_send_signal(self._pidfd, signal.SIGUSR1)
        wait_until(written, "the daemon's request counts")
        return counts

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._pidfd, signal.SIGKILL)

    def await_end(self) -> None:
        """A daemon that is still freeing its memory would slow the next subject."""
        if not select.select([self._pidfd], [], [], PATIENCE)[0]:
            self.kill()
        os.close(self._pidfd)

    def _field(self, file: str, label: str) -> str:
        for line in Path(f"/proc/{self.pid}/{file}").read_text().splitlines():
            if line.startswith(label):
                return line[len(label):].split()[0]
        raise BenchError("the daemon has died")


def serving(point: Path, stats: Path | None = None) -> list[Daemon]:
    """The processes that name this mount point in their arguments and hold /dev/fuse."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(point) in (process / "cmdline").read_bytes() and any(
                    os.readlink(fd) == "/dev/fuse" for fd in (process / "fd").iterdir()):
                found.append(Daemon(int(process.name), stats))
    return found
