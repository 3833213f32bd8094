"""--budget: thinned sampling, and hooks that work in shifts. And what the probes say of their own cost."""

import contextlib
import re
import signal
import threading
import time
from pathlib import Path

import pytest

import servers
from clients import Redis
from harness import build, collect, record, report, spawn, table, wait_until
from operating import started, volumes, worker


def in_shifts(collector):
    return "shifts" in (collector.status()["thinned"] or "")


def await_shifts(collector, count):
    """Returns once so many shifts have begun and reached the tape."""
    def begun():
        return report("--dump", status=(0, 3)).count('"shifts.weight"') >= count

    wait_until(lambda: in_shifts(collector), "the hooks to rest")
    wait_until(begun, "the shifts")


@contextlib.contextmanager
def load(server, *command):
    with spawn("redis-benchmark", "-p", server.port, "-c", 4, "-n", 10 ** 9, "--csv", *command):
        yield


@contextlib.contextmanager
def held_up(collector):
    """Lets the collector run for only a moment in each fifth of a second, as on a machine that is full."""
    def stop_and_go():
        while not done.wait(0.002):
            collector.signal(signal.SIGSTOP)
            time.sleep(0.2)
            collector.signal(signal.SIGCONT)

    done, thread = threading.Event(), threading.Thread(target=stop_and_go)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_the_governor_lowers_the_rate_and_the_estimate_stays_right():
    with worker() as target, started("ei", "--pid", target.pid, "--rate", 4000, "--budget", "0.01%") as collector:
        target.begin("spin")
        wait_until(lambda: collector.status()["thinned"], "the governor to act")
        assert collector.status()["probes_cpu_ns"] is not None
        truth_ns = target.do("") + target.do("burn 500")
        collector.command("stop")
    rate = table("run.settings").one(name="ei.rate")
    assert rate["first"] == 4000 and rate["last"] <= 2000
    assert table("ei.programs").total("cpu_ns") == pytest.approx(truth_ns, rel=0.25)


def test_hooks_that_fit_the_budget_never_rest():
    with worker() as target, started("ma,rc", "--pid", target.pid, "--budget", "100%") as collector:
        target.do("calls 1000")
        wait_until(lambda: collector.status()["probes_cpu_ns"], "a tick")
        target.do("calls 1000")
        collector.command("stop")
    row = table("ma.summary").one(macro="getppid")
    assert (row["count"], row["estimated"]) == (2000, False)


def test_in_shifts_requests_stay_exact_and_macros_are_estimated_or_unknown(redis):
    """Where the kernel cannot show waits without the hooks on system calls, those never rest."""
    def gets():
        return int(re.search(rb"cmdstat_get:calls=(\d+)|$", client.ask("INFO", "commandstats"))[1] or 0)

    with Redis(redis.port) as client, \
            started("ei,ma,rc", "--pid", redis.pid, "--rate", 100, "--budget", "0.1%", "--buffer", "128M") as run:
        with load(redis, "get", "nothing"):
            if b"btf_trace_sched_exit_tp" not in Path("/sys/kernel/btf/vmlinux").read_bytes():
                wait_until(lambda: run.status()["thinned"], "the governor to act")
                assert not in_shifts(run)
                return
            await_shifts(run, 3)
        wait_until(lambda: b"connected_clients:1\r" in client.ask("INFO", "clients"), "the load to go")
        served = gets()
        run.command("stop")
    action = table("rc.actions").one(action="GET")
    assert (action["entries"] + action["left_out"], action["estimated"]) == (served, False)
    written = table("rc.detail", "--action", "GET").one(metric="bytes_written")
    assert written["entries"] < served and written["p50"] == 5
    assert table("ma.summary").one(macro="write")["estimated"]

    process = table("rc.entries", "--entry", "process").one()
    assert process["macros"] is None and process["cpu_ns"] > 0
    assert abs(table("rc.ledger").one()["gap_percent"]) < 20
    assert "GET" in table("ei.actions").column("action")
    assert "worked in short shifts" in report() and table("run").one()["lost"] == 0


def test_counts_are_exact_again_once_the_load_goes():
    with worker() as target, started("ma", "--pid", target.pid, "--budget", "2%") as collector:
        wait_until(lambda: target.do("calls 200000") and in_shifts(collector), "the hooks to rest")
        wait_until(lambda: not in_shifts(collector), "the rests to end")
        collector.command("switch")
        target.do("calls 1000")
        collector.command("stop")
    assert table("ma.summary", tapes=volumes()[1:]).one(macro="getppid")["count"] == 1000


def test_the_rests_end_although_the_collector_is_late_for_the_end_of_each_shift():
    """The rate of macros is measured only in shifts. That of the load must not stay in force."""
    def answers(resting):
        state = collector.status(status=(0, 1))
        return state["state"] == "collecting" and ("shifts" in (state["thinned"] or "")) == resting

    with worker() as target, started("ma", "--pid", target.pid, "--budget", "5%") as collector, held_up(collector):
        with worker() as bystander:
            bystander.begin(f"calls {10 ** 9}")
            wait_until(lambda: answers(resting=True), "the hooks to rest")
        wait_until(lambda: answers(resting=False), "the rests to end")


def test_sampled_entries_waits_stand_for_the_others_too():
    with servers.redis("--enable-debug-command", "yes") as server, collect("rc", "--pid", server.pid, "--sample", 4), \
            Redis(server.port) as client:
        for _ in range(100):
            client.ask("DEBUG", "SLEEP", "0.005")
    sleeps = table("rc.waits").one(place="in entries", macro="clock_nanosleep")
    assert sleeps["estimated"]
    assert sleeps["count"] == pytest.approx(table("rc.entries").total("weight", action="DEBUG"), rel=0.5)


def test_the_probes_cost_is_printed_beside_the_times_that_include_it():
    began = time.monotonic_ns()
    record("ea,rc", "--functions", "busy", "--", build("on_demand"), input="calls 500\nburn 1\n")
    run, process = table("run").one(), table("ea.entries").one()
    assert min(run["macro_probe_ns"], run["traced_probe_ns"], run["function_probe_ns"]) > 0
    assert 500 * run["traced_probe_ns"] < process["probes_ns"] < time.monotonic_ns() - began
    macros = table("rc.entries").one()["macros"]
    assert table("rc.actions").one()["probes_ns"] == pytest.approx(macros * run["macro_probe_ns"], rel=0.01)
    for name in ("ea.entries", "rc.actions"):
        assert "The probes added about" in report("--table", name)
