"""The demo, as a user who has called sudo runs it."""

import os
import pwd

from harness import BUILD, ROOT, run, table


def test_the_demo_prints_all_five_analyses_and_ends_on_the_tail(folder):
    for name in ("txprof", "txreport", "samples"):
        (folder / name).symlink_to(BUILD / name)
    user = pwd.getpwnam("nobody")
    sudo = {"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid), "SUDO_USER": user.pw_name}
    printed = run(ROOT / "samples/demo.sh", folder, env=os.environ | sudo).stdout

    assert (folder / "demo.rta").stat().st_uid == user.pw_uid
    for found in ("cheapest_route", "pwrite64", "loyalty_tiers"):
        assert found in printed
    assert "lock_inventory" in printed.rpartition("POST /book: p99")[2]
    assert table("ea.trace", tapes=["demo.rta"])
    verdicts = {row["symbol"]: row["verdict"] for row in table("pr.symbols", tapes=["demo.rta"])}
    assert (verdicts["flights"], verdicts["charter_flights"]) == ("used", "unused")
