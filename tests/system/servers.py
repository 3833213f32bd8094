"""Starts Debian's servers, and the sample, on loopback in temporary folders. Each is a context manager for a Server.

conftest.py offers Debian's as fixtures with the default settings. Unless it says otherwise, a server listens on
127.0.0.1, ::1 and a Unix socket.
"""

import contextlib
import dataclasses
import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness import BUILD, as_user, connect, free_port, run, scratch_folder, spawn, wait_until

PAGE = b"<p>Seats are available.</p>\n"
PASSWORD = "correct-horse-7731"


@dataclasses.dataclass
class Server:
    folder: Path
    port: int
    unix_socket: Path
    pid: int = 0  # of its first process
    proxy_port: int = 0  # nginx only, as are the next two
    tls_port: int = 0
    http2_port: int = 0

    def listens(self):
        with contextlib.suppress(ConnectionError), connect(self.port):
            return True
        return False

    def logged(self):
        return (self.folder / "log").read_text(errors="replace")


@contextlib.contextmanager
def prepared(user="root"):
    with scratch_folder() as folder:
        shutil.chown(folder, user)
        yield Server(folder, free_port(), folder / "socket")


@contextlib.contextmanager
def running(server, *command, ready=None, stop=signal.SIGKILL):
    """Runs the command until the block ends. It is up once it has logged `ready`, or else once it listens."""
    def up():
        assert process.poll() is None, f"{command} exited with {process.returncode}:\n{server.logged()}"
        return ready in server.logged() if ready else server.listens()

    with (server.folder / "log").open("w") as log, \
            spawn(*command, stop=stop, cwd=server.folder, stdout=log, stderr=subprocess.STDOUT) as process:
        server.pid = process.pid
        wait_until(up, f"{command} to start")
        yield server


@contextlib.contextmanager
def redis(*options):
    with prepared() as server, \
            running(server, "redis-server", "--bind", "127.0.0.1", "::1", "--port", server.port, "--save", "",
                    "--unixsocket", server.unix_socket, *options, ready="eady to accept connections"):
        yield server


@contextlib.contextmanager
def memcached(*options):
    """It has no Unix socket, which would turn TCP off."""
    with prepared() as server, \
            running(server, "memcached", "-u", "root", "-l", "127.0.0.1,::1", "-p", server.port, "-t", 2, *options):
        yield server


def nginx_configuration(server, proxy_to):
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    return f"""
        daemon off; user nobody nogroup; worker_processes 2; pid pid; error_log stderr notice;
        events {{ }}
        http {{
            {temporary}
            access_log access.log; sendfile on; keepalive_requests 1000000; root {server.folder}/site;
            upstream backend {{ server 127.0.0.1:{proxy_to}; keepalive 4; }}
            server {{
                listen 127.0.0.1:{server.port}; listen [::1]:{server.port}; listen unix:{server.unix_socket};
                listen 127.0.0.1:{server.tls_port} ssl; listen 127.0.0.1:{server.http2_port} http2;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.2 TLSv1.3;
                location / {{ try_files $uri /index.html; }}
            }}
            server {{
                listen 127.0.0.1:{server.proxy_port};
                location / {{ proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection ""; }}
            }}
        }}
    """


@contextlib.contextmanager
def nginx(proxy_to=None):
    """Serves the folder `site`, and PAGE for any other path. `proxy_port` leads to the port `proxy_to`, or its own."""
    with prepared() as server:
        server.proxy_port, server.tls_port, server.http2_port = free_port(), free_port(), free_port()
        (server.folder / "site").mkdir()
        (server.folder / "site/index.html").write_bytes(PAGE)
        (server.folder / "nginx.conf").write_text(nginx_configuration(server, proxy_to or server.port))
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
            "-subj", "/CN=localhost", "-keyout", "key.pem", "-out", "certificate.pem", cwd=server.folder)
        with running(server, "/usr/sbin/nginx", "-p", server.folder, "-c", "nginx.conf", "-e", "stderr",
                     ready="start worker process "):
            yield server


def postgresql_program(name):
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))


@contextlib.contextmanager
def postgresql(*options, programs=None):
    """The user and the database are "postgres". Over TCP it asks for PASSWORD, in clear text."""
    programs = programs or postgresql_program("postgres").parent
    with prepared("nobody") as server:
        server.unix_socket = server.folder / f".s.PGSQL.{server.port}"
        (server.folder / "password").write_text(PASSWORD)
        run(*as_user("nobody"), programs / "initdb", "-D", "data", "-U", "postgres", "--pwfile=password",
            "--auth-local=trust", "--auth-host=password", "--no-sync", "--no-locale", cwd=server.folder)
        # SIGQUIT, as it must remove its shared memory.
        with running(server, *as_user("nobody"), programs / "postgres", "-D", "data", "-p", server.port,
                     "-h", "127.0.0.1,::1", "-k", server.folder, "-c", "autovacuum=off", "-c", "fsync=off", *options,
                     ready="ready to accept connections", stop=signal.SIGQUIT):
            yield server


@contextlib.contextmanager
def mariadb(*options):
    """Has an empty database "test", and no system tables, which take seconds to make: any user and password will do."""
    with prepared() as server:
        os.makedirs(server.folder / "data/test")
        with running(server, "/usr/sbin/mariadbd", "--no-defaults", "--user=root", f"--datadir={server.folder}/data",
                     f"--tmpdir={server.folder}", "--bind-address=127.0.0.1,::1", f"--port={server.port}",
                     f"--socket={server.unix_socket}", "--skip-grant-tables", "--skip-name-resolve", "--skip-innodb",
                     "--default-storage-engine=MyISAM", *options, ready="ready for connections"):
            yield server


@contextlib.contextmanager
def mysql(programs, *options):
    """Has an empty database "test", a certificate of its own making, and "root" with no password."""
    with prepared() as server:
        command = (programs / "mysqld", "--no-defaults", "--user=root", f"--datadir={server.folder}/data")
        (server.folder / "init.sql").write_text("CREATE DATABASE test;\n")
        run(*command, "--initialize-insecure")
        with running(server, *command, f"--tmpdir={server.folder}", "--bind-address=127.0.0.1,::1", "--mysqlx=off",
                     f"--port={server.port}", f"--socket={server.unix_socket}", "--local-infile",
                     f"--init-file={server.folder}/init.sql", *options, ready="mysqld: ready for connections"):
            yield server


@contextlib.contextmanager
def python_http():
    """Python's threaded server, on 127.0.0.1 only, with keep-alive. It serves a folder whose index.html is PAGE."""
    with prepared() as server:
        (server.folder / "index.html").write_bytes(PAGE)
        with running(server, "/usr/bin/python3", "-u", "-m", "http.server", "--bind", "127.0.0.1", "--protocol",
                     "HTTP/1.1", server.port, ready="Serving HTTP"):
            yield server


@contextlib.contextmanager
def reservations(*options):
    """The sample server, on 127.0.0.1 only."""
    with prepared() as server, \
            running(server, BUILD / "samples/reservations", "--port", server.port, "--folder", server.folder, *options,
                    ready=str(server.port)):
        yield server


def drive_reservations(server, *options):
    """Runs the sample's load driver, and returns how many requests of each action it sent."""
    lines = run(BUILD / "samples/reservations-driver", *options, server.port).stdout.splitlines()[1:]
    return {action: int(count) for action, count, _, _ in (line.rsplit(maxsplit=3) for line in lines)}
