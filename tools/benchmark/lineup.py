"""Which subjects take part in which row, and which cannot be had here."""

import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

from .host import BenchError
from .inputs import Inputs
from .rows import Row
from .session import open_session
from .subjects import (BWRAP, BWRAP_OVERLAY, CODEX, FLOOR, FLOOR_CHECKED, KNOWN_PEERS, NATIVE, SRT,
                       WITH_RULES, Bubblewrap, Codex, Floor, KernelOverlay, Peer, Place, Srt,
                       Subject, beneath_subjects)

OVERLAYFS = "overlayfs"
OLD = "@old"
FLOORS = {FLOOR: "cached", FLOOR_CHECKED: "checked"}
# Subjects that are other people's programs.
PROGRAMS = {BWRAP_OVERLAY: BWRAP} | {name: name for name in (BWRAP, CODEX, SRT, *KNOWN_PEERS)}


class Lineup:
    def __init__(self, program: Path, old_program: Path | None, floor: Path,
                 options: tuple[str, ...], peers: list[Peer], chosen: list[str]) -> None:
        known = [Peer(name, command) for name, command in KNOWN_PEERS.items()]
        others = [Subject(NATIVE), KernelOverlay(OVERLAYFS), *known, *peers,
                  *(Floor(name, shlex.join([str(floor), opens, "{source}", "{mount}"]))
                    for name, opens in FLOORS.items())]
        sandboxes = [
            Bubblewrap(BWRAP, ("--bind", "{source}", "{source}")),
            Bubblewrap(BWRAP_OVERLAY, ("--overlay-src", "{source}", "--tmp-overlay", "{source}")),
            Codex(CODEX), Srt(SRT)]
        subjects = [*others, *sandboxes, *beneath_subjects(program, options)]
        self._subjects = {subject.name: subject for subject in subjects}
        if len(self._subjects) < len(subjects):
            raise BenchError("each --peer needs a name that no other subject has")
        for name in chosen:
            if name not in self._subjects:
                raise BenchError(f"no subject is called {name}; there are "
                                 + ", ".join(self._subjects))
        if old_program:
            self._subjects |= {s.name: s for s in beneath_subjects(old_program, options, OLD)}
        self._usual = [subject.name for subject in others] + ["run", "draft", "mount"]
        self._chosen = chosen
        self._floor = floor

    def of(self, row: Row) -> list[Subject]:
        if not row.subjects:
            targeted = [name for target in row.targets for name in target.subjects]
            # srt and codex take their workspace from where they start, so need a whole command.
            unfit = (SRT, CODEX, *(() if row.floor else FLOORS))
            names = [name for name in self._chosen or self._usual + targeted if name not in unfit]
        else:
            # A row with subjects of its own keeps what the chosen ones are compared with.
            names = [name for name in row.subjects if name == BWRAP == row.baseline
                     or not self._chosen or name.removesuffix(WITH_RULES) in self._chosen]
        if names == [BWRAP] and BWRAP not in self._chosen:
            return []
        return [s for name, s in self._subjects.items() if name.removesuffix(OLD) in names]

    def obstacle(self, subject: Subject, inputs: Inputs) -> str | None:
        """Why the subject cannot be had. beneath and a --peer get no excuse: they fail."""
        if subject.name in PROGRAMS and not shutil.which(PROGRAMS[subject.name]):
            return "not installed"
        if subject.name in FLOORS and not self._floor.exists():
            return "not built"
        if subject.name in (BWRAP, BWRAP_OVERLAY, OVERLAYFS, *KNOWN_PEERS):
            try:
                with ExitStack() as cleanup:
                    open_session(subject, Place(inputs.scratch(), inputs.scratch()), cleanup)
            except (BenchError, OSError) as error:
                return str(error)
        return None
