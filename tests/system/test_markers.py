"""Marker entries, from programs that include txprof.h."""

import shutil
import signal
from pathlib import Path

import pytest

from harness import ROOT, WORKLOADS, ask, build, collect, record, run, spawn, table, wait_until

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow", "-Werror"]
EVERY_CALL = """#include <txprof.h>
int main(void)
{
    txprof_begin(1, "a"); txprof_begin_n(1, "a", 1); txprof_suspend(1); txprof_resume(1);
    txprof_set_action(1, "b"); txprof_set_action_n(1, "b", 1);
    txprof_set_owner(TXPROF_CURRENT, "c"); txprof_set_owner_n(1, "c", 1); txprof_end(1);
    return txprof_enabled();
}
"""


def markers(*selection):
    return table("rc.entries", *selection).where(kind="marker")


def macro_counts(*selection):
    return {row["macro"]: row["count"] for row in table("ma.summary", *selection)}


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "clang -std=c99 -masm=intel", "g++ -xc++ -std=c++98"])
def test_header_is_clean_and_idle_when_nobody_traces(compiler):
    Path("user.c").write_text(EVERY_CALL)
    run(*compiler.split(), *STRICT, "-O2", "-I", ROOT / "include", "user.c", "-o", "user")
    run("./user")
    assert "Provider: txprof" in run("readelf", "-n", "user").stdout


@pytest.mark.parametrize("flags", ["-DTXPROF_DISABLE", "--target=aarch64-linux-gnu", "--target=x86_64-freebsd"])
def test_header_compiles_to_nothing_when_disabled_or_elsewhere(flags):
    def assembly(text):
        return run("clang", "-O2", "-ffreestanding", "-S", *STRICT, "-Wno-missing-prototypes", flags, "-I",
                   ROOT / "include", "-xc", "-", "-o-", input=text).stdout

    assert assembly(EVERY_CALL) == assembly("int main(void) { return 0; }\n")


def test_entry_follows_its_work_across_threads():
    record("rc,ma", "--", build("marked"), "hand-over", 10)
    rows = markers()
    assert sorted((row["action"], row["owner"]) for row in rows) == [("even", "root")] * 5 + [("odd", "tenant-odd")] * 5
    for row in rows:
        assert row["macros"] == 3 and row["aside_ns"] >= 2_000_000
        assert row["elapsed_ns"] == row["cpu_ns"] + row["ready_ns"] + row["blocked_ns"] + row["aside_ns"]
    assert macro_counts("--action", "odd") == {"getuid": 5, "getppid": 10}


@pytest.mark.parametrize("selection", [("--owner", "tenant-*"), ("--action", "odd")])
def test_selection_alone_finds_markers(selection):
    record("ma", *selection, "--", build("marked"), "hand-over", 10)
    assert macro_counts() == {"getuid": 5, "getppid": 10}


def test_ea_traces_a_marker_entry_across_its_threads():
    record("ea", "--action", "odd", "--entries", 1, "--", build("marked"), "hand-over", 10)
    trace = table("ea.trace")
    assert sorted(trace.column("macro")) == ["getppid", "getppid", "getuid"] and len(set(trace.column("tid"))) > 1


def test_texts_and_ids_are_taken_as_documented():
    Path("text").write_text("never paged in")
    record("rc", "--", build("marked"), "texts", 1, "text")
    *short, endless = sorted(markers().column("action"))
    assert short == ["never ended", "never paged in", "renamed"] and endless.lstrip("x") == "..."
    assert markers().where(unfinished=True).column("action") == ["never ended"]


def test_ids_belong_to_a_process_and_children_are_covered_at_once():
    shutil.copy(build("marked"), "marked")
    record("rc", "--", "sh", "-c", "./marked forks 20; ./marked forks 5")
    assert (len(markers().where(action="child")), len(markers().where(action="parent"))) == (25, 2)


def test_markers_name_a_request_and_give_it_back_its_thread():
    record("rc,ma", "--", build("marked"), "requests", 5)
    assert len(table("rc.entries").where(kind="request", action="named request", owner="tenant")) == 5
    assert markers().column("macros") == [1] * 5
    in_requests = table("ma.summary", "--entry", "request")
    assert (in_requests.total("count", macro="getuid"), in_requests.total("count", macro="getppid")) == (5, 0)


def test_markers_in_a_library_of_several_files():
    Path("other.c").write_text(EVERY_CALL.replace("int main", "int other"))
    run("gcc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", "-iquote", ROOT, "-I", ROOT / "include",
        WORKLOADS / "marked.c", "other.c", "-o", "libmarked.so")
    run("gcc", "-L.", "-lmarked", "-Wl,-rpath,$ORIGIN", "-o", "program")
    record("rc", "--", "./program", "hand-over", 2)
    assert len(markers()) == 2


def test_only_the_selected_process_is_traced_and_only_while_the_collector_lives():
    with spawn(build("marked"), "on-request", 10) as chosen, spawn(build("marked"), "on-request", 10) as other:
        assert chosen.stdout.readline() == other.stdout.readline() == "ready\n"
        with collect("rc", "--pid", chosen.pid):
            assert (ask(chosen), ask(other)) == ("traced", "alone")
        assert markers().column("pid") == [chosen.pid] * 10
        assert ask(chosen) == "alone"
        with collect("rc", "--pid", chosen.pid, status=-signal.SIGKILL) as collector:
            assert ask(chosen) == "traced"
            collector.kill()
        wait_until(lambda: ask(chosen) == "alone", "the probes to go")
