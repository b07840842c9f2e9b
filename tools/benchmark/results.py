"""A run's results as JSON: the figures, the verdict on each target, and the machine."""

import json
import math
import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path
from statistics import median, median_low
from typing import NotRequired, TypedDict

from .host import BenchError, call, environment
from .rows import NEAR_FLOOR, Basis, Row, Target
from .runner import Cell
from .subjects import OTHER_SANDBOXES, WITH_RULES, WITHOUT_HISTORY, Beneath, Peer, floor_of

VERSION = 1


class Figures(TypedDict):
    samples: list[float]  # seconds, in the order taken
    median: float
    spread: float  # slowest less fastest, over the median
    ratio: float | None  # to the baseline's median
    over_floor: NotRequired[float]  # of beneath, in a row that has the floor
    cpu_seconds: float | None  # the daemon's, from here on; medians but for the peak
    peak_kib: int | None
    nodes: int | None
    requests: dict[str, int]


class Verdict(TypedDict):
    subject: str
    target: str
    limit: float
    value: float | None
    met: bool | None  # None where there is nothing to compare with


class Result(TypedDict):
    row: str
    group: str
    title: str
    count: int  # the input's size
    baseline: str
    subjects: dict[str, Figures]
    failed: dict[str, str]
    targets: list[Verdict]


class Run(TypedDict):
    version: int
    command: str
    machine: str
    load: float  # the load average before the run
    programs: dict[str, str]
    inputs: str
    left_out: dict[str, str]
    results: list[Result]


def summarize(row: Row, group: str, cells: list[Cell]) -> list[Result]:
    """One result for each of the row's inputs."""
    results: list[Result] = []
    baseline = row.baseline
    for each in row.inputs:
        mine = [cell for cell in cells if cell.input == each]
        subjects = {cell.subject.name: _figures(cell) for cell in mine if cell.samples}
        if baseline in subjects:
            for figures in subjects.values():
                figures["ratio"] = figures["median"] / subjects[baseline]["median"]
        for name in (cell.subject.name for cell in mine if isinstance(cell.subject, Beneath)):
            if name in subjects and (floor := subjects.get(floor_of(name))):
                subjects[name]["over_floor"] = subjects[name]["median"] / floor["median"]
        results.append({
            "row": row.name,
            "group": group,
            "title": row.title + (f", {each.count:,} files" if len(row.inputs) > 1 else ""),
            "count": each.count,
            "baseline": baseline,
            "subjects": subjects,
            "failed": {cell.subject.name: cell.error for cell in mine if cell.error},
            "targets": [],
        })
    peers = {cell.subject.name for cell in cells if type(cell.subject) is Peer}
    last = results[-1]
    last["targets"] = [
        judge(target, name, last, results[0], peers) for target in row.targets
        for name in target.subjects if name in last["subjects"] or name in last["failed"]]
    return results


def judge(target: Target, subject: str, result: Result, smaller: Result,
          peers: Iterable[str]) -> Verdict:
    """A subject that failed has missed its target."""
    failed = subject in result["failed"] or subject in smaller["failed"]
    value = None if failed else _value(target.basis, subject, result, smaller, peers)
    wording = "≤ " + target.basis.value.format(f"{target.limit:.2f}".rstrip("0").rstrip("."))
    met = False if failed else None if value is None else value <= target.limit
    if target.or_floor:
        wording += f", or {NEAR_FLOOR}× the floor"
        if not failed and result["subjects"][subject].get("over_floor", math.inf) <= NEAR_FLOOR:
            met = True
    return {
        "subject": subject,
        "target": wording,
        "limit": target.limit,
        "value": value,
        "met": met,
    }


def _value(basis: Basis, subject: str, result: Result, smaller: Result,
           peers: Iterable[str]) -> float | None:
    own = result["subjects"][subject]

    def over_best(other: Result, names: Iterable[str]) -> float | None:
        times = [other["subjects"][name]["median"] for name in names if name in other["subjects"]]
        return own["median"] / min(times) if times else None

    match basis:
        case Basis.NATIVE | Basis.BWRAP:
            return own["ratio"]
        case Basis.BEST_PEER:
            return over_best(result, peers)
        case Basis.SANDBOXES:
            return over_best(result, OTHER_SANDBOXES)
        case Basis.NO_RULES:
            return over_best(result, [subject.removesuffix(WITH_RULES)])
        case Basis.NO_HISTORY:
            return over_best(result, [WITHOUT_HISTORY[subject]])
        case Basis.MS:
            return own["median"] * 1000
        case Basis.SMALL:
            return over_best(smaller, [subject])
        case Basis.SMALL_PER_FILE:
            growth = over_best(smaller, [subject])
            return growth and growth * smaller["count"] / result["count"]
        case Basis.BYTES_PER_FILE:
            peak, nodes = own["peak_kib"], own["nodes"]
            return 1024 * peak / nodes if peak and nodes else None
        case Basis.CPU_MS:
            return own["cpu_seconds"] and own["cpu_seconds"] * 1000
        case Basis.ADDED_MS:
            plain = result["subjects"].get("run")
            return (own["median"] - plain["median"]) * 1000 if plain else None
        case Basis.FAILURES:
            return 0


def _figures(cell: Cell) -> Figures:
    times = [sample.seconds for sample in cell.samples]
    usages = [sample.usage for sample in cell.samples if sample.usage]
    kinds = {kind for usage in usages for kind in usage.requests}
    requests = {kind: median_low(usage.requests[kind] for usage in usages) for kind in kinds}
    return {
        "samples": times,
        "median": median(times),
        "spread": (max(times) - min(times)) / median(times),
        "ratio": None,
        "cpu_seconds": median(usage.cpu_seconds for usage in usages) if usages else None,
        "peak_kib": max((usage.peak_kib for usage in usages), default=None),
        "nodes": max((usage.nodes for usage in usages), default=0) or None,
        "requests": {kind: requests[kind] for kind in sorted(kinds, key=lambda k: (-requests[k], k))
                     if requests[kind]},
    }


def describe_machine(directory: Path) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    filesystem = call(["findmnt", "-no", "FSTYPE", "--target", directory]).split()[-1]
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"{memory:.0f} GiB, Linux {platform.release()}, {filesystem}, "
            f"as {'root' if os.geteuid() == 0 else 'an ordinary user'}")


def program_versions(programs: Iterable[str], home: Path) -> dict[str, str]:
    versions = {}
    for program in programs:
        try:
            lines = call([program, "--version"], home, environment() | {"HOME": str(home)},
                         timeout=10).splitlines()
        except BenchError:
            continue
        name = Path(program).name
        named = [line for line in lines if name in line]
        if number := re.search(r"\d+(\.\d+)+", "\n".join(named or lines)):
            versions[name] = number[0]
    return versions


def save(run: Run, path: Path) -> None:
    path.write_text(json.dumps(run, indent=1) + "\n")


def load(path: Path) -> Run:
    try:
        run: Run = json.loads(path.read_text())
        version = run["version"]
    except (ValueError, KeyError, TypeError) as error:
        raise BenchError(f"{path} is not what `tools/bench --json` writes") from error
    if version != VERSION:
        raise BenchError(f"{path} has format version {version}, and only {VERSION} is known; "
                         "use the tools/bench that wrote it")
    return run


def load_all(paths: list[Path]) -> list[Run]:
    """Of a row that was measured again, only the last file's results are kept."""
    runs = [load(path) for path in paths]
    later: set[str] = set()
    for run in reversed(runs):
        run["results"] = [result for result in run["results"] if result["row"] not in later]
        later.update(result["row"] for result in run["results"])
    return runs
