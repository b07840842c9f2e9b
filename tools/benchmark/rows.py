"""What a row of the table is made of: its work, its conditions and its targets."""

from dataclasses import dataclass
from enum import Enum, auto

from .inputs import Input
from .subjects import BWRAP, NATIVE

NEAR_FLOOR = 1.2


class Basis(Enum):
    """What a target's figure is. The value words it, around the limit."""

    NATIVE = "{}× native"
    BEST_PEER = "{}× the best FUSE peer"
    SANDBOXES = "{}× the best of the kernel overlay, `srt` and `codex sandbox`"
    BWRAP = "{}× bare bubblewrap"
    NO_RULES = "{}× without rules"
    NO_HISTORY = "{}× without history"
    MS = "{} ms"
    SMALL = "{}× the smaller input"
    SMALL_PER_FILE = "{}× the smaller input, per file"
    BYTES_PER_FILE = "{} bytes a known file"
    CPU_MS = "{} ms of daemon CPU"
    ADDED_MS = "{} ms more than `run`"
    FAILURES = "{} failures"


@dataclass(frozen=True)
class Target:
    subjects: tuple[str, ...]
    limit: float  # met at or below
    basis: Basis
    or_floor: bool = False  # also met at or below NEAR_FLOOR times the floor


class Backing(Enum):
    SHARED = auto()  # the input itself
    OWN = auto()  # a copy for each subject, because git and jj write even to show a status
    NEW = auto()  # a copy for each sample


@dataclass(frozen=True)
class Row:
    """Commands are for `sh -e`, and run in the view.

    What `command` and `verify` print must be what they print on the bare filesystem.
    """

    name: str
    title: str
    inputs: tuple[Input, ...]  # one, or a smaller and a larger; targets are for the last
    command: str  # timed; empty to leave the subject alone for `idle` seconds
    targets: tuple[Target, ...]
    rounds: int
    setup: str = ""
    verify: str = ""
    fresh: bool = False  # a new mount for each sample, instead of one that is warmed up
    backing: Backing = Backing.SHARED
    needs: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()  # empty for every filesystem
    floor: bool = False  # whether the floor can do this work, and takes part
    # Whether each command starts the subject anew, and is timed with it. These get no shell.
    whole: bool = False
    descriptors: int | None = None
    copies: int = 1  # of the sandbox, at once
    idle: float = 0
    server: bool = False  # whether the commands need that of network.py
    # If set, the commands run on the host, where @SANDBOX@ starts the subject, and @BENEATH@ and
    # @DRAFT@ name its program and draft. This command then stands in for them natively, and
    # prints what `verify` must.
    outside: str = ""
    rival: str = ""  # with `outside`: what the native subject is timed at, in place of `command`

    @property
    def baseline(self) -> str:
        return BWRAP if self.subjects[:1] == (BWRAP,) else NATIVE
