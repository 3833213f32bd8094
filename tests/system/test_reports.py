"""txreport on real tapes: comparisons, many hosts and ClickHouse. Unit tests cover its arithmetic."""

import contextlib
import json
import os
import re
from pathlib import Path
from statistics import mean, median

import pytest

import servers
from harness import BUILD, ROOT, TXPROF, Rows, build, report, run, scratch_folder, table

REQUESTS = 300
# The audits come to four times the longest stall of a busy machine, or the comparison could not be sure of them.
AUDIT_US = 3000


def record_as_host(host, tape, audit_us):
    """Runs the workload under a host name of its own, which only the collector and the workload see."""
    run("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host,
        TXPROF, "run", "ei,rc", "-o", tape, "--", build("fare_desk"), REQUESTS, audit_us)
    return tape


@pytest.fixture(scope="module")
def tapes():
    """Two hosts with the same program, and then one where each request also has an audit."""
    with scratch_folder() as folder:
        yield [record_as_host(host, folder / f"{host}.rta", audit_us)
               for host, audit_us in [("web1", 0), ("web2", 0), ("web3", AUDIT_US)]]


def test_a_planted_regression_is_named_and_a_rerun_is_not(tapes):
    old, rerun, slower = tapes
    old_ns, slower_ns = (table("rc.entries", "--entry", "request", tapes=[tape]).column("cpu_ns")
                         for tape in (old, slower))
    assert median(slower_ns) - median(old_ns) == pytest.approx(AUDIT_US * 1000, rel=0.1)

    # Times on a busy machine really do differ between runs, so only what the program decides must stay the same.
    same = table("compare.actions", "--baseline", old, tapes=[rerun])
    assert {same.one(metric=metric)["verdict"] for metric in ("finds", "files", "getfcs")} == {"no change"}

    cpu = table("compare.actions", "--baseline", old, tapes=[slower]).one(action="GET /fare", metric="cpu_ns")
    assert cpu["verdict"] == "worse" and cpu["change"] == pytest.approx(mean(slower_ns) - mean(old_ns), abs=2)
    audit = table("compare.functions", "--baseline", old, tapes=[slower]).one(function="audit")
    assert audit["old"] == 0 and audit["change_low"] > 0
    assert "GET /fare: CPU time rose" in report("--baseline", old, "--fail-over", "5%", tapes=[slower], status=4)


def test_hosts_merge_into_one_report(tapes):
    alone = [table("ei.modules", tapes=[tape]).total("samples", module="fare_desk") for tape in tapes]
    assert table("ei.modules", tapes=tapes).one(module="fare_desk")["samples"] == sum(alone)
    by_host = table("hosts.actions", tapes=tapes).where(action="GET /fare")
    assert {row["host"]: row["entries"] for row in by_host} == dict.fromkeys(["web1", "web2", "web3"], REQUESTS)
    assert report(tapes=tapes) == report(tapes=tapes[::-1])


@contextlib.contextmanager
def clickhouse():
    """Starts a server on loopback that clickhouse-client then reaches. Yields an environment that finds txreport."""
    with servers.prepared() as server:
        (server.folder / "config.xml").write_text(f"""<yandex>
            <logger><console>1</console><level>information</level></logger>
            <listen_host>127.0.0.1</listen_host><tcp_port>{server.port}</tcp_port>
            <path>{server.folder}/</path><timezone>UTC</timezone><mark_cache_size>16777216</mark_cache_size>
            <profiles><default/></profiles><quotas><default/></quotas>
            <users><default><password/><networks><ip>127.0.0.1</ip></networks>
                <profile>default</profile><quota>default</quota></default></users>
        </yandex>""")
        Path("clickhouse-client.xml").write_text(f"<config><host>127.0.0.1</host><port>{server.port}</port></config>")
        with servers.running(server, "/usr/sbin/clickhouse-server", "--config-file=config.xml",
                             ready="Ready for connections"):
            yield os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}


def blocks_of_the_manual(language):
    section = (ROOT / "docs/many-hosts.md").read_text().partition("## ClickHouse")[2]
    return re.findall(f"```{language}\n(.*?)```", section, re.DOTALL)


@pytest.mark.skipif("CI" not in os.environ and not Path("/usr/sbin/clickhouse-server").exists(),
                    reason="ClickHouse is not installed, and Debian 13 has no package of it")
def test_clickhouse_gives_txreports_figures_from_the_documented_commands(tapes):
    create, load = blocks_of_the_manual("sh")
    Path("postproc").symlink_to(ROOT / "postproc")
    with clickhouse() as environment:
        run("sh", "-ec", create, env=environment)
        for tape in tapes:
            run("bash", "-eo", "pipefail", "-c", load.replace("web1.rta", str(tape)), env=environment)
        answers = [run("clickhouse-client", "--output_format_json_quote_64bit_integers=0", "-q", f"{query} FORMAT JSON")
                   for query in blocks_of_the_manual("sql")]
    costs, hottest, inclusive, slow = (Rows(json.loads(answer.stdout)["data"]) for answer in answers)

    by_host = table("hosts.actions", tapes=tapes)
    assert len(costs) == len(by_host) == 3
    for ours in by_host:
        theirs = costs.one(host=ours["host"], action=ours["action"])
        assert (theirs["entries"], theirs["max_ns"]) == (ours["entries"], ours["max_ns"])
        assert theirs["avg_cpu_ns"] == pytest.approx(ours["cpu_ns"], abs=1)
        assert theirs["p50_ns"] == pytest.approx(ours["p50_ns"], rel=0.008)

    functions = table("ei.functions", tapes=tapes)
    assert len(hottest) > 3
    for theirs in hottest:
        ours = functions.one(module=theirs["module"], object=theirs["object"], function=theirs["function"])
        assert (theirs["samples"], theirs["percent"]) == (ours["samples"], pytest.approx(ours["percent"]))
    assert inclusive.one(frame="price")["total_samples"] == functions.one(function="price")["total_samples"]

    in_requests = table("ei.functions", "--action", "GET /fare", tapes=tapes)
    assert slow[0]["samples"] == in_requests.total("samples", function=slow[0]["function"]) > 0
