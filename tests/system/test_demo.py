"""The demo, as a user who has called sudo runs it."""

import pwd

from harness import BUILD, ROOT, run, table
from operating import sudo_by
from pages import verdicts


def test_the_demo_prints_all_five_analyses_and_ends_on_the_tail(folder):
    for name in ("txprof", "txreport", "samples"):
        (folder / name).symlink_to(BUILD / name)
    user = pwd.getpwnam("nobody")
    printed = run(ROOT / "samples/demo.sh", folder, env=sudo_by(user)).stdout

    assert (folder / "demo.rta").stat().st_uid == user.pw_uid
    for found in ("cheapest_route", "pwrite64", "loyalty_tiers"):
        assert found in printed
    assert "lock_inventory" in printed[printed.rindex("POST /book: p99"):]
    assert table("ea.trace", tapes=["demo.rta"])
    symbols = verdicts(tapes=["demo.rta"])
    assert (symbols["flights"][0], symbols["charter_flights"][0]) == ("used", "unused")
