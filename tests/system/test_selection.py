"""The kernel side selects what txreport would have selected from a tape of everything."""

import contextlib
import os
import shutil
import uuid
from pathlib import Path

import pytest

from harness import TAPE, TXPROF, as_user, ask, build, collect, public, record, run, spawn, table, wait_until


def rounds(*selection, tape=TAPE):
    """How many rounds of macro_mix a tape holds."""
    return table("ma.summary", *selection, tapes=[tape]).total("count", macro="dup")


def assert_selections(script, cases):
    record("ma", "--", "sh", "-c", script, tape="all.rta")
    for selection, expected in cases.items():
        record("ma", *selection, "--", "sh", "-c", script)
        assert (rounds(), rounds(*selection, tape="all.rta")) == (expected, expected), selection


@contextlib.contextmanager
def own_cgroup():
    """A new cgroup, as its folder and its path."""
    mount = run("findmnt", "-nft", "cgroup2", "-o", "TARGET").stdout.strip()
    path = f"/txprof-test-{uuid.uuid4().hex}"
    os.makedirs(f"{mount}{path}/inner")
    try:
        yield f"{mount}{path}", path
    finally:
        os.rmdir(f"{mount}{path}/inner")
        os.rmdir(f"{mount}{path}")


def test_globs_select_programs_by_either_name_and_owners_by_name_or_number():
    long_name = "a-name-far-longer-than-fifteen-bytes"
    shutil.copy(build("macro_mix"), "mix")
    shutil.copy("mix", long_name)
    os.symlink("mix", "alias")
    script = f"./mix 1; ./{long_name} 10; ./alias 100; {' '.join(as_user('nobody'))} ./mix 1000;" \
             "setpriv --reuid 54321 ./mix 10000"
    assert_selections(script, {
        ("--program", "*fifteen-byte?"): 10,
        ("--program", "alias", "--program", "a-[m-o]*"): 110,
        ("--program", "mix", "--owner", "root"): 101,
        ("--owner", "nob*", "--owner", "54321"): 11000,
    })


def test_a_cgroup_holds_those_below_it_and_processes_that_move_in():
    mix = build("macro_mix")
    with own_cgroup() as (folder, path):
        script = f"{mix} 1; echo $$ >{folder}/cgroup.procs; {mix} 10; echo $$ >{folder}/inner/cgroup.procs; {mix} 100"
        assert_selections(script, {("--cgroup", path): 110, ("--cgroup", f"{folder}/inner/"): 100})
        assert set(table("ma.sites").column("cgroup")) == {f"{path}/inner"}


def test_a_cgroup_that_is_made_anew_is_still_selected():
    with own_cgroup() as (folder, path):
        script = f"rmdir {folder}/inner; mkdir {folder}/inner; echo $$ >{folder}/inner/cgroup.procs; ./mix 7"
        shutil.copy(build("macro_mix"), "mix")
        record("ma", "--cgroup", f"{path}/inner", "--", "sh", "-c", script)
    assert rounds() == 7


def test_a_pid_selects_its_descendants_old_and_new_but_not_its_siblings():
    mix = build("macro_mix")
    os.mkfifo("gate")
    script = f"(read go <gate; {mix} 10; :) & echo ready; read go; {mix} 100; echo >gate; wait; echo done; read go"
    with spawn("sh", "-c", script) as target:
        target.stdout.readline()
        with collect("ma", "--pid", target.pid):
            run(mix, 1)
            ask(target)
    assert rounds() == rounds("--pid", target.pid) == 110


def test_a_program_is_caught_whether_it_was_running_or_starts_later():
    name = f"{uuid.uuid4().hex}-server"
    os.symlink("/bin/dash", name)
    with spawn("bash", "-c", f"exec -a renamed ./{name} -c 'echo; read go; exit 3'") as old:
        old.stdout.readline()
        with collect("rc", "--program", name):
            old.communicate("go\n")
            run(f"./{name}", "-c", "exit 4", status=4)
    assert [(row["program"], row["exit"]) for row in table("rc.entries")] == [(name, 3), (name, 4)]


def test_a_selection_that_matches_nothing_says_so():
    assert "matched no process" in record("ma", "--program", "absent", "--", "true").stderr
    assert "matched no request" in record("rc", "--action", "GET", "--", "true").stderr


@pytest.mark.parametrize("collector_inside", [False, True])
def test_pids_are_those_of_the_collectors_namespace_and_may_be_reused(collector_inside):
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    mix = public(build("macro_mix"))
    script = f"for n in 1 10; do {build('with_pid')} 500 {mix} $n; done; :"
    collector = [TXPROF, "run", "ma,rc", "-o", TAPE, "--"]
    run(*(container + collector if collector_inside else collector + container), "sh", "-c", script)
    first, second = table("rc.entries").where(program="macro_mix")
    assert (first["pid"] == second["pid"] == 500) == collector_inside
    assert second["macros"] - first["macros"] == 27 and rounds("--program", "macro_mix") == 11
    assert table("ma.sites").total("count", function="failing_site") > 0


def test_a_thread_id_is_refused_with_the_way_to_its_process():
    script = "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()"
    with spawn("/usr/bin/python3", "-c", script) as target:
        tasks = Path(f"/proc/{target.pid}/task")
        tid = wait_until(lambda: [name for name in os.listdir(tasks) if name != str(target.pid)], "the thread")[0]
        assert "is a thread" in record("ei", "--pid", tid, status=1).stderr
