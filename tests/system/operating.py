"""What the tests of the operator's commands share: a workload that works on demand, and runs in the background."""

import contextlib
import json
import os
import select
import signal
from pathlib import Path

from harness import PATIENCE, TAPE, TXPROF, build, public, run, spawn


class Worker:
    """workloads/on_demand.c."""

    def __init__(self, process):
        self.process, self.pid = process, process.pid
        assert process.stdout.readline() == "ready\n"

    def begin(self, order):
        print(order, file=self.process.stdin, flush=True)

    def finish(self):
        word, figure = self.process.stdout.readline().split()
        assert word == "done"
        return int(figure)

    def do(self, order):
        self.begin(order)
        return self.finish()


@contextlib.contextmanager
def worker(*prefix):
    with spawn(*prefix, public(build("on_demand"))) as process:
        yield Worker(process)


class Run:
    """A run that `txprof start` began. It is nobody's child, so it is known by a pidfd."""

    def __init__(self, run_id):
        self.id, self.pidfd = run_id, os.pidfd_open(run_id)

    def command(self, name, *arguments, **options):
        return run(TXPROF, name, self.id, *arguments, **options)

    def status(self, **options):
        state, = json.loads(self.command("status", "--format", "json", **options).stdout)
        return state

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.pidfd, number)

    def await_exit(self):
        assert select.select([self.pidfd], [], [], PATIENCE)[0], "the collector did not exit"


@contextlib.contextmanager
def started(analyses, *arguments, tape=TAPE, txprof=(TXPROF,), **options):
    began = Run(int(run(*txprof, "start", analyses, "-o", tape, *arguments, **options).stdout))
    try:
        yield began
    finally:
        began.signal(signal.SIGKILL)
        began.await_exit()
        os.close(began.pidfd)


def all_runs(*txprof):
    return json.loads(run(*txprof or [TXPROF], "status", "--format", "json").stdout)


def volumes():
    """The test's volumes, oldest first."""
    return [*Path().glob(TAPE), *sorted(Path().glob("test.[0-9]*.rta"))]


def sudo_by(user):
    """The environment that sudo would give."""
    return os.environ | {"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid)}
