"""Where web requests begin and end on real servers. Each has a trace id, which pairs it with what its client saw."""

import collections
import contextlib
import http.client
import json
import secrets
import ssl
import statistics
import time
from pathlib import Path

import grpc
import pytest

import servers
from clients import Client, https, together, trusting_tls
from harness import PATIENCE, SLOWNESS, WORKLOADS, Rows, ask, await_idle, build, collect, collect_from, connect, \
    free_port, report, run, shared_folder, spawn, table

WEB = WORKLOADS / "web"
PAGES = ["/quick", "/nap", "/quick?tangerine", "/fail", "/large", "/quick"]
LEAST_NS = {"GET /nap": 50e6, "GET /large": 50e6, "POST /shop.Users/Nap": 50e6}
STALL_NS = 250e6 * SLOWNESS  # the workloads' idle times are 600 ms, so a request that includes one is well over this

Seen = collections.namedtuple("Seen", "trace action status ns")


@pytest.fixture(scope="module")
def keys():
    """A certificate and its key."""
    paths = shared_folder() / "web-certificate.pem", shared_folder() / "web-key.pem"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
        "-subj", "/CN=localhost", "-out", paths[0], "-keyout", paths[1])
    return paths


@contextlib.contextmanager
def pages(keys, *command):
    with servers.prepared() as server:
        server.tls_port = free_port()
        with servers.running(server, *command, server.port, server.tls_port, *keys):
            yield server


@pytest.fixture(scope="module")
def node(keys):
    with pages(keys, "node", WEB / "pages.js") as server:
        yield server


@pytest.fixture(scope="module")
def go(keys):
    with pages(keys, build("web/pages.go")) as server:
        yield server


@contextlib.contextmanager
def gateway(keys, passing, idle="60s"):
    """nginx, which passes every request on."""
    with servers.prepared() as server:
        server.tls_port, server.http2_port = free_port(), free_port()
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (server.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; events {{ }}
            http {{
                {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                access_log off; keepalive_timeout {idle};
                server {{
                    listen 127.0.0.1:{server.tls_port} ssl http2; listen 127.0.0.1:{server.http2_port} http2;
                    listen 127.0.0.1:{server.port};
                    ssl_certificate {keys[0]}; ssl_certificate_key {keys[1]}; ssl_protocols TLSv1.2 TLSv1.3;
                    location / {{ proxy_buffering off; proxy_http_version 1.1; {passing} }}
                }}
            }}""")
        with servers.running(server, "/usr/sbin/nginx", "-p", server.folder, "-c", "nginx.conf", "-e", "stderr"):
            yield server


def traceparent(trace):
    return f"00-{trace}-00f067aa0ba902b7-01"


def fetch(connection, target, method="GET", body=None):
    trace, began = secrets.token_hex(16), time.monotonic_ns()
    connection.request(method, target, body, {"traceparent": traceparent(trace)})
    reply = connection.getresponse()
    assert reply.read().endswith(b"done")
    return Seen(trace, f"{method} {target.partition('?')[0]}", str(reply.status), time.monotonic_ns() - began)


def browser(port):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE))


def browse(port, targets=PAGES * 3):
    with browser(port) as connection:
        return [fetch(connection, target) for target in targets]


def crowd(port):
    return sum(together(browse, [port] * 3), [])


def requests():
    assert table("run").one()["lost"] == 0
    return table("rc.entries").where(kind="request")


def agree(seen, rows, least_ns=LEAST_NS):
    """The requests are the client's. None is shorter than its planted wait, or longer than the client waited."""
    assert collections.Counter((row["trace_id"], row["action"], row["status"]) for row in rows) \
        == collections.Counter(request[:3] for request in seen)
    excesses = []
    for request in seen:
        row = rows.one(trace_id=request.trace)
        assert least_ns.get(request.action, 0) < row["elapsed_ns"] < request.ns + STALL_NS, (request, row)
        assert row["failed"] == (request.status in ("500", "13", "CANCEL"))
        excesses.append(row["elapsed_ns"] - request.ns)
    assert statistics.median(excesses) < 2e6 * SLOWNESS


def test_node_with_replies_that_pause_or_begin_early_and_with_upgrades(node):
    def upload():
        def body():
            yield b"GET /tangerine HTTP/1.1\r\n\r\n"
            await_idle(node.pid)
            time.sleep(0.6)
            yield b"x" * 100000

        with browser(node.port) as connection:
            return [fetch(connection, "/early", "POST", body()), fetch(connection, "/quick")]

    def chat():
        trace, began = secrets.token_hex(16), time.monotonic_ns()
        with Client(node.port) as client:
            client.exchange(f"GET /chat HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
                            f"traceparent: {traceparent(trace)}\r\n\r\n".encode(), b"\r\n\r\n")
            seen = Seen(trace, "GET /chat", "101", time.monotonic_ns() - began)
            for _ in range(3):
                client.exchange(b"\x81\x82maskhi", b"push")
        return [seen]

    with collect_from(node, "rc"):
        seen = together(lambda work: work(),
                        [upload, chat, lambda: browse(node.port, ["/pause"]), lambda: crowd(node.port)])
    rows = requests()
    messages = rows.where(action="WebSocket message")
    assert len(messages) == 3 and max(messages.column("elapsed_ns")) < STALL_NS
    agree(sum(seen, []), Rows(row for row in rows if row not in messages),
          LEAST_NS | {"GET /pause": 2500e6, "POST /early": 350e6})
    assert table("rc.actions").one(action="GET /fail")["errors"] == 9
    assert "tangerine" not in report("--dump")


def test_go_on_old_and_new_connections(go):
    with browser(go.port) as old:
        fetch(old, "/quick")
        with collect_from(go, "rc"):
            seen = crowd(go.port) + [fetch(old, "/quick") for _ in range(300)]
    agree(seen, requests())


def test_gunicorn_behind_nginx_on_a_unix_socket(keys):
    with servers.prepared() as backend, \
            servers.running(backend, "/usr/bin/python3", "-B", "-m", "gunicorn", "--workers", 2, "--pythonpath", WEB,
                            "--bind", f"unix:{backend.unix_socket}", "pages:application", ready="Booting worker"), \
            gateway(keys, f"proxy_pass http://unix:{backend.unix_socket};") as nginx, collect_from(backend, "rc"):
        seen = crowd(nginx.port)
        time.sleep(0.6)
        seen += browse(nginx.port, ["/quick"])
    agree(seen, requests())


def test_php_fpm_is_named_as_http_is(keys):
    with servers.prepared() as backend:
        (backend.folder / "fpm.conf").write_text(
            f"[global]\nerror_log = {backend.folder}/log\n[www]\nuser = root\n"
            f"listen = 127.0.0.1:{backend.port}\npm = static\npm.max_children = 2\n")
        passing = f"include /etc/nginx/fastcgi_params; fastcgi_param SCRIPT_FILENAME {WEB}/pages.php;" \
                  f"fastcgi_pass 127.0.0.1:{backend.port};"
        with servers.running(backend, max(Path("/usr/sbin").glob("php-fpm*")), "-nFRy", "fpm.conf"), \
                gateway(keys, passing) as nginx, collect_from(backend, "rc"):
            seen = crowd(nginx.port)
            with browser(nginx.port) as connection:
                seen.append(fetch(connection, "/upload", "PUT", b"x" * 100000))
    agree(seen, requests())


def test_the_closing_alert_is_no_part_of_an_encrypted_reply(keys, node, go):
    def work(plan):
        server, version = plan
        with https(server.tls_port, version) as client:
            began = time.monotonic_ns()
            client.get("/last")
            took = time.monotonic_ns() - began
            assert client.replies.read() == b""
        return took

    with gateway(keys, "return 200 done;", idle="600ms") as nginx:
        plans = [(server, version) for server in (nginx, node, go)
                 for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3)]
        with collect("rc", "--pid", f"{nginx.pid},{node.pid},{go.pid}"):
            took = together(work, plans)
    rows = requests()
    assert collections.Counter(action for action in rows.column("action") if not action.startswith("TLS ")) \
        == {f"port {server.tls_port}": 2 for server in (nginx, node, go)}
    for row in rows:
        assert row["action"] == "TLS handshake" or row["elapsed_ns"] < max(took) + STALL_NS, row
    assert "look like turns" not in report()


@contextlib.contextmanager
def http2_client(site):
    """Yields a function that asks for paths, all at once."""
    with spawn("node", WEB / "streams.js", site) as client:
        yield lambda paths: [Seen(*request) for request in json.loads(ask(client, " ".join(paths)))]


def test_http2_streams_overlap_on_nginx_in_clear_text_and_under_tls(keys, node):
    with gateway(keys, f"proxy_pass http://127.0.0.1:{node.port};") as nginx, contextlib.ExitStack() as stack:
        def connect_twice():
            return [stack.enter_context(http2_client(site))
                    for site in (f"http://127.0.0.1:{nginx.http2_port}", f"https://127.0.0.1:{nginx.tls_port}")]

        clients = connect_twice()
        for client in clients:
            client(["/quick"])
        with collect_from(nginx, "rc", "--tls"):
            seen = []
            for client in clients + connect_twice():
                seen += client(["/nap", "/quick", "/fail", "/quick"] * 3)
                # All of an old connection's bytes are copied only once the collector has recognised it.
                seen += client(["/nap", "/pause", "/quick"] + ["/large"] * (client not in clients))
                seen += client(["/quick"])  # by its reply, the server has read the reset
    rows = requests()
    agree(seen, rows)
    assert rows.where(unanswered=True).column("action") == ["GET /pause"] * 4


def test_http2_streams_overlap_on_go_under_tls(go):
    """A new connection's first reads cross the server's greeting, and its reader moves between threads."""
    seen = []
    with collect_from(go, "rc", "--tls"):
        for _ in range(20):
            with http2_client(f"https://127.0.0.1:{go.tls_port}") as client:
                seen += client(["/nap", "/quick", "/fail", "/large"] * 3) + client(["/nap", "/quick", "/fail"] * 3)
    agree(seen, requests())


def test_gos_greeting_answers_no_request_when_part_of_one_came_with_the_handshake(go):
    context = trusting_tls()
    context.set_alpn_protocols(["h2"])
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = context.wrap_bio(incoming, outgoing)

    def finish(step):
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return step()
            connection.sendall(outgoing.read())
            assert incoming.write(connection.recv(65536)), "the server closed the connection"

    settings, get_quick = b"\0\0\0\4\0\0\0\0\0", b"\0\0\12\1\5\0\0\0\1\x82\x87\4\6/quick"
    with collect_from(go, "rc", "--tls"), connect(go.tls_port) as connection:
        finish(session.do_handshake)
        session.write(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings)
        connection.sendall(outgoing.read(outgoing.pending - 10))
        session.write(get_quick)
        rest = outgoing.read()
        finish(session.read)
        connection.sendall(rest)
        while b"done" not in finish(session.read):
            pass
    assert requests().column("action") == ["GET /quick"]


def test_encrypted_http2_says_that_its_turns_are_not_requests(keys):
    with gateway(keys, "return 200 done;") as nginx, collect_from(nginx, "rc"), \
            http2_client(f"https://127.0.0.1:{nginx.tls_port}") as client:
        for _ in range(3):
            client(["/quick"] * 4)
    assert "HTTP/2" in report()


def test_grpc_has_a_request_for_each_call():
    def call(channel, method, status="0", timeout=PATIENCE):
        trace, began = secrets.token_hex(16), time.monotonic_ns()
        with contextlib.nullcontext() if status == "0" else pytest.raises(grpc.RpcError):
            channel.unary_unary(f"/shop.Users/{method}")(b"tangerine", timeout, [("traceparent", traceparent(trace))])
        return Seen(trace, f"POST /shop.Users/{method}", status, time.monotonic_ns() - began)

    def work(channel):
        return [call(channel, *plan) for plan in [("GetUserByID",), ("Nap",), ("Fail", "13")] * 5]

    def chat(channel):
        def messages():
            for _ in range(3):
                yield b"tangerine"
                time.sleep(0.3)

        trace, began = secrets.token_hex(16), time.monotonic_ns()
        replies = channel.stream_stream("/shop.Users/Chat")(messages(), PATIENCE, [("traceparent", traceparent(trace))])
        assert len(list(replies)) == 3
        return [Seen(trace, "POST /shop.Users/Chat", "0", time.monotonic_ns() - began)]

    def connect():
        return grpc.insecure_channel(f"127.0.0.1:{server.port}",
                                     [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)])

    with servers.prepared() as server, \
            servers.running(server, "/usr/bin/python3", "-B", WEB / "grpc_server.py", server.port), connect() as old:
        call(old, "GetUserByID")
        with collect_from(server, "rc"), connect() as new:
            seen = sum(together(lambda plan: plan(new), [work, work, chat]), [])
            seen_on_old = [call(old, "Nap") for _ in range(3)]
            late = call(new, "Hang", "CANCEL", timeout=0.6)
            call(new, "GetUserByID")  # by its reply, the server has read the reset
    rows = requests()
    traces = {request.trace for request in seen}
    agree(seen, Rows(row for row in rows if row["trace_id"] in traces), LEAST_NS | {"POST /shop.Users/Chat": 650e6})
    assert len(rows) == len(seen) + len(seen_on_old) + 2
    for request in seen_on_old:
        row = rows.one(trace_id=request.trace)
        assert row["action"] == request.action and 50e6 < row["elapsed_ns"] < request.ns + STALL_NS
    row = rows.one(trace_id=late.trace)
    assert row["failed"] and 350e6 < row["elapsed_ns"] < late.ns + STALL_NS
    assert "tangerine" not in report("--dump")
