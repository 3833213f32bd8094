"""--tls: requests and their actions from OpenSSL's reads, on real servers."""

import contextlib
import collections
import ssl
import time

import pytest

from clients import Http, https
from harness import WORKLOADS, await_idle, collect_from, spawn, table

VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


def drive(port, server):
    """Returns how many requests of each action it made."""
    # More than one SSL_read takes, so that some come from what the library has buffered.
    padding = "".join(f"Padding-{index}: {'x' * 3000}\r\n" for index in range(4))
    with https(port) as older:
        older.get("/before")
        await_idle(server.pid)
        with collect_from(server, "rc", "--tls"):
            for version in VERSIONS:
                https(port, version).close()
                clients = [https(port, version) for _ in range(3)]
                for number in range(5):
                    for client in clients:
                        client.get(f"/orders/{number}?secret=1")
                    older.get("/older")
                for client in clients:
                    client.get("/large", padding)
                    client.close()
    return {"GET /orders/:id": 30, "GET /older": 10, "GET /large": 6}


def requests():
    return table("rc.entries").where(kind="request")


def test_counts_equal_the_clients_on_nginx(nginx):
    assert drive(nginx.tls_port, nginx) == collections.Counter(requests().column("action"))


@pytest.mark.parametrize("style", ["threads", "asyncio"])
def test_counts_equal_the_clients_on_python(nginx, style):
    with spawn("/usr/bin/python3", WORKLOADS / "tls_server.py", style, nginx.folder / "certificate.pem",
               nginx.folder / "key.pem") as server:
        port = int(server.stdout.readline())
        made = drive(port, server)
    seen = collections.Counter(requests().column("action"))
    # A thread that was already waiting in SSL_read has its first request counted, but not read.
    seen["GET /older"] += seen.pop(f"port {port}", 0)
    assert seen == made and not requests().where(unanswered=True)


@pytest.mark.parametrize("version", VERSIONS)
def test_handshake_and_close_are_no_part_of_a_request(nginx, version):
    with collect_from(nginx, "rc", "--tls"), https(nginx.tls_port, version) as client, Http(nginx.port) as plain:
        time.sleep(0.05)
        began = time.monotonic_ns()
        client.get("/alone")
        await_idle(nginx.pid)
        took = time.monotonic_ns() - began
        time.sleep(0.05)
        with contextlib.suppress(ssl.SSLEOFError):  # nginx may close with no alert of its own
            client.socket.unwrap()
        plain.get("/plain")
    assert sorted(requests().column("action")) == ["GET /alone", "GET /plain"]
    assert 0 < requests().one(action="GET /alone")["elapsed_ns"] < took
