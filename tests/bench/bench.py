"""bench.py [NAME...]: measures txprof beside its peers. Run it as root on a quiet machine.

BENCH_ROUNDS sets the number of rounds.
"""

import contextlib
import functools
import os
import re
import resource
import shutil
import sys
import time
from pathlib import Path

from measure import HERE, Cost, build, interleaved, require_no_loss, show, txprof
from windows import collecting, throughput_kept

import servers
from clients import Redis
from harness import (BUILD, TAPE, TXPROF, TXREPORT, ask, await_idle, collect, memory_bytes, paused, run,
                     scratch_folder, spawn, table, wait_until)

PYTHON_JOB = """
import difflib, pprint, time, zlib
words = [str(number ** 3) for number in range(1500)]
while time.process_time() < 4:
    text = pprint.pformat({word: [len(word), word[::-1]] for word in words})
    zlib.compress(text.encode()), difflib.get_close_matches("123456", words)
print(time.process_time())
"""
PYTHON = ["/usr/bin/python3", "-c", PYTHON_JOB]


def ei():
    """EI at 1 kHz on 4 s of python3, against perf record -z --call-graph dwarf and perf report"""
    def measured(recording, reporting, path):
        return {"record": recording.cpu - float(recording.output), "report": reporting.cpu,
                "size": os.path.getsize(path)}

    def perf():
        recording = Cost("perf", "record", "-qz", "-o", "perf.data", "-e", "cpu-clock", "-F", 1000,
                         "--call-graph", "dwarf", *PYTHON)
        return measured(recording, Cost("perf", "report", "-i", "perf.data", "--stdio"), "perf.data")

    def ours():
        return measured(txprof("ei", "--", *PYTHON), Cost(TXREPORT, TAPE), TAPE)

    pairs = interleaved(ours, perf)
    samples = table("ei.modules").total("samples")
    for side, name in enumerate(["txprof", "perf"]):
        show(f"{name}: CPU to record", (pair[side]["record"] for pair in pairs), "s")
        show(f"{name}: CPU to report", (pair[side]["report"] for pair in pairs), "s")
        show(f"{name}: file", (pair[side]["size"] / samples for pair in pairs), "B/sample")
    show("CPU for both, against perf",
         ((a["record"] + a["report"]) / (b["record"] + b["report"]) for a, b in pairs), "x", 2)
    show("report, against perf", (a["report"] / b["report"] for a, b in pairs), "x", 2)
    show("file, against perf", (a["size"] / b["size"] for a, b in pairs), "x", 2)


def samples():
    """The collector's CPU for each further EI sample of python3, from runs at 1 and 10 kHz"""
    def at(rate):
        txprof("ei", "--rate", rate, "--", *PYTHON)
        require_no_loss()
        return table("run").one()["collector_cpu_ns"], table("ei.modules").total("samples")

    pairs = interleaved(lambda: at(1000), lambda: at(10000), rounds=5)
    costs = [(many[0] - few[0]) / (many[1] - few[1]) / 1000 for few, many in pairs]
    show("a sample", costs, "us")
    show("so 128 busy CPUs at 100 Hz would take", (cost * 12800 / 1e4 for cost in costs), "% of a CPU")


def ns_per_call(count, *launcher):
    return float(run(*launcher, build("calls"), count).stdout)


def under_txprof(count, analyses):
    ns = ns_per_call(count, TXPROF, "run", analyses, "--force", "-o", TAPE, "--")
    require_no_loss()
    return ns


def under_syscount(count):
    mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing"
    with spawn("sh", "-c", f"read go; exec {build('calls')} {count}") as target, \
            spawn("unshare", "-m", "sh", "-c", f"{mount}; exec stdbuf -oL syscount -p {target.pid}") as syscount:
        assert "Tracing" in syscount.stdout.readline()
        return float(target.communicate("\n")[0])


def ma():
    """Time added to a system call by MA with call sites, by syscount, and by an almost empty BPF hook"""
    count = 2000000
    rounds = interleaved(lambda: ns_per_call(count), lambda: under_txprof(count, "ma"), lambda: under_syscount(count),
                         lambda: ns_per_call(count, BUILD / "bench/empty-hook", "sys_enter"),
                         lambda: under_txprof(count, "rc"))
    show("a bare call", (bare for bare, *_ in rounds), "ns")
    added = [[ns - bare for ns in others] for bare, *others in rounds]
    for index, name in enumerate(["MA", "syscount", "the empty hook", "RC"]):
        show(f"{name} adds", (row[index] for row in added), "ns")
    show("MA against syscount", (row[0] / row[1] for row in added), "x", 2)
    show("MA against the empty hook", (row[0] / row[2] for row in added), "x", 2)


def ea():
    """Time for a traced system call, with its call site, under EA and under strace -k"""
    pairs = interleaved(lambda: under_txprof(10000, "ea"), lambda: ns_per_call(1000, "strace", "-ko", "/dev/null"))
    show("EA", (ours for ours, _ in pairs), "ns")
    show("strace -k", (peer for _, peer in pairs), "ns")
    show("EA is faster by", (peer / ours for ours, peer in pairs), "x")


def bystanders():
    """Time added to a system call of a process that is not selected"""
    def beside(*arguments):
        with spawn("sleep", 600) as target, collect(*arguments, "--pid", target.pid):
            return ns_per_call(2000000)

    rounds = interleaved(lambda: ns_per_call(2000000), lambda: beside("ei,rc", "--light"),
                         lambda: beside("ei,ma,rc"))
    show("by ei,rc --light", (row[1] - row[0] for row in rounds), "ns", 2)
    show("by ei,ma,rc", (row[2] - row[0] for row in rounds), "ns", 2)


@contextlib.contextmanager
def loaded_redis(lean=False):
    """Gives its pid, and the count of what it has served. With `lean`, it has a CPU to itself and is the bottleneck."""
    def served():
        return int(re.search(rb"total_commands_processed:(\d+)", control.ask("INFO", "stats"))[1])

    cpus = os.sched_getaffinity(0)
    with servers.redis() as server, Redis(server.port) as control:
        if lean:
            os.sched_setaffinity(server.pid, {min(cpus)}), os.sched_setaffinity(0, cpus - {min(cpus)})
        client = [build("lean_client"), server.port] if lean else \
            ["redis-benchmark", "-p", server.port, "--csv", "-c", 50, "-n", 10 ** 9, "-t", "get"]
        with spawn(*client):
            yield server.pid, served
        os.sched_setaffinity(0, cpus)


@contextlib.contextmanager
def loaded_nginx():
    """Each request adds one line, always of the same length, to its log."""
    with servers.nginx() as server, spawn("wrk", "-t", 1, "-c", 50, "-d", "1h", f"http://127.0.0.1:{server.port}/"):
        log = server.folder / "access.log"
        wait_until(lambda: log.stat().st_size, "a request")
        with log.open() as lines:
            length = len(lines.readline())
        yield server.pid, lambda: log.stat().st_size / length


def rc():
    """Throughput kept with RC on every request, 50 clients. BENCH_OTHER names another txprof to set beside it"""
    for name, lean in [("redis under redis-benchmark", False), ("redis as the bottleneck", True)]:
        with loaded_redis(lean) as (pid, served):
            conditions = {"nothing": contextlib.nullcontext,
                          "rc": functools.partial(collecting, TXPROF, "rc", "--pid", pid),
                          "rc --light": functools.partial(collecting, TXPROF, "rc", "--light", "--pid", pid)}
            if other := os.environ.get("BENCH_OTHER"):
                conditions["the other's rc"] = functools.partial(collecting, other, "rc", "--pid", pid)
            throughput_kept(name, served, conditions, compared=other and ("rc", "the other's rc"))


def tail():
    """The times that 50 clients see of a saturated redis under RC. BENCH_OTHER names another txprof to set beside it"""
    shares = (50, 99, 99.9)

    def percentiles(program):
        with collecting(program, "rc", "--pid", server.pid) if program else contextlib.nullcontext():
            output = run("redis-benchmark", "-p", server.port, "-c", 50, "-n", 150000, "-t", "get").stdout
        steps = re.findall(r"([\d.]+)% <= ([\d.]+) milliseconds", output)
        return [next(float(ms) for reached, ms in steps if float(reached) >= share) for share in shares]

    programs = {"nothing": None, "rc": TXPROF}
    if other := os.environ.get("BENCH_OTHER"):
        programs["the other's rc"] = other
    with servers.redis() as server:
        rounds = interleaved(*(functools.partial(percentiles, program) for program in programs.values()))
    for name, results in zip(programs, zip(*rounds)):
        for share, times in zip(shares, zip(*results)):
            show(f"under {name}, p{share}", times, "ms", 2)


def connections(processes=5, each=10000):
    """The collector's peak memory for 50,000 connections, each with a request half sent"""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with contextlib.ExitStack() as stack:
        targets = [stack.enter_context(servers.redis("--maxclients", each + 10)) for _ in range(processes)]
        with collect("rc", "--entry", "request", "--pid", ",".join(str(one.pid) for one in targets)) as collector:
            for target in targets:
                client = stack.enter_context(spawn(sys.executable, HERE / "half_sent.py", target.unix_socket, each))
                assert client.stdout.readline() == "sent\n"
                await_idle(target.pid)
            await_idle(collector.pid)
            peak = memory_bytes(collector.pid, "VmHWM")
    require_no_loss()
    show("open requests on the tape", [len(table("rc.entries").where(unfinished=True))], "", 6)
    show("peak memory, with the ring", [peak / 2 ** 20], "MiB")


def light():
    """Throughput that nginx keeps under wrk, with ei,rc --light at 100 Hz"""
    with loaded_nginx() as (pid, served):
        throughput_kept("nginx", served, {"ei,rc --light": functools.partial(
            collecting, TXPROF, "ei,rc", "--light", "--rate", 100, "--pid", pid)})


def budget():
    """Throughput kept under ei,ma,rc --budget 2%, once the governor has seen the load"""
    with loaded_redis() as (pid, served):
        throughput_kept("redis", served, {"the budget": functools.partial(
            collecting, TXPROF, "ei,ma,rc", "--budget", "2%", "--pid", pid)}, settle=2.2)


def rates():
    """The highest rates that the collector sustains with no loss"""
    def traced_whole(rate):
        ns = float(txprof("ea", "--", build("calls"), 3 * rate, rate).output)
        return None if table("run").one()["lost"] else 1e9 / ns

    def highest():
        best = 0
        for rate in range(50000, 10 ** 7, 50000):
            reached = traced_whole(rate)
            best = max(best, reached or 0)
            if not reached or reached < 0.9 * rate:
                break
        return best

    def backlog(count=300000):
        """No workload here outruns the collector, so it is stopped while one fills a large ring."""
        with spawn("sh", "-c", f"read go; {build('requests')} {count}; read end") as target, \
                collect("rc", "--pid", target.pid, "--buffer", "512M") as collector:
            with paused(collector):
                ask(target)
            began = time.monotonic()
            await_idle(collector.pid)
            seconds = time.monotonic() - began
        require_no_loss()
        return count / seconds

    show("EA: calls traced for 3 s, in steps of 50,000", (rate for rate, in interleaved(highest, rounds=3)), "a second")
    show("RC: requests taken from a backlog", (rate for rate, in interleaved(backlog, rounds=5)), "a second")


def pr():
    """One pass of PR over 1 GiB of small pages, every other one of them in use"""
    def one_pass():
        with spawn(build("gibibyte")) as target:
            txprof("pr", "--pid", target.pid, "--range", f"{target.stdout.readline().strip()}+1G", "-t", 1)
        return max(table("pr.passes"), key=lambda row: row["passes"])["ns_per_gib"] / 1e6

    show("a pass", (ms for ms, in interleaved(one_pass)), "ms")


def start():
    """From start to exit, profiling true"""
    pairs = interleaved(lambda: txprof("ei", "--", "true").seconds,
                        lambda: txprof("ei,ea,ma,rc,pr", "--", "true").seconds,
                        lambda: Cost("perf", "record", "-q", "-e", "cpu-clock", "true").seconds)
    for index, name in enumerate(["txprof run ei", "txprof run with all five", "perf record"]):
        show(name, (pair[index] for pair in pairs), "s", 2)


def libraries():
    """The collector's CPU for RC, from start to exit, on a process that loads 500 libraries"""
    run("gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", "plugin.so", input="void plugin_entry(void) {}")
    paths = [shutil.copy("plugin.so", f"./plugin{number}.so") for number in range(500)]
    loader = ["/usr/bin/python3", "-c", "import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:]))", *paths]
    pairs = interleaved(lambda: txprof("rc", "--", *loader).cpu - Cost(*loader).cpu,
                        lambda: txprof("rc", "--", "true").cpu, rounds=5)
    show("with them", (loaded for loaded, _ in pairs), "s", 2)
    show("for true, which loads none", (bare for _, bare in pairs), "s", 2)


def scale():
    """RC and EI on one thread that serves requests as fast as it can, and the whole text report of each tape"""
    for count in (10 ** 6, 10 ** 7):
        rate = float(txprof("ei,rc", "--", build("requests"), count).output)
        collected = table("run").one()
        records = table("run.volumes").total("events")
        reports = [Cost("time", "-o", "peak", "-f", "%M", TXREPORT, TAPE) for _ in range(5)]
        show(f"{count:,} requests: served", [rate], "a second")
        show("  lost", [collected["lost"]], "records")
        show("  the collector's CPU", [collected["collector_cpu_ns"] / records], "ns/record")
        show("  tape", [os.path.getsize(TAPE) / records], "B/record")
        show("  txreport", (records / report.seconds / 1e6 for report in reports), "M records/s")
        show("  its memory", [int(Path("peak").read_text()) / 1024], "MiB")


BENCHMARKS = {function.__name__: function for function in
              (ei, samples, ma, ea, bystanders, rc, tail, connections, light, budget, rates, pr, start, libraries,
               scale)}


def main(names):
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"the benchmarks are: {' '.join(BENCHMARKS)}")
    for variable in ("SUDO_UID", "SUDO_GID"):
        os.environ.pop(variable, None)
    os.environ["PATH"] += ":/usr/sbin"
    for name in names or BENCHMARKS:
        print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
        with scratch_folder() as folder, contextlib.chdir(folder):
            BENCHMARKS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
