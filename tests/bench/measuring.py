"""Timing things, and printing each beside its baseline."""

import statistics
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    baseline: str
    measured: str
    result: str
    target: str = ""
    met: bool | None = None
    """None for a plain measurement."""

    def __str__(self):
        cells = (
            self.work,
            self.baseline,
            self.measured,
            self.result,
            self.target,
            {True: "yes", False: "NO", None: ""}[self.met],
        )
        return f"| {' | '.join(cells)} |"


HEADING = "| Work | Baseline | Measured | Result | Target | Met |\n|---|---|---|---|---|---|"


def ratio(work, baseline, seconds, baseline_seconds, most=None):
    measured = f"{show(seconds)} against {show(baseline_seconds)}"
    times = seconds / baseline_seconds
    target = (f"{most:.3g}x", times <= most) if most else ()
    return Row(work, baseline, measured, f"{times:.2f}x", *target)


def show(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def medians(rounds, *works):
    """The median of what each of `works` returns. They take turns, so that a busy moment hits all alike."""
    results = [[work() for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def cpu_seconds(process):
    """It is counted in ticks of 10 ms, so of short work only the mean of many differences says anything."""
    return sum(process.cpu_times()[:2])
