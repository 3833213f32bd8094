"""Chains lead from a slow request to a fault that is planted in another thread, process or host.

Each action gets 99 fast requests and one slow one, which is then its slowest 1%. A fault lasts three times as long as
a stall can.
"""

import contextlib
import json
import os
import shutil
import tempfile
import threading
import time
import uuid
from pathlib import Path

import psycopg2
import pytest

from clients import Http
from harness import (BUILD, TXPROF, Rows, await_idle, build, collect, collect_from, free_port, report, run, spawn,
                     table, wait_until)

FAULT_NS = 600e6


@contextlib.contextmanager
def server(name, *addresses, under=()):
    shutil.copy(build("waiting_server"), name)
    with spawn(*under, f"./{name}", *addresses) as process:
        assert process.stdout.readline() == "listening\n"
        yield process


def visit(client, path):
    for _ in range(99):
        client.get(path)


def chain(action, *arguments, **options):
    """The steps from the action to the root of its largest cause, leaving waits for a CPU aside."""
    steps = Rows(step for step in table("tail.chains", *arguments, **options).where(action=action)
                 if step["what"] != "ready")
    path = []
    while children := steps.where(parent_step=path[-1]["step"] if path else None):
        path.append(children[0])
    return Rows(path)


def sentence(action, *arguments, **options):
    return table("tail.summary", *arguments, **options).one(action=action)["sentence"]


@pytest.mark.parametrize("transport", ["tcp", "unix"])
def test_a_call_leads_to_the_callees_own_cause(transport):
    address = f"127.0.0.1:{free_port()}" if transport == "tcp" else "back.socket"
    with server("back", address) as back, server("front", "front.socket", address) as front, \
            Http("front.socket") as client, collect("ei,rc", "--pid", f"{front.pid},{back.pid}"):
        visit(client, "/upstream")
        client.get("/upstream?slow")
        await_idle(front.pid)

    call, sleep = chain("GET /upstream", "--pid", front.pid)
    assert (call["what"], call["other_program"], call["other_action"], call["function"]) == \
        ("call", "back", "GET /nap", "ask_upstream")
    assert sleep["what"] == "sleep" and "read_cache" in sleep["words"] and sleep["excess_ns"] > FAULT_NS / 2
    assert table("rc.calls").one(action="GET /upstream", callee_action="GET /nap")["calls"] == 100
    assert table("findings").where(topic="slow").column("program")[0] == "front"

    events = json.loads(report("--format", "trace"))["traceEvents"]
    starts, ends = ({event["id"]: event["pid"] for event in events if (event["ph"], event["name"]) == (phase, "called")}
                    for phase in "sf")
    assert [(starts[flow], ends[flow]) for flow in starts] == [(front.pid, back.pid)] * 100
    assert sum(event.get("args", {}).get("status") == "200" for event in events) == 200


def test_a_lock_leads_to_the_request_that_held_it():
    with server("shop", "socket") as shop, Http("socket") as client, Http("socket") as holder, \
            collect_from(shop, "ei,rc"):
        visit(client, "/locked")
        holder.send("/holder")
        assert shop.stdout.readline() == "held\n"
        client.get("/locked")
        holder.receive()

    lock, held, sleep = chain("GET /locked", "--action", "GET /locked")
    assert (lock["what"], lock["function"], held["other_action"]) == ("lock", "take_stock", "GET /holder")
    assert sleep["what"] == "sleep" and "rebuild_index" in sleep["words"]

    command = table("findings").one(topic="slow", action="GET /locked")["next"].split(": ")[1].split()
    story = report(*command[1:], tapes=[])
    assert all(word in story for word in ("take_stock", "GET /holder", "rebuild_index"))


def test_a_row_lock_leads_to_a_session_that_was_idle_in_its_transaction(postgresql):
    def session():
        return contextlib.closing(psycopg2.connect(host=str(postgresql.folder), port=postgresql.port, user="postgres"))

    def is_waiting():
        holding.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return holding.fetchone()[0]

    with session() as holder, session() as waiter:
        waiter.autocommit = True
        holding, waiting = holder.cursor(), waiter.cursor()
        waiting.execute("CREATE TABLE chained_stock AS SELECT 0 AS n")
        with collect_from(postgresql, "ei,rc"):
            holding.execute("UPDATE chained_stock SET n = 1")
            update = threading.Thread(target=waiting.execute, args=["UPDATE chained_stock SET n = n + 1"])
            update.start()
            wait_until(is_waiting, "the second update to wait for the first")
            time.sleep(FAULT_NS / 1e9)
            holder.commit()
            update.join()

    slowest = table("tail.slowest").where(action="UPDATE")[0]
    steps = table("request", "--request", slowest["entry"])
    assert steps.total("elapsed_ns", what="idle") > FAULT_NS / 2


def test_a_wait_for_a_cpu_names_a_program_outside_the_selection():
    on_one_cpu = ["taskset", "-c", max(os.sched_getaffinity(0))]
    shutil.copy("/bin/dash", "nightly-backup")
    with server("shop", "socket", under=on_one_cpu) as shop, Http("socket") as client, collect_from(shop, "ei,rc"):
        visit(client, "/work")
        with spawn(*on_one_cpu, "./nightly-backup", "-c", "echo; while :; do :; done") as neighbour:
            neighbour.stdout.readline()
            client.get("/work?slow")

    # The two share the CPU for the 100 ms that the request needs.
    slowest = max(table("rc.entries").where(action="GET /work"), key=lambda entry: entry["cpu_ns"])
    steps = table("request", "--request", slowest["entry"])
    assert steps.total("elapsed_ns", what="rival", other_program="nightly-backup") > 10e6


@pytest.fixture
def atlas():
    """A file on a disk, which the test's own folder may not be."""
    with tempfile.NamedTemporaryFile(dir=BUILD, prefix="atlas-") as file:
        file.write(os.urandom(32 << 20))
        file.flush()
        os.fsync(file.fileno())
        os.symlink(file.name, "atlas")
        yield


@pytest.mark.parametrize("options", [(), ("--light",)], ids=["calls", "light"])
def test_major_faults_are_named_with_the_function_that_took_them(atlas, options):
    with server("shop", "socket") as shop, Http("socket") as client, collect_from(shop, "ei,rc", *options):
        visit(client, "/atlas")
        client.get("/atlas?slow")

    slowest = max(table("rc.entries").where(action="GET /atlas"), key=lambda entry: entry["major_faults"])
    faults = table("request", "--request", slowest["entry"]).where(what="memory", function="scan_atlas")
    assert slowest["major_faults"] > 4000 and "major fault" in faults[0]["words"]
    assert faults.total("elapsed_ns") > slowest["blocked_ns"] / 2


@contextlib.contextmanager
def tenth_of_a_cpu():
    """Yields the file that takes a pid into a new cgroup with that quota, of whichever version has the controller."""
    old = run("findmnt", "-nft", "cgroup", "-O", "cpu", "-o", "TARGET", status=(0, 1)).stdout.strip()
    root = Path(old or run("findmnt", "-nft", "cgroup2", "-o", "TARGET").stdout.strip())
    folder = root / f"txprof-test-{uuid.uuid4().hex}"
    with contextlib.ExitStack() as undo:
        if not old and "cpu" not in (root / "cgroup.subtree_control").read_text().split():
            (root / "cgroup.subtree_control").write_text("+cpu")
            undo.callback((root / "cgroup.subtree_control").write_text, "-cpu")
        folder.mkdir()
        undo.callback(folder.rmdir)
        (folder / ("cpu.cfs_quota_us" if old else "cpu.max")).write_text("10000")
        yield folder / "cgroup.procs"


def test_a_cgroups_quota_is_told_from_a_rival():
    with tenth_of_a_cpu() as members, server("shop", "socket") as shop, Http("socket") as client, \
            collect_from(shop, "ei,rc"):
        visit(client, "/work")
        members.write_text(str(shop.pid))
        client.get("/work?slow")

    assert table("tail.chains").total("excess_ns", action="GET /work", what="throttled") > 300e6
    assert "throttled" in sentence("GET /work")


@contextlib.contextmanager
def collect_as_host(name, process):
    log = Path(f"{name}.log")
    with log.open("w") as stderr, \
            spawn("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name,
                  TXPROF, "run", "ei,rc", "--pid", process.pid, "-o", f"{name}.rta", stderr=stderr) as collector:
        wait_until(lambda: collector.poll() is not None or "collecting" in log.read_text(), "the collector to begin")
        yield
        await_idle(process.pid)
        collector.terminate()
        assert collector.wait() == 0, log.read_text()


def test_tapes_of_two_hosts_join_by_their_connection():
    apart = ["unshare", "--net"]
    with server("back", "0.0.0.0:80", under=apart) as back, \
            server("front", "socket", "10.9.0.2:80", under=apart) as front, Http("socket") as client:
        run("ip", "link", "add", "wire", "netns", front.pid, "type", "veth", "peer", "name", "wire", "netns", back.pid)
        for process, address in (front, "10.9.0.1/24"), (back, "10.9.0.2/24"):
            run("nsenter", "--net", "-t", process.pid, "ip", "-batch", "-",
                input=f"address add {address} dev wire\nlink set wire up\n")
        client.get("/upstream")
        with collect_as_host("web1", front), collect_as_host("db1", back):
            visit(client, "/upstream")
            client.get("/upstream?slow")

    assert "waiting for 10.9.0.2:80" in sentence("GET /upstream", tapes=["web1.rta"])
    joined = sentence("GET /upstream", tapes=["web1.rta", "db1.rta"])
    assert "back's GET /nap on db1" in joined and "read_cache" in joined
