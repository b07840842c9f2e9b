"""Arguments in, a run, and its results out."""

import argparse
import fnmatch
import math
import os
import re
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

from . import chart, provide, report, results
from .catalog import Catalog
from .host import BenchError, call
from .inputs import Inputs, head_of, open_inputs
from .lineup import PROGRAMS, Lineup
from .results import Run
from .rows import Row
from .runner import Runner
from .subjects import Beneath, Floor, Peer

EXAMPLES = """examples:
  tools/bench whole                             whole commands, beside other sandboxes
  tools/bench -r 7 --json main.json             those and the main table, in about 17 minutes
  tools/bench scale --json scale.json           the figures at scale, in about 6
  tools/bench tar 'first-*' -s native,bindfs,run --keep /var/tmp/bench
  tools/bench rg -s run --old /usr/local/bin/beneath
  tools/bench --peer 'mine=myfs {source} {mount}' --repo ~/src/linux
  tools/bench --from main.json scale.json --page docs/performance.md

exit status: 0 every result was right, 1 one was not, 2 wrong call
"""


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def _rounds(text: str) -> int:
    return int(_positive(str(int(text))))


def _program(text: str) -> Path:
    found = shutil.which(text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text} is not a program that can be run")
    return Path(found).resolve()


def _peer(text: str) -> Peer:
    name, _, command = text.partition("=")
    if not re.fullmatch(r"[\w.-]+", name) or "{source}" not in command or "{mount}" not in command:
        raise argparse.ArgumentTypeError("give NAME=COMMAND, with {source} and {mount} in COMMAND")
    shlex.split(command)  # refuses an open quote
    return Peer(name, command)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/bench", epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Times the same work on the bare filesystem, on beneath and on its peers.")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW",
        help="a row, a pattern, or a group: whole and main (the default), scale, pins, history "
             "or network")
    add("-l", "--list", action="store_true", help="list the rows")
    add("-s", "--subjects", metavar="A,B", type=lambda text: text.split(","), default=[],
        help="of native, overlayfs, bindfs, fuse-overlayfs, floor, floor-checked, run, draft, "
             "mount, mount-cached and the names of peers; for whole commands, of native, bwrap, "
             "bwrap-overlay, codex, srt, run, pinned, run-warm, pinned-warm and joining")
    add("-r", "--rounds", metavar="N", type=_rounds, help="samples of each; default: see --list")
    add("-b", "--beneath", metavar="PROGRAM", type=_program,
        help="default: build/beneath, which is built first")
    add("--old", metavar="PROGRAM", type=_program, help="time this build too, as NAME@old")
    add("--options", metavar="FLAGS", type=shlex.split, default=[],
        help="more flags for `run` and `mount`, as in --options='--links opaque'")
    add("--peer", metavar="NAME=COMMAND", type=_peer, action="append", default=[],
        help="a FUSE filesystem: COMMAND presents {source} at {mount}; {upper} and {work} are "
             "empty directories")
    add("--repo", metavar="DIR", type=Path, help="use a clone of this git repository")
    add("--size", metavar="FACTOR", type=_positive, default=1.0, help="scale the generated inputs")
    add("--seed", metavar="N", type=int, default=1, help="of the generated inputs")
    add("-k", "--keep", metavar="DIR", type=Path,
        help="work in DIR, and keep the inputs there for the next run")
    add("--no-install", action="store_true", help="leave out what is missing, not install it")
    add("--json", metavar="FILE", type=Path, help="save the results")
    add("--markdown", metavar="FILE", type=Path, help="write every table as Markdown")
    add("--chart", metavar="FILE", type=Path, help="write the chart as SVG")
    add("--page", metavar="FILE", type=Path,
        help="replace the figures in this page, and its chart beside it")
    add("--from", dest="saved", metavar="FILE", type=Path, nargs="+",
        help="measure nothing: show these saved results")
    return parser


def _choose_rows(catalog: Catalog, patterns: list[str]) -> list[tuple[str, Row]]:
    every = [(group, row) for group, rows in catalog.groups.items() for row in rows]
    chosen = []
    for pattern in patterns:
        matches = [(group, row) for group, row in every
                   if group == pattern or fnmatch.fnmatchcase(row.name, pattern)]
        if not matches:
            raise BenchError(f"no row is called {pattern}; --list shows them")
        chosen += matches
    return list(dict.fromkeys(chosen))


def _check_paths(args: argparse.Namespace) -> None:
    """Before the work, so that minutes of it are not lost to a typing error."""
    for path in (args.json, args.markdown, args.chart, args.page):
        if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
            raise BenchError(f"cannot write {path}; name a file in a writable directory")
    if args.repo and args.keep and args.keep.resolve().is_relative_to(args.repo.resolve()):
        raise BenchError(f"{args.keep} lies in {args.repo}, which must not change; keep elsewhere")
    if args.saved and args.json:
        raise BenchError("--from measures nothing, so there is nothing for --json to save")


def _programs(rows: list[tuple[str, Row]], lineup: Lineup) -> list[str]:
    return sorted({PROGRAMS[subject.name] for _, row in rows for subject in lineup.of(row)
                   if subject.name in PROGRAMS})


def _origins(rows: list[tuple[str, Row]], inputs: Inputs) -> set[Path]:
    return {origin for _, row in rows for each in row.inputs if (origin := inputs.origin(each))}


def _provide(args: argparse.Namespace, rows: list[tuple[str, Row]], lineup: Lineup) -> None:
    subjects = [subject for _, row in rows for subject in lineup.of(row)]
    provide.extend_path()
    if not args.no_install:
        real = not args.repo and any(each.real for _, row in rows for each in row.inputs)
        provide.install({"git", *(program for _, row in rows for program in row.needs),
                         *_programs(rows, lineup), *[provide.GO_TREE.name] * real})
    if not args.beneath and any(isinstance(subject, (Beneath, Floor)) for subject in subjects):
        provide.build(may_install=not args.no_install)


def _leave_out(run: Run, name: str, reason: str) -> None:
    run["left_out"][name] = reason
    print(f"bench: leaving out {name}: {reason}", file=sys.stderr)


def _measure(args: argparse.Namespace, rows: list[tuple[str, Row]], lineup: Lineup,
             inputs: Inputs, run: Run) -> None:
    for subject in dict.fromkeys(subject for _, row in rows for subject in lineup.of(row)):
        if reason := lineup.obstacle(subject, inputs):
            _leave_out(run, subject.name, reason)
    for group, row in rows:
        subjects = [subject for subject in lineup.of(row) if subject.name not in run["left_out"]]
        missing = [program for program in row.needs if not shutil.which(program)]
        missing += [path.name for path in _origins([(group, row)], inputs) if not path.exists()]
        if missing or not subjects:
            _leave_out(run, row.name, f"{missing[0]} is not installed" if missing
                       else "none of the chosen subjects takes part")
            continue
        start = time.monotonic()
        cells = Runner(row, inputs).measure(subjects, args.rounds or row.rounds)
        for result in results.summarize(row, group, cells):
            run["results"].append(result)
            print(report.text_result(result), flush=True)
        print(f"bench: {row.name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        if args.json:
            results.save(run, args.json)  # after each row, so that an interrupted run keeps some


def _describe_repository(path: Path) -> str:
    files = call(["git", "-C", path, "ls-tree", "-rz", "HEAD"]).count("\0")
    if path == provide.GO_TREE:
        return f"the source tree of {(path / 'VERSION').read_text().split()[0]} ({files:,} files)"
    return f"a repository at commit {head_of(path)} ({files:,} files)"


def _new_run(args: argparse.Namespace, argv: list[str], programs: list[str], origins: set[Path],
             inputs: Inputs) -> Run:
    origin = "".join(f", and {_describe_repository(path)}" for path in origins
                     if args.repo or path.exists())
    return {
        "version": results.VERSION,
        "command": shlex.join(["tools/bench", *argv]),
        "machine": results.describe_machine(inputs.scratch()),
        "load": os.getloadavg()[0],
        "programs": results.program_versions([*programs, "git", "jj", "rg", "node", "npm"],
                                             inputs.scratch()),
        "inputs": f"generated from seed {args.seed} at size {args.size:g}{origin}",
        "left_out": {},
        "results": [],
    }


def _write(args: argparse.Namespace, runs: list[Run]) -> None:
    every = [result for run in runs for result in run["results"]]
    if args.markdown:
        args.markdown.write_text(report.markdown(runs))
    if args.chart:
        args.chart.write_text(chart.draw(every))
    if args.page:
        picture, drawing = args.page.with_suffix(".svg"), chart.draw(every)
        report.update_page(args.page, report.page(runs, picture.name))
        picture.write_text(drawing)


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    catalog = Catalog(args.size)
    if args.list:
        for group, row in _choose_rows(catalog, ["*"]):
            print(f"{row.name:24} {group:7} {row.rounds:2} rounds  {row.title.replace('`', '')}")
        return 0
    program = args.beneath or provide.BUILD / "beneath"
    try:
        _check_paths(args)
        rows = _choose_rows(catalog, args.rows or ["whole", "main"])
        lineup = Lineup(program, args.old, provide.floor(program), tuple(args.options), args.peer,
                        args.subjects)
    except BenchError as error:
        parser.error(str(error))

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        runs = results.load_all(args.saved or [])
        for result in (result for run in runs for result in run["results"]):
            print(report.text_result(result))
        if not runs:
            _provide(args, rows, lineup)
            with open_inputs(args.keep, args.seed, args.repo and args.repo.resolve()) as inputs:
                programs = [str(program), *_programs(rows, lineup)]
                runs = [_new_run(args, argv, programs, _origins(rows, inputs), inputs)]
                _measure(args, rows, lineup, inputs, runs[0])
        print("\n\n".join(report.text_summary(run) for run in runs))
        _write(args, runs)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return int(any(result["failed"] for run in runs for result in run["results"]))
