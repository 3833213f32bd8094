"""Throughput in paired windows: one long load, and a moment with and without txprof in turn."""

import contextlib
import functools
import os
import subprocess
import time
from pathlib import Path

from measure import interleaved, require_no_loss, show

from harness import TAPE, spawn, table

WINDOW_SECONDS = 0.25
# The collector works in passes, and has chores once a second, so its CPU time needs a longer window.
CPU_SECONDS = 1


def cpu_seconds(pid):
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def rate_of(served):
    """Requests a second in one window. `served` returns how many there have been."""
    before, began = served(), time.monotonic()
    time.sleep(WINDOW_SECONDS)
    return (served() - before) / (time.monotonic() - began)


def throughput_kept(name, served, conditions, settle=0.15, compared=None):
    """Pairs a window in each condition with a bare one just before it, all in one long load.

    `conditions` has a function for each name, which makes the context to measure in. That may give a collector.
    `compared` names two of them, whose figures are divided round by round.
    """
    def paired(condition):
        time.sleep(0.1)
        bare = rate_of(served)
        with condition() as collector:
            time.sleep(settle)
            before = (served(), cpu_seconds(collector.pid)) if collector else None
            rate = rate_of(served)
            time.sleep(CPU_SECONDS - WINDOW_SECONDS if collector else 0)
            spent = (cpu_seconds(collector.pid) - before[1]) / (served() - before[0]) if collector else None
        if not collector:
            return bare, rate, None, None
        require_no_loss()
        return bare, rate, spent, os.path.getsize(TAPE) / table("run.volumes").total("events")

    results = interleaved(*(functools.partial(paired, made) for made in conditions.values()))
    show(f"{name}, alone", (row[0][0] for row in results), "requests/s")
    for condition, windows in zip(conditions, zip(*results)):
        show(f"  keeps, under {condition}", (100 * rate / bare for bare, rate, *_ in windows), "%")
        if windows[0][2]:
            show("    the collector's CPU for a request", (window[2] * 1e9 for window in windows), "ns")
            show("    tape for a record", (window[3] for window in windows), "bytes")
    if compared:
        first, second = map(list(conditions).index, compared)
        pairs = [(row[first], row[second]) for row in results]
        print(f"  {compared[0]} against {compared[1]}")
        show("    throughput kept", (a[1] / a[0] / (b[1] / b[0]) for a, b in pairs), "times")
        show("    the collector's CPU for a request", (a[2] / b[2] for a, b in pairs), "times")
        show("    tape for a record", (a[3] / b[3] for a, b in pairs), "times")


@contextlib.contextmanager
def collecting(program, *arguments):
    with spawn(program, "run", *arguments, "--force", "-o", TAPE, stderr=subprocess.STDOUT) as collector:
        assert any("collecting" in line for line in collector.stdout)
        yield collector
