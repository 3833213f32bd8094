"""What happens when the collector is killed or stalled, the disk fills, or the tape is not what it should be."""

import contextlib
import os
import pwd
import re
import signal
import struct
import subprocess
import time
import zlib
from pathlib import Path

import pytest

from clients import Redis
from harness import PATIENCE, TAPE, TXPROF, TXREPORT, await_idle, collect, paused, record, report, run, spawn, \
    table, wait_until
from operating import all_runs, started, sudo_by, worker

NOBODY = pwd.getpwnam("nobody")


def kernel_objects(pid):
    """The BPF programs, maps and links that a process holds."""
    text = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir() if is_bpf(pid, path.name))
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", text, re.MULTILINE))


def is_bpf(pid, fd):
    with contextlib.suppress(FileNotFoundError):
        return re.fullmatch(r"anon_inode:bpf.(prog|map|link)", os.readlink(f"/proc/{pid}/fd/{fd}"))
    return False


def in_kernel(kind, number):
    """By what bpftool prints: version 7.5 fails after it has shown a link."""
    return run("bpftool", kind, "show", "id", number, status=range(256)).stdout.startswith(f"{number}:")


def test_a_live_tape_reports_and_a_killed_collector_leaves_it_and_nothing_else():
    with worker() as target, started("ei,ma,rc", "--pid", target.pid) as collector:
        held = kernel_objects(collector.id)
        assert {kind for kind, _ in held} == {"prog", "map", "link"} and in_kernel(*min(held))
        target.do("calls 1000"), target.do("forks 10")
        # By the collector's own clock, which a busy machine cannot cheat.
        due = collector.status()["seconds"] + 2
        wait_until(lambda: time.sleep(0.1) or collector.status()["seconds"] > due, "two seconds of collecting")
        assert not table("run", status=3).one()["complete"]
        collector.signal(signal.SIGKILL)
        collector.await_exit()

        assert table("ma.summary", status=3).total("count", macro="getppid") == 1000
        assert len(table("rc.entries", status=3).where(exit=0)) == 10
        assert target.do("forks 10") == 10
        for kind, number in held:
            wait_until(lambda: not in_kernel(kind, number), f"{kind} {number} to leave the kernel")
        assert [(state["id"], state["state"]) for state in all_runs()] == [(collector.id, "dead")]
        assert all_runs() == [] and os.listdir(".runs") == []


def test_a_full_disk_stops_the_run_clearly_and_what_was_written_reports():
    os.mkdir("disk")
    with worker("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=24k none disk && exec "$0"') as target:
        tape = f"/proc/{target.pid}/cwd/disk/{TAPE}"
        with started("rc", "--pid", target.pid, tape=tape) as collector:
            target.do("forks 10")
            wait_until(lambda: len(table("rc.entries", tapes=[tape], status=3)) == 10, "the first entries")
            with pytest.raises(OSError, match="No space"):
                Path(tape).with_name("ballast").write_bytes(bytes(24 << 10))
            target.do("forks 500")
            collector.await_exit()
            state = collector.status(status=1)
            assert state["state"] == "failed" and "No space left" in state["error"] and all_runs() == []
        assert len(table("rc.entries", tapes=[tape], status=3)) >= 10

        said = record("ei", "--", "echo", "ran", tape=f"{tape}.second", status=1)
        assert "No space left" in said.stderr and said.stdout == ""


def test_a_tape_that_is_deleted_fails_its_run():
    with worker() as target, started("ma", "--pid", target.pid) as collector:
        os.unlink(TAPE)
        assert "was deleted" in collector.command("stop", status=1).stderr


def test_each_volume_is_synced_when_it_closes():
    script = f"{TXPROF} switch >/dev/null"
    run("strace", "-f", "-b", "execve", "-y", "-e", "fdatasync", "-o", "calls", TXPROF, "run", "ei", "-o", TAPE, "--",
        "sh", "-c", f"until {script}; do sleep 0.05; done")
    assert re.findall(r"fdatasync\(\d+<[^>]*/([^>]*)>", Path("calls").read_text()) == [TAPE, "test.002.rta"]


def test_commands_give_up_on_a_stopped_collector_and_say_how_to_wake_it():
    with worker() as target, collect("ma", "--pid", target.pid) as collector, paused(collector), \
            contextlib.ExitStack() as stack:
        commands = [stack.enter_context(spawn(TXPROF, name, stderr=subprocess.PIPE))
                    for name in ("stop", "switch", "top")]
        for command in commands:
            assert command.wait(PATIENCE) == 1 and f"kill -CONT {collector.pid}" in command.stderr.read()


def test_a_run_says_that_it_ended_with_its_pid():
    with worker() as target, collect("ma", "--pid", target.pid) as collector:
        target.process.stdin.close()
        collector.wait(PATIENCE)
    words = f"because process {target.pid} (on_demand) has exited"
    assert words in collector.log.read_text() and "--program" in collector.log.read_text()
    assert any(words in text for text in table("run.notes").column("text"))


def test_doctor_names_a_throttled_timer_and_a_kernel_without_sched_info():
    Path("rate").write_text("250\n")
    script = "mount --bind rate /proc/sys/kernel/perf_event_max_sample_rate && mount -t tmpfs none /proc/$$"
    said = run("unshare", "--mount", "sh", "-c", f"{script} && exec {TXPROF} doctor", status=1).stdout
    assert re.search(r"limited +sampling .* 250 Hz", said) and re.search(r"FAILED +scheduler .*CONFIG_SCHED_INFO", said)


def test_behind_a_stalled_collector_kept_and_lost_add_up():
    with worker() as target, collect("rc", "--pid", target.pid, "--buffer", "64K") as collector, paused(collector):
        target.do("forks 600")
    kept, losses = table("rc.entries"), table("run.losses")
    lost = sum(row["count"] for row in losses if row["cause"].startswith("entries"))
    assert lost > 0 and len(kept) + lost == 600 + 1
    assert table("run").one()["lost"] == losses.total("count")


def test_an_entry_that_lost_steps_is_marked():
    with worker() as target, collect("ea", "--pid", target.pid, "--entry", "process", "--buffer", "64K") as collector:
        with paused(collector):
            target.do("calls 2000")
    entry = table("ea.entries").one()
    assert entry["lost"] > 0 and entry["lost"] + table("ea.summary").total("count", macro="getppid") >= 2000


def test_a_lost_transfer_marks_its_connections_request_and_no_other(redis):
    with Redis(redis.port) as busy, Redis(redis.port) as quiet, \
            collect("rc", "--pid", redis.pid, "--entry", "request", "--buffer", "64K") as collector:
        quiet.ask("ECHO", "before")
        with paused(collector):
            for _ in range(600):
                busy.ask("PING")
            await_idle(redis.pid)
        wait_until(lambda: "receives and sends" in report("--dump", status=(0, 3)), "the collector to catch up")
        busy.ask("LASTSAVE"), busy.ask("DBSIZE"), quiet.ask("ECHO", "after")
        await_idle(redis.pid)
    rows = table("rc.entries")
    lost = sum(row["count"] for row in table("run.losses") if row["cause"].startswith("receives and sends"))
    assert 2 * len(rows.where(action="PING")) + lost >= 1200 > 2 * len(rows.where(action="PING"))
    assert [rows.where(action=name).column("lossy") for name in ("LASTSAVE", "DBSIZE", "ECHO")] == \
        [[True], [False], [False, False]]


def blocks(tape):
    """Where each block begins, with its length and kind."""
    return [(found.start(), *struct.unpack_from("<HB", tape, found.start() + 10))
            for found in re.finditer(b"TXPB", tape)]


def test_a_cut_or_damaged_tape_reports_what_survives_and_a_newer_one_is_refused():
    with worker() as target, collect("rc", "--pid", target.pid):
        target.do("forks 20")
    tape, whole = Path(TAPE).read_bytes(), table("rc.entries")

    for at, _, kind in blocks(tape):
        Path("bad.rta").write_bytes(tape[:at + 30] + bytes([tape[at + 30] ^ 1]) + tape[at + 31:])
        kept = table("rc.entries", tapes=["bad.rta"], status=3)
        assert kept == whole if kind == 1 else all(row in whole for row in kept)
    Path("bad.rta").write_bytes(tape[:-1])
    assert table("rc.entries", tapes=["bad.rta"], status=3) == whole

    at, length, _ = blocks(tape)[0]
    newer = struct.pack("<H", 9) + tape[at + 10:at + length]
    Path("bad.rta").write_bytes(tape[:at + 4] + struct.pack("<I", zlib.crc32(newer)) + newer + tape[at + length:])
    assert "format 9" in run(TXREPORT, "bad.rta", status=1).stderr


@pytest.mark.parametrize("output, words", [
    ("open/link", "symbolic link"), ("open/roots", "another user"), ("closed/test.rta", "Permission denied")])
def test_sudo_does_not_write_where_its_caller_could_not(output, words):
    for name, mode in ("open", 0o777), ("closed", 0o775):
        os.mkdir(name)
        os.chmod(name, mode)
    Path("open/roots").write_text("precious")
    os.symlink("roots", "open/link")
    os.chown("open/link", NOBODY.pw_uid, NOBODY.pw_gid, follow_symlinks=False)

    done = run(TXPROF, "run", "ei", "--force", "-o", output, "--", "echo", "ran", env=sudo_by(NOBODY), status=1)
    assert words in done.stderr and done.stdout == ""
    assert Path("open/link").read_text() == "precious" and len(os.listdir("open")) == 2 and not os.listdir("closed")
