"""Clients that send one request at a time over any connected socket, so that a test knows exactly what was asked."""

import concurrent.futures
import contextlib
import ctypes
import http.client
import ssl

from harness import connect


class Client(contextlib.AbstractContextManager):
    def __init__(self, address):
        self.socket = address if hasattr(address, "sendall") else connect(address)
        self.replies = self.socket.makefile("rb")

    def exchange(self, request, ending):
        """Sends the bytes, and reads until the reply has that ending."""
        self.socket.sendall(request)
        reply = b""
        while not reply.endswith(ending):
            more = self.replies.read1()
            assert more, reply
            reply += more

    def close(self):
        self.replies.close()
        self.socket.close()

    def __exit__(self, *_):
        self.close()


class Http(Client):
    def send(self, target, method="GET", headers="", body=b""):
        self.socket.sendall(f"{method} {target} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n".encode() + body)

    def receive(self):
        """The next reply's status and body."""
        status = int(self.replies.readline().split()[1])
        return status, self.replies.read(int(http.client.parse_headers(self.replies).get("Content-Length", 0)))

    def get(self, target, headers=""):
        self.send(target, headers=headers)
        status, body = self.receive()
        assert status == 200
        return body


def trusting_tls(version=ssl.TLSVersion.TLSv1_3):
    """A client's context that takes any certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode, context.maximum_version = False, ssl.CERT_NONE, version
    return context


def https(port, version=ssl.TLSVersion.TLSv1_3):
    return Http(trusting_tls(version).wrap_socket(connect(port)))


class Redis(Client):
    def send(self, *commands):
        """Sends the commands, each a list of words, in one piece."""
        self.socket.sendall("".join(f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)
                                    for words in commands).encode())

    def receive(self):
        line = self.replies.readline()
        assert line[:1] in (b"+", b":", b"$"), line
        return self.replies.read(int(line[1:]) + 2)[:-2] if line[:1] == b"$" and line[1:2] != b"-" else line[1:-2]

    def ask(self, *words):
        self.send(words)
        return self.receive()


class MariadbStatements(contextlib.AbstractContextManager):
    """Prepared statements through MariaDB's own connector; PyMySQL has none."""

    def __init__(self, port):
        self.library = ctypes.CDLL("libmariadb.so.3")
        self.library.mysql_init.restype = self.library.mysql_stmt_init.restype = ctypes.c_void_p
        self.library.mysql_real_connect.restype = ctypes.c_void_p
        self.connection = ctypes.c_void_p(self.library.mysql_init(None))
        assert self.library.mysql_real_connect(self.connection, b"127.0.0.1", b"test", b"", b"test", port, None,
                                               ctypes.c_ulong(0))

    def prepare(self, text):
        statement = ctypes.c_void_p(self.library.mysql_stmt_init(self.connection))
        assert self.library.mysql_stmt_prepare(statement, text.encode(), ctypes.c_ulong(len(text))) == 0
        return statement

    def execute(self, statement):
        assert self.library.mysql_stmt_execute(statement) == 0
        assert self.library.mysql_stmt_store_result(statement) == 0

    def __exit__(self, *_):
        self.library.mysql_close(self.connection)


def together(function, arguments):
    """Calls the function on each argument at once, in threads."""
    with concurrent.futures.ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(function, arguments))
