"""The chart: a panel for each kind of work, and in it a bar for each subject's time."""

import math
from html import escape

from .host import BenchError
from .report import milliseconds
from .results import Result
from .subjects import NATIVE

COLUMNS, PANEL, LABEL, BAR, LINE, TOP = 2, 450, 120, 260, 19, 44
OURS = ("run", "draft", "pinned", "mount")  # what the names of beneath's subjects begin with


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def _panel(result: Result, left: int, top: int) -> list[str]:
    longest = max(figures["median"] for figures in result["subjects"].values())
    parts = [_text(left + LABEL, top + LINE, result["title"].replace("`", ""),
                   'font-weight="bold"')]
    for line, (name, figures) in enumerate(result["subjects"].items(), 2):
        x, y, length = left + LABEL, top + line * LINE, BAR * figures["median"] / longest
        colour = "#0b57d0" if name.startswith(OURS) else "#a8adb4"
        parts += [_text(x - 8, y, name, 'text-anchor="end"'),
                  f'<rect x="{x}" y="{y - 11}" width="{length:.1f}" height="13" fill="{colour}"/>',
                  _text(x + length + 6, y, milliseconds(figures["median"]))]
    return parts


def draw(results: list[Result]) -> str:
    """Whole commands, or the main group if there are none."""
    timed = [r for r in results if r["baseline"] == NATIVE and r["subjects"]]
    shown = ([r for r in timed if r["group"] == "whole"]
             or [r for r in timed if r["group"] == "main"])
    if not shown:
        raise BenchError("the chart needs a timed row of the group whole or main")
    step = LINE * (2 + max(len(result["subjects"]) for result in shown))
    size = f'width="{COLUMNS * PANEL}" height="{TOP + step * math.ceil(len(shown) / COLUMNS)}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" '
        'fill="#202020">',
        f'<rect {size} fill="white"/>',
        _text(14, 24, "Median milliseconds; shorter is faster. beneath is blue."),
    ]
    for i, result in enumerate(shown):
        parts += _panel(result, i % COLUMNS * PANEL, TOP + i // COLUMNS * step)
    return "\n".join([*parts, "</svg>", ""])
