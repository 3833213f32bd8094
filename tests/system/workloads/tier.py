"""tier.py NAME ADDRESS [pooled|fresh NEXT]: an HTTP server with a process for each connection, as PostgreSQL has.

It passes each request on to NEXT, over one connection or a new one each time, and answers with the names of the tiers.
An address is HOST:PORT or a Unix socket's path.
"""

import os
import signal
import socket
import sys


def socket_for(address):
    host, colon, port = address.rpartition(":")
    if not colon:
        return socket.socket(socket.AF_UNIX), address
    return socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET), (host, int(port))


def connect(address):
    link, place = socket_for(address)
    link.connect(place)
    return link


def serve(client, name, manner=None, following=None):
    pooled = connect(following) if manner == "pooled" else None
    while client.recv(1000):
        body = name.encode()
        if manner:
            link = pooled or connect(following)
            link.sendall(f"GET /from-{name} HTTP/1.1\r\n\r\n".encode())
            body += b" " + link.recv(1000).partition(b"\r\n\r\n")[2]
            if not pooled:
                link.close()
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


def main(name, address, *onward):
    listener, place = socket_for(address)
    listener.bind(place)
    listener.listen()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    while True:
        client = listener.accept()[0]
        if os.fork() == 0:
            listener.close()
            serve(client, name, *onward)
            os._exit(0)
        client.close()


main(*sys.argv[1:])
