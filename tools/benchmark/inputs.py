"""The working directory: inputs, which can be kept between runs, and scratch space."""

import array
import fcntl
import hashlib
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import generate
from .host import BenchError, call
from .provide import GO_TREE

# From linux/fs.h, in the encoding that x86, Arm and RISC-V share.
FS_IOC_GETFLAGS = 0x80006601 | array.array("l").itemsize << 16
FS_IOC_SETFLAGS = 0x40006602 | array.array("l").itemsize << 16
FS_TOPDIR_FL = 0x00020000


@dataclass(frozen=True)
class Input:
    make: Callable[[Path, int, random.Random], None]
    count: int  # of files, packages or MiB
    jj: bool = False
    real: bool = False  # a clone of a real repository stands in for what `make` would give


class Inputs:
    def __init__(self, kept: Path, scratch: Path, seed: int, origin: Path | None) -> None:
        self._kept = kept
        self._scratch = scratch
        self._seed = seed
        self._origin = origin

    def origin(self, wanted: Input) -> Path | None:
        """The repository that this input is a clone of."""
        if wanted.make is not generate.repository:
            return None
        return self._origin or (GO_TREE if wanted.real else None)

    def original(self, wanted: Input) -> Path:
        origin = self.origin(wanted)

        def make(root: Path) -> None:
            if wanted.jj:
                _copy(self.original(Input(wanted.make, wanted.count)), root)
                generate.add_jj(root)
            elif origin:
                generate.clone(root, origin)
            else:
                print(f"bench: generating {name}", file=sys.stderr)
                wanted.make(root, wanted.count, random.Random(self._seed))

        name = f"{wanted.make.__name__}-{wanted.count}-{self._seed}"
        if origin:
            name = f"clone-{head_of(origin)}"
        return self._keep(name + "-jj" * wanted.jj, make)

    def own_copy(self, wanted: Input, owner: str) -> Path:
        """Kept like the original, for work that writes nothing but a tool's own cache."""
        original = self.original(wanted)
        return self._keep(f"{original.name}-for-{owner}", lambda root: _copy(original, root))

    def new_copy(self, wanted: Input, scratch: Path) -> Path:
        root = scratch / "source"
        root.mkdir()
        _copy(self.original(wanted), root)
        return root

    def distrust(self, path: Path) -> None:
        """A subject has failed on this input, and may have damaged it: make it anew next time."""
        if path.parent == self._kept:
            _ready_mark(path).unlink(missing_ok=True)

    def scratch(self) -> Path:
        """A new directory. None is removed before the run ends; see _spread_children()."""
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def flush(self) -> None:
        """Writes out what earlier work left dirty, so that later work does not pay for it."""
        call(["sync", "--file-system", self._scratch])

    def _keep(self, name: str, make: Callable[[Path], None]) -> Path:
        root = self._kept / name
        if not _ready_mark(root).exists():
            if root.exists():
                root.rename(self.scratch() / "stale")
            root.mkdir()
            make(root)
            _ready_mark(root).touch()
        return root


@contextmanager
def open_inputs(keep: Path | None, seed: int, origin: Path | None) -> Iterator[Inputs]:
    with ExitStack() as cleanup:
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            base = keep.resolve()
        else:
            # Not /tmp, which is often in memory.
            base = Path(tempfile.mkdtemp(prefix="beneath-bench-", dir="/var/tmp")).resolve()
            cleanup.callback(_remove, base)
        try:
            fcntl.flock(cleanup.enter_context((base / "bench.lock").open("a")),
                        fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BenchError(f"another run is using {base}; wait for it to end") from None
        recipe = hashlib.sha256(Path(generate.__file__).read_bytes()).hexdigest()[:8]
        kept = base / f"inputs-{recipe}"
        kept.mkdir(exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix="scratch-", dir=base))
        cleanup.callback(_remove, scratch)
        _spread_children(scratch)
        yield Inputs(kept, scratch, seed, origin)


def head_of(repository: Path) -> str:
    return call(["git", "-C", repository, "rev-parse", "HEAD"]).strip()


def _ready_mark(root: Path) -> Path:
    return root.with_name(root.name + ".ready")


def _copy(source: Path, target: Path) -> None:
    call(["cp", "-a", "--reflink=never", "-T", source, target])


def _spread_children(directory: Path) -> None:
    """`chattr +T`: ext4 puts each child into block groups of its own choosing.

    Without a journal, ext4 steps over every recently freed inode of a group for each file that it
    creates there, so work that follows a deletion can take many times as long.
    """
    fd = os.open(directory, os.O_RDONLY)
    with suppress(OSError):  # other filesystems have neither the flag nor the need
        flags = array.array("i", [0, 0])
        fcntl.ioctl(fd, FS_IOC_GETFLAGS, flags)
        flags[0] |= FS_TOPDIR_FL
        fcntl.ioctl(fd, FS_IOC_SETFLAGS, flags)
    os.close(fd)


def _remove(directory: Path) -> None:
    argv: list[str | Path] = ["rm", "-rf", "--one-file-system", directory]
    try:
        call(argv)
    except BenchError:  # overlays leave directories without permissions
        call(["find", directory, "-xdev", "-type", "d", "!", "-perm", "-700",
              "-exec", "chmod", "u+rwx", "{}", ";"])
        call(argv)
