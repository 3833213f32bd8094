"""Probes reach the selected processes, old and new, and no others; and they go when they should."""

import os
import shutil
import signal
from pathlib import Path

from harness import TXPROF, ask, build, collect, record, report, run, spawn, wait_until
from probing import ROUNDS, calls, traced


def library():
    return build("probed", "-shared", "-fPIC", "-DAS_LIBRARY", output="libprobed.so")


def own_copy(name):
    """A file that no other process can be running."""
    return Path(shutil.copy(build("probed"), name)).absolute()


def ready(process):
    assert process.stdout.readline() == "ready\n"


def test_threads_and_forked_workers_are_counted_from_their_first_call():
    program = own_copy("workers")
    record("ma", "--functions", "leaf", "--", "sh", "-c", f"{program} workers 50; {program} leaves 7")
    assert calls() == {"leaf": (6 * 50 + 7,) * 2}


def test_library_of_a_command_is_probed_before_its_constructor():
    run("gcc", library(), "-o", "program")
    traced("ma", ["libprobed.so:leaf", "getppid"], "leaves", ROUNDS, program="./program")
    assert calls() == {"leaf": (ROUNDS + 1,) * 2, "getppid": (ROUNDS + 1,) * 2}


def test_library_named_by_path_is_probed_before_it_is_loaded():
    record("ma", "--functions", f"{library()}:leaf", "--", build("probed"), "load", ROUNDS, library(), input="\n")
    assert calls() == {"leaf": (ROUNDS + 1,) * 2}


def await_probes(collector, target):
    wait_until(lambda: ask(target, "look") == "probed", "the probes to arrive")
    run(TXPROF, "status", collector.pid)  # by its answer, the collector has joined its programs to those probes


def test_later_library_is_probed_and_the_delay_is_reported():
    with collect("ma", "--functions", "lib*.so:leaf", "--", build("probed"), "load", ROUNDS, "libprobed.so",
                 env=os.environ | {"LD_LIBRARY_PATH": str(library().parent)}) as collector:
        ready(collector)
        await_probes(collector, collector)
        ask(collector)
        assert "matches 'lib*.so:leaf' so far" in collector.log.read_text()
    assert calls()["leaf"][0] >= ROUNDS
    assert "went without the probes of libprobed.so" in " ".join(report().split())


def test_later_process_is_probed(folder):
    program = own_copy(folder.name)
    with collect("ma", "--program", program.name, "--functions", "leaf") as collector:
        with spawn(program, "on-request", ROUNDS) as first:
            ready(first)
            await_probes(collector, first)
            ask(first)
        run(program, "leaves", 5)
    assert calls() == {"leaf": (ROUNDS + 5,) * 2}


def test_process_that_is_not_selected_is_left_alone():
    program = own_copy("shared")
    with spawn(program, "on-request", ROUNDS) as chosen, spawn(program, "on-request", ROUNDS) as other:
        ready(chosen), ready(other)
        with collect("ma", "--pid", chosen.pid, "--functions", "leaf"):
            assert (ask(chosen), ask(other)) == ("probed", "clean")
        assert ask(chosen) == "clean"
    assert calls() == {"leaf": (ROUNDS, ROUNDS)}


def test_probes_leave_a_process_that_comes_later_and_is_not_selected():
    program, asked = own_copy("shared"), 0
    with spawn(program, "on-request", 200) as chosen:
        ready(chosen)
        with collect("ma", "--pid", chosen.pid, "--functions", "leaf"), spawn(program, "on-request", 1) as other:
            def both_run():
                nonlocal asked
                asked += 1
                chosen.stdin.write("\n")
                answer = ask(other)
                assert chosen.stdout.readline() == "probed\n"
                return answer == "clean"

            ready(other)
            wait_until(both_run, "the probes to go")
            both_run()
    assert calls() == {"leaf": (200 * asked,) * 2}


def test_process_without_its_main_thread_is_probed():
    with spawn(own_copy("headless"), "headless", ROUNDS) as target:
        ready(target)
        wait_until(lambda: "zombie" in Path(f"/proc/{target.pid}/status").read_text(), "the main thread to exit")
        with collect("ma", "--pid", target.pid, "--functions", "leaf"):
            ask(target)
    assert calls() == {"leaf": (ROUNDS, ROUNDS)}


def test_killed_collector_leaves_the_target_running_and_clean():
    with spawn(build("probed"), "on-request", 5000) as target:
        ready(target)
        with collect("ma", "--pid", target.pid, "--functions", "leaf", status=-signal.SIGKILL) as collector:
            assert ask(target, "look") == "probed"
            target.stdin.write("\n")
            collector.kill()
        assert target.stdout.readline()
        wait_until(lambda: ask(target, "look") == "clean", "the probes to go")
        assert target.communicate()[0] == f"{5000 * 5001 // 2}\n"


def test_overwritten_file_loses_its_probes(folder):
    program = own_copy(folder.name)
    with collect("ma", "--program", program.name, "--functions", f"{program}:leaf"):
        run(program, "leaves", 3)
        program.write_bytes(build("probed", "-O0").read_bytes())
        wait_until(lambda: "was overwritten" in report(status=(0, 3)), "the probes to go")
        assert run(program, "exits", 3).stdout == run(build("probed"), "exits", 3).stdout
