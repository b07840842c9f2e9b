"""Results in words: a table for the terminal, and Markdown for docs/performance.md."""

from pathlib import Path

from .host import BenchError
from .results import Figures, Result, Run, Verdict
from .subjects import FLOOR_CHECKED, NATIVE

BEGIN = "<!-- tools/bench --page writes from here -->"
END = "<!-- to here -->"
OUTCOMES = {True: "met", False: "MISSED", None: "not judged"}
NOT_ON_THE_PAGE = ("draft", "mount-cached", FLOOR_CHECKED)


def subjects_of(results: list[Result]) -> list[str]:
    """In the order of the row that has the most."""
    names = [[*result["subjects"], *result["failed"]] for result in results]
    return list(dict.fromkeys(n for row in sorted(names, key=len, reverse=True) for n in row))


def milliseconds(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:,.{0 if seconds >= 0.1 else 1}f}"


def _mebibytes(figures: Figures) -> str:
    return f"{figures['peak_kib'] / 1024:.1f}" if figures["peak_kib"] else ""


def _spread(figures: Figures) -> str:
    return f"{figures['spread']:.0%}" if len(figures["samples"]) > 1 else ""


def _over_floor(figures: Figures | None) -> str:
    return f"{figures['over_floor']:.2f}×" if figures and "over_floor" in figures else ""


def _figure(verdict: Verdict) -> str:
    value = verdict["value"]
    return "no figure" if value is None else f"{value:,.{2 if value < 100 else 0}f}"


def _requests(figures: Figures, most: int | None = None) -> str:
    return ", ".join(f"{kind} {n:,}" for kind, n in list(figures["requests"].items())[:most])


def _tally(results: list[Result]) -> str:
    outcomes = [verdict["met"] for result in results for verdict in result["targets"]]
    failures = sum(len(result["failed"]) for result in results)
    return (f"Targets: {outcomes.count(True)} met, {outcomes.count(False)} missed, "
            f"{outcomes.count(None)} not judged. Failed or wrong results: {failures}.")


def _conditions(runs: list[Run]) -> list[str]:
    programs = (" ".join(program) for run in runs for program in run["programs"].items())
    return list(dict.fromkeys([
        *(f"Command: `{run['command']}`; load average {run['load']:.1f} at the start"
          for run in runs),
        *(f"Machine: {run['machine']}" for run in runs),
        f"Programs: {', '.join(dict.fromkeys(programs))}",
        *(f"Inputs: {run['inputs']}" for run in runs),
        *(f"Left out: {name} ({why})" for run in runs for name, why in run["left_out"].items()),
    ]))


def text_result(result: Result) -> str:
    width = max(16, *map(len, subjects_of([result])))
    layout = f"  {{:{width}}} {{:>9}} {{:>6}} {{:>7}} {{:>7}} {{:>8}} {{:>8}}  {{}}"
    lines = [f"{result['row']}: {result['title'].replace('`', '')}",
             layout.format("", "median ms", "spread", "ratio", "÷ floor", "CPU ms", "peak MiB",
                           "target")]
    for name, figures in result["subjects"].items():
        verdicts = "; ".join(f"{OUTCOMES[v['met']]}: {_figure(v)}, wanted {v['target']}"
                             for v in result["targets"] if v["subject"] == name)
        lines.append(layout.format(
            name, milliseconds(figures["median"]), _spread(figures),
            f"{figures['ratio']:.2f}×" if figures["ratio"] else "", _over_floor(figures),
            milliseconds(figures["cpu_seconds"]), _mebibytes(figures), verdicts).rstrip())
    lines += [f"  {name:{width}} FAILED: {error}" for name, error in result["failed"].items()]
    lines += [f"  {name} requests: {_requests(figures)}"
              for name, figures in result["subjects"].items() if figures["requests"]]
    return "\n".join(lines) + "\n"


def text_summary(run: Run) -> str:
    missed = [f"Missed: {result['row']} as {v['subject']}: {_figure(v)}, wanted {v['target']}"
              for result in run["results"] for v in result["targets"] if v["met"] is False]
    return "\n".join([*_conditions([run]), *missed, _tally(run["results"])])


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def _time(result: Result, name: str, spread: bool = True) -> str:
    figures = result["subjects"].get(name)
    if not figures:
        return "failed" if name in result["failed"] else ""
    compared = figures["ratio"] and name != result["baseline"]
    notes = [f"{figures['ratio']:.2f}×" if compared else "", _spread(figures) if spread else ""]
    note = f" ({', '.join(filter(None, notes))})" if any(notes) else ""
    return milliseconds(figures["median"]) + note


def _times(results: list[Result]) -> str:
    names = subjects_of(results)
    return _table(["Work", *names], [[result["title"], *(_time(result, name) for name in names)]
                                     for result in results])


def _whole_times(results: list[Result]) -> str:
    return _table(["Sandbox", *(result["title"] for result in results)],
                  [[name, *(_time(result, name) for result in results)]
                   for name in subjects_of(results)])


def _times_with_floor(results: list[Result]) -> str:
    names = [name for name in subjects_of(results) if name not in NOT_ON_THE_PAGE]
    ours = [name for name in ("run", "mount") if name in names]
    return _table(["Work", *names, *(f"{name} over its floor" for name in ours)], [
        [result["title"], *(_time(result, name, spread=False) for name in names),
         *(_over_floor(result["subjects"].get(name)) for name in ours)] for result in results])


def _targets(results: list[Result], outcomes: tuple[bool, ...] = (True, False)) -> str:
    rows = []
    for result in results:
        for target in dict.fromkeys(verdict["target"] for verdict in result["targets"]):
            verdicts = [v for v in result["targets"] if v["target"] == target]
            rows.append([result["title"], target, *(
                ", ".join(f"{v['subject']} {_figure(v)}" for v in verdicts if v["met"] is met)
                for met in outcomes)])
    return _table(["Work", "Target", *(OUTCOMES[met].capitalize() for met in outcomes)],
                  [row for row in rows if any(row[2:])])


def _daemon(results: list[Result]) -> str:
    return _table(["Work", "CPU ms", "Peak MiB", "Requests", "Most of them"], [
        [result["title"], milliseconds(figures["cpu_seconds"]), _mebibytes(figures),
         f"{sum(figures['requests'].values()):,}", _requests(figures, 3)]
        for result in results
        if (figures := result["subjects"].get("run")) and figures["peak_kib"]])


def _all_conditions(runs: list[Run]) -> str:
    return "\n".join(f"- {line}" for line in _conditions(runs))


def markdown(runs: list[Run]) -> str:
    """Every table."""
    results = [result for run in runs for result in run["results"]]
    parts = [_all_conditions(runs)]
    for group, heading in (("whole", "Times of whole commands"), ("main", "Times"),
                           ("scale", "Times at scale"), ("pins", "Times of pinning"),
                           ("history", "Times with history"),
                           ("network", "Times through the proxy")):
        if chosen := [result for result in results if result["group"] == group]:
            parts += [f"### {heading}", "Median milliseconds (ratio to native, or to bare "
                      "bubblewrap for starting; spread).", _times(chosen)]
    parts += ["### Targets", _tally(results), _targets(results)]
    parts += ["### The daemon under `run`", _daemon(results)]
    return "\n\n".join(parts) + "\n"


def page(runs: list[Run], chart: str) -> str:
    """The tables that a reader decides from."""
    results = [result for run in runs for result in run["results"]]
    whole = [result for result in results if result["group"] == "whole"]
    main = [result for result in results if result["group"] == "main"]
    rest = [result for result in results if result["group"] not in ("whole", "main")]
    parts = [f"![The median time of each subject]({chart})"]
    if whole:
        parts += ["### Whole commands", "From `exec` to exit. Median milliseconds (ratio to "
                  "native, or to `bwrap` for `true`; spread).", _whole_times(whole)]
    if inside := [result for result in main if result["baseline"] == NATIVE]:
        parts += ["### Work inside a sandbox or mount", "Median milliseconds (ratio to native). "
                  "From native up to the floor is FUSE's cost, and from there on beneath's.",
                  _times_with_floor(inside)]
    if rest:
        parts += ["### Growth and load", _targets(rest)]
    parts += ["### Missed targets", _tally(results), _targets(results, (False,)),
              "### Conditions", _all_conditions(runs)]
    return "\n\n".join(parts) + "\n"


def update_page(page: Path, content: str) -> None:
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not begin or not end:
        raise BenchError(f"{page} needs the lines {BEGIN} and {END} around the figures")
    page.write_text(f"{before}{BEGIN}\n\n{content}\n{END}{after}")
