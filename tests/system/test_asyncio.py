"""Work after an await, and in a pool, goes to its own request while an event loop has several under way."""

import collections
import concurrent.futures
import signal

import pytest

from harness import WORKLOADS, collect_from, connect, folded_stacks, free_port, spawn, table
from test_interpreters import BUILDS

BURNERS = {"direct": "GET /direct", "after": "GET /after", "pool_job": "GET /pool"}
PATHS = ("direct", "after", "pool", "cheap")
REQUESTS = 100


def send(port, path, count):
    with connect(port) as client:
        for _ in range(count):
            client.sendall(f"GET /{path} HTTP/1.1\r\n\r\n".encode())
            assert client.recv(4096).endswith(b"ok")


def burning_samples(*arguments):
    """By the action whose function burns."""
    counts = collections.Counter()
    for frames, samples in folded_stacks(*arguments):
        for name in {frame.split(".")[-1] for frame in frames} & set(BURNERS) if "burn" in frames else ():
            counts[BURNERS[name]] += samples
    return counts


@pytest.mark.parametrize("name", [name for name in BUILDS if name.startswith("python")])
def test_a_busy_loops_work_goes_to_the_request_whose_task_did_it(name):
    port = free_port()
    with spawn(BUILDS[name][1], WORKLOADS / "async_shop.py", port, stop=signal.SIGKILL) as server:
        server.stdout.readline()
        send(port, "cheap", 5)
        with collect_from(server, "ei,rc"), concurrent.futures.ThreadPoolExecutor(len(PATHS)) as clients:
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
    for action, least in {"GET /direct": 0.7, "GET /after": 0.7, "GET /pool": 0.2}.items():
        assert right[action] >= least * everything[action] > 0
