"""runtime_peers.py PY-SPY [NAME...]: txprof beside py-spy, the Flight Recorder and node --cpu-prof. Run it as root."""

import collections
import contextlib
import json
import os
import re
import signal
import sys
from pathlib import Path

import runtime_jobs as jobs
from measure import Cost, interleaved, show, txprof

from harness import collect, folded_stacks, run, scratch_folder, spawn, table

SECONDS = int(os.environ.get("BENCH_SECONDS", "30"))
TOP = 10


def own_samples(module):
    """The samples of each function of the runtime's language, in which it was innermost."""
    names = set(table("ei.functions").where(module=module).column("function"))
    counts = collections.Counter()
    for frames, samples in folded_stacks():
        if frames[-1] in names and not frames[-1].startswith("["):
            counts[frames[-1]] += samples
    return counts


def samples_with_callees(module, apart=()):
    """The same, with the samples in the native code that it called, unless that has one of the frames `apart`."""
    names = {*table("ei.functions").where(module=module).column("function"), *apart}
    counts = collections.Counter()
    for frames, samples in folded_stacks():
        innermost = next((frame for frame in reversed(frames) if frame in names), None)
        if innermost and innermost not in apart:
            counts[innermost] += samples
    return counts


def compare(ours, theirs):
    def percent(counts, name):
        return 100 * counts[name] / counts.total()

    top = {name for counts in (ours, theirs) for name, _ in counts.most_common(TOP)}
    print(f"  {'':<58} {'txprof':>10} {'peer':>10}   of {ours.total()} and {theirs.total()} samples")
    for name in sorted(top, key=ours.__getitem__, reverse=True):
        print(f"  {name[-58:]:<58} {percent(ours, name):>9.1f}% {percent(theirs, name):>9.1f}%")
    show("largest difference", [max(abs(percent(ours, name) - percent(theirs, name)) for name in top)], "points", 2)
    stacks = table("ei.unwinding")
    show("whole stacks", [100 * stacks.total("samples", whole=True) / stacks.total("samples")], "%", 4)


def java(_):
    """Each method's own share of the samples in Java code, beside the Flight Recorder's in the same process"""
    txprof("ei", "--", *jobs.java(SECONDS, "-XX:StartFlightRecording=filename=job.jfr,jdk.ExecutionSample#period=2ms"))
    text = run("jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth", 1, "job.jfr").stdout
    compare(own_samples("[java]"), collections.Counter(re.findall(r"stackTrace = \[\s+([^\s(]+)\(", text)))


def node(_):
    """Each function's own share of the samples in JavaScript, beside those of node --cpu-prof in the same process"""
    # --cpu-prof gives an inlined function's own samples to the function that it was inlined into.
    txprof("ei", "--", *jobs.node(SECONDS, "--no-turbo-inlining", "--cpu-prof", "--cpu-prof-name=job.cpuprofile"))
    profile = json.loads(Path("job.cpuprofile").read_text())
    names = {entry["id"]: entry["callFrame"]["functionName"] or "(anonymous)" for entry in profile["nodes"]
             if entry["callFrame"]["url"]}
    # It counts V8's C++ towards the function that called it, but for these.
    compare(samples_with_callees("[node]", ("[regular expression]", "garbage collection")),
            collections.Counter(names[entry] for entry in profile["samples"] if entry in names))


@contextlib.contextmanager
def running_python(depth):
    with spawn(*jobs.python(3600, depth), stop=signal.SIGKILL) as target:
        target.stdout.readline()
        yield target.pid


def spy(program, pid, rate, seconds):
    return Cost(program, "record", "--pid", pid, "--rate", rate, "--duration", seconds, "--format", "raw",
                "--output", "spy.txt")


def python(program):
    """Each function's share of the samples in which it is the innermost Python frame, beside py-spy's meanwhile"""
    with running_python(0) as pid, collect("ei", "--pid", pid):
        spy(program, pid, 250, SECONDS)
    theirs, ours = collections.Counter(), collections.Counter()
    for line in Path("spy.txt").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        theirs[stack.split(";")[-1].split(" (")[0]] += int(count)
    for name, count in samples_with_callees("[python]").items():
        # py-spy leaves out the class.
        ours[name.split(".")[-1]] += count
    compare(ours, theirs)


def cpu(program):
    """CPU for 5 s at 1 kHz under 50 more frames, from start to exit: txprof's with its probes, and py-spy's"""
    def ours(pid):
        whole = txprof("ei", "--pid", pid, "--rate", 1000, "-t", "5s")
        return whole.cpu + table("run").one()["probes_cpu_ns"] / 1e9

    with running_python(50) as pid:
        pairs = interleaved(lambda: ours(pid), lambda: spy(program, pid, 1000, 5).cpu, rounds=3)
    show("txprof", (a for a, _ in pairs), "s", 2)
    show("py-spy", (b for _, b in pairs), "s", 2)


def main(program, *names):
    benchmarks = {function.__name__: function for function in (python, java, node, cpu)}
    if not set(names) <= set(benchmarks):
        sys.exit(f"the benchmarks are {', '.join(benchmarks)}")
    for name in names or benchmarks:
        print(f"{name}: {benchmarks[name].__doc__}", flush=True)
        with scratch_folder() as folder, contextlib.chdir(folder):
            benchmarks[name](program)


if __name__ == "__main__":
    main(*sys.argv[1:])
