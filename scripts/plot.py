#!/usr/bin/env python3
"""Draws the manual's plots as SVG, from JSON on standard input.

    ptxemu_benchmarks --benchmark_filter=grid_size --benchmark_format=json | scripts/plot.py grid > grid.svg
    scripts/plot.py peers < times.json > peers.svg

For `peers` the input maps each kernel to each engine's seconds: {"saxpy": {"ptxemu": 0.1, "PoCL": 0.2}}.
"""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH, HEIGHT = 680, 360
LEFT, RIGHT, TOP, BOTTOM = 100, 650, 50, 310
COLOURS = ("#1b6ca8", "#d9822b", "#5a9e57")


@dataclass(frozen=True)
class LogAxis:
    """Whole decades, laid from pixel `start` to pixel `end`."""

    decades: range
    start: float
    end: float

    @staticmethod
    def around(values: list[float], start: float, end: float) -> "LogAxis":
        low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
        return LogAxis(range(low, high + 1), start, end)

    def pixel(self, value: float) -> float:
        share = (math.log10(value) - self.decades[0]) / (len(self.decades) - 1)
        return round(self.start + share * (self.end - self.start), 1)


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def rule(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="#ddd"/>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'


def x_scale(axis: LogAxis, title: str) -> list[str]:
    parts = [text((LEFT + RIGHT) / 2, BOTTOM + 40, title)]
    for decade in axis.decades:
        x = axis.pixel(10.0**decade)
        parts += [rule(x, TOP, x, BOTTOM), text(x, BOTTOM + 18, f"1e{decade}")]
    return parts


def plot_grid(rates: dict[float, float]) -> list[str]:
    xs, ys = LogAxis.around(list(rates), LEFT, RIGHT), LogAxis.around(list(rates.values()), BOTTOM, TOP)
    parts = [text(WIDTH / 2, 25, "Thread-instructions a second"), *x_scale(xs, "blocks of 1024 threads")]
    for decade in ys.decades:
        y = ys.pixel(10.0**decade)
        parts += [rule(LEFT, y, RIGHT, y), text(LEFT - 8, y + 4, f"1e{decade}", "end")]
    points = [(xs.pixel(blocks), ys.pixel(rate)) for blocks, rate in rates.items()]
    line = " ".join(f"{x},{y}" for x, y in points)
    parts.append(f'<polyline points="{line}" fill="none" stroke="{COLOURS[0]}" stroke-width="2"/>')
    return parts + [dot(x, y, COLOURS[0]) for x, y in points]


def plot_peers(times: dict[str, dict[str, float]]) -> list[str]:
    engines = list(dict.fromkeys(engine for row in times.values() for engine in row))
    colours = {engine: COLOURS[index % len(COLOURS)] for index, engine in enumerate(engines)}
    xs = LogAxis.around([seconds for row in times.values() for seconds in row.values()], LEFT, RIGHT)
    parts = x_scale(xs, "seconds (less is better)")
    parts += [text(LEFT + 120 * index, 30, engine, "start", colours[engine]) for index, engine in enumerate(engines)]
    for index, (kernel, row) in enumerate(times.items()):
        y = round(TOP + (index + 0.5) * (BOTTOM - TOP) / len(times), 1)
        parts += [rule(LEFT, y, RIGHT, y), text(LEFT - 8, y + 4, kernel, "end")]
        parts += [dot(xs.pixel(seconds), y, colours[engine]) for engine, seconds in row.items()]
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plot", choices=("grid", "peers"))
    plot = parser.parse_args().plot
    try:
        data = json.load(sys.stdin)
        if plot == "grid":
            rows = data["benchmarks"]
            parts = plot_grid({float(row["name"].split("/")[1]): row["thread_instructions"] for row in rows})
        else:
            parts = plot_peers(data)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        parser.error(f"standard input is not the JSON that `{plot}` takes: {error!r}")
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">')
    print(f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
