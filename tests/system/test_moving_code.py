"""Code that moves, vanishes or is in a container is named from its own file, or not at all."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from frames import EVERY_SITE, callers, callers_after_a_line, callers_of, dumped, named_code
from harness import (TAPE, TXPROF, ask, await_idle, build, collect, folded_stacks, paused, record, report, run, spawn,
                     table, wait_until)

LIBRARY = ("-shared", "-fPIC")
STEPS = ("print", "wait", "work", "print", "wait")


def test_processes_that_are_gone_before_they_are_seen_have_names():
    assert callers_of("sh", "-c", f"for i in $(seq 100); do {named_code('first')} work; done") == {"first": 1000}


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build-id", "none"])
def test_libraries_of_one_name_loaded_in_turn_at_one_address_stay_apart(flags):
    libraries = [named_code(worker, *LIBRARY, *flags, output="plugin.so") for worker in ("first", "other")]
    addresses = record(*EVERY_SITE, "--", build("moving_code"), "load", *libraries * 20, libraries[0]).stdout.split()
    assert len(set(addresses)) == 1
    assert callers() == {"first": 210, "other": 200}


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_a_running_program_whose_file_is_gone_keeps_its_own_names(change):
    def change_file():
        os.remove("app")
        if change == "replaced":
            shutil.copy(named_code("other"), "app")

    shutil.copy(named_code("first"), "app")
    with spawn("./app", *STEPS) as target:
        assert callers_after_a_line(target, change_file) == {"first": 10}
    assert table("ma.sites").one(macro="getppid")["module"] == "app"


def test_a_program_in_a_memfd_has_names():
    with spawn(build("moving_code"), "memfd", named_code("first"), *STEPS) as target:
        assert callers_after_a_line(target) == {"first": 10}


def test_lost_mapping_events_are_counted_and_leave_code_unknown_only_for_that_time():
    deep = Path(*["d" * 250] * 14)  # an event holds the path, so few of these fill a buffer
    deep.mkdir(parents=True)
    os.symlink(shutil.copy(named_code("other", *LIBRARY), deep), "link")
    cpu = min(os.sched_getaffinity(0))
    script = (f"read go; {build('moving_code')} load {'./link ' * 400} >/dev/null; echo; "
              f"read go; {named_code('first')} work; echo; read end")
    with spawn("taskset", "-c", cpu, "sh", "-c", script) as target, \
            collect(*EVERY_SITE, "--buffer", "128M", "--pid", target.pid) as collector:
        with paused(collector):
            ask(target)
        wait_until(lambda: "[unmapped]" in report("--dump", status=(0, 1, 3)), "the collector to catch up")
        ask(target)
    counts = callers()
    assert counts["first"] == 10 and 0 < counts["other"] < 4000 and sum(counts.values()) == 4010
    assert any("mapping" in row["cause"] for row in dumped("loss"))


@pytest.mark.parametrize("replace", ["cp {} app", "rm app; cp {} app", "cp {} new; mv new app"])
def test_a_file_replaced_before_it_could_be_opened_gives_no_name_and_says_so(replace):
    shutil.copy(named_code("first"), "app")
    script = f"read go; ./app work; sleep 0.03; {replace.format(named_code('other'))}; ./app work; echo done"
    with spawn("sh", "-c", f"{script}; read end") as target, collect(*EVERY_SITE, "--pid", target.pid) as collector:
        with paused(collector):
            ask(target)
    counts = callers()
    assert counts["other"] == 10 and sum(counts.values()) == 20 and "first" not in counts
    assert "modules without names" in report()


def test_one_path_without_build_ids_holds_two_programs_in_turn():
    programs = [named_code(worker, "-Wl,--build-id=none") for worker in ("first", "other")]
    shutil.copy(programs[0], "app")
    with spawn("sh", "-c", "./app print wait work print; exec ./app print wait work print wait") as target:
        target.stdout.readline()
        with collect(*EVERY_SITE, "--pid", target.pid):
            os.remove("app")
            shutil.copy(programs[1], "app")
            target.stdin.write("\n\n")
            assert [target.stdout.readline() for _ in range(3)] == ["print 1\n"] * 3
    assert callers() == {"first": 10, "other": 10}


def test_a_sample_inside_exec_is_never_named_from_the_new_program():
    caller, called = named_code("first", "-static"), build("stack_shapes", "-static")
    record("ei", "--rate", 10000, "--", "sh", "-c", f"for i in $(seq 200); do {caller} exec {called}; done")
    stacks = folded_stacks("--program", "named_code", "--program", "stack_shapes")
    inside = [frames for frames, _ in stacks if "__x64_sys_execve" in frames]
    entered_from = {frames[[name.startswith("entry_SYSCALL") for name in frames].index(True) - 1] for frames in inside}
    assert "execve" in entered_from and entered_from <= {"execve", "_start"}


def in_container(script):
    """A command that runs `script` with its own pids and mounts, and the current folder's mnt/ hidden by a tmpfs."""
    return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", f"mount -t tmpfs none mnt; {script}"]


def test_a_path_means_the_containers_file_and_not_the_hosts():
    os.mkdir("mnt")
    shutil.copy(named_code("other"), "mnt/app")
    script = f"cp {named_code('first')} mnt/app; echo; read go; for i in 1 2 3; do mnt/app work; done; echo; read end"
    with spawn(*in_container(script), stop=signal.SIGKILL) as target:
        assert callers_after_a_line(target) == {"first": 30}


def test_a_program_on_an_overlay_has_names():
    os.mkdir("mnt")
    overlay = "mkdir mnt/b mnt/c mnt/d; mount -t overlay -o lowerdir=lower,upperdir=mnt/b,workdir=mnt/c none mnt/d"
    os.mkdir("lower")
    shutil.copy(named_code("first"), "lower/app")
    script = (f"{overlay}; cp {named_code('other')} mnt/d/new; echo; read go; "
              "mnt/d/app work; mnt/d/new work; echo; read end")
    with spawn(*in_container(script), stop=signal.SIGKILL) as target:
        assert callers_after_a_line(target) == {"first": 10, "other": 10}


@pytest.mark.parametrize("options", [["--mount-proc"], []], ids=["its own /proc", "the host's /proc"])
def test_the_collector_names_code_from_inside_a_pid_namespace(options):
    run("unshare", "--pid", "--fork", *options, TXPROF, "run", *EVERY_SITE, "-o", TAPE, "--",
        named_code("first"), "work")
    assert callers() == {"first": 10}


def test_three_names_in_turn_at_one_address_each_get_their_own_calls():
    calls = {"first": 100, "second": 200, "third": 300}
    with spawn(build("moving_code"), "jit", *calls, "unused", stop=signal.SIGKILL) as target:
        target.stdout.readline()
        with collect(*EVERY_SITE, "--pid", target.pid):
            for count in calls.values():
                # A call within a tick of a line might be either name's. The long pause outlasts a collector's stall.
                for pause in (0.03, 0.3):
                    time.sleep(pause)
                    target.stdin.write("." * (count // 2))
                    target.stdin.flush()
                    await_idle(target.pid)
                time.sleep(0.03)
                ask(target)
        os.remove(f"/tmp/perf-{target.pid}.map")
    assert callers() == calls


def test_generated_code_follows_the_containers_perf_map_as_it_changes():
    def named(name):
        target.stdin.write(".")
        target.stdin.flush()
        return name in report("--dump", status=(0, 1, 3))

    os.mkdir("mnt")
    shutil.copy(build("moving_code"), "jit")
    script = "mount --bind mnt /tmp; ./jit jit 'old code' 'new code'"
    with spawn(*in_container(script), stop=signal.SIGKILL) as target:
        target.stdout.readline()
        with collect(*EVERY_SITE, "--pid", target.pid):
            wait_until(lambda: named("old code"), "the first name")
            target.stdin.write("\n")
            wait_until(lambda: named("new code"), "the second name")
    assert {name for name in callers() if not name.startswith("[jit]+")} == {"old code", "new code"}
    assert any(row["name"] == "[jit]" and int(row["path"][10:].partition(".")[0]) < 10 for row in dumped("module"))
