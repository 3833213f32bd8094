"""runtime_cost.py [NAME...]: what a sample with a runtime's frames costs beside a native one, and attaching.

A sample's cost is that of a run's third second, which leaves out starting and most naming. The native one is of the
same job, in a copy of the runtime that txprof cannot recognise. Run it as root on a quiet machine.
"""

import contextlib
import json
import os
import re
import signal
import statistics
import sys
import time
from pathlib import Path

import runtime_jobs as jobs
from measure import build, interleaved, require_no_loss, show, txprof

from harness import report, run, scratch_folder, spawn, table

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
RATE = 4000
FOREVER = 3600
WARMING = {"java": 8, "node": 1}  # seconds
JOBS = {
    "python": lambda: jobs.python(FOREVER), "python+50": lambda: jobs.python(FOREVER, 50),
    "php": lambda: jobs.php(FOREVER), "php+50": lambda: jobs.php(FOREVER, 50),
    "ruby": lambda: jobs.ruby(FOREVER), "ruby+50": lambda: jobs.ruby(FOREVER, 50),
    "java": lambda: jobs.java(FOREVER, "-XX:+PreserveFramePointer"),  # or its native stacks would end at once
    "node": lambda: jobs.node(FOREVER),
}


def disguised(command):
    """The loader finds symbols without the names of sections, and txprof does not."""
    libraries = re.findall(r"=> (\S+/lib(?:ruby|node|python)\S+)", run("ldd", command[0]).stdout)
    for path in map(Path, (command[0], *libraries)):
        Path(path.name).write_bytes(path.read_bytes().replace(b".dynstr\0", b".dynstX\0"))
        Path(path.name).chmod(0o755)
    return "env", f"LD_LIBRARY_PATH={Path.cwd()}", Path(Path(command[0]).name).absolute(), *command[1:]


def disguise_hotspot(pid):
    """Java finds its files by that of libjvm.so, so that is not copied, but given a version that does not exist."""
    mapping = next(line.split() for line in Path(f"/proc/{pid}/maps").open() if "libjvm.so" in line)
    symbol = re.search(r"^(\w+) . \S+_vm_major_versionE$", run("nm", mapping[-1]).stdout, re.M)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), b"\x63", int(mapping[0].split("-")[0], 16) + int(symbol[1], 16))


@contextlib.contextmanager
def stopped_job(language, command, named):
    with spawn(*(command if named or language == "java" else disguised(command)), stop=signal.SIGKILL) as job:
        assert job.stdout.readline() == "\n"
        time.sleep(WARMING.get(language, 0))
        if language == "java" and not named:
            disguise_hotspot(job.pid)
        job.send_signal(signal.SIGSTOP)
        yield job


def profile(job, language, named, *options):
    job.send_signal(signal.SIGCONT)
    cost = txprof("ei", "--pid", job.pid, "--buffer", "64M", *options)
    job.send_signal(signal.SIGSTOP)
    require_no_loss()
    assert bool(table("ei.functions").where(module=f"[{language}]")) == named
    return cost


def per_sample(job, language, named):
    """Microseconds in the hook, and in the collector."""
    profile(job, language, named, "--rate", RATE, "-t", "3.3s")
    records = [json.loads(line) for line in report("--dump").splitlines()]
    tick = [record for record in records if record["type"] == "tick"][2]
    samples = sum(record["type"] == "sample" and 0 <= tick["time"] - record["time"] < tick["span_ns"]
                  for record in records)
    return [tick[column] / samples / 1000 for column in ("probes_cpu_ns", "collector_cpu_ns")]


def interrupt_cost():
    """Microseconds that the timer takes from a spinning thread for each sample, apart from the hook."""
    def sampled():
        lost_ns = int(txprof("ei", "--rate", RATE, "--", build("gaps"), 1).output)
        return lost_ns - table("run").one()["probes_cpu_ns"], table("ei.modules").total("samples")

    pairs = interleaved(sampled, lambda: int(run(build("gaps"), 1).stdout), rounds=ROUNDS)
    costs = [(lost_ns - usual_ns) / samples / 1000 for (lost_ns, samples), usual_ns in pairs]
    show("the timer's interrupt, for any sample", costs, "us", 2)
    return statistics.median(costs)


def measure(name, interrupt):
    language, command = name.partition("+")[0], JOBS[name]()
    with stopped_job(language, command, True) as named, stopped_job(language, command, False) as native:
        pairs = interleaved(lambda: per_sample(named, language, True), lambda: per_sample(native, language, False),
                            rounds=ROUNDS)
        for index, place in enumerate(("hook", "collector")):
            show(f"in the {place}", (ours[index] for ours, _ in pairs), "us", 2)
            show("  native", (plain[index] for _, plain in pairs), "us", 2)
            show("  against native", (ours[index] / plain[index] for ours, plain in pairs), "x", 2)
        for what, shared in ("both", 0), ("with the interrupt", interrupt):
            show(f"{what}, against native",
                 ((shared + sum(ours)) / (shared + sum(plain)) for ours, plain in pairs), "x")
        show("from start to exit of a run of 0.1 s, with names",
             (profile(named, language, True, "-t", "100ms").seconds for _ in range(3)), "s", 2)


def main(names):
    if not set(names) <= set(JOBS):
        sys.exit(f"the benchmarks are {', '.join(JOBS)}")
    with scratch_folder() as folder, contextlib.chdir(folder):
        interrupt = interrupt_cost()
    for name in names or JOBS:
        print(name, flush=True)
        with scratch_folder() as folder, contextlib.chdir(folder):
            measure(name, interrupt)


if __name__ == "__main__":
    main(sys.argv[1:])
