"""RC's process and thread entries, through every way of being born and dying."""

import os
from pathlib import Path
from statistics import median

import pytest

from harness import SLOWNESS, await_idle, build, collect, record, spawn, table, wait_until

MIB = 1 << 20
# What any process may fault in for its stack and libraries, if those have been reclaimed.
OWN_FRAMES = 700


def live(*ways):
    """Runs `lives` once in each way, and returns what they printed and their entries, in order."""
    script = "; ".join(f"{build('lives')} {way}" for way in ways) + "; exit 0"
    printed = record("rc", "--", "sh", "-c", script).stdout
    return printed, sorted(table("rc.entries").where(program="lives"), key=lambda row: row["entry"])


def test_no_short_process_is_missed():
    record("rc", "--", "sh", "-c", "for i in $(seq 150); do /bin/true & /bin/false; done; wait")
    entries = table("rc.entries")
    assert entries.where(program="true").column("exit") == [0] * 150
    assert entries.where(program="false").column("exit") == [1] * 150
    assert len(entries.where(program="sh")) == 1


def test_finds_files_and_getfcs_count_only_regular_files():
    _, (idle, busy) = live("idle", "files")
    more = {column: busy[column] - idle[column] for column in ("finds", "files", "getfcs", "bytes_written")}
    assert more == {"finds": 4, "files": 6, "getfcs": 3, "bytes_written": 451}


def test_frames_are_counted_by_size_and_the_peak_outlives_them():
    printed, (idle, small, huge) = live("idle", "small", "huge")
    assert 0 < small["small_frames"] - 32 * MIB / 4096 < OWN_FRAMES
    assert small["huge_frames"] == 0
    assert idle["peak_rss"] < 4 * MIB and 31 * MIB < small["peak_rss"] < 36 * MIB
    assert huge["huge_frames"] == int(printed)
    assert 0 < huge["small_frames"] - (8 - int(printed)) * 512 < OWN_FRAMES


def test_time_is_split_by_cause():
    """Time that a hypervisor takes just as a process begins or ends is misplaced, so the median of five is judged."""
    printed, entries = live(*["work"] * 5)
    truths = [[int(word) for word in line.split()] for line in printed.splitlines()]
    pairs = list(zip(entries, truths, strict=True))
    assert median(entry["cpu_ns"] - worked_ns for entry, (worked_ns, _) in pairs) >= 0
    assert median(entry["cpu_ns"] - since_fork_ns for entry, (_, since_fork_ns) in pairs) < 10e6 * SLOWNESS
    assert median(entry["blocked_ns"] for entry in entries) > 18e6
    assert all(entry["cpu_ns"] + entry["ready_ns"] + entry["blocked_ns"] == entry["elapsed_ns"] for entry in entries)


def test_the_waits_of_a_process_that_serves_nothing_have_their_call_sites():
    record("rc", "--", build("lives"), "work")
    wait = table("rc.waits").one(macro="clock_nanosleep")
    assert (wait["function"], wait["count"]) == ("burn_and_sleep", 1) and wait["blocked_ns"] > 10e6


def test_a_signal_is_not_an_exit_status():
    _, (entry,) = live("killed")
    assert (entry["exit"], entry["signal"]) == (None, 9)


def test_a_process_ends_with_its_last_thread():
    record("rc", "--entry", "process", "--entry", "thread", "--", build("lives"), "threads")
    entries = table("rc.entries")
    process, threads = entries.one(kind="process"), entries.where(kind="thread")
    assert len(threads) == 3
    assert [thread["cpu_ns"] >= 29e6 for thread in threads if thread["tid"] != process["pid"]] == [True, True]
    # A thread's CPU time is cut to its elapsed time, which is on another clock.
    assert process["cpu_ns"] == pytest.approx(threads.total("cpu_ns"), abs=100e3 * SLOWNESS)
    assert process["macros"] == threads.total("macros")
    assert process["elapsed_ns"] >= 49e6 and process["exit"] == 0


def test_exec_from_any_thread_begins_an_entry_that_inherits_nothing():
    burnt_ms = int(200 * SLOWNESS)
    record("rc", "--", build("lives"), "exec", burnt_ms, "/bin/true")
    entries = table("rc.entries")
    before, after = entries.one(program="lives"), entries.one(program="true")
    assert before["pid"] == after["pid"] and (before["exit"], after["exit"]) == (None, 0)
    assert before["cpu_ns"] > burnt_ms * 1e6 / 2 > after["cpu_ns"]
    assert before["peak_rss"] > 31 * MIB > 4 * MIB > after["peak_rss"]
    assert after["small_frames"] < OWN_FRAMES and after["minor_faults"] < OWN_FRAMES


def test_a_fork_that_never_execs_is_an_entry_of_its_own():
    _, (parent, child) = live("fork")
    unblocks_signals = os.confstr("CS_GNU_LIBC_VERSION") >= "glibc 2.41"  # which its fork had blocked
    assert (parent["files"], child["files"], child["macros"], child["exit"]) == (6, 0, 2 + unblocks_signals, 7)
    assert child["cpu_ns"] < parent["cpu_ns"]


def test_an_orphan_is_still_a_descendant():
    os.mkfifo("gate")
    script = "( (read go <gate; /bin/true; echo >done) & ); mkfifo done; echo >gate; cat done; echo $$"
    shell = int(record("rc", "--", "sh", "-c", script).stdout)
    assert len(table("rc.entries", "--pid", shell).where(program="true")) == 1


def test_entries_that_overlap_the_run_are_marked():
    with spawn("sh", "-c", "cat >/dev/null; exec sleep 600") as target:
        wait_until(lambda: Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text(), "cat to start")
        await_idle(target.pid)
        with collect("rc", "--pid", target.pid):
            target.stdin.close()
            wait_until(lambda: Path(f"/proc/{target.pid}/comm").read_text() == "sleep\n", "the exec")
            await_idle(target.pid)
    marks = {row["program"]: (row["partial"], row["unfinished"]) for row in table("rc.entries")}
    assert marks == {"sh": (True, False), "cat": (True, False), "sleep": (False, True)}


def test_sampled_entries_carry_their_weight():
    record("rc", "--sample", 4, "--", "sh", "-c", "for i in $(seq 400); do /bin/true; done")
    entries = table("rc.entries").where(program="true")
    assert 55 < len(entries) < 150 and set(entries.column("weight")) == {4}
