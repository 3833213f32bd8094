"""What top and a foreground run show on a terminal, and keep off a pipe."""

import os
import pty
import re
import select
import signal
import termios

import pytest

from clients import Redis
from harness import PATIENCE, TXPROF, collect, run, spawn, wait_until
from operating import started, worker


class Terminal:
    def __init__(self):
        self.master, self.slave = pty.openpty()
        self.shown = ""
        termios.tcsetwinsize(self.slave, (30, 100))

    def has_shown(self, *patterns):
        while select.select([self.master], [], [], 0)[0]:
            self.shown += os.read(self.master, 65536).decode(errors="replace")
        return all(re.search(pattern, self.shown) for pattern in patterns)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    made = Terminal()
    yield made
    os.close(made.master)
    os.close(made.slave)


def test_top_shows_actions_functions_and_macros_and_restores_the_terminal(redis, terminal):
    modes = termios.tcgetattr(terminal.slave)
    with Redis(redis.port) as client, started("ei,ma,rc", "--pid", redis.pid, "--rate", 5000) as collector, \
            spawn(TXPROF, "top", "--interval", 1, stdin=terminal.slave, stdout=terminal.slave) as top:
        def serve_and_look():
            for _ in range(100):
                client.ask("PING")
            return terminal.has_shown(r"s +[\d.]+ +redis-server +PING", r"\d +\[kernel\]", r"\d +write", r"test\.002")

        wait_until(lambda: terminal.has_shown("waiting for"), "top to begin")
        collector.command("switch")
        wait_until(serve_and_look, "top's tables")
        os.write(terminal.master, b"q")
        assert top.wait(PATIENCE) == 0 and collector.status()["state"] == "collecting"
    assert terminal.has_shown(r"\x1b\[\?1049l$") and termios.tcgetattr(terminal.slave) == modes


def test_top_prints_one_plain_screen_to_a_pipe_and_progress_stays_off_it():
    with worker() as target, collect("ei", "--pid", target.pid) as collector:
        target.begin("spin")
        screen = run(TXPROF, "top", "--interval", 1).stdout
    assert re.search(r"on_demand +busy", screen) and "\x1b" not in screen
    assert not re.search(r"[\x1b\r]", collector.log.read_bytes().decode())


def test_a_foreground_run_shows_progress_on_a_terminal(terminal):
    with worker() as target, spawn(TXPROF, "run", "ei", "--pid", target.pid, stderr=terminal.slave) as collector:
        wait_until(lambda: terminal.has_shown(r"\r\[txprof \d+ s: \d+ records, 0 lost"), "the progress line")
        collector.send_signal(signal.SIGINT)
        assert collector.wait(PATIENCE) == 0
    assert terminal.has_shown(r"\r\x1b\[Ktxprof: \d+ records.*txreport txprof.rta")
