"""Requests are the same whichever hooks see them, and however a server moves its bytes."""

import contextlib
import ctypes
import os
import re
import resource
import select
import socket
import statistics
import time
from pathlib import Path

import pytest

import servers
from clients import Http, Redis
from harness import (IS_EMULATED, TXPROF, await_idle, build, collect, collect_from, connect, memory_bytes, paused,
                     report, run, spawn, table, wait_until)

KERNEL_TYPES = Path("/sys/kernel/btf/vmlinux").read_bytes()
MODES = pytest.mark.parametrize("mode", [(), ("--light",)], ids=["full", "light"])
PIDFD_GETFD = 438
REQUESTS = 30


@MODES
@pytest.mark.parametrize("way", ["plain", "messages", "splice", "multipath", "uring", "uring-buffers"])
def test_every_way_to_move_bytes_gives_the_clients_requests_and_the_planted_times(way, mode):
    Path("body").write_text("done")
    with spawn(build("byte_mover", "-luring"), way) as server:
        port, waited = int(server.stdout.readline()), []
        link = socket.socket(proto=socket.IPPROTO_MPTCP if way == "multipath" else 0)
        link.connect(("127.0.0.1", port))
        with collect("rc", "--pid", server.pid, "--entry", "request", *mode), Http(link) as client:
            for _ in range(REQUESTS):
                began = time.monotonic_ns()
                assert client.get("/planted") == b"done"
                waited.append(time.monotonic_ns() - began)
                time.sleep(0.002)
            await_idle(server.pid)
        truth_ns = int(server.stdout.readline()) / REQUESTS
    rows = table("rc.entries")
    if way.startswith("uring") and b"btf_trace_sock_recv_length" not in KERNEL_TYPES:
        assert not rows and "io_uring" in report()
        return
    assert [(row["action"], row["status"], row["marks"]) for row in rows] == [("GET /planted", "200", None)] * REQUESTS
    assert statistics.median(row["elapsed_ns"] / ns for row, ns in zip(rows, waited)) <= 1
    assert min(rows.column("elapsed_ns")) >= 5e6
    written = None if mode else len("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ndone")
    assert set(rows.column("bytes_written")) == {written}
    sleeps = table("rc.waits").one(place="in entries", macro="clock_nanosleep", function="main")["count"]
    if not IS_EMULATED:
        assert statistics.median(rows.column("cpu_ns")) == pytest.approx(truth_ns, rel=0.25)
        assert 2.9e6 <= statistics.median(rows.column("blocked_ns")) <= 4e6 and sleeps == REQUESTS


def test_light_hooks_no_system_call_and_leaves_their_counts_null(redis):
    with collect_from(redis, "ei,rc", "--light") as collector, Redis(redis.port) as client:
        client.ask("PING")
        links = run("grep", "-rs", "tp_name", f"/proc/{collector.pid}/fdinfo", status=(0, 2)).stdout
    falls_back = b"btf_trace_sched_exit_tp" not in KERNEL_TYPES
    assert "sched_switch" in links or falls_back
    assert ("sys_enter" in links or "sys_exit" in links) <= falls_back == ("falls back" in report())
    for row in table("rc.entries"):
        assert [row[name] for name in ("macros", "finds", "bytes_read", "small_frames")] == [None] * 4 and row["cpu_ns"]
    assert table("rc.entries").column("kind") == ["request", "process"]


@pytest.mark.parametrize("analyses", ["ma,rc", "ea"])
def test_light_is_refused_beside_an_analysis_of_system_calls(analyses):
    assert "--light" in run(TXPROF, "run", analyses, "--light", "--", "true", status=2).stderr


@MODES
def test_a_unix_sockets_arrival_is_never_that_of_an_earlier_connection(redis, mode):
    waited = []
    with collect_from(redis, "rc", "--action", "PING", *mode):
        for _ in range(40):
            time.sleep(0.01)
            began = time.monotonic_ns()
            with Redis(redis.unix_socket) as client:
                client.ask("PING")
                waited.append((began, time.monotonic_ns()))
    rows = sorted(table("rc.entries"), key=lambda row: row["seconds"])
    assert len(rows) == 40
    assert [row for row, (began, ended) in zip(rows, waited) if (row["queued_ns"] or 0) > ended - began] == []


def test_a_collector_that_cannot_keep_up_takes_fewer_connections_whole(redis):
    with collect("rc", "--pid", redis.pid, "--entry", "request", "--light", "--buffer", "64K") as collector, \
            spawn("redis-benchmark", "-p", redis.port, "-c", 256, "-n", 10 ** 9, "--csv", "get", "key"):
        def sampled():
            for _ in range(10):
                with paused(collector):
                    time.sleep(0.03)
                time.sleep(0.02)
            return [row for row in table("rc.entries", "--action", "GET", status=(0, 3)) if row["weight"] > 1]

        rows = wait_until(sampled, "connections to be sampled")
    assert {row["weight"] for row in rows} <= {2 ** power for power in range(11)}
    assert table("rc.actions").one(action="GET")["estimated"] and "some of the connections" in report()


@contextlib.contextmanager
def bell_of(collector):
    """A copy of the descriptor by which the kernel side wakes it: the epoll set that waits for a BPF map's edges."""
    def is_bell(info):
        return any(int(events, 16) & select.EPOLLET and "bpf-map" in os.readlink(f"/proc/{collector.pid}/fd/{member}")
                   for member, events in re.findall(r"tfd: +(\d+) events: +(\w+)", info.read_text()))

    number, = (int(info.name) for info in Path(f"/proc/{collector.pid}/fdinfo").iterdir() if is_bell(info))
    with open(os.pidfd_open(collector.pid)) as process, \
            select.epoll.fromfd(ctypes.CDLL(None).syscall(PIDFD_GETFD, process.fileno(), number, 0)) as bell:
        yield bell


def test_the_first_unix_socket_wakes_the_collector_to_attach_its_hooks(redis):
    def has_rung():
        return select.select([bell], [], [], 0)[0]

    with collect_from(redis, "rc") as collector, paused(collector), bell_of(collector) as bell:
        with Redis(redis.port) as client:
            client.ask("PING")
        assert not has_rung()
        with Redis(redis.unix_socket) as client:
            client.ask("PING")
        wait_until(has_rung, "the kernel side to call for the collector")
    assert len(table("rc.entries").where(action="PING")) == 2


def test_the_collectors_memory_is_bounded_with_many_connections():
    """Fifty thousand must fit in 150 MB. This opens a fifth of them, each with a request half sent."""
    half, limits = 5000, resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    with servers.redis("--maxclients", 2 * half + 10) as server, contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        with collect_from(server, "rc", "--entry", "request") as collector:
            def heap_bytes_after_more(command):
                for _ in range(half):
                    stack.enter_context(connect(server.unix_socket)).sendall(b"*2\r\n$3\r\nGET\r\n")
                with Redis(server.unix_socket) as last:
                    last.ask(command)
                wait_until(lambda: f'"{command}"' in report("--dump", status=(0, 3)), "the collector to catch up")
                return memory_bytes(collector.pid, "RssAnon")

            first, second = heap_bytes_after_more("PING"), heap_bytes_after_more("DBSIZE")
    assert len(table("rc.entries").where(unfinished=True)) == 2 * half
    assert first + (second - first) * 9 < 110e6, "the ring and the program itself take the rest"
