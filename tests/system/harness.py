"""Runs txprof, txreport and the workloads for the system tests. Each test starts in an empty folder of its own.

A test must pass although any thread stalls for 200 ms at any instant. So it waits for a condition and never for a
time, and compares with what its workload measured, by a median or a bound that a stall cannot cross.

The environment can set:
  TXPROF_BUILD            where the programs are, if not in build/
  TXPROF_RUNTIMES         a folder of other builds of runtimes and databases, each in NAME-VERSION
  TXPROF_TEST_SLOWNESS    a whole factor for every time-out and some planted work, for emulated machines
  TXPROF_TEST_WORKLOADS   a folder that keeps built workloads from one run to the next
  TXPROF_TEST_KEEP        1, to keep the tests' folders
"""

import contextlib
import functools
import glob
import hashlib
import json
import os
import pwd
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TXPROF_BUILD", "build")
TXPROF = BUILD / "txprof"
TXREPORT = BUILD / "txreport"
WORKLOADS = ROOT / "tests/system/workloads"
SLOWNESS = float(os.environ.get("TXPROF_TEST_SLOWNESS", "1"))
IS_EMULATED = SLOWNESS > 1  # short times then mean nothing
PATIENCE = 60 * SLOWNESS  # seconds; only a test that fails waits that long
RATE = int(1000 / SLOWNESS)  # for EI: an emulated machine cannot keep up with a fast timer
TAPE = "test.rta"

until_the_end = contextlib.ExitStack()  # closed when the last test has run


def fetched(name):
    """The folders of the versions of a package that `make test-runtimes` has installed."""
    folder = os.environ.get("TXPROF_RUNTIMES")
    return sorted(Path(folder).absolute().glob(f"{name}-[0-9]*")) if folder else []


@contextlib.contextmanager
def scratch_folder():
    """A temporary folder that every user can read, unlike pytest's own."""
    folder = Path(tempfile.mkdtemp(prefix="txprof-test-")).resolve()
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        if os.environ.get("TXPROF_TEST_KEEP"):
            print(f"kept {folder}")
        else:
            shutil.rmtree(folder)


@functools.cache
def shared_folder():
    return until_the_end.enter_context(scratch_folder())


@functools.cache
def public(path):
    """A copy of a file that every user can reach, which the checkout may not be."""
    copy = Path(tempfile.mkdtemp(dir=shared_folder())) / Path(path).name
    copy.parent.chmod(0o755)
    shutil.copyfile(path, copy)
    copy.chmod(0o755)
    return copy


def as_user(name):
    """The words that make the command after them run as another user, in the same process."""
    user = pwd.getpwnam(name)
    return ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def run(*command, status=0, **options):
    """Runs a command to its end and returns the CompletedProcess. `status` is the exit status, or those allowed."""
    defaults = {"capture_output": True, "encoding": "utf-8", "errors": "surrogateescape", "timeout": PATIENCE}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    done = subprocess.run(list(map(str, command)), **defaults | options)
    allowed = [status] if isinstance(status, int) else status
    assert done.returncode in allowed, f"{done.args} exited with {done.returncode}:\n{done.stderr}"
    return done


def compile_workload(source, result, compiler, flags):
    if source.suffix == ".go":
        folders = {"GOCACHE": str(shared_folder() / "go-cache"), "GOPATH": str(shared_folder() / "go")}
        run("/usr/bin/go", "build", *flags, "-o", result, source, env=os.environ | folders | {"CGO_ENABLED": "0"})
    elif source.suffix == ".rs":
        run("/usr/bin/rustc", "-O", "-g", *flags, "-o", result, source)
    else:
        run(compiler or ("gcc" if source.suffix in (".c", ".S") else "g++"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
            "-iquote", ROOT, "-I", ROOT / "include", source, "-o", result, *flags)


@functools.cache
def build(source, *flags, compiler=None, output=None):
    """Compiles workloads/SOURCE (.c if it has no suffix) once a run, and returns the path of the result.

    It is named after the source, or `output`. Tests share it, so one that changes or removes it must take a copy.
    """
    source = WORKLOADS / (source if Path(source).suffix else f"{source}.c")
    flags = list(map(str, flags))
    inputs = [source, *sorted(WORKLOADS.glob("*.h")), *sorted(ROOT.glob("include/*.h"))]
    recipe = hashlib.sha256(repr([compiler, flags, [path.read_bytes() for path in inputs]]).encode()).hexdigest()
    cache = Path(os.environ.get("TXPROF_TEST_WORKLOADS") or shared_folder())
    result = cache / recipe[:16] / (output or source.stem)
    if not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        compile_workload(source, result, compiler, flags)
    return result


def record(analyses, *arguments, tape=TAPE, **options):
    """`txprof run` to its end. The CompletedProcess has the command's stdout, and the collector's stderr."""
    return run(TXPROF, "run", analyses, "--force", "-o", tape, *arguments, **options)


def report(*arguments, tapes=(TAPE,), **options):
    """What txreport prints."""
    return run(TXREPORT, *tapes, *arguments, **options).stdout


def table(name, *arguments, **options):
    return Rows(json.loads(report("--table", name, "--format", "json", *arguments, **options)))


def folded_stacks(*arguments, **options):
    """Pairs of a stack's frames, outermost first, and its samples."""
    lines = report("--format", "folded", *arguments, **options).splitlines()
    return [(frames.split(";"), int(samples)) for frames, _, samples in (line.rpartition(" ") for line in lines)]


class Rows(list):
    """The rows of a table, as dictionaries."""

    def where(self, **cells):
        return Rows(row for row in self if all(row[name] == cell for name, cell in cells.items()))

    def one(self, **cells):
        rows = self.where(**cells)
        assert len(rows) == 1, f"{len(rows)} rows have {cells}; the first of {len(self)} are {self[:20]}"
        return rows[0]

    def column(self, name):
        return [row[name] for row in self]

    def total(self, name, **cells):
        return sum(self.where(**cells).column(name))


def wait_until(condition, what):
    """Returns the condition's first true value. `what` finishes "timed out waiting for"."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def memory_bytes(pid, field):
    """One of the sizes in a process's status, such as VmHWM."""
    return 1024 * int(re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


def await_idle(pid):
    """Waits until each thread of a process and of its descendants has been seen asleep, or is gone."""
    def read(path):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return path.read_text(errors="replace")
        return ""

    for task in map(Path, glob.glob(f"/proc/{pid}/task/*")):
        wait_until(lambda: not re.search(r"^State:\t[RD]", read(task / "status"), re.M), f"{task} to sleep")
        for child in read(task / "children").split():
            await_idle(child)


@contextlib.contextmanager
def paused(child):
    """Stops a process during the block, so that it finds all that happened meanwhile at once."""
    os.kill(child.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, child.pid, os.WSTOPPED)
    yield
    os.kill(child.pid, signal.SIGCONT)


@contextlib.contextmanager
def spawn(*command, stop=signal.SIGTERM, **options):
    """Runs a command during the block, with text pipes for stdin and stdout; then ends it and its process group."""
    defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", "errors": "surrogateescape",
                "bufsize": 1, "start_new_session": True}
    with subprocess.Popen(list(map(str, command)), **defaults | options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)
            process.send_signal(signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5 * SLOWNESS)
            process.kill()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def ask(process, line=""):
    """Sends a line to what `spawn` started, and returns the next one that it prints."""
    process.stdin.write(f"{line}\n")
    return process.stdout.readline().strip()


@contextlib.contextmanager
def collect(analyses, *arguments, tape=TAPE, status=0, **options):
    """Collects during the block, which gets the collector's Popen; its `log` is the path of its stderr.

    Afterwards the tape is closed, and the collector has exited with `status` (any, if that is None).
    """
    log = Path(f"{tape}.log").absolute()
    with log.open("w") as stderr, \
            spawn(TXPROF, "run", analyses, "--force", "-o", tape, *arguments, stderr=stderr, **options) as collector:
        def said():
            return log.read_text(errors="replace")

        collector.log = log
        wait_until(lambda: collector.poll() is not None or "collecting" in said(), "the collector to begin")
        assert "collecting" in said(), f"the collector did not begin:\n{said()}"
        yield collector
        collector.terminate()
        collector.wait(PATIENCE)
        assert status in (None, collector.returncode), f"the collector exited with {collector.returncode}:\n{said()}"


@contextlib.contextmanager
def collect_from(server, analyses, *arguments, **options):
    """`collect` on a server. A client can have its reply before the write returns, so this waits for that too."""
    with collect(analyses, "--pid", server.pid, *arguments, **options) as collector:
        yield collector
        await_idle(server.pid)


_ports_given = set()


def free_port():
    """A TCP port that is free on IPv4's and IPv6's loopback, and that no earlier call returned."""
    while True:
        with socket.socket(socket.AF_INET6) as placeholder:
            placeholder.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            placeholder.bind(("::", 0))
            port = placeholder.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def connect(address):
    """A socket connected to a Unix socket's path, a (host, port) pair, or a port of 127.0.0.1."""
    if not isinstance(address, (str, Path)):
        return socket.create_connection(("127.0.0.1", address) if isinstance(address, int) else address, PATIENCE)
    connection = socket.socket(socket.AF_UNIX)
    # With Python's timeout the socket does not block, and a full backlog would refuse it at once. The kernel's waits.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", int(PATIENCE), 0))
    connection.connect(str(address))
    connection.settimeout(PATIENCE)
    return connection
