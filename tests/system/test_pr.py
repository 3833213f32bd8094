"""PR against a workload that touches known pages.

No test expects a file's page to be untouched: reclaim anywhere on the machine makes those unsure.
"""

import os
import shutil
import signal
from pathlib import Path

import pytest

from clients import Redis
from harness import TAPE, TXPROF, TXREPORT, build, collect, record, run, table, wait_until
from pages import AREA, HUGE, PAGE, area, area_pages, target, verdicts

TABLES = ["--symbol", "first_table", "--symbol", "second_table", "--symbol", "third_table"]
FILL = ["write first", "write second", "write third"]
TOUCH = ["read first", "read second 3 40 8"]
TOUCHED = {"first_table": ("used", 64), "second_table": ("used", 5), "third_table": ("unused", 0)}


def so_far(name, **options):
    """A table of a tape that is still being written."""
    return table(name, status=(0, 3), **options)


def test_sees_reads_of_resident_pages_which_cause_no_fault():
    with target(*FILL) as process, collect("pr", "--pid", process.pid, *TABLES):
        process.do(*TOUCH)
    assert verdicts() == TOUCHED
    assert table("pr.passes").one(kind="deep")["pages"] == 192


@pytest.mark.parametrize("ending", ["exit", "kill", "exec"])
def test_an_access_just_before_the_end_is_seen(ending):
    with target(*FILL) as process, collect("pr", "--pid", process.pid, *TABLES):
        process.end(*TOUCH, ending)
    assert verdicts() == TOUCHED
    row = table("pr.processes").one(program="pages")
    assert (row["ended"], row["unobserved_ns"], row["doubt"]) == (True, 0, None)


def test_a_command_that_ends_at_once_has_its_writable_data_watched():
    record("pr", "--", build("pages"), *TOUCH, "write file 40 1", "count")
    found = verdicts()
    assert {name: found[name] for name in TOUCHED} == TOUCHED
    assert found["file_table"] == ("used", 1)
    assert found["busy_counter"] == found["idle_counter"] == ("unsure", 1)


def test_pages_dropped_during_the_run_keep_their_accesses():
    with target("map private 0 400", "write area 0 300") as process, collect("pr", "--pid", process.pid, *area(500)):
        process.do("read area 10 5", "unmap area 0 100", "read area 110 5", "discard area 100 100",
                   "read area 210 5", "move area 200 50", "write area 350 5", "discard area 350 5",
                   "read area 260 5", "protect area 250 50")
    accessed = {page for first in (10, 110, 210, 260, 350) for page in range(first, first + 5)}
    assert area_pages(accessed=True) == accessed
    assert area_pages(accessed=False) == set(range(500)) - accessed
    assert area_pages(resident=True) == set(range(250, 300))
    assert area_pages(mapping=None) == set(range(400, 500))


def test_a_range_of_10_gib_that_is_mapped_during_the_run():
    pages = (10 << 30) // PAGE
    with target() as process, collect("pr", "--pid", process.pid, *area(pages)) as collector:
        process.do(f"map private 0 {pages}", f"write area 7 {pages - 7} 100000")
    assert "nothing is mapped" in collector.log.read_text()
    assert area_pages(accessed=True) == set(range(7, pages, 100000))
    assert table("pr.pages").total("pages", mapping="[anonymous]") == pages


def test_huge_pages_are_labelled_and_not_split():
    with target("map huge 0 2048", "write area 0 2048 512") as process:
        def huge_bytes():
            lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
            return next(int(line.split()[1]) << 10 for line in lines if line.startswith("AnonHugePages"))

        before = huge_bytes()
        assert before >= 4 * HUGE, "this test needs transparent huge pages"
        with collect("pr", "--pid", process.pid, "--range", f"{AREA + PAGE:#x}+{3 * HUGE}"):
            process.do("read area 600 1")
        assert huge_bytes() >= before
    assert [(row["address"], row["pages"], row["page_size"], row["accessed"]) for row in table("pr.pages")] == [
        (AREA, 1, HUGE, False), (AREA + HUGE, 1, HUGE, True), (AREA + 2 * HUGE, 2, HUGE, False)]


@pytest.mark.parametrize("setup", [["map shared", "write area", "fork", "read area"],
                                   ["map private", "write area", "lock area"]], ids=["shared", "locked"])
def test_pages_that_advice_passes_over_are_cleared_all_the_same(setup):
    with target(*setup) as process, collect("pr", "--pid", process.pid, *area(64)):
        process.do("read area 0 64 4")
    assert area_pages(accessed=True) == set(range(0, 64, 4))


def test_file_pages_are_sure_only_if_they_were_mapped_before():
    # The lock maps the pages, and keeps reclaim from them to the end of the test.
    with target("map file", "lock area 0 16") as early:
        with collect("pr", "--pid", early.pid, *area(64)):
            early.do("read area 5 1")
        assert area_pages(accessed=True, mapping=os.path.realpath(build("pages"))) == {5}
        with target() as late, collect("pr", "--pid", late.pid, *area(64)):
            late.do("map file", "read area 5 1")
        assert not area_pages(accessed=True) and {5, 6} <= area_pages(accessed=None)


def test_the_zero_page_cannot_be_cleared_so_it_is_unsure():
    with target("map private", "read area 0 8") as process, collect("pr", "--pid", process.pid, *area(64)):
        process.do("write area 2 1")
    assert area_pages(accessed=True) == {2}
    assert area_pages(accessed=None) == set(range(8)) - {2}


def test_a_symbol_is_used_if_any_process_used_it():
    with target(*FILL) as process, collect("pr", "--pid", process.pid, *TABLES):
        process.do("fork")
        child = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        process.do("read second 3 40 8", "exit")
        process.do("read first")
    assert verdicts() == TOUCHED
    assert verdicts("--pid", child) == TOUCHED | {"first_table": ("unused", 0)}


def test_a_library_that_is_loaded_and_unloaded_between_two_looks():
    plugin = build("pages", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    with target() as process, collect("pr", "--pid", process.pid, "--symbol", "[fp][il][ru][sg]*_[ts][ap]*"):
        process.do(f"load {plugin}", "write plugin 0 3", "unload")
    found = verdicts()
    assert (found["plugin_table"], found["plugin_spare"]) == (("used", 3), ("unused", 0))


def test_a_killed_collector_leaves_the_target_and_a_tape_with_first_accesses():
    with target(*FILL) as process:
        with collect("pr", "--pid", process.pid, *TABLES, status=-signal.SIGKILL) as collector:
            for order, name in zip(TOUCH, TOUCHED):
                process.do(order)
                wait_until(lambda: so_far("pr.symbols").where(symbol=name, verdict="used"), f"{name} on the tape")
            collector.kill()
        process.do("write third")
    assert verdicts(status=3) == TOUCHED
    rows = so_far("pr.symbols")
    assert rows.one(symbol="first_table")["first_seconds"] < rows.one(symbol="second_table")["first_seconds"]


def test_each_volume_reports_alone():
    with target(*FILL) as process, collect("pr", "--pid", process.pid, *TABLES) as collector:
        process.do(TOUCH[0])
        run(TXPROF, "switch", collector.pid)
        process.do(TOUCH[1])
    second = TAPE.replace(".rta", ".002.rta")
    assert verdicts() == TOUCHED | {"second_table": ("unused", 0)}
    assert verdicts(tapes=[second]) == verdicts(tapes=[TAPE, second]) == TOUCHED


def test_heat_ranks_pages_and_leaves_untouched_ones_sure():
    with target(*FILL) as process, collect("pr", "--pid", process.pid, *TABLES, "--heat"):
        process.do(*TOUCH)
        wait_until(lambda: so_far("pr.working_set").total("pages_accessed") == 69, "an interval with both tables")
        process.do(TOUCH[0])
    assert verdicts() == TOUCHED
    ranking = [(row["symbol"], row["heat"]) for row in table("pr.heat") for _ in range(row["pages"])]
    assert ranking == [("first_table", 2)] * 64 + [("second_table", 1)] * 5
    assert table("pr.working_set").total("pages_accessed") == 69 + 64


def test_a_second_run_does_not_clear_the_bits_under_the_first():
    with target("write first") as process, collect("pr", "--pid", process.pid, *TABLES):
        process.do(*TOUCH)
        with collect("pr", "--pid", process.pid, *TABLES, tape="second.rta"):
            pass
    assert verdicts() == TOUCHED
    assert verdicts(tapes=["second.rta"]) == {
        "first_table": ("unsure", 0), "second_table": ("unsure", 0), "third_table": ("unused", 0)}


def test_a_process_that_follows_its_soft_dirty_bits_is_left_alone():
    with target(*FILL, "lock first", "open /proc/self/clear_refs") as process:
        with collect("pr", "--pid", process.pid, *TABLES):
            pass
    assert verdicts()["first_table"] == ("unsure", 0)
    assert "soft-dirty" in run(TXREPORT, TAPE).stdout


def test_who_names_the_instruction_and_settles_neighbours_on_a_page():
    with target() as process, collect("pr", "--pid", process.pid, "--who", "--symbol", "busy_counter",
                                      "--symbol", "idle_counter", "--symbol", "input_counter"):
        process.do("count", "input")
    assert {name: verdict for name, (verdict, _) in verdicts().items()} == {
        "busy_counter": "used", "idle_counter": "unused", "input_counter": "used"}
    assert table("pr.symbols").one(symbol="idle_counter")["watched_percent"] == 100
    hits = table("pr.who").where(symbol="busy_counter")
    address = hex(table("pr.symbols").one(symbol="busy_counter")["displacement"])
    assert hits and all(row["function"] == "count_up" and address in row["instruction"] for row in hits)
    assert table("pr.who").one(symbol="input_counter")["in_kernel"]


def test_who_takes_turns_and_calls_nothing_unused_that_it_watched_in_part():
    with target() as process, collect("pr", "--pid", process.pid, "--who", "--symbol", "input_counter",
                                      "--symbol", "idle_counter", "--symbol", "[fst]*[td]_table"):
        wait_until(lambda: process.do("input") or so_far("pr.who").where(symbol="input_counter"), "a hit")
        wait_until(lambda: so_far("pr.symbols").one(symbol="idle_counter")["watched_percent"], "the idle one's turn")
    idle = table("pr.symbols").one(symbol="idle_counter")
    assert idle["verdict"] == "unsure" and 0 < idle["watched_percent"] < 100
    assert verdicts()["input_counter"][0] == "used"


@pytest.mark.parametrize("arguments, word, status", [(["--symbol", "no_such_table"], "no_such_table", 1),
                                                     (["--symbol", "first_table", "--symbol", "main"], "'main'", 1),
                                                     (["--range", "0xffffffff81000000+4096"], "beyond", 2),
                                                     (["--who"], "--symbol", 2)])
def test_a_wrong_symbol_or_range_is_refused_before_the_run(arguments, word, status):
    with target() as process:
        assert word in record("pr", "--pid", process.pid, *arguments, status=status).stderr
    assert not Path(TAPE).exists()


@pytest.mark.parametrize("arguments", [["--symbol", "no_such_table"], area(1)], ids=["symbol", "range"])
def test_what_a_command_never_had_is_named_at_the_end(arguments):
    assert f"{arguments[0]}: no " in record("pr", *arguments, "--", build("pages"), "exit", status=(1, 2)).stderr


def test_a_real_server_and_a_real_command_have_accessed_pages(redis):
    with collect("pr", "--pid", redis.pid), Redis(redis.port) as client:
        client.ask("SET", "key", "value")
    assert table("pr.symbols").one(symbol="server")["pages_accessed"]
    assert table("pr.symbols").where(verdict="unused")
    record("pr", "--", "tar", "-cf", "/dev/null", TAPE, tape="tar.rta")
    assert table("pr.pages", tapes=["tar.rta"]).where(mapping=shutil.which("tar"), accessed=True)
