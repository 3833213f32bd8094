"""Serves HTTPS on loopback. Usage: tls_server.py threads|asyncio CERTIFICATE KEY. Prints its port.

With threads, OpenSSL reads the socket itself. With asyncio it works on memory, and Python moves the bytes.
"""

import asyncio
import contextlib
import http.server
import ssl
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


async def answer(reader, writer):
    with contextlib.suppress(ConnectionError, EOFError):
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    writer.close()


async def serve_with_asyncio(context):
    server = await asyncio.start_server(answer, "127.0.0.1", 0, ssl=context)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def serve_with_threads(context):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*sys.argv[2:4])
if sys.argv[1] == "asyncio":
    asyncio.run(serve_with_asyncio(context))
else:
    serve_with_threads(context)
