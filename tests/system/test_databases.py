"""Databases and caches: each request, its statement, its outcome and its time are what the client saw."""

import collections
import contextlib
import ctypes
import io
import os
import select
import socket
import struct
import threading
import time

import psycopg2
import pytest

import servers
from clients import Client, Redis
from harness import PATIENCE, collect_from, fetched, report, run, spawn, table, wait_until
from servers import PASSWORD

SECRET = "tangerine"
NAP = 0.03  # seconds that a server is told to sleep
IDLE = 0.6  # seconds of a client's own, which would show if they became part of a request
STALL_NS = 300e6  # a client can have its reply while the server's write has yet to return

Seen = collections.namedtuple("Seen", "action statement status least_ns took_ns")


class Log(list):
    """What a client asked, in order, and how long it waited."""

    @contextlib.contextmanager
    def request(self, action, statement=None, status=None, least=0):
        began = time.monotonic_ns()
        yield
        self.append(Seen(action, statement, status, least * 1e9, time.monotonic_ns() - began))

    def agrees_with(self, rows):
        rows = sorted(rows, key=lambda row: row["entry"])
        assert [(row["action"], row["statement"], row["status"]) for row in rows] == [seen[:3] for seen in self]
        for row, seen in zip(rows, self):
            assert seen.least_ns <= row["elapsed_ns"] < seen.took_ns + STALL_NS, (row, seen)
            assert bool(row["failed"]) == bool(seen.status), row


def requests(but=()):
    assert table("run").one()["lost"] == 0
    dump = report("--dump")
    assert SECRET not in dump.lower() and PASSWORD not in dump
    rows = table("rc.entries").where(kind="request")
    return type(rows)(row for row in rows if row["action"] not in but)


def test_redis_pushes_blocking_commands_and_commands_with_no_reply(redis):
    log = Log()
    with collect_from(redis, "rc"), Redis(redis.port) as old_style, Redis(redis.port) as new_style, \
            Redis(redis.port) as writer:
        with log.request("HELLO"):
            new_style.exchange(b"*2\r\n$5\r\nHELLO\r\n$1\r\n3\r\n", b"*0\r\n")
        for subscriber in (old_style, new_style):
            with log.request("SUBSCRIBE"):
                subscriber.exchange(b"*3\r\n$9\r\nSUBSCRIBE\r\n$1\r\na\r\n$1\r\nb\r\n", b":2\r\n")
        with log.request("BLPOP", least=NAP):
            writer.exchange(b"BLPOP nothing %.2f\r\n" % (2 * NAP), b"*-1\r\n")
        with log.request("CLIENT"):
            writer.send(("CLIENT", "REPLY", "SKIP"), ("SET", SECRET, SECRET))
        time.sleep(IDLE)
        with log.request("PUBLISH"):
            assert writer.ask("PUBLISH", "a", SECRET) == b"2"
        for subscriber, ending in ((old_style, b"$0\r\n\r\n"), (new_style, b"+PONG\r\n")):
            with log.request("PING"):
                subscriber.exchange(b"PING\r\n", ending)
        with log.request("LPOP", status="WRONGTYPE"):
            writer.exchange(b"LPOP %s\r\n" % SECRET.encode(), b"value\r\n")
    log.agrees_with(requests())


def test_redis_replica_is_sent_a_stream_that_answers_nothing():
    def acknowledged():
        return writer.ask("SET", SECRET, SECRET) and writer.ask("WAIT", "1", "100") == b"1"

    with servers.redis("--repl-diskless-sync-delay", 0) as primary, Redis(primary.port) as writer, \
            collect_from(primary, "rc"), servers.redis("--replicaof", "127.0.0.1", primary.port):
        wait_until(acknowledged, "the replica to catch up")
        time.sleep(IDLE)
        wait_until(acknowledged, "the replica to catch up again")
    rows = requests(but=["SET", "WAIT"])
    assert set(rows.column("action")) == {"PING", "PSYNC", "REPLCONF"}
    assert len(rows.where(action="PSYNC")) in (1, 2)  # Redis 8 asks again once it has the snapshot
    acknowledgements = rows.where(action="REPLCONF", bytes_written=0)
    assert len(acknowledgements) >= 2 and max(rows.where(action="REPLCONF").column("elapsed_ns")) < STALL_NS


def test_memcached_quiet_commands_and_long_replies(memcached):
    def binary(opcode, key=b""):
        return struct.pack(">BBH4xI12x", 0x80, opcode, len(key), len(key)) + key

    log, key = Log(), SECRET.encode()
    with collect_from(memcached, "rc"), Client(memcached.port) as text, Client(memcached.port) as packed:
        with log.request("SET"):
            text.socket.sendall(b"set %s 0 0 3000 noreply\r\n%s\r\n" % (key, b"END\r\n" * 600))
        time.sleep(IDLE)
        with log.request("GET"):
            text.exchange(b"get %s missing\r\n" % key, b"\r\n\r\nEND\r\n")
        with log.request("MG"):
            text.exchange(b"mg missing v q\r\n" + b"mg %s v q\r\n" % key + b"mn\r\n", b"MN\r\n")
        with log.request("GET"):
            text.exchange(b"get%s\r\n" % ((b" " + key) * 5), b"\r\n\r\nEND\r\n")
        with log.request("INCR", status="CLIENT_ERROR"):
            text.exchange(b"incr %s 1\r\n" % key, b"\r\n")
        with log.request("GET"):
            packed.exchange(binary(0x0d, b"missing") + binary(0x0d, key) + binary(0x0a), b"\x81\x0a" + bytes(22))
    log.agrees_with(requests())


@pytest.fixture(scope="module")
def counting_postgresql():
    with servers.postgresql("-c", "shared_preload_libraries=pg_stat_statements") as server:
        with contextlib.closing(log_in(server)) as connection:
            connection.cursor().execute("CREATE EXTENSION pg_stat_statements; CREATE TABLE product AS "
                                        "SELECT n AS id, n AS price, 'a' AS name FROM generate_series(1, 99) n")
        yield server


def log_in(server):
    connection = psycopg2.connect(host="127.0.0.1", port=server.port, user="postgres", password=PASSWORD)
    connection.autocommit = True
    return connection


def test_postgresql_counts_equal_its_own(counting_postgresql, folder):
    scripts = {
        "SELECT price FROM product WHERE id = ?": "SELECT price FROM product WHERE id = :n",
        "SELECT id FROM product WHERE name = ? AND id IN (?)":
            f"SELECT id /* a /* {SECRET} */ b */ FROM product WHERE name = $a${SECRET}$a$ AND id IN (:n, 2, 3)",
        "UPDATE product SET name = ? WHERE id = ?": f"UPDATE product SET name = E'\\'{SECRET}' WHERE id = :n",
    }
    files = []
    for number, script in enumerate(scripts.values()):
        (folder / str(number)).write_text(f"\\set n random(1, 99)\n{script};\n")
        files += ["-f", number]
    with contextlib.closing(log_in(counting_postgresql)) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT pg_stat_statements_reset()")
        with collect_from(counting_postgresql, "rc"):
            for mode in ("simple", "extended", "prepared"):
                run(servers.postgresql_program("pgbench"), "-n", "-h", counting_postgresql.folder, "-U", "postgres",
                    "-p", counting_postgresql.port, *files, "-M", mode, "-c", 2, "-t", 50, "postgres")
        cursor.execute("SELECT query, calls FROM pg_stat_statements")
        theirs = cursor.fetchall()
    assert len(requests(but=["login", "logout", "PREPARE"])) == 300
    ours = {row["statement"]: row["entries"] for row in table("rc.statements") if row["action"] != "PREPARE"}
    assert ours == {text: sum(calls for query, calls in theirs if query.startswith(text[:9])) for text in scripts}


class Libpq(contextlib.AbstractContextManager):
    """Prepared statements through PostgreSQL's own library; psycopg2 has none."""

    def __init__(self, server):
        self.library = ctypes.CDLL("libpq.so.5")
        for function in (self.library.PQconnectdb, self.library.PQprepare, self.library.PQexecPrepared):
            function.restype = ctypes.c_void_p
        self.connection = ctypes.c_void_p(
            self.library.PQconnectdb(f"host={server.folder} port={server.port} user=postgres".encode()))

    def check(self, result):
        assert self.library.PQresultStatus(ctypes.c_void_p(result)) in (1, 2)  # with rows or without

    def prepare(self, name, text):
        self.check(self.library.PQprepare(self.connection, name.encode(), text.encode(), 0, None))

    def execute(self, name):
        self.check(self.library.PQexecPrepared(self.connection, name.encode(), 0, None, None, None, 0))

    def execute_back_to_back(self, name, times):
        """Each is a transaction of its own, and the server never waits for the next."""
        messages = [(b"B", b"\0" + name.encode() + bytes(7)), (b"E", bytes(5)), (b"S", b"")]
        once = b"".join(kind + struct.pack("!I", 4 + len(body)) + body for kind, body in messages)
        with socket.socket(fileno=os.dup(self.library.PQsocket(self.connection))) as raw:
            raw.settimeout(PATIENCE)
            threading.Thread(target=raw.sendall, args=[once * times]).start()
            replies = b""
            while replies.count(b"Z\0\0\0\5I") < times:
                time.sleep(0.001)  # leaves the CPUs to the server and the collector
                replies += raw.recv(1 << 20) or pytest.fail("the server closed the connection")

    def __exit__(self, *_):
        self.library.PQfinish(self.connection)


def test_postgresql_notices_copies_long_replies_and_old_statements(counting_postgresql):
    def ask(text, action, statement, status=None, least=0):
        with log.request(action, statement, status, least), \
                pytest.raises(psycopg2.Error) if status else contextlib.nullcontext():
            cursor.execute(text)

    log, server = Log(), counting_postgresql
    with contextlib.closing(log_in(server)) as connection, Libpq(server) as pool, \
            spawn(servers.postgresql_program("pg_receivewal"), "-h", server.folder, "-p", server.port, "-U", "postgres",
                  "-D", ".", "--synchronous"):
        cursor = connection.cursor()
        pool.prepare("cheap", f"SELECT price, '{SECRET}' FROM product")
        pool.prepare("slow", f"SELECT pg_sleep({NAP})")
        pool.prepare("tell", f"NOTIFY news, '{SECRET}'")
        wait_until(lambda: cursor.execute("SELECT FROM pg_stat_replication WHERE flush_lsn IS NOT NULL")
                   or cursor.rowcount, "replication to begin")
        with collect_from(server, "rc"):
            ask(f"DO $$ BEGIN RAISE NOTICE '{SECRET}'; PERFORM pg_sleep({NAP}); END $$", "DO", "DO ?", least=NAP)
            ask("SELECT n, pg_sleep(n / 9000 * 0.03) FROM generate_series(1, 9000) n", "SELECT",
                "SELECT n, pg_sleep(n / ? * ?) FROM generate_series(?) n", least=NAP)
            ask("SELECT 1 / 0", "SELECT", "SELECT ? / ?", "22012")
            ask(f"SELECT 'Bob' s {SECRET}", "SELECT", "SELECT ... (not understood by the server)", "42601")
            with log.request("COPY", "COPY product FROM STDIN"), log.request("COPY data"):
                cursor.copy_expert("COPY product FROM STDIN", io.StringIO(f"0\t0\t{SECRET}\n" * 5000), size=1000)
            log[-2:] = reversed(log[-2:])
            ask("LISTEN news", "LISTEN", "LISTEN news")
            time.sleep(IDLE)
            with log.request("NOTIFY", "NOTIFY news, ?"):
                pool.execute("tell")
            assert select.select([connection], [], [], PATIENCE)[0]
            for _ in range(2):
                with log.request("SELECT", "SELECT price, ? FROM product"):
                    pool.execute("cheap")
                with log.request("SELECT", "SELECT pg_sleep(?)", least=NAP):
                    pool.execute("slow")
    log.agrees_with(requests())


@pytest.fixture
def any_postgresql(request):
    if not request.param:
        yield request.getfixturevalue("counting_postgresql")
        return
    with servers.postgresql(programs=request.param / "bin") as server:
        yield server


@pytest.mark.parametrize("any_postgresql", [None, *fetched("postgresql")], indirect=True,
                         ids=lambda build: build.name if build else "debian")
def test_postgresql_statements_prepared_before_the_run_are_read_from_its_memory(any_postgresql):
    log = Log()
    with Libpq(any_postgresql) as first, Libpq(any_postgresql) as second:
        for number in range(600):  # more than the first segment of its table holds
            first.prepare(f"S_{number}", f"SELECT '{SECRET}' AS a{number} /* {SECRET} */")
        first.prepare("", "DEALLOCATE \"S_7\"")
        first.execute("")
        first.prepare("S_7", "SELECT 1 AS again")
        second.prepare("S_1", f"SELECT 1 AS long, '{SECRET * 999}', 2 AS unread")
        second.prepare("", "PREPARE named AS SELECT 1 AS price")
        second.execute("")
        second.prepare("", "SELECT 1 AS cost")
        # The large table comes last, since on a slow machine it uses up the time that such reading may take.
        expected = [(second, "S_1", "SELECT ? AS long ..."),
                    (second, "named", "SELECT (prepared earlier as named) returning price"),
                    (second, "", "SELECT (prepared earlier) returning cost")]
        expected += [(first, f"S_{number}", "SELECT ? AS again" if number == 7 else f"SELECT ? AS a{number}")
                     for number in range(600)]
        with collect_from(any_postgresql, "rc"):
            for client, name, statement in expected:
                with log.request("SELECT", statement):
                    client.execute(name)
    log.agrees_with(requests())
    assert "read from the server's memory" in " ".join(report().split())


def test_postgresql_statements_are_read_from_a_backend_that_is_busy(counting_postgresql):
    """Each transaction adds to the list of memory contexts that is searched, and takes from it."""
    cpus = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Libpq(counting_postgresql)) for _ in range(12)]
        for client in clients:
            client.prepare("cheap", "SELECT 1 AS price")
            os.sched_setaffinity(client.library.PQbackendPID(client.connection), [min(cpus)])
        with collect_from(counting_postgresql, "rc") as collector:
            os.sched_setaffinity(collector.pid, [max(cpus)])  # so that it reads while the backend runs
            for client in clients:
                client.execute_back_to_back("cheap", 8000)
    assert table("rc.statements").column("statement") == ["SELECT ? AS price"]


class Libmariadb(contextlib.AbstractContextManager):
    """MariaDB's own connector, or MySQL's, which have compression and prepared statements."""

    COMPRESS, LOCAL_FILES, MANY_STATEMENTS = 0x20, 0x80, 0x30000

    def __init__(self, server, flags, library):
        self.library = ctypes.CDLL(library)
        for name in ("init", "real_connect", "stmt_init", "store_result"):
            getattr(self.library, f"mysql_{name}").restype = ctypes.c_void_p
        self.connection = ctypes.c_void_p(self.library.mysql_init(None))
        assert self.library.mysql_real_connect(self.connection, b"127.0.0.1", b"root", b"", b"test", server.port, None,
                                               ctypes.c_ulong(flags | self.LOCAL_FILES | self.MANY_STATEMENTS))

    def query(self, text):
        """Reads all its results, and returns whether it succeeded."""
        outcome = self.library.mysql_query(self.connection, text.encode())
        while not outcome:
            self.library.mysql_free_result(ctypes.c_void_p(self.library.mysql_store_result(self.connection)))
            outcome = self.library.mysql_next_result(self.connection)
        return outcome == -1

    def prepare(self, text):
        statement = ctypes.c_void_p(self.library.mysql_stmt_init(self.connection))
        assert self.library.mysql_stmt_prepare(statement, text.encode(), ctypes.c_ulong(len(text))) == 0
        return statement

    def execute(self, statement):
        assert not (self.library.mysql_stmt_execute(statement) or self.library.mysql_stmt_store_result(statement))

    def __exit__(self, *_):
        self.library.mysql_close(self.connection)


def check_with_compression_and_without(server, folder, library):
    def ask(text, action, statement, status=None, least=0):
        with log.request(action, statement, status, least):
            assert client.query(text) == (status is None)

    log = Log()
    (folder / "rows").write_text("".join(f"{SECRET} {os.urandom(8).hex()}\n" for _ in range(5000)))
    with Libmariadb(server, 0, library) as plain, Libmariadb(server, Libmariadb.COMPRESS, library) as compressed:
        earlier = []
        for client in (plain, compressed):
            assert client.query("CREATE TEMPORARY TABLE notes (note text)")
            assert client.query("INSERT INTO notes VALUES ('')")  # of an empty table MariaDB 11 counts no matched rows
            earlier.append(client.prepare("UPDATE notes SET note = ''"))
        with collect_from(server, "rc"):
            closing = []
            for client, update in zip((plain, compressed), earlier):
                client.execute(update)
                ask("LOAD DATA LOCAL INFILE 'rows' INTO TABLE notes", "LOAD",
                    "LOAD DATA LOCAL INFILE ? INTO TABLE notes")
                ask(f"INSERT INTO notes VALUES ('\\'{SECRET}'), (\"{SECRET}\") # {SECRET * 9}", "INSERT",
                    "INSERT INTO notes VALUES (?)")
                ask(f"SELECT * FROM notes; DO sleep({NAP})", "SELECT", "SELECT * FROM notes; DO sleep(?)", least=NAP)
                ask("DELETE FROM nothing", "DELETE", "DELETE FROM nothing", "42S02")
                statements = []
                for text in (f"DO sleep({NAP})", f"SELECT '{SECRET}'"):
                    with log.request("PREPARE", "DO sleep(?)" if "DO" in text else "SELECT ?"):
                        statements.append(client.prepare(text))
                with log.request("SELECT", "SELECT ?"):
                    client.execute(statements[1])
                with log.request("DO", "DO sleep(?)", least=NAP):
                    client.execute(statements[0])
                closing.append(statements[0])
            for statement in closing:
                plain.library.mysql_stmt_close(statement)
            time.sleep(IDLE)
            for client in (plain, compressed):
                ask("DO 1", "DO", "DO ?")
    log.agrees_with(requests(but=["UPDATE", "DEALLOCATE"]))
    rows = requests()
    assert [elapsed < STALL_NS for elapsed in rows.where(action="DEALLOCATE").column("elapsed_ns")] == [True] * 2
    assert len(set(rows.where(action="UPDATE").column("statement"))) == 2


def test_mariadb_with_compression_and_without(mariadb, folder):
    check_with_compression_and_without(mariadb, folder, "libmariadb.so.3")
