"""distinct.py [NAME...]: the memory of both programs when no request is like another. Run it as root."""

import contextlib
import struct
import sys
from pathlib import Path

from measure import show

import servers
from clients import Client
from harness import TAPE, TXREPORT, collect_from, memory_bytes, run, scratch_folder, table

REQUESTS = 1_000_000
CONNECTIONS = 10
STAGES = 4


def word(number):
    """Pronounceable, so that its spelling does not give it away as an id."""
    return "".join("gklmnprstv"[number // 50 ** at % 10] + "aeiou"[number // 50 ** at // 10 % 5] for at in range(4))


def drive(server, clients, request, ending):
    with collect_from(server, "rc") as collector:
        for sent in range(CONNECTIONS, REQUESTS + 1, CONNECTIONS):
            for index, client in enumerate(clients):
                client.socket.sendall(request(sent - index))
            for client in clients:
                client.exchange(b"", ending)
            if sent % (REQUESTS // STAGES) == 0:
                peak = memory_bytes(collector.pid, "VmHWM")
                show(f"the collector's peak after {sent:,} requests", [peak / 2 ** 20], "MiB")
    show("requests on the tape", [table("rc.actions").total("entries")], "", 9)
    show("records lost", [table("run").one()["lost"]], "", 9)
    show("tape", [Path(TAPE).stat().st_size / 2 ** 20], "MiB")
    show("txreport's peak", [int(run("time", "-f", "%M", TXREPORT, TAPE).stderr.split()[-1]) / 1024], "MiB")
    for name in ("rc.actions", "rc.statements"):
        show(f"rows of {name}", [len(table(name))], "", 9)


def paths():
    """nginx, with words at the root, at a second level, and at every level"""
    def request(number):
        path = ("/{}", "/wiki/{}", "/{1}/{2}/{0}")[number % 3].format(*map(word, (number, number % 199, number % 37)))
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

    with servers.nginx() as server, contextlib.ExitStack() as stack:
        drive(server, [stack.enter_context(Client(server.port)) for _ in range(CONNECTIONS)], request, servers.PAGE)


def statements():
    """PostgreSQL, with a new name for a column each time"""
    def message(kind, body):
        return kind + struct.pack(">I", len(body) + 4) + body

    ready = message(b"Z", b"I")
    with servers.postgresql() as server, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client(server.unix_socket)) for _ in range(CONNECTIONS)]
        for client in clients:
            client.exchange(message(b"", b"\0\3\0\0user\0postgres\0\0"), ready)
        drive(server, clients, lambda number: message(b"Q", f"SELECT 1 AS {word(number)}\0".encode()), ready)


def main(names):
    benchmarks = {function.__name__: function for function in (paths, statements)}
    if not set(names) <= set(benchmarks):
        sys.exit(f"the benchmarks are {', '.join(benchmarks)}")
    for name in names or benchmarks:
        print(f"{name}: {benchmarks[name].__doc__}", flush=True)
        with scratch_folder() as folder, contextlib.chdir(folder):
            benchmarks[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
