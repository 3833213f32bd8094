"""Requests are found on the accepted end of a connection only, however it was made."""

import pytest

from harness import record, table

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
