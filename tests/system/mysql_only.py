"""MySQL itself, which Debian lacks, with its own clients. Only `make test-runtimes` runs these."""

import contextlib
import subprocess

import pytest

import servers
from harness import ask, await_idle, collect_from, fetched, spawn
from test_databases import NAP, SECRET, Log, check_with_compression_and_without, requests

pytestmark = pytest.mark.parametrize("build", fetched("mysql") or [None], ids=lambda path: path and path.name,
                                     scope="module")


@pytest.fixture(scope="module")
def server(build):
    with servers.mysql(build / "bin") as started:
        yield started


@contextlib.contextmanager
def shell(build, server, *options):
    """MySQL's command-line client, once it has logged in."""
    with spawn(build / "bin/mysql", "--no-defaults", "-h", "127.0.0.1", "-P", server.port, "-u", "root", "--batch",
               "--unbuffered", "--force", "--comments", "--loose-commands", "--skip-column-names", *options,
               "test", stderr=subprocess.STDOUT) as client:
        assert ask(client, "SELECT 1;") == "1" or client.stdout.readline() == "1\n"  # after a word on --commands
        await_idle(server.pid)
        yield client


def converse(client, log):
    attributes = f"query_attributes user {SECRET} \"{SECRET} too\" \"it's {SECRET * 9}\"\n"
    with log.request("SELECT", "SELECT mysql_version FROM sys.version WHERE ? = ?"):
        assert ask(client, f"SELECT mysql_version FROM sys.version WHERE '{SECRET * 9}' = '{SECRET * 9}';")
    with log.request("SELECT", "SELECT sleep(?)", least=NAP):
        assert ask(client, f"{attributes}SELECT sleep({NAP}) /* {SECRET} */;") == "0"
    with log.request("SELECT", "SELECT repeat(?)"):
        assert len(ask(client, f"{attributes}SELECT repeat('{SECRET}', 9999);")) == 9999 * len(SECRET)
    with log.request("DELETE", "DELETE FROM nothing", "42S02"):
        assert "42S02" in ask(client, "DELETE FROM nothing;")
    with log.request("SELECT", "SELECT ... (not understood by the server)", "42000"):
        assert "42000" in ask(client, f"{attributes}SELECT 'Bob' s {SECRET};")


@pytest.mark.parametrize("compression", ["uncompressed", "zlib", "zstd"])
@pytest.mark.parametrize("tls", ["disabled", "required"])
def test_attributes_compression_and_tls_on_old_and_new_connections(build, server, compression, tls):
    log, options = Log(), (f"--compression-algorithms={compression}", f"--ssl-mode={tls}")
    with shell(build, server, *options) as old, collect_from(server, "rc", *["--tls"] * (tls == "required")):
        converse(old, log)
        with shell(build, server, *options) as new:
            converse(new, log)
    rows = sorted(requests(but=["login", "logout"]), key=lambda row: row["entry"])
    half = len(log) // 2  # what the new client asks for itself comes between
    log.agrees_with(rows[:half] + rows[-half:])


def test_prepared_statements_and_uploads_through_its_own_library(build, folder):
    with servers.mysql(build / "bin", "--tls-version=") as plain:
        check_with_compression_and_without(plain, folder, max((build / "lib").glob("libmysqlclient.so*")))
