"""Several analyses in one run, with exact answers. Being few, these are also the short pass on other kernels."""

from clients import Redis
from harness import RATE, build, collect, folded_stacks, record, table
from pages import target, verdicts


def test_all_five_analyses_watch_one_process_to_its_end():
    with target("write first", "write second") as process, \
            collect("ei,ea,ma,rc,pr", "--pid", process.pid, "--entry", "process", "--symbol", "[fs]*[td]_table",
                    "--functions", "count_up", "--rate", RATE):
        process.end("map private 0 20000", "write area 0 20000", "read first 0 8", "input", "count", "exit")
    assert table("run").one()["lost"] == 0
    assert any(frames[:1] == ["_start"] and "main" in frames for frames, _ in folded_stacks())
    assert "/proc/self/exe" in table("ea.trace").one(macro="openat")["parameters"]
    assert [table("ma.summary").one(macro=macro)["count"] for macro in ("openat", "enter", "back")] == [1, 1, 1]
    entry = table("rc.entries").one(program=build("pages").name)
    assert (entry["exit"], entry["finds"]) == (0, 1) and entry["small_frames"] >= 20000
    assert verdicts() == {"first_table": ("used", 8), "second_table": ("unused", 0)}


def test_every_program_loads_with_every_setting():
    """A verifier sees only the code that the settings leave in. A run that selects nothing still loads its programs."""
    for options in [("ei,rc", "--light", "--tls", "--entry", "request"), ("ma",), ("ma", "--budget", "2%"),
                    ("ea,ma", "--latency", "--entry", "function:count_up", "--owner", "root", "--cgroup", "/"),
                    ("ea,rc", "--program", "nothing")]:
        with target() as process:
            done = record(*options, "--pid", process.pid, "-t", "1ms", status=(0, 1))
        assert "collecting" in done.stderr or "--tls finds no SSL_read" in done.stderr, done.stderr


def test_requests_are_counted_by_action(redis):
    with Redis(redis.port) as client, collect("ei,ma,rc", "--pid", redis.pid, "--rate", RATE, "--budget", "100%"):
        for command in [("PING",)] * 7 + [("GET", "key")] * 3:
            client.ask(*command)
    assert table("rc.entries").where(kind="request").column("action") == ["PING"] * 7 + ["GET"] * 3
