"""--functions in MA and EA, and function entries."""

from pathlib import Path

import pytest

from harness import build, record, report, run, table
from probing import ROUNDS, calls, traced


def trace(*macros):
    """The enters, backs and `macros` from the first enter on, each as "NEST WHAT"."""
    words = {"enter": ">", "back": "<"}
    rows = [row for row in table("ea.trace") if row["macro"] in (*words, *macros)]
    first = next(index for index, row in enumerate(rows) if row["macro"] == "enter")
    return [f"{row['nest']} {words[row['macro']] + row['function'] if row['macro'] in words else row['macro']}"
            for row in rows[first:]]


def entries():
    return table("rc.entries").where(kind="function")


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


def test_a_thousand_functions_are_each_counted():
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


def test_a_partly_inlined_function_is_named():
    record("ma", "--functions", "partly_inlined:price", "--functions", "partly_inlined:tax", "--",
           build("partly_inlined"))
    assert calls() == {"price": (500, 500), "tax": (500, 500)}
    note, = (text for text in table("run.notes").column("text") if "also inlined" in text)
    assert note.startswith("price in partly_inlined is also inlined in 1 place.")
