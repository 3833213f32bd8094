"""The demo, as a user who has called sudo runs it."""

import pwd

from harness import BUILD, ROOT, report, run, table
from operating import sudo_by
from pages import verdicts


def test_the_demo_collects_all_five_analyses_and_finds_the_lock_behind_the_gateway(folder):
    for name in ("txprof", "txreport", "samples"):
        (folder / name).symlink_to(BUILD / name)
    user = pwd.getpwnam("nobody")
    # In namespaces of its own, --port and --follow can select only what the demo started.
    printed = run("unshare", "--pid", "--net", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
                  'ip link set lo up && "$@"', "sh", ROOT / "samples/demo.sh", folder, env=sudo_by(user)).stdout

    assert (folder / "demo.rta").stat().st_uid == user.pw_uid
    assert "reservations-gateway, and behind it reservations" in printed
    # A stall can give other actions a longer tail, which then take the screen.
    chain = table("tail.chains", tapes=["demo.rta"]).where(program="reservations-gateway", action="POST /book")
    assert "lock_inventory" in chain.column("function")
    assert {"reservations", "reservations-gateway"} <= set(table("rc.actions", tapes=["demo.rta"]).column("program"))

    everything = report(tapes=["demo-all.rta"])
    for found in ("cheapest_route", "pwrite64", "loyalty_tiers"):
        assert found in everything
    assert table("ea.trace", tapes=["demo-all.rta"])
    symbols = verdicts(tapes=["demo-all.rta"])
    assert (symbols["flights"][0], symbols["charter_flights"][0]) == ("used", "unused")
