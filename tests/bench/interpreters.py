"""interpreters.py PY-SPY [NAME...]: what Python's frames cost, and how their shares compare with py-spy's.

Run it as root on a quiet machine.
"""

import collections
import contextlib
import signal
import sys
import time
from pathlib import Path

from measure import Cost, interleaved, require_no_loss, show, txprof

from harness import TAPE, TXPROF, collect, folded_stacks, scratch_folder, spawn, table

PYTHON = Path("/usr/bin/python3").resolve()
ROUNDS = 5
# Real work under `depth` more frames, of different functions, as a framework would put there. It runs for `seconds`.
JOB = """
import difflib, pprint, sys, textwrap, time
depth, seconds = map(int, sys.argv[1:])
words = [str(number ** 3) for number in range(1500)]
def layer_0():
    print(flush=True)
    while time.process_time() < seconds:
        textwrap.wrap(pprint.pformat({word: [len(word), word[::-1]] for word in words}))
        difflib.get_close_matches("123456", words)
for number in range(depth):
    exec(compile(f"def layer_{number + 1}(): layer_{number}()", f"/srv/shop/layers/{number // 2}.py", "exec"))
eval(f"layer_{depth}()")
"""


def job(depth, seconds, python=PYTHON):
    return python, "-c", JOB, depth, seconds


def unrecognisable_python():
    """The same program with one exported name changed, so that it gets only native frames."""
    copy = Path("python3").absolute()
    copy.write_bytes(PYTHON.read_bytes().replace(b"\0_PyRuntime\0", b"\0_PyRuntimX\0"))
    copy.chmod(0o755)
    return copy


def cost(_):
    """Each further EI sample of python3, with Python's frames and with native ones only, from runs at 1 and 5 kHz"""
    def per_sample(depth, python):
        def at(rate):
            txprof("ei", "--rate", rate, "--", *job(depth, 4, python))
            require_no_loss()
            return table("run").one(), table("ei.modules").total("samples")

        (slow, few), (fast, many) = at(1000), at(5000)
        return {place: (fast[column] - slow[column]) / (many - few) / 1000
                for place, column in (("kernel", "probes_cpu_ns"), ("collector", "collector_cpu_ns"))}

    native = unrecognisable_python()
    for depth in (0, 50):
        pairs = interleaved(lambda: per_sample(depth, PYTHON), lambda: per_sample(depth, native), rounds=ROUNDS)
        for place in ("kernel", "collector"):
            show(f"{depth} more frames, in the {place}", (ours[place] for ours, _ in pairs), "us")
            show("  native", (plain[place] for _, plain in pairs), "us")
        show("  in all, against native", (sum(a.values()) / sum(b.values()) for a, b in pairs), "x", 2)


@contextlib.contextmanager
def running(depth):
    with spawn(*job(depth, 600), stop=signal.SIGKILL) as target:
        target.stdout.readline()
        yield target.pid


def spy(program, pid, rate, seconds, *options):
    return Cost(program, "record", "--pid", pid, "--rate", rate, "--duration", seconds, "--format", "raw",
                "--output", "spy.txt", *options)


def cpu(program):
    """CPU for 10 s at 1 kHz, from start to end: txprof's with its probes, and py-spy's"""
    def ours(pid):
        whole = Cost(TXPROF, "run", "ei", "--force", "-o", TAPE, "--pid", pid, "--rate", 1000, "-t", "10s")
        return whole.cpu + table("run").one()["probes_cpu_ns"] / 1e9

    with running(50) as pid:
        pairs = interleaved(lambda: ours(pid), lambda: spy(program, pid, 1000, 10).cpu, rounds=3)
    show("txprof", (a for a, _ in pairs), "s")
    show("py-spy", (b for _, b in pairs), "s")


def percentages(counts):
    return collections.Counter({name: 100 * count / counts.total() for name, count in counts.items()})


def shares(program):
    """Each function's share of the samples in which it is the innermost Python frame, over the same 20 s"""
    with running(0) as pid, collect("ei", "--pid", pid):
        spy(program, pid, 250, 20)
    theirs, ours = collections.Counter(), collections.Counter()
    for line in Path("spy.txt").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        theirs[stack.split(";")[-1].split(" (")[0]] += int(count)
    known = {row["function"] for row in table("ei.functions").where(module="[python]")}
    for frames, count in folded_stacks():
        # py-spy leaves out the class.
        ours[next((frame for frame in reversed(frames) if frame in known), "").split(".")[-1]] += count
    theirs, ours = percentages(theirs), percentages(ours)
    top = [name for name, _ in (theirs + ours).most_common(8)]
    for name in top:
        print(f"  {name:<40} txprof {ours[name]:5.1f}%   py-spy {theirs[name]:5.1f}%")
    show("the largest difference", [max(abs(ours[name] - theirs[name]) for name in top)], "points", 2)


def attaching(_):
    """From txprof's start until it collects, on a running python3"""
    def once(pid):
        started = time.monotonic()
        with collect("ei", "--pid", pid):
            return time.monotonic() - started

    with running(0) as pid:
        show("attaching", (once(pid) for _ in range(ROUNDS)), "s")


def main(program, *names):
    benchmarks = {function.__name__: function for function in (cost, cpu, shares, attaching)}
    for name in names or benchmarks:
        print(f"{name}: {benchmarks[name].__doc__}", flush=True)
        with scratch_folder() as folder, contextlib.chdir(folder):
            benchmarks[name](program)


if __name__ == "__main__":
    main(*sys.argv[1:])
