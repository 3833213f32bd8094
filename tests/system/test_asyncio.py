"""Work after an await, and in a pool, goes to its own request while an event loop has several under way."""

import collections
import concurrent.futures
import contextlib
import signal

import pytest

from harness import WORKLOADS, collect_from, connect, folded_stacks, free_port, report, spawn, table
from test_interpreters import BUILDS

BURNERS = {"direct": "GET /direct", "after": "GET /after", "pool_job": "GET /pool", "child_job": "GET /child"}
PATHS = ("direct", "after", "pool", "child", "cheap")
REQUESTS = 100
SHOP = WORKLOADS / "async_shop.py"
PYTHONS = [name for name in BUILDS if name.startswith("python")] + ["uvloop"]


def send(port, path, count):
    with connect(port) as client:
        for number in range(count):
            query = f"?{number}" if path == "child" else ""
            client.sendall(f"GET /{path}{query} HTTP/1.1\r\n\r\n".encode())
            assert client.recv(4096).endswith(b"ok")


def burning_samples(*arguments):
    """By the action whose function burns."""
    counts = collections.Counter()
    for frames, samples in folded_stacks(*arguments):
        for name in {frame.split(".")[-1] for frame in frames} & set(BURNERS) if "burn" in frames else ():
            counts[BURNERS[name]] += samples
    return counts


@contextlib.contextmanager
def collecting(name, *options):
    port = free_port()
    with spawn(BUILDS.get(name, BUILDS["python"])[1], SHOP, port, name, stop=signal.SIGKILL) as server:
        server.stdout.readline()
        send(port, "cheap", 5)
        with collect_from(server, "ei,rc", *options), concurrent.futures.ThreadPoolExecutor(len(PATHS)) as clients:
            yield port, clients


@pytest.mark.parametrize("name", PYTHONS)
def test_a_busy_loops_work_goes_to_the_request_whose_task_did_it(name):
    with collecting(name) as (port, clients):
        list(clients.map(lambda path: send(port, path, REQUESTS), PATHS))
    assert {row["action"]: row["entries"] for row in table("rc.actions").where(kind="request")} \
        == {f"GET /{path}": REQUESTS for path in PATHS}
    everything, right, wrong = burning_samples(), collections.Counter(), 0
    for path in PATHS:
        charged = burning_samples("--action", f"GET /{path}")
        right[f"GET /{path}"] = charged.pop(f"GET /{path}", 0)
        wrong += charged.total()
    assert wrong <= 0.1 * everything.total()
    # A worker that finds its next job waiting is woken by nobody, so that job is not placed.
    for action, least in {"GET /direct": 0.7, "GET /after": 0.7, "GET /child": 0.7, "GET /pool": 0.2}.items():
        assert right[action] >= least * everything[action] > 0


@pytest.mark.parametrize("at_once, options", [(1, []), (3, ["--light"])], ids=["alone", "together"])
@pytest.mark.parametrize("name", PYTHONS)
def test_the_line_that_awaited_is_named(name, at_once, options):
    with collecting(name, *options) as (port, clients):
        send(port, "direct", 9)
        for path in ("nap", "locked"):
            list(clients.map(send, [port] * at_once, [path] * at_once, [4] * at_once))
    lines = SHOP.read_text().splitlines()
    for path, words in {"nap": "waiting for a timer", "locked": "acquire"}.items():
        line = next(number for number, text in enumerate(lines, 1) if text.endswith(f"line: {path}"))
        timelines = [" ".join(report("--request", entry).split())
                     for entry in table("rc.entries").where(action=f"GET /{path}").column("entry")]
        assert sum(f"{words} in {path} (async_shop.py:{line})" in text for text in timelines) >= len(timelines) / 2 > 0
