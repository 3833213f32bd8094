"""--functions in MA and EA, and function entries."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import build, collect, record, report, run, spawn, table, wait_until

ROUNDS = 10


def traced(analyses, globs, *arguments, program=None, options=()):
    """Runs a workload under --functions, and checks that it prints what it prints alone."""
    command = [program or build("probed"), *arguments]
    words = [word for glob in globs for word in ("--functions", glob)]
    assert record(analyses, *words, *options, "--", *command).stdout == run(*command).stdout


def calls(*selection):
    """Each function's enters and backs."""
    rows = table("ma.sites", *selection)
    names = set(rows.where(macro="enter").column("function") + rows.where(macro="back").column("function"))
    return {name: (rows.total("count", macro="enter", function=name), rows.total("count", macro="back", function=name))
            for name in names}


def trace(*macros):
    """The enters, backs and `macros` from the first enter on, each as "NEST WHAT"."""
    words = {"enter": ">", "back": "<"}
    rows = [row for row in table("ea.trace") if row["macro"] in (*words, *macros)]
    first = next(index for index, row in enumerate(rows) if row["macro"] == "enter")
    return [f"{row['nest']} {words[row['macro']] + row['function'] if row['macro'] in words else row['macro']}"
            for row in rows[first:]]


def entries():
    return table("rc.entries").where(kind="function")


def library():
    return build("probed", "-shared", "-fPIC", "-DAS_LIBRARY", output="libprobed.so")


def own_copy(name):
    """A file that no other process can be running."""
    return Path(shutil.copy(build("probed"), name)).absolute()


def ask(process, line=""):
    process.stdin.write(f"{line}\n")
    return process.stdout.readline().strip()


def ready(process):
    assert process.stdout.readline() == "ready\n"


def test_every_way_out_of_a_function_is_counted_once():
    traced("ma", ["by_*", "plus_one", "locked_first", "holds_data"], "exits", ROUNDS)
    once = "jump condition register memory switch cold_part looping".split()
    expected = {f"by_{name}": ROUNDS for name in once} | {"locked_first": ROUNDS, "holds_data": ROUNDS, "plus_one": 35}
    assert calls() == {name: (count, count) for name, count in expected.items()}
    summary = table("ma.summary")
    assert summary.total("count", macro="enter") == summary.total("count", macro="back") == sum(expected.values())


def test_recursion_nests_and_is_timed():
    traced("ea", ["descend", "leaf"], "recursion", 2)
    assert trace("getppid") == 2 * ["0 >descend", "1 >descend", "2 >descend", "3 >leaf", "4 getppid", "3 <leaf",
                                    "2 <descend", "1 <descend", "0 <descend"]
    times = table("ea.trace").where(macro="back").column("elapsed_ns")[:4]
    assert 0 < times[0] < times[1] < times[2] < times[3]


def test_tail_call_ends_its_caller():
    traced("ea", ["hand_on", "nap"], "tail-calls", 2)
    assert trace("getuid") == 2 * ["0 >hand_on", "0 <hand_on", "0 >nap", "0 <nap", "0 getuid", "0 getuid"]


def test_longjmp_closes_the_calls_that_it_leaves():
    traced("ea", ["jump_*", "leaf"], "jumps", 3)
    assert trace("getuid", "getgid") == 3 * [
        "0 >jump_catcher", "1 >jump_outer", "2 >jump_inner", "3 getgid", "2 <jump_inner", "1 <jump_outer", "1 getuid",
        "1 >leaf", "1 <leaf", "0 <jump_catcher"]


def test_exceptions_are_caught_and_close_the_calls_that_they_leave():
    traced("ea,ma", ["shop::*e*r*", "_ZN4shop6refuseEl"], 4, program=build("throws.cpp"))
    opening, closing = ["0 >shop::serve", "1 >shop::order", "2 >shop::refuse"], ["2 <shop::refuse", "1 <shop::order"]
    assert trace("getuid") == 2 * [*opening, *closing, "0 <shop::serve",
                                   *opening, *closing, "1 getuid", "0 <shop::serve"]
    assert calls() == {"shop::serve": (4, 4), "shop::order": (4, 2), "shop::refuse": (4, 2)}


def test_each_fiber_has_its_own_nesting():
    traced("ea", ["fiber_resume", "fiber_task", "fiber_yield"], "switches", 2)
    start = ["0 >fiber_task", "1 >fiber_yield", "1 getuid", "0 <fiber_resume"]
    again = ["2 getgid", "1 <fiber_yield", "0 <fiber_task"]
    assert trace("getuid", "getgid") == 2 * ["0 >fiber_resume", *start] + 4 * ["0 >fiber_resume", *again, *start]


def test_function_entry_lasts_from_the_outermost_call_to_its_return():
    record("rc", "--entry", "function:descend", "--", build("probed"), "recursion", ROUNDS)
    assert [(row["action"], row["macros"]) for row in entries()] == [("descend", 1)] * ROUNDS


def test_function_entry_takes_in_its_tail_calls():
    record("rc", "--entry", "function:hand_*", "--", build("probed"), "tail-calls", 3)
    assert entries().column("action") == ["hand_on", "hand_out"] * 3
    assert all(row["macros"] == 1 and row["elapsed_ns"] >= 2_000_000 for row in entries())
    assert "tail call out of their module" in " ".join(report().split())


def test_function_entry_ends_after_longjmp():
    record("rc", "--entry", "function:jump_outer", "--", build("probed"), "jumps", ROUNDS)
    assert entries().column("macros") == [1] * ROUNDS


def test_function_entries_are_found_by_mangled_name_and_on_fibers():
    record("rc", "--entry", "function:_ZN4shop5orderEl", "--", build("throws.cpp"), 4)
    assert entries().column("action") == ["shop::order"] * 4
    record("rc", "--entry", "function:fiber_task", "--", build("probed"), "switches", 3)
    assert len(entries()) == 2 * 4


def test_stripped_go_keeps_running_while_its_stacks_move():
    # A goroutine that is preempted may go on in a thread that is outside its entry, so select the whole process too.
    traced("ma,rc", ["main.descend"], program=build("goroutines.go", "-ldflags=-s -w"),
           options=["--entry", "function:main.handle", "--entry", "process"])
    assert len(entries()) == 20 and min(entries().column("elapsed_ns")) >= 2_000_000
    assert not entries().where(unfinished=True) and calls() == {"main.descend": (200, 200)}


def test_calls_are_counted_by_action():
    traced("ma", ["leaf"], "jumps", ROUNDS, options=["--entry", "function:jump_catcher"])
    assert calls("--action", "jump_catcher") == {"leaf": (ROUNDS, ROUNDS)}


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


def test_later_library_is_probed_and_the_delay_is_reported():
    with collect("ma", "--functions", "lib*.so:leaf", "--", build("probed"), "load", ROUNDS, "libprobed.so",
                 env=os.environ | {"LD_LIBRARY_PATH": str(library().parent)}) as collector:
        ready(collector)
        wait_until(lambda: ask(collector, "look") == "probed", "the probes to arrive")
        ask(collector)
        assert "matches 'lib*.so:leaf' so far" in collector.log.read_text()
    assert calls()["leaf"][0] >= ROUNDS
    assert "went without the probes of libprobed.so" in " ".join(report().split())


def test_later_process_is_probed(folder):
    program = own_copy(folder.name)
    with collect("ma", "--program", program.name, "--functions", "leaf"):
        with spawn(program, "on-request", ROUNDS) as first:
            ready(first)
            wait_until(lambda: ask(first, "look") == "probed", "the probes to arrive")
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


def test_a_thousand_functions():
    names = [f"numbered_{number}" for number in range(1000)]
    Path("many.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names) +
                              f"int main(void) {{ {'();'.join(names)}(); }}\n")
    run("gcc", "many.c", "-o", "many")
    record("ma", "--functions", "numbered_*", "--", "./many")
    assert calls() == dict.fromkeys(names, (1, 1))


@pytest.mark.parametrize("option, complaint", [
    (("--functions", "no_such_*"), "no function in the selected processes matches 'no_such_*'"),
    (("--entry", "function:absent"), "matches 'absent'"),
    (("--functions", "libc.so*:strlen"), "it is an IFUNC"),
    (("--functions", "./missing.so:leaf"), "cannot find ./missing.so"),
    (("--tls", "--entry", "request"), "no SSL_read"),
])
def test_glob_that_finds_nothing_is_an_error_before_the_command_runs(option, complaint):
    done = record("ma", *option, "--", build("throws.cpp"), 1, status=1)
    assert complaint in done.stderr and done.stdout == ""


def test_glob_that_never_comes_to_match_fails_the_run():
    done = record("ma", "--functions", "no_such_*", "--", "sh", "-c", "true", status=1)
    assert "so far" in done.stderr and "check the name" in done.stderr


def test_skipped_function_is_named():
    done = record("ma", "--functions", "libc.so*:str[lt]*[nl]", "--", build("probed"), "leaves", 1)
    assert "strlen in libc.so.6 is not probed" in done.stderr and "strlen in libc.so.6" in report()
