"""The tail report names each fault that is planted in the sample server, and names it first."""

import pytest

import servers
from clients import Redis
from harness import SLOWNESS, collect, report, table

# Long enough to stand out from the stalls of a busy machine.
DELAY_MS = int(80 * SLOWNESS)

FAULTS = {
    "sleep": {"action": "GET /flights/:id", "state": "blocked", "macro": "clock_nanosleep",
              "function": "refresh_schedule"},
    "convoy": {"action": "POST /book", "state": "blocked", "macro": "futex", "function": "lock_inventory"},
    "cpu": {"action": "GET /fares/:id", "state": "cpu", "function": "rebuild_fare_cache"},
    "neighbour": {"action": "GET /flights/:id", "state": "queued", "behind": "GET /report"},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_planted_fault_comes_first(fault):
    expected = FAULTS[fault]
    with servers.reservations("--plant", fault, "--delay", DELAY_MS, "--folder", "/dev/shm") as server, \
            collect("ei,rc", "--pid", server.pid):
        sent = servers.drive_reservations(server, "--requests", 2000, "--pause", 0, "--clients", 3)
    requests = table("rc.entries").where(kind="request")
    assert {action: len(requests.where(action=action)) for action in sent} == sent

    causes = table("tail.causes").where(action=expected["action"])
    assert causes[0]["cause"] in table("tail.summary").one(action=expected["action"])["sentence"]

    # On a busy machine, waiting for a CPU is truly a cause too, of any size.
    first, *others = [cause for cause in causes if cause["state"] != "ready"]
    assert {column: first[column] for column in expected} == expected
    assert first["excess_ns"] > max(DELAY_MS * 1e6 / 2, sum(cause["excess_ns"] for cause in others))


def test_a_slow_script_holds_up_redis_other_clients(redis):
    script = "for i = 1, 10000000 do end"
    with collect("ei,rc", "--pid", redis.pid), Redis(redis.port) as slow, Redis(redis.port) as fast:
        for _ in range(4):
            for _ in range(100):
                fast.ask("GET", "key")
            with servers.paused(redis):
                slow.send(("EVAL", script, "0"))
                fast.send(("GET", "key"))
            slow.receive()
            fast.receive()
    first = next(cause for cause in table("tail.causes").where(action="GET") if cause["state"] != "ready")
    assert first["state"] in ("queued", "aside") and first["behind"] == "EVAL", "either may be read first"


def test_a_few_requests_are_too_few_to_tell():
    with servers.reservations() as server, collect("ei,rc", "--pid", server.pid):
        servers.drive_reservations(server, "--requests", 20)
    assert "too few" in report()
