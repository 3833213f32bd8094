"""Tests that change the whole machine, or profile all of it. `make test-kernels` runs them last, in its guests."""

import contextlib
import os
from pathlib import Path

import pytest

from harness import TAPE, TXPROF, collect, folded_stacks, paused, record, report, run, table, wait_until
from pages import HUGE, area, area_pages, target, verdicts

SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"
READ_ZEROS = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=100"]


@pytest.fixture(autouse=True)
def only_in_a_guest():
    assert "TXPROF_GUEST" in os.environ, "run these with 'make test-kernels'"


@contextlib.contextmanager
def setting(path, value):
    before = Path(path).read_text()
    Path(path).write_text(f"{value}\n")
    try:
        yield
    finally:
        Path(path).write_text(before)


def test_all_selects_every_process_but_the_collector():
    with target("write first", "write second") as process, collect("ei,ma,rc,pr", "--all"):
        run(*READ_ZEROS)
        process.end("read first", "exit")
    assert table("ma.summary", "--program", "dd").one(macro="write")["count"] >= 100
    assert table("rc.entries").one(program="dd")["exit"] == 0
    assert table("ei.programs").where(program="dd") and not table("rc.entries").where(program="txprof")
    found = verdicts("--program", "pages")
    assert (found["first_table"], found["second_table"]) == (("used", 64), ("unused", 0))


def test_a_cpu_that_is_offline_is_passed_over():
    with setting(SECOND_CPU, 0):
        record("ei,ma,rc", "--", *READ_ZEROS)
    assert table("ei.cpus").column("cpu") == [0]
    assert table("run").one()["lost"] == 0


@pytest.mark.parametrize("online_at_first", [0, 1])
def test_a_cpu_that_is_plugged_in_during_the_run_is_sampled(online_at_first):
    def is_sampled_whole():
        """Named user frames show that the CPU's mapping events arrive too."""
        run("taskset", "-c", 1, *READ_ZEROS)
        return any("__libc_start_main" in row["stack"] for row in table("ei.samples", status=(0, 3)).where(cpu=1))

    with setting(SECOND_CPU, online_at_first), collect("ei", "--program", "dd"):
        Path(SECOND_CPU).write_text("0")
        Path(SECOND_CPU).write_text("1")
        wait_until(is_sampled_whole, "a whole stack from the new CPU")


def test_kernel_frames_are_not_guessed_at_when_their_addresses_are_hidden():
    with setting("/proc/sys/kernel/kptr_restrict", 2):
        record("ei,pr", "--", *READ_ZEROS)
    in_kernel = table("ei.samples").where(kernel=True)
    assert in_kernel and not any(row["displacement"] for row in in_kernel)
    assert any("__libc_start_main" in frames for frames, _ in folded_stacks())
    assert "kptr_restrict" in report()
    assert table("pr.pages").where(accessed=True)


def test_samples_that_a_throttled_timer_misses_are_counted_as_lost():
    with setting("/proc/sys/kernel/perf_event_max_sample_rate", 250):
        record("ei", "--rate", 2000, "--", *READ_ZEROS)
    assert any("throttled" in cause for cause in table("run.losses").column("cause"))
    assert table("run.accuracy").one(counts="samples")["accuracy"] == "lower bound"


def test_hugetlb_pages_that_were_in_use_are_unsure():
    with setting("/proc/sys/vm/nr_hugepages", 3), target("map hugetlb 0 1536", "write area 0 1") as process:
        with collect("pr", "--pid", process.pid, *area(1536)):
            process.do("write area 512 1")
    assert (area_pages(accessed=None), area_pages(accessed=True)) == (set(range(512)), set(range(512, 1024)))
    assert table("pr.pages").one(accessed=True)["page_size"] == HUGE


def test_an_access_that_reclaim_wipes_out_is_not_called_unused():
    with target("map file", "read area") as process, collect("pr", "--pid", process.pid, *area(64)) as collector, \
            paused(collector):
        process.do("read area 5 1")
        with contextlib.suppress(BlockingIOError):  # it cannot find that much
            Path("/sys/fs/cgroup/memory.reclaim").write_text("2G")
    assert 5 not in area_pages(accessed=False)


def test_lockdown_is_named_once_it_forbids_reading_the_kernel():
    """It cannot be lifted, so this test stays last."""
    lockdown = Path("/sys/kernel/security/lockdown")
    lockdown.write_text("integrity")
    record("ei,ea,ma,rc,pr", "--", *READ_ZEROS)
    assert table("rc.entries").one(program="dd")["exit"] == 0
    Path(TAPE).unlink()

    lockdown.write_text("confidentiality")
    assert "lockdown" in record("ei", "--", "true", status=1).stderr.lower()
    assert not Path(TAPE).exists()
    assert "confidentiality" in run(TXPROF, "doctor", status=1).stdout
