"""--action, --peer, --contains and --owner select the same requests in every analysis, collecting or reporting."""

import pytest

import servers
from clients import Redis
from harness import RATE, collect_from, table

# A script that computes for a while, so that EI has samples of it.
WORK = ("for i = 1, 1000000 do end return ARGV[1]", "0")


def ask_redis(redis):
    """Sends 10 wanted requests and 30 others, which differ from them in action, peer and contents."""
    with Redis(("::1", redis.port)) as wanted, Redis(("127.0.0.1", redis.port)) as other:
        for _ in range(10):
            wanted.ask("EVAL", *WORK, "needle")
            other.ask("EVAL_RO", *WORK, "straw")
            other.ask("PING")
            other.ask("PING")


def assert_only_the_wanted(*selection):
    assert table("rc.entries", *selection).column("action") == ["EVAL"] * 10
    assert table("ma.summary", *selection).total("count", macro="write") == 10
    steps = table("ea.trace", *selection)
    assert set(steps.column("action")) == {"EVAL"}
    assert len(steps.where(macro="write")) == len(set(steps.column("entry")))
    assert table("ei.modules", *selection).total("samples") == \
        table("ei.modules", *selection, "--action", "EVAL").total("samples") > 0


@pytest.mark.parametrize("selection", [("--action", "EVA?"), ("--peer", "::1"), ("--contains", "needle"),
                                       ("--action", "EVAL*", "--peer", "::/120", "--owner", "root")], ids=" ".join)
def test_every_analysis_collects_only_the_wanted_requests(redis, selection):
    with collect_from(redis, "ei,ea,ma,rc", *selection):
        ask_redis(redis)
    assert_only_the_wanted()


def test_every_table_reports_only_the_wanted_requests(redis):
    with collect_from(redis, "ei,ea,ma,rc", "--entries", 40):
        ask_redis(redis)
    assert len(table("rc.entries", "--entry", "request")) == 40
    assert len(table("rc.entries", "--peer", "127.0.0.0/8")) == 30
    assert_only_the_wanted("--action", "EVAL")
    assert_only_the_wanted("--peer", "::1")


@pytest.mark.parametrize("analysis, name", [("ei", "ei.modules"), ("ma", "ma.summary")])
def test_a_selection_alone_makes_an_analysis_follow_requests(redis, analysis, name):
    with collect_from(redis, analysis, "--contains", "needle"):
        ask_redis(redis)
    assert table(name, "--action", "EVAL") and not table(name, "--action", "EVAL_RO")


def test_another_users_requests_are_left_out(redis):
    with collect_from(redis, "ei,ea,ma,rc", "--owner", "nobody"):
        ask_redis(redis)
    assert not any(table(name) for name in ("ei.modules", "ea.trace", "ma.summary", "rc.entries"))


@pytest.mark.parametrize("collected, reported", [(("--owner", "sun*"), ()), ((), ("--owner", "sun*"))],
                         ids=["collecting", "reporting"])
def test_the_owner_that_a_marker_sets_selects_its_jobs(collected, reported):
    rate = 5 * RATE  # about a sample for each fare that is quoted
    with servers.reservations("--mode", "pool") as server, \
            collect_from(server, "ei,ea,ma,rc", "--entry", "marker", "--entries", 400, "--rate", rate, *collected):
        servers.drive_reservations(server, "--requests", 400, "--clients", 1, "--pause", 0)
    jobs = table("rc.entries", *reported)
    assert jobs.column("owner") == ["sunways"] * 200
    assert len(jobs.where(action="book", finds=1, files=2)) == 50
    assert table("ma.summary", *reported).total("count", macro="pwrite64") == 100
    assert table("ei.functions", *reported).total("total_samples", function="quote_fare") > 0
    assert {row["action"] for row in table("ea.trace", *reported)} <= set(jobs.column("action"))
    assert not table("ei.modules", *reported, "--action", "GET *")
