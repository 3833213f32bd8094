"""--port, --follow and `txprof why`. Each test runs in pid and network namespaces of its own, where they can select
nothing but what it started."""

import contextlib
import os
import re
import sys
from pathlib import Path

from harness import TXPROF, WORKLOADS, collect, connect, record, run, spawn, table, wait_until


def isolated(test):
    def outside():
        program = f"import test_why; test_why.{test.__name__}.inside()"
        run("unshare", "--pid", "--net", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
            'ip link set lo up && "$@"', "sh", sys.executable, "-B", "-c", program,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)})

    outside.inside = test
    return outside


@contextlib.contextmanager
def tier(*arguments, before=()):
    with spawn(*before, sys.executable, WORKLOADS / "tier.py", *arguments) as server:
        assert server.stdout.readline() == "ready\n"
        yield server


@contextlib.contextmanager
def contained_tier(number, *arguments):
    """In a network namespace of its own, at 10.9.NUMBER.2."""
    with tier(*arguments, before=("unshare", "--net")) as server:
        run("sh", "-ec", f"""
            ip link add out{number} type veth peer name in netns {server.pid}
            ip address add 10.9.{number}.1/24 dev out{number}; ip link set out{number} up
            nsenter -t {server.pid} -n sh -ec 'ip address add 10.9.{number}.2/24 dev in; ip link set in up'""")
        yield server


def get(link, path="/page"):
    link.sendall(f"GET {path} HTTP/1.1\r\n\r\n".encode())
    return link.recv(1000).partition(b"\r\n\r\n")[2].decode()


def requests(**options):
    return {row["action"]: row["entries"] for row in table("rc.actions", **options).where(kind="request")}


def followed(collector):
    return {int(pid) for pid in re.findall(r"following .* \(pid (\d+)\)", collector.log.read_text())}


@isolated
def test_open_connections_are_followed_through_every_tier_and_no_further():
    with contained_tier(1, "store", "0.0.0.0:83") as store, tier("decoy", "0.0.0.0:83"), \
            tier("app", "app.socket", "pooled", "10.9.1.2:83") as app, \
            tier("front", "127.0.0.1:81", "pooled", "app.socket"), \
            tier("client", "127.0.0.1:80", "pooled", "127.0.0.1:81"), connect(80) as link, connect(83) as decoy:
        assert get(link) == "client front app store"
        with collect("rc", "--port", 81, "--follow") as collector:
            wait_until(lambda: len(followed(collector)) == 2, "both tiers to be followed")
            for _ in range(20):
                get(link), get(decoy)
        assert followed(collector) == {app.pid, store.pid}
    found = requests()
    assert set(found) == {"GET /from-client", "GET /from-front", "GET /from-app"}
    assert min(found.values()) >= 19  # the last may be unfinished


@isolated
def test_new_connections_are_followed_and_a_whole_server_is_selected():
    with tier("store", "store.socket") as store, tier("app", ":::82", "fresh", "store.socket") as app, \
            tier("front", "127.0.0.1:81", "fresh", "127.0.0.1:82"), connect(81) as link, \
            connect("store.socket") as other_client:
        get(other_client)
        with collect("rc", "--light", "--port", 81, "--follow") as collector:
            wait_until(lambda: get(link) and len(followed(collector)) == 2, "both tiers to be followed")
            for _ in range(20):
                get(link), get(other_client, "/other")
        assert followed(collector) == {app.pid, store.pid}
    found = requests()
    assert min(found[f"GET /{path}"] for path in ("page", "from-front", "from-app", "other")) >= 19


@isolated
def test_why_lists_the_servers_and_a_port_must_name_one():
    nothing = run(TXPROF, "why")
    assert (nothing.stdout, "no server is listening" in nothing.stderr) == ("", True)
    with tier("own", "::1:81") as own, connect(("::1", 81)), contained_tier(1, "one", "0.0.0.0:82") as one, \
            contained_tier(2, "two", "0.0.0.0:82") as two, contained_tier(3, "three", "0.0.0.0:83") as three:
        offers = {int(re.search(r" tier.py +(\d+)", line)[1]): re.search(r"why (--\w+ \d+)", line)[1]
                  for line in run(TXPROF, "why").stdout.splitlines()[1:]}
        assert offers == {own.pid: "--port 81", one.pid: f"--pid {one.pid}", two.pid: f"--pid {two.pid}",
                          three.pid: "--port 83"}
        assert "several network namespaces" in record("rc", "--port", 82, status=1).stderr
        assert "nothing listens on TCP port 84" in record("rc", "--port", 84, status=1).stderr
        record("rc", "--port", 83, "-t", "10ms")
        assert table("run").one()["selection"] == f"--pid {three.pid}"


@isolated
def test_why_keeps_an_older_tape_says_when_nothing_came_and_gives_the_commands_status():
    Path("txprof.rta").write_text("older")
    printed = run(TXPROF, "why", "--", "sh", "-c", "exit 7", status=7).stdout
    assert "no request" in printed.lower() and len(printed.splitlines()) <= 40
    assert Path("txprof.rta").read_text() == "older"
    assert table("run", tapes=["txprof-2.rta"]).one()["analyses"] == "ei,rc"
