"""virtual_machines.py [NAME...]: HotSpot's and Node's frames beside the runtimes' own profilers, and what they cost.

The programs are javac and the parser acorn (Debian's node-acorn), each run over and over. Run it as root on a quiet
machine.
"""

import collections
import contextlib
import json
import os
import re
import signal
import sys
import time
from pathlib import Path

from measure import interleaved, require_no_loss, show, txprof

from harness import WORKLOADS, collect, folded_stacks, run, scratch_folder, spawn, table

SECONDS = int(os.environ.get("BENCH_SECONDS", "30"))
TOP = 10
JAVA = """
public class Job {
    public static void main(String[] arguments) {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000000L;
        System.out.println();
        while (System.nanoTime() < end) {
            javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", "classes", arguments[1]);
        }
    }
}
"""
NODE = """
const path = '/usr/share/nodejs/acorn/dist/acorn.js', source = require('fs').readFileSync(path, 'utf8');
const acorn = require(path), end = Date.now() + 1000 * process.argv[2];
console.log();
while (Date.now() < end) acorn.parse(source, {ecmaVersion: 2020});
"""


def java(seconds, *flags):
    return "java", *flags, "-cp", ".", "Job", seconds, WORKLOADS / "Desk.java"


def node(seconds, *flags, program="/usr/bin/node"):
    return program, *flags, "job.js", seconds


def own_samples(module):
    """The samples of each function of the runtime's language, in which it was innermost."""
    names = set(table("ei.functions").where(module=module).column("function"))
    counts = collections.Counter()
    for frames, samples in folded_stacks():
        if frames[-1] in names and not frames[-1].startswith("["):
            counts[frames[-1]] += samples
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


def java_shares():
    """Each method's own share of the samples in Java code, beside the Flight Recorder's in the same process"""
    txprof("ei", "--", *java(SECONDS, "-XX:StartFlightRecording=filename=job.jfr,jdk.ExecutionSample#period=2ms"))
    text = run("jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth", 1, "job.jfr").stdout
    compare(own_samples("[java]"), collections.Counter(re.findall(r"stackTrace = \[\s+([^\s(]+)\(", text)))


def node_shares():
    """Each function's own share of the samples in JavaScript, beside those of node --cpu-prof in the same process"""
    # --cpu-prof gives an inlined function's own samples to the function that it was inlined into.
    txprof("ei", "--", *node(SECONDS, "--no-turbo-inlining", "--cpu-prof", "--cpu-prof-name=job.cpuprofile"))
    profile = json.loads(Path("job.cpuprofile").read_text())
    names = {entry["id"]: entry["callFrame"]["functionName"] or "(anonymous)" for entry in profile["nodes"]
             if entry["callFrame"]["url"]}
    compare(own_samples("[node]"), collections.Counter(names[entry] for entry in profile["samples"] if entry in names))


@contextlib.contextmanager
def running(language, known):
    """A warm process. Unless it is `known`, txprof takes it for another program, and follows its frame pointers."""
    if language == "node" and not known:
        Path("other").write_bytes(Path("/usr/bin/node").read_bytes().replace(b"\0v8dbg_SmiTag\0", b"\0v8dbg_SmiTaX\0"))
        Path("other").chmod(0o755)
    command = java(3600, "-XX:+PreserveFramePointer") if language == "java" \
        else node(3600, program="/usr/bin/node" if known else "./other")
    with spawn(*command, stop=signal.SIGKILL) as target:
        target.stdout.readline()
        time.sleep(SECONDS)
        if language == "java" and not known:
            mapping = next(line.split() for line in Path(f"/proc/{target.pid}/maps").open() if "libjvm.so" in line)
            symbol = re.search(r"^(\w+) . \S+_vm_major_versionE$", run("nm", mapping[-1]).stdout, re.M)
            with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
                os.pwrite(memory.fileno(), b"\x63", int(mapping[0].split("-")[0], 16) + int(symbol[1], 16))
        yield target


def cost():
    """Each further EI sample, with the runtime's frames and with native ones only, from runs at 1 and 5 kHz"""
    def per_sample(target):
        def at(rate):
            with collect("ei", "--rate", rate, "--pid", target.pid):
                time.sleep(4)
            require_no_loss()
            return table("run").one(), table("ei.modules").total("samples")

        (slow, few), (fast, many) = at(1000), at(5000)
        return [(fast[column] - slow[column]) / (many - few) / 1000 for column in ("probes_cpu_ns", "collector_cpu_ns")]

    for language in ("java", "node"):
        for known in (True, False):
            with running(language, known) as target:
                rounds = interleaved(lambda: per_sample(target), rounds=3)
            for index, place in enumerate(("kernel", "collector")):
                show(f"{language}, {'named' if known else 'native'}, in the {place}",
                     (costs[index] for costs, in rounds), "us")


def attaching():
    """From the start of txprof until it collects from a running process"""
    def start(target):
        began = time.monotonic()
        with collect("ei", "--pid", target.pid):
            return time.monotonic() - began

    for language, command in (("java", java(3600)), ("node", node(3600))):
        with spawn(*command, stop=signal.SIGKILL) as target:
            target.stdout.readline()
            show(language, (start(target) for _ in range(5)), "s")


def main(names):
    benchmarks = {function.__name__: function for function in (java_shares, node_shares, cost, attaching)}
    if not set(names) <= set(benchmarks):
        sys.exit(f"the benchmarks are {', '.join(benchmarks)}")
    with scratch_folder() as folder, contextlib.chdir(folder):
        Path("Job.java").write_text(JAVA)
        Path("job.js").write_text(NODE)
        run("javac", "Job.java")
        for name in names or benchmarks:
            print(f"{name}: {benchmarks[name].__doc__}")
            benchmarks[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
