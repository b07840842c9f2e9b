"""Takes the samples of one row: interleaved, under equal conditions, each one checked."""

import shlex
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from . import generate, network
from .host import BenchError
from .inputs import Input, Inputs
from .rows import Backing, Row
from .session import Output, Session, open_session
from .subjects import NATIVE, Place, Subject

WARM_UP_PASSES = 2  # the first read voids the cached access time, so the second asks again
SETTLE_SECONDS = 0.2  # for a daemon to finish what is queued, before it counts as idle


@dataclass(frozen=True)
class Usage:
    """Of a subject's daemons: CPU and requests during one sample, the rest at its end."""

    cpu_seconds: float
    peak_kib: int
    requests: Counter[str]
    nodes: int


@dataclass(frozen=True)
class Sample:
    seconds: float
    printed: list[Output]  # by each sandbox's timed command, then by each one's check
    usage: Usage | None


@dataclass
class Cell:
    """One subject on one input."""

    subject: Subject
    input: Input
    samples: list[Sample] = field(default_factory=list)
    error: str | None = None


class Runner:
    def __init__(self, row: Row, inputs: Inputs) -> None:
        self._row = row
        self._inputs = inputs
        self._expected: dict[Input, list[Output]] = {}
        self._env: dict[str, str] = {}

    def measure(self, subjects: list[Subject], rounds: int) -> list[Cell]:
        with network.serving() if self._row.server else nullcontext(self._env) as self._env:
            return self._measure(subjects, rounds)

    def _measure(self, subjects: list[Subject], rounds: int) -> list[Cell]:
        cells = [Cell(subject, each) for each in self._row.inputs for subject in subjects]
        for each in self._row.inputs:
            self._expected[each] = self._reference(each)
        if self._row.backing is Backing.OWN:
            for cell in cells:
                # Warms the copy, and brings jj's record up to date with its inodes.
                self._natively(self._place(cell), self._row.command)
        self._inputs.flush()
        if self._row.fresh:
            for cell in _rotated(cells, rounds):
                self._sample_fresh(cell)
        else:
            self._sample_warm(cells, rounds)
        return cells

    def _sample_fresh(self, cell: Cell) -> None:
        with self._blaming(cell), ExitStack() as cleanup:
            session = self._open(cell, cleanup)
            if self._row.backing is Backing.NEW or self._row.outside:
                self._inputs.flush()
            cell.samples.append(self._checked_sample(cell, session))

    def _sample_warm(self, cells: list[Cell], rounds: int) -> None:
        with ExitStack() as cleanup:
            sessions = {}
            for cell in cells:
                with self._blaming(cell):
                    session = sessions[cell.subject, cell.input] = self._open(cell, cleanup)
                    for _ in range(WARM_UP_PASSES):
                        self._checked_sample(cell, session)
            self._inputs.flush()
            for cell in _rotated(cells, rounds):
                with self._blaming(cell):
                    session = sessions[cell.subject, cell.input]
                    cell.samples.append(self._checked_sample(cell, session))

    @contextmanager
    def _blaming(self, cell: Cell) -> Iterator[None]:
        """One failure voids all of a cell's times, and the other cells go on."""
        try:
            yield
        except (BenchError, OSError) as error:
            cell.error = str(error)
            cell.samples.clear()
            if self._row.backing is Backing.OWN:
                self._inputs.distrust(self._inputs.own_copy(cell.input, cell.subject.name))

    def _place(self, cell: Cell) -> Place:
        scratch = self._inputs.scratch()
        if self._row.backing is Backing.NEW:
            source = self._inputs.new_copy(cell.input, scratch)
        elif self._row.backing is Backing.OWN:
            source = self._inputs.own_copy(cell.input, cell.subject.name)
            generate.refresh_index(source)
        else:
            source = self._inputs.original(cell.input)
        return Place(source, scratch, self._row.descriptors, self._env, self._row.needs)

    def _open(self, cell: Cell, cleanup: ExitStack) -> Session:
        row = self._row
        session = open_session(cell.subject, self._place(cell), cleanup, row.copies,
                               inside=not (row.outside or row.whole))
        _run(session, self._row_for(cell).setup)
        return session

    def _row_for(self, cell: Cell) -> Row:
        row = self._row
        if row.rival and cell.subject.name == NATIVE:
            return replace(row, setup="", command=row.rival, verify=row.outside)
        return row

    def _natively(self, place: Place, *commands: str) -> list[Output]:
        with ExitStack() as cleanup:
            session = open_session(Subject(NATIVE), place, cleanup)
            try:
                printed = [output for command in commands for output in _run(session, command)[1]]
            except BenchError as error:
                raise BenchError(f"{self._row.name} fails natively: {error}") from error
        return printed

    def _reference(self, wanted: Input) -> list[Output]:
        """What each sample must print. Getting it also warms the backing store."""
        row = self._row
        place = self._place(Cell(Subject(NATIVE), wanted))
        if row.outside:
            return self._natively(place, row.outside)
        printed = self._natively(place, row.setup, row.command, row.verify)[bool(row.setup):]
        if not any(output.lines for output in printed):
            raise BenchError(f"{row.name} prints nothing natively, so nothing can be checked")
        return [output for output in printed for _ in range(row.copies)]

    def _checked_sample(self, cell: Cell, session: Session) -> Sample:
        sample = self._sample(self._row_for(cell), session)
        printed = sample.printed[-1:] if self._row.outside else sample.printed
        for got, expected in zip(printed, self._expected[cell.input], strict=True):
            if got != expected:
                raise BenchError(f"wrong result: {got}; natively {expected}")
        limit = self._row.descriptors
        if limit and any(daemon.descriptor_limit() > limit for daemon in session.daemons):
            raise BenchError(f"the daemon raised its limit above {limit} descriptors")
        return sample

    def _sample(self, row: Row, session: Session) -> Sample:
        daemons = session.daemons
        before = [daemon.counts() for daemon in daemons]
        if row.idle:
            time.sleep(SETTLE_SECONDS)
        cpu = -sum(daemon.cpu_seconds() for daemon in daemons)
        seconds, printed = _run(session, row.command, row.whole)
        if row.idle:
            time.sleep(row.idle)
        cpu += sum(daemon.cpu_seconds() for daemon in daemons)
        after = [daemon.counts() for daemon in daemons]
        requests: Counter[str] = Counter()
        for old, new in zip(before, after):
            requests += Counter(new.requests) - Counter(old.requests)
        usage = Usage(cpu, sum(daemon.peak_kib() for daemon in daemons), requests,
                      sum(counts.nodes for counts in after))
        printed += _run(session, row.verify, row.whole)[1]
        return Sample(seconds + row.idle, printed, usage if daemons else None)


def _run(session: Session, command: str, whole: bool = False) -> tuple[float, list[Output]]:
    """Runs the command in every sandbox at once. The time is the slowest one's."""
    if not command:
        return 0.0, []
    wrapper = session.access.wrapper
    if wrapper:
        command = command.replace("@SANDBOX@", shlex.join(wrapper))
        command = command.replace("@BENEATH@", shlex.quote(wrapper[0]))
    if "--draft" in wrapper:
        command = command.replace("@DRAFT@", wrapper[wrapper.index("--draft") + 1])
    for timer in session.timers:
        timer.send(command, whole)
    replies = [timer.receive() for timer in session.timers]
    return max(seconds for seconds, _ in replies), [output for _, output in replies]


def _rotated(cells: list[Cell], rounds: int) -> Iterator[Cell]:
    """Each cell that has not failed, once a round, with another one first in each round."""
    step = max(1, len(cells) // rounds)
    for number in range(rounds):
        first = number * step % len(cells)
        yield from (cell for cell in cells[first:] + cells[:first] if cell.error is None)
