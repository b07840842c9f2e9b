"""Getting what a run needs: the peers and workloads' programs, and a current build."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .host import PROJECT, BenchError

BUILD = PROJECT / "build"
FLOOR = "bench-floor"
TOOLS = (PROJECT / ".tools").resolve()  # a sandbox would not have a link on the way
GO_TREE = TOOLS / "go-tree"
# What tools/deps is asked for, where that is not Debian's package of the program's name.
DEPS_ARGUMENTS = {"jj": "jj", "rg": "+ripgrep", "cc": "+gcc", "node": "+nodejs",
                  "bwrap": "+bubblewrap", "srt": "srt", "codex": "agents", GO_TREE.name: "go-tree"}


def _succeeds(*argv: str | Path) -> bool:
    return subprocess.call(argv, stdout=sys.stderr) == 0


def extend_path() -> None:
    ours = [str(TOOLS / place) for place in ("bin", "srt/bin", "agents/bin")]
    os.environ["PATH"] = ":".join([os.environ.get("PATH", os.defpath), *ours])


def floor(program: Path) -> Path:
    """That of the same build, if there is one."""
    beside = program.with_name(FLOOR)
    return beside if beside.exists() else BUILD / FLOOR


def install(programs: set[str]) -> None:
    """Failing is no error: what needs a missing program is left out, and the report says so."""
    wanted = [DEPS_ARGUMENTS.get(program, f"+{program}") for program in sorted(programs)
              if not shutil.which(program)]
    if wanted:
        _succeeds(PROJECT / "tools/deps", *wanted)


def build(may_install: bool) -> None:
    """Even if there is a program already, since the figures of a stale one would mislead."""
    if not (BUILD / "build.ninja").exists():
        if may_install:
            _succeeds(PROJECT / "tools/deps", "build")
        _succeeds("meson", "setup", BUILD, PROJECT)
    if not _succeeds("ninja", "--quiet", "-C", BUILD, "beneath", FLOOR):
        raise BenchError(f"beneath does not build in {BUILD}; mend that, or give --beneath")
