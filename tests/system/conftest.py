"""Gives every system test a clean environment and a folder of its own, and offers the servers as fixtures."""

import os

import pytest

pytest.register_assert_rewrite("harness", "servers")

import harness  # noqa: E402
import servers  # noqa: E402


def pytest_configure():
    # Under sudo a COMMAND would run as the user who called it; a debuginfod server would change names.
    for name in [name for name in os.environ if name.startswith(("SUDO_", "DEBUGINFOD_"))]:
        del os.environ[name]
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    os.umask(0o022)


def pytest_unconfigure():
    harness.until_the_end.close()


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """The test's current folder."""
    with harness.scratch_folder() as path:
        monkeypatch.chdir(path)
        monkeypatch.setenv("TXPROF_RUN_DIR", str(path / ".runs"))  # apart from the machine's own runs
        yield path


def server_fixture(start, scope="function"):
    @pytest.fixture(scope=scope)
    def fixture():
        with start() as server:
            yield server

    return fixture


redis = server_fixture(servers.redis)
memcached = server_fixture(servers.memcached)
nginx = server_fixture(servers.nginx)
python_http = server_fixture(servers.python_http)

# These are slow to start, so the tests share them.
postgresql = server_fixture(servers.postgresql, "session")
mariadb = server_fixture(servers.mariadb, "session")
