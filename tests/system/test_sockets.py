"""Requests are found on the accepted end of a connection only, however it was made."""

import time
from pathlib import Path

import pytest

import servers
from harness import TXPROF, collect_from, connect, paused, record, run, table

CONVERSATION = """
import os, socket, sys
family, address, backlog, client_address = {}
listener = socket.socket(family)
listener.bind(address)
listener.listen(backlog)
if os.fork():
    server, _ = listener.accept()
    while server.recv(100):
        server.send(b"+PONG\\r\\n")
    os.wait()
else:
    client = socket.socket(family)
    client.bind(client_address)
    client.connect(listener.getsockname())
    near, far = socket.socketpair()
    for _ in range(5):
        client.send(b"*1\\r\\n$4\\r\\nPING\\r\\n"), client.recv(100)
        near.send(b"?"), far.recv(1), far.send(b"!"), near.recv(1)
"""


@pytest.mark.parametrize("ends", [
    "socket.AF_INET, ('127.0.0.1', 0), 0, ('127.0.0.1', 0)",
    "socket.AF_UNIX, 'server', 5, 'client'",
], ids=["a_backlog_of_0", "a_client_with_an_address"])
def test_only_the_server_has_requests(ends):
    record("rc", "--entry", "request", "--", "/usr/bin/python3", "-c", CONVERSATION.format(ends))
    assert table("rc.entries").column("action") == ["PING"] * 5


@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_a_request_is_queued_from_its_arrival(family):
    with servers.redis() as server, connect(server.port if family == "tcp" else server.unix_socket) as client:
        with collect_from(server, "rc", "--action", "PING"):
            # Arrivals on Unix sockets are hooked only once the collector has heard of one.
            client.sendall(b"ECHO 1\r\n"), client.recv(100)
            run(TXPROF, "status"), run(TXPROF, "status")
            for pause in (0.2, 0):
                with paused(server):
                    client.sendall(b"PING\r\n")
                    time.sleep(pause)
                client.recv(100)
    first, second = table("rc.entries")
    if family == "unix" and b"btf_trace_sk_data_ready" not in Path("/sys/kernel/btf/vmlinux").read_bytes():
        assert first["queued_ns"] is second["queued_ns"] is None
    else:
        assert first["queued_ns"] >= 0.1e9
        assert second["time_ns"] > first["time_ns"] + first["queued_ns"]
