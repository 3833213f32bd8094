"""The system calls that profilers get wrong, as MA counts them and as EA traces them."""

from harness import await_idle, build, collect, record, report, spawn, table

ROUNDS = 5


def observe(mode):
    """MA's summary and EA's trace of one run of the workload."""
    record("ma,ea", "--sample", 1, "--", build("odd_macros"), mode)
    return table("ma.summary"), table("ea.trace")


def test_a_32_bit_call_is_named_from_its_own_table():
    counts, steps = observe("compat")
    assert counts.one(macro="ia32:getpid")["count"] == ROUNDS and not counts.where(macro="writev")
    assert len(steps.where(macro="ia32:getpid", function="compat")) == ROUNDS
    access = steps.one(macro="ia32:access")
    assert (access["parameters"], access["error"]) == ('"absent", R_OK', "ENOENT")


def test_numbers_beyond_the_headers_are_counted_and_never_misnamed():
    counts, steps = observe("numbers")
    assert steps.where(function="numbers").column("macro") == ["mseal", "syscall_511"] + ["syscall_other"] * 3
    assert [counts.one(macro=name)["count"] for name in ("mseal", "syscall_511", "syscall_other")] == [1, 1, 3]
    unknown = steps.one(macro="syscall_511")
    assert (unknown["parameters"], unknown["error"]) == ("0x1, 0x2, 0x3, 0x4, 0x5, 0x6", "ENOSYS")


def test_a_restarted_call_is_two_calls_and_no_error():
    counts, steps = observe("restart")
    reads = steps.where(macro="read", function="restart")
    assert reads.column("error") == ["ERESTARTSYS", None] and reads[1]["result"] == 1
    thread = steps.where(tid=reads[0]["tid"])
    between = thread[thread.index(reads[0]) + 1:thread.index(reads[1])]
    assert [step["macro"] for step in between] == ["write", "rt_sigreturn"]
    assert counts.one(macro="read", errors=0)["count"] == len(steps.where(macro="read"))


def test_a_signal_return_has_its_name_and_no_result():
    counts, steps = observe("signals")
    assert (counts.one(macro="rt_sigreturn")["count"], counts.one(macro="rt_sigreturn")["errors"]) == (ROUNDS, 0)
    assert [(step["result"], step["error"]) for step in steps.where(macro="rt_sigreturn")] == [(None, None)] * ROUNDS
    assert not counts.where(macro="syscall_other")


def test_a_childs_first_return_is_not_a_call():
    counts, steps = observe("children")
    assert (counts.one(macro="fork")["count"], counts.one(macro="exit_group")["count"]) == (ROUNDS, ROUNDS + 1)
    assert table("ma.sites").total("count", macro="fork", function="children") == ROUNDS
    children = steps.where(macro="fork").column("result")
    assert len(set(children)) == ROUNDS
    assert steps.where(macro="wait4").column("parameters") == [f"{pid}, [exited 7], 0, NULL" for pid in children]


def test_a_thread_that_is_caught_begins_after_its_clone():
    record("ea", "--entry", "thread", "--", build("odd_macros"), "restart")
    assert not {"clone", "clone3"} & set(table("ea.trace").column("macro"))
    assert table("ea.trace")[-1]["macro"] == "exit"


def test_a_path_in_a_page_that_is_not_mapped_in_is_read_after_the_call():
    _, steps = observe("unmapped")
    own = steps.where(function="unmapped")
    assert own.one(macro="access")["parameters"] == '"not/yet/mapped", F_OK'
    assert (own.one(macro="unlink")["parameters"], own.one(macro="unlink")["error"]) == ("0x1000", "EFAULT")
    assert own.one(macro="execve", result=0)["parameters"] == '"/bin/true", [...], [...]'


def test_a_call_that_began_before_the_run_counts_once_and_has_no_duration():
    with spawn(build("odd_macros"), "blocked") as target:
        target.stdout.readline()
        await_idle(target.pid)
        with collect("ma,ea", "--pid", target.pid):
            target.stdin.write("\n")
            target.stdin.close()
            target.wait()
    steps = table("ea.trace")
    assert steps.column("macro") == ["read", "getppid", "write", "read", "exit_group"]
    assert (steps[0]["function"], steps[0]["result"], steps[0]["elapsed_ns"]) == ("blocked", 1, None)
    assert steps[0]["parameters"].startswith("0<pipe:[") and steps[3]["elapsed_ns"] > 0
    assert table("ma.summary").one(macro="read")["count"] == 2


def test_io_uring_is_reported_as_uncounted():
    observe("uring")
    assert "uses io_uring" in report()
    observe("numbers")
    assert "io_uring" not in report()
