"""MA's counts are exact, and its call sites are sampled without bias."""

import collections
import re
from pathlib import Path

import pytest

from harness import ask, build, collect, record, run, spawn, table


def test_counts_and_errors_are_exact_across_threads():
    record("ma", "--", build("macro_mix"), 20000, 4)
    summary = table("ma.summary")
    assert [summary.one(macro="getppid")[column] for column in ("count", "errors")] == [160000, 0]
    assert [summary.one(macro="dup")[column] for column in ("count", "errors")] == [80000, 80000]
    assert [summary.one(macro=f"syscall_{number}")["errors"] for number in range(340, 380)] == [1] * 40
    assert table("run").one()["lost"] == 0


def test_the_whole_mix_equals_what_strace_sees():
    command = ["tar", "cf", "archive.tar", "-C", "/usr/include", "linux/netfilter"]
    run(*command)
    run("strace", "-qq", "-o", "strace.log", *command)
    # The first line is the exec that starts tar, which belongs to the program before it.
    lines = Path("strace.log").read_text().splitlines()[1:]
    expected = collections.Counter(re.match(r"\w+", line)[0] for line in lines)
    record("ma", "--", *command)
    assert {row["macro"]: row["count"] for row in table("ma.summary")} == expected


@pytest.mark.parametrize("options", [[], ["--sample", 2], ["--sample", 100]])
def test_sites_that_take_turns_get_equal_estimates(options):
    record("ma", *options, "--buffer", "128M", "--", build("macro_mix"), 40000)
    sites = table("ma.sites").where(macro="getppid")
    assert sites.total("count") == pytest.approx(80000, rel=0.03)
    assert sites.total("count", function="even_site") == pytest.approx(40000, rel=0.25)


def test_every_site_is_taken_with_sample_1():
    record("ma", "--sample", 1, "--", build("macro_mix"), 500)
    site = table("ma.sites").where(macro="dup", function="failing_site")
    assert site.total("count") == site.total("samples") == 500 and not site.where(estimated=True)
    assert site[0]["file"].endswith("macro_mix.c") and site[0]["module"] == "macro_mix"
    assert run("addr2line", "-e", build("macro_mix"), hex(site[0]["displacement"])).stdout.split(":")[1].split()[0] \
        == str(site[0]["line"])


def test_latency_times_each_macro():
    record("ma", "--latency", "--", build("macro_mix"), 10)
    summary = table("ma.summary")
    assert summary.one(macro="clock_nanosleep")["elapsed_ns"] >= 30e6
    assert summary.one(macro="getppid")["elapsed_ns"] > 0


def test_a_thread_that_is_still_running_gives_up_its_counts():
    script = "import os, sys\nprint(flush=True)\nwhile sys.stdin.readline():\n" \
             "    [os.getppid() for _ in range(777)]\n    print(flush=True)"
    with spawn("/usr/bin/python3", "-c", script) as target:
        target.stdout.readline()
        with collect("ma", "--pid", target.pid):
            ask(target)
    assert table("ma.summary").one(macro="getppid")["count"] == 777
