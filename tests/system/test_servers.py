"""Request entries on Debian's own servers: the counts equal the client's, and each request's parts add up."""

import collections
import contextlib
import os
import struct
import time
from pathlib import Path

import psycopg2
import pymysql
import pytest

import servers
from clients import Client, Http, MariadbStatements, Redis, https, together
from harness import await_idle, collect_from, paused, report, run, table
from servers import PAGE, PASSWORD

SECRET = "tangerine"


def addresses(server):
    return [("127.0.0.1", server.port), ("::1", server.port), server.unix_socket]


def requests():
    """The tape's requests, once what must hold for any server has been checked."""
    assert table("run").one()["lost"] == 0
    dump = report("--dump")
    assert SECRET not in dump.lower() and PASSWORD not in dump
    rows = table("rc.entries").where(kind="request")
    for row in rows:
        parts = [row["queued_ns"] or 0, row["cpu_ns"] - row["after_ns"], row["ready_ns"], row["blocked_ns"],
                 row["aside_ns"]]
        assert min(parts) >= 0 and sum(parts) == row["elapsed_ns"] > 0, row
    return rows


def actions(rows, but=()):
    return collections.Counter(action for action in rows.column("action") if action not in but)


def test_redis_on_old_and_new_connections_of_every_family(redis):
    def work(client):
        for number in range(50):
            client.ask("SET", f"{SECRET}:{number}", SECRET)
            client.ask("get", f"{SECRET}:{number}")
        client.socket.sendall(b"PING\r\n")
        client.receive()

    with contextlib.ExitStack() as stack:
        old = [stack.enter_context(Redis(address)) for address in addresses(redis)]
        for client in old:
            client.ask("ECHO", "before the run")
        with collect_from(redis, "rc"):
            together(work, old + [stack.enter_context(Redis(address)) for address in addresses(redis)])
    rows = requests()
    assert actions(rows) == {"SET": 300, "GET": 300, "PING": 6}
    assert collections.Counter(rows.column("peer")) == {"127.0.0.1": 202, "::1": 202, "unix": 202}
    assert set(rows.column("program")) == {"redis-server"}
    # Two connections may share a slot in the kernel's table of arrivals, which costs each of them some.
    assert rows.where(peer="::1").column("queued_ns").count(None) < 101


@pytest.mark.parametrize("options", [(), ("--io-threads", 2, "--io-threads-do-reads", "yes")], ids=["plain", "threads"])
def test_redis_with_many_clients_at_once(options):
    with servers.redis(*options) as redis, contextlib.ExitStack() as stack, collect_from(redis, "rc"):
        clients = [stack.enter_context(Redis(redis.port)) for _ in range(50)]
        for command in [("INCR", "counter"), ("GET", "counter")] * 10:
            with paused(redis):
                for client in clients:
                    client.send(command)
            for client in clients:
                client.receive()
        assert not options or b"io_threaded_writes_processed:0" not in clients[0].ask("INFO", "stats")
    assert actions(requests(), but=["INFO"]) == {"INCR": 500, "GET": 500}


def test_redis_values_that_take_many_reads_and_writes(redis):
    value = f"GET {SECRET}\r\n" * 200000
    with collect_from(redis, "rc"), Redis(redis.port) as client:
        for _ in range(5):
            client.ask("SET", "large", value)
            assert len(client.ask("GET", "large")) == len(value)
    rows = requests()
    assert actions(rows) == {"SET": 5, "GET": 5}
    assert min(rows.where(action="SET").column("bytes_read")) > len(value)
    assert min(rows.where(action="GET").column("bytes_written")) > len(value)


def test_redis_pipeline_is_one_turn_that_counts_its_commands(redis):
    with collect_from(redis, "rc"), Redis(redis.port) as client:
        for _ in range(20):
            client.send(*[("INCR", "counter")] * 16)
            for _ in range(16):
                client.receive()
    rows = requests()
    assert actions(rows) == {"INCR": 20} and rows.total("commands") == 320
    assert "pipelin" in report()


def test_redis_sync_for_many_requests_is_shared():
    with servers.redis("--appendonly", "yes", "--appendfsync", "always") as redis, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Redis(redis.port)) for _ in range(20)]
        for client in clients:
            client.ask("PING")
        with collect_from(redis, "ma,rc"):
            for _ in range(10):
                with paused(redis):
                    for client in clients:
                        client.send(("SET", "key", "value"))
                for client in clients:
                    client.receive()
    assert actions(requests()) == {"SET": 200}
    assert table("ma.summary").total("count", macro="fdatasync") >= 10
    assert table("ma.summary", "--action", "SET").total("count", macro="fdatasync") == 0
    assert table("rc.ledger").one()["shared_cpu_ns"] > 0
    assert set(table("rc.waits").where(macro="fdatasync").column("place")) <= {"shared"}


def test_the_ledger_adds_up_to_the_kernels_count(redis):
    def cpu_ns():
        return int(Path(f"/proc/{redis.pid}/schedstat").read_text().split()[0])

    def stolen_ticks():
        return int(Path("/proc/stat").read_text().split()[8])

    before_run, stolen_before = cpu_ns(), stolen_ticks()
    with collect_from(redis, "rc"):
        before_load = cpu_ns()
        run("redis-benchmark", "-p", redis.port, "-c", 10, "-n", 5000, "-t", "set,lpush")
        after_load = cpu_ns()
    ledger = table("rc.ledger").one()
    assert after_load - before_load <= ledger["kernel_cpu_ns"] <= (cpu_ns() - before_run) * 1.05
    assert ledger["entries_cpu_ns"] == pytest.approx(requests().total("cpu_ns"), rel=0.01)
    assert ledger["between_cpu_ns"] > 0 and ledger["gap_percent"] < 2
    # Time that a hypervisor takes in the middle of a request is in the request, and not in the kernel's count.
    stolen_ns = (stolen_ticks() - stolen_before + 1) * 1e9 / os.sysconf("SC_CLK_TCK")
    assert -ledger["gap_ns"] < stolen_ns + 0.02 * ledger["kernel_cpu_ns"]


def test_nginx_with_keep_alive_and_without(nginx):
    def work(address):
        with Http(address) as client:
            for number in range(40):
                assert client.get(f"/orders/{number}?token={SECRET}", f"Cookie: {SECRET}\r\n") == PAGE
        for _ in range(10):
            with Http(address) as client:
                client.get("/once", "Connection: close\r\n")

    with collect_from(nginx, "rc"):
        together(work, addresses(nginx))
    rows = requests()
    assert actions(rows) == {"GET /orders/:id": 120, "GET /once": 30}
    assert set(rows.column("owner")) == {"nobody"}
    assert set(rows.column("files")) == {1}, "the line of the access log, which is written after the reply"


def test_macros_after_a_reply_stay_with_the_request_when_a_sweep_finds_nginx_asleep(nginx):
    with collect_from(nginx, "ma,rc"), Http(nginx.port) as client:
        for _ in range(50):
            client.get("/")
            time.sleep(0.05)
    assert table("ma.summary", "--action", "GET *").total("count", macro="write") == 50, "the access log's lines"


def test_nginx_as_a_proxy_charges_upstream_work_to_the_request():
    def work(_):
        with Http(nginx.proxy_port) as client:
            for number in range(50):
                client.get(f"/flights/{number}")

    with servers.reservations("--plant", "sleep") as backend, servers.nginx(backend.port) as nginx, \
            collect_from(nginx, "ma,rc"):
        together(work, range(4))
    rows = requests()
    assert actions(rows) == {"GET /flights/:id": 200}
    assert sum(elapsed >= 20e6 for elapsed in rows.column("elapsed_ns")) >= 4
    assert table("ma.summary", "--action", "GET *").total("count", macro="writev") == 400


def test_nginx_with_tls_names_the_handshakes_and_the_remedy(nginx):
    with collect_from(nginx, "rc"), https(nginx.tls_port) as client:
        await_idle(nginx.pid)  # or it might read the handshake's end and the first request in one turn
        for _ in range(20):
            client.get("/private")
    counts = actions(requests())
    assert counts.keys() == {"TLS handshake", f"port {nginx.tls_port}"} and counts[f"port {nginx.tls_port}"] == 20
    assert "--tls" in report()


def test_nginx_with_tls_gives_actions_through_openssl(nginx):
    def work(_):
        with https(nginx.tls_port) as client:
            for number in range(20):
                client.get(f"/private/{number}?{SECRET}")

    with collect_from(nginx, "rc", "--tls"):
        together(work, range(3))
    assert actions(requests(), but=["TLS handshake"]) == {"GET /private/:id": 60}


def test_100_continue_does_not_double_a_request():
    with servers.reservations() as backend, servers.nginx(backend.port) as nginx, collect_from(nginx, "rc"):
        for _ in range(5):
            with Http(nginx.proxy_port) as client:
                client.send("/book?flight=1", "POST", f"Expect: 100-continue\r\nContent-Length: {len(SECRET)}\r\n")
                assert client.receive()[0] == 100
                client.socket.sendall(SECRET.encode())
                client.receive()
    assert actions(requests()) == {"POST /book": 5}


@contextlib.contextmanager
def log_in_to_postgresql(server, host):
    connection = psycopg2.connect(host=str(host), port=server.port, user="postgres", password=PASSWORD)
    connection.autocommit = True
    yield connection.cursor()
    connection.close()


def test_postgresql_with_a_process_for_each_connection(postgresql):
    def log_in(host):
        return stack.enter_context(log_in_to_postgresql(postgresql, host))

    def work(cursor):
        cursor.execute("CREATE TEMPORARY TABLE notes (note text)")
        for _ in range(30):
            cursor.execute(f"/* {SECRET} */ insert into notes values ('{SECRET}')")
        cursor.execute("SELECT pg_sleep(0.02)")

    with contextlib.ExitStack() as stack:
        old = log_in("127.0.0.1")
        with collect_from(postgresql, "rc"):
            together(work, [old, log_in("127.0.0.1"), log_in("::1"), log_in(postgresql.folder)])
    rows = requests()
    assert actions(rows, but=["login"]) == {"CREATE": 4, "INSERT": 120, "SELECT": 4}
    assert len(set(rows.column("pid"))) == 4
    for sleeper in rows.where(action="SELECT"):
        assert sleeper["blocked_ns"] >= 10e6 and sleeper["aside_ns"] == 0, "its wait in epoll is the request's own"


def test_postgresql_reply_in_pieces_keeps_its_waits(postgresql):
    with collect_from(postgresql, "rc"), log_in_to_postgresql(postgresql, "127.0.0.1") as cursor:
        for _ in range(3):
            await_idle(postgresql.pid)
            cursor.execute("DO $$ BEGIN RAISE NOTICE 'flushed at once'; PERFORM pg_sleep(0.05); END $$")
    assert [(row["blocked_ns"] >= 25e6, row["aside_ns"]) for row in requests().where(action="DO")] == [(True, 0)] * 3


@pytest.mark.parametrize("mode, prepares", [("extended", {}), ("prepared", {"PREPARE": 4})])
def test_postgresql_names_extended_queries(postgresql, folder, mode, prepares):
    (folder / "script").write_text(f"\\set n 7\nSELECT :n, '{SECRET}';\nSHOW port;\n")
    with collect_from(postgresql, "rc"):
        run(servers.postgresql_program("pgbench"), "-n", "-h", "127.0.0.1", "-p", postgresql.port, "-U", "postgres",
            "-f", "script", "-M", mode, "-c", 2, "-t", 50, "postgres", env=os.environ | {"PGPASSWORD": PASSWORD})
    assert actions(requests(), but=["login", "logout"]) == {"SELECT": 100, "SHOW": 100} | prepares


def test_mariadb_with_a_thread_for_each_connection(mariadb):
    def log_in(**where):
        connection = pymysql.connect(user="test", password=PASSWORD, database="test", autocommit=None, **where)
        return stack.enter_context(connection).cursor()

    def work(cursor):
        cursor.execute("CREATE TEMPORARY TABLE notes (note text)")
        for _ in range(30):
            cursor.execute("insert into notes values (%s)", SECRET)
            cursor.execute("SELECT count(*) FROM notes")

    with contextlib.ExitStack() as stack:
        old = log_in(host="127.0.0.1", port=mariadb.port)
        with collect_from(mariadb, "rc"):
            together(work, [old, log_in(host="::1", port=mariadb.port), log_in(unix_socket=str(mariadb.unix_socket))])
    assert actions(requests(), but=["SET"]) == {"login": 2, "CREATE": 3, "INSERT": 90, "SELECT": 90}


def test_mariadb_prepared_statements_are_named_by_their_text(mariadb):
    with collect_from(mariadb, "rc"):
        for _ in range(2):
            with MariadbStatements(mariadb.port) as client:
                statements = []
                for text in (f"SELECT '{SECRET}'", "DO 1"):
                    statements.append(client.prepare(text))
                    client.execute(statements[-1])
                for statement in statements * 10:
                    client.execute(statement)
    assert actions(requests(), but=["login", "logout"]) == {"PREPARE": 4, "SELECT": 22, "DO": 22}


def test_memcached_in_its_three_protocols(memcached):
    def work(turns):
        with Client(memcached.port) as client:
            for request, ending in turns * 30:
                client.exchange(request, ending)

    key = SECRET.encode()
    text = [(b"set %s 0 0 2\r\nok\r\n" % key, b"STORED\r\n"), (b"get %s\r\n" % key, b"END\r\n")]
    meta = [(b"ms meta 2\r\nok\r\n", b"HD\r\n"), (b"mg meta v\r\n", b"ok\r\n")]
    binary = [(struct.pack(">BBH4xI12x", 0x80, 0x04, 7, 7) + b"missing", b"Not found")]
    with collect_from(memcached, "rc"):
        together(work, [text, meta, binary])
    assert actions(requests()) == dict.fromkeys(["SET", "GET", "MS", "MG", "DELETE"], 30)


def test_python_with_a_thread_for_each_connection(python_http):
    def work(client):
        for _ in range(10):
            assert client.get(f"/index.html?{SECRET}") == PAGE

    with Http(python_http.port) as old, collect_from(python_http, "rc"), Http(python_http.port) as new:
        together(work, [old, new])
    rows = requests()
    assert actions(rows) == {"GET /index.html": 20} and min(rows.column("finds")) >= 1


def test_an_unknown_protocol_is_named_after_its_port(python_http):
    with collect_from(python_http, "rc"), Http(python_http.port) as client:
        client.socket.sendall(f"{SECRET}\r\n".encode())
        client.replies.read()
    assert actions(requests()) == {f"port {python_http.port}": 1}
