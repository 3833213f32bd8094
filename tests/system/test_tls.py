"""--tls: requests and their actions from OpenSSL's reads, on real servers."""

import collections
import http.client
import ssl
import time

import pytest

from harness import PATIENCE, WORKLOADS, collect, spawn, table

VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


def connected(port, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode, context.maximum_version = False, ssl.CERT_NONE, version
    connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE, context=context)
    connection.connect()
    return connection


def get(connection, path, **headers):
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    response.read()
    assert response.status == 200


def drive(port, pid):
    """Returns how many requests of each action it made."""
    older = connected(port)
    get(older, "/before")
    with collect("rc", "--tls", "--pid", pid):
        for version in VERSIONS:
            connected(port, version).close()
            together = [connected(port, version) for _ in range(3)]
            for number in range(5):
                for connection in together:
                    get(connection, f"/orders/{number}?secret=1")
                get(older, "/older")
            for connection in together:
                # More than one SSL_read takes, so that some come from what the library has buffered.
                get(connection, "/large", **{f"Padding-{index}": "x" * 3000 for index in range(4)})
                connection.close()
    return {"GET /orders/:id": 30, "GET /older": 10, "GET /large": 6}


def requests():
    return table("rc.entries").where(kind="request")


def test_counts_equal_the_clients_on_nginx(nginx):
    assert drive(nginx.tls_port, nginx.pid) == collections.Counter(requests().column("action"))


@pytest.mark.parametrize("style", ["threads", "asyncio"])
def test_counts_equal_the_clients_on_python(nginx, style):
    with spawn("/usr/bin/python3", WORKLOADS / "tls_server.py", style, nginx.folder / "certificate.pem",
               nginx.folder / "key.pem") as server:
        port = int(server.stdout.readline())
        made = drive(port, server.pid)
    seen = collections.Counter(requests().column("action"))
    # A thread that was already waiting in SSL_read has its first request counted, but not read.
    seen["GET /older"] += seen.pop(f"port {port}", 0)
    assert seen == made and not requests().where(unanswered=True)


@pytest.mark.parametrize("version", VERSIONS)
def test_handshake_and_close_are_no_part_of_a_request(nginx, version):
    pause = 0.2
    with collect("rc", "--tls", "--pid", nginx.pid):
        connection = connected(nginx.tls_port, version)
        time.sleep(pause)
        began = time.monotonic_ns()
        get(connection, "/alone")
        took = time.monotonic_ns() - began
        time.sleep(pause)
        connection.sock.unwrap()
        plain = http.client.HTTPConnection("127.0.0.1", nginx.port, timeout=PATIENCE)
        get(plain, "/plain")
    assert sorted(requests().column("action")) == ["GET /alone", "GET /plain"]
    assert 0 < requests().one(action="GET /alone")["elapsed_ns"] < took + pause * 1e9 / 2
