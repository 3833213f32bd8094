"""start, status, switch, stop and doctor; volumes, and who may do what."""

import os
import pwd
import re
import socket
from pathlib import Path

import pytest

from harness import TAPE, TXPROF, as_user, public, record, run, table, wait_until
from operating import all_runs, started, sudo_by, volumes, worker

NOBODY = pwd.getpwnam("nobody")


def test_runs_are_listed_and_stopped_one_by_one():
    with worker() as target, started("ma", "--pid", target.pid) as first, \
            started("ei", "--pid", target.pid, tape="other.rta") as second:
        target.do("calls 1000")
        state = wait_until(lambda: (now := first.status())["records"] and now, "the first records")
        assert (state["state"], state["analyses"], state["selection"], state["lost"], state["tape"]) == \
            ("collecting", "ma", f"--pid {target.pid}", 0, str(Path(TAPE).absolute()))
        assert min(state["seconds"], state["tape_bytes"], state["collector_cpu_ns"], state["collector_rss"]) > 0
        assert {f"run {first.id}: collecting", f"run {second.id}: collecting"} <= \
            set(run(TXPROF, "status").stdout.splitlines())
        assert "2 runs" in run(TXPROF, "stop", status=2).stderr

        assert f"txreport {Path(TAPE).absolute()}" in first.command("stop").stderr
        assert table("ma.summary").total("count", macro="getppid") == 1000
        assert [state["id"] for state in all_runs()] == [second.id]
        run(TXPROF, "stop")
        assert table("run", tapes=["other.rta"]).one()["complete"]
        assert all_runs() == [] and "no run" in second.command("stop", status=1).stderr
        assert target.do("calls 1") == 1


@pytest.mark.parametrize("arguments, status, words", [
    (["start", "ei", "--pid", 4194304 - 1], 1, "no process"),
    (["start", "ei", "--program", "no-such-program", "-o", "missing/test.rta"], 1, "cannot create"),
    (["start", "ei", "--", "true"], 2, "takes no command"),
    (["start", "pr", "--program", "no-such-program", "--who"], 2, "--who"),
    (["stop", "first"], 2, "not a run's id"),
    (["switch", "1", "2"], 2, "too many"),
    (["status", "--format", "csv"], 2, "text or json"),
    (["top"], 1, "no run"),
])
def test_a_failure_is_reported_and_leaves_nothing(arguments, status, words):
    done = run(TXPROF, *arguments, status=status)
    assert words in done.stderr and done.stdout == ""
    assert all_runs() == [] and not list(Path().glob("*.rta"))


def test_a_command_that_cannot_be_executed_replaces_no_tape():
    Path(TAPE).write_text("precious")
    Path("script").write_text("#!/no/such/interpreter\n")
    Path("script").chmod(0o755)
    assert "cannot run" in record("ei", "--", "./script", status=1).stderr
    assert Path(TAPE).read_text() == "precious" and sorted(os.listdir()) == [".runs", "script", TAPE]


def test_switching_under_load_loses_and_doubles_nothing():
    with worker() as target, started("ma,rc", "--pid", target.pid) as collector:
        for volume in range(4):
            target.begin("calls 50000\nforks 100")
            assert collector.command("switch").stdout.strip() == str(volumes()[volume].absolute())
            assert table("run", tapes=[volumes()[volume]]).one()["lost"] == 0
            target.finish(), target.finish()
        collector.command("stop")
    for tapes in ([volumes()], [[volume] for volume in volumes()]):
        assert sum(table("ma.summary", tapes=some).total("count", macro="getppid") for some in tapes) == 200000
        children = [row["pid"] for some in tapes for row in table("rc.entries", tapes=some).where(exit=0)]
        assert len(children) == 400


def test_a_flight_recorder_keeps_the_newest_volumes_and_each_has_names():
    with worker() as target, \
            started("ei", "--pid", target.pid, "--rate", 5000, "--volume-size", "4K", "--keep", 2) as collector:
        target.begin("spin")
        wait_until(lambda: collector.status()["volume"] >= 3, "the third volume")
        named = collector.command("stop").stderr.partition("txreport ")[2].split()
    assert named == [str(volume.absolute()) for volume in volumes()] and len(named) == 2 and not Path(TAPE).exists()
    assert table("ei.functions", tapes=named[:1]).total("total_samples", function="busy") > 0


def test_only_root_and_the_starter_may_control_a_run(folder):
    folder.chmod(0o777)
    txprof = public(TXPROF)
    with worker() as target, started("ei", "--pid", target.pid, env=sudo_by(NOBODY)) as collector:
        stranger, starter = [*as_user("daemon"), txprof], [*as_user("nobody"), txprof]
        assert all_runs(*stranger) == []
        assert "another user" in run(*stranger, "stop", collector.id, status=1).stderr
        for file in Path(".runs").iterdir():
            file.chmod(0o666)
        run(*stranger, "stop", collector.id, status=1)

        run(*starter, "switch")
        assert [(state["state"], state["starter"]) for state in all_runs(*starter)] == [("collecting", NOBODY.pw_uid)]
        run(*starter, "stop")
    assert [(volume.stat().st_uid, volume.stat().st_mode & 0o777) for volume in volumes()] == \
        [(NOBODY.pw_uid, 0o600)] * 2


def test_clients_that_misbehave_do_not_disturb_a_run():
    with worker() as target, started("ei", "--pid", target.pid) as collector:
        clients = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(50)]
        for client in clients:
            client.connect(f".runs/{collector.id}.socket")
        clients[-1].send(b"an unknown request")
        clients[-2].send(b"?")
        clients[-2].close()
        assert collector.status()["state"] == "collecting"
        for client in clients:
            client.close()


def with_capabilities(*names):
    granted = ",".join(f"+{name}" for name in names)
    return [*as_user("nobody"), f"--inh-caps={granted}", f"--ambient-caps={granted}", public(TXPROF)]


def test_capabilities_serve_in_place_of_root(folder):
    folder.chmod(0o777)
    txprof = with_capabilities("bpf", "perfmon")
    with worker(*as_user("nobody")) as target, started("ei,ma,rc", "--pid", target.pid, "--rate", 1000, txprof=txprof):
        target.do("calls 100"), target.do("burn 100")
        run(*txprof, "stop")
    assert table("ma.summary").total("count", macro="getppid") == 100
    assert table("ei.functions").total("total_samples", function="busy") > 0


def test_doctor_finds_that_every_analysis_works():
    said = run(TXPROF, "doctor").stdout
    assert re.findall(r"ok +(\w\w) +works", said) == ["ei", "ea", "ma", "rc", "pr"]
    falls_back = "falls back" in run(TXPROF, "run", "rc", "--light", "--", "true").stderr
    assert re.search(r"(\w+) +--light ", said)[1] == ("limited" if falls_back else "ok")


def test_doctor_names_what_an_ordinary_user_lacks():
    said = run(*as_user("nobody"), public(TXPROF), "doctor", status=1).stdout
    assert re.search(r"FAILED +capabilities +without CAP_BPF", said) and "remedy: run txprof with sudo" in said
    assert re.findall(r"FAILED +(\w\w) ", said) == ["ei", "ea", "ma", "rc", "pr"]
