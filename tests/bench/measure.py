"""Interleaved measurement: each round runs every contender once, so that a change in the machine hits all alike."""

import os
import resource
import statistics
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "system"))

import harness  # noqa: E402

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "15"))


def interleaved(*contenders, rounds=ROUNDS):
    """A tuple a round, of what each contender returned. The order is reversed in every other round."""
    results = []
    for number in range(rounds):
        order = list(enumerate(contenders))[::-1 if number % 2 else 1]
        returned = {index: contender() for index, contender in order}
        results.append(tuple(returned[index] for index in range(len(contenders))))
    return results


def show(what, values, unit, digits=3):
    """Prints the median, and the quartiles if there are several values."""
    def text(value):
        return f"{float(f'{value:.{digits}g}'):,.12g}"

    values = list(values)
    spread = ""
    if len(values) > 1:
        low, _, high = statistics.quantiles(values, method="inclusive")
        spread = f"({text(low)} to {text(high)}, {len(values)} runs)"
    print(f"  {what:<58} {text(statistics.median(values)):>10} {unit:<10} {spread}".rstrip(), flush=True)


class Cost:
    """Runs a command, and holds its output, its wall time, and its CPU time with that of its children."""

    def __init__(self, *command):
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        self.output = harness.run(*command, timeout=600).stdout
        self.seconds = time.monotonic() - started
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def build(name):
    return harness.build(HERE / f"{name}.c")


def txprof(analyses, *arguments):
    return Cost(harness.TXPROF, "run", analyses, "--force", "-o", harness.TAPE, *arguments)


def require_no_loss():
    assert harness.table("run").one()["lost"] == 0, harness.table("run.losses")
