"""The tail report names each fault that is planted in the sample server, and names it first."""

import pytest

import servers
from clients import Redis
from harness import SLOWNESS, Rows, collect_from, paused, report, table

# Longer than the stalls of a busy machine, so that the slowest requests are the planted ones.
DELAY_MS = int(250 * SLOWNESS)

FAULTS = {
    "sleep": {"action": "GET /flights/:id", "state": "blocked", "macro": "clock_nanosleep",
              "function": "refresh_schedule"},
    "convoy": {"action": "POST /book", "state": "blocked", "macro": "futex", "function": "lock_inventory"},
    "cpu": {"action": "GET /fares/:id", "state": "cpu", "function": "rebuild_fare_cache"},
    "neighbour": {"action": "GET /flights/:id", "state": "queued", "behind": "GET /report"},
}


@pytest.mark.parametrize("fault, load", [("sleep", 800), ("convoy", 1800), ("cpu", 800), ("neighbour", 600)])
def test_the_planted_fault_comes_first(fault, load):
    expected = FAULTS[fault]
    with servers.reservations("--plant", fault, "--delay", DELAY_MS, "--folder", "/dev/shm") as server, \
            collect_from(server, "ei,rc"):
        sent = servers.drive_reservations(server, "--requests", load, "--pause", 0, "--clients", 3)
    requests = table("rc.entries").where(kind="request")
    assert {action: len(requests.where(action=action)) for action in sent} == sent

    causes = table("tail.causes").where(action=expected["action"])
    assert causes[0]["cause"] in table("tail.summary").one(action=expected["action"])["sentence"]

    # On a busy machine, waiting for a CPU is truly a cause too, of any size.
    first, *others = [cause for cause in causes if cause["state"] != "ready"]
    assert {column: first[column] for column in expected} == expected
    assert first["excess_ns"] > max(DELAY_MS * 1e6 / 2, sum(cause["excess_ns"] for cause in others))


def test_a_slow_script_holds_up_redis_other_clients(redis):
    script = f"for i = 1, {int(50_000_000 / SLOWNESS)} do end"  # after five seconds, redis refuses other clients
    with collect_from(redis, "ei,rc"), Redis(redis.port) as slow, Redis(redis.port) as fast:
        for _ in range(3):
            for _ in range(100):
                fast.ask("GET", "key")
            with paused(redis):
                slow.send(("EVAL", script, "0"))
                fast.send(("GET", "key"))
            slow.receive()
            fast.receive()
    causes = Rows(cause for cause in table("tail.causes").where(action="GET") if cause["state"] != "ready")
    assert set(causes.where(behind="EVAL").column("state")) <= {"queued", "aside"}, "either may be read first"
    assert causes.total("excess_ns", behind="EVAL") > causes.total("excess_ns") / 2


def test_a_few_requests_are_too_few_to_tell():
    with servers.reservations() as server, collect_from(server, "ei,rc"):
        servers.drive_reservations(server, "--requests", 20)
    assert "too few" in report()
