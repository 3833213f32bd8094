"""The pprof export, read by Google's pprof."""

import collections
import os
import re

import pytest

from harness import report, run, shared_folder, table
from tapes import ODD_NAME_SHOWN, known_tape, sample_tape


@pytest.fixture(scope="module")
def pprof():
    """Runs pprof on the export of a tape, with txreport's `selection`."""
    tool = shared_folder() / "pprof"
    run("/usr/bin/go", "build", "-gcflags=-N -l", "-ldflags=-s -w", "-o", tool, "github.com/google/pprof", timeout=600,
        env=os.environ | {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "GOROOT": "",
                          "GOCACHE": str(shared_folder() / "pprof-cache")})

    def read(tape, *options, selection=()):
        report("--format", "pprof", "-o", "profile.pb.gz", *selection, tapes=[tape])
        return run(tool, "-nodefraction=0", *options, "profile.pb.gz").stdout

    return read


def top(listing):
    """The own and the inclusive value of each name that `pprof -top` lists."""
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)$", listing, re.M)
    return {name: (int(own), int(inclusive)) for own, inclusive, name in rows}


def test_pprof_has_each_functions_cpu_time_with_inlined_frames_and_cut_stacks(pprof):
    assert top(pprof(known_tape(), "-top", "-unit=ms")) == {
        "main": (0, 950), "serve": (0, 950), "search": (400, 600), "compare (inline)": (200, 200), "book": (250, 250),
        ODD_NAME_SHOWN: (100, 100), "orphan": (50, 50), "[cut]": (0, 50)}


def test_pprof_has_lines_mappings_times_and_losses(pprof):
    assert top(pprof(known_tape(), "-top", "-lines", "-unit=ms"))["search /build/shop/src/shop.c:20"] == (400, 400)
    raw = pprof(known_tape(), "-raw")
    for expected in ("0x1014 M=1 search", "/usr/bin/shop 0123abcd [FN][FL][LN][IN]", "Duration: 2s",
                     "Comment: the collector lost 17 records"):
        assert expected in raw


@pytest.mark.parametrize("label, samples", [("action=^POST /book$", 250), ("owner=clerk", 1000),
                                            ("program=injected", 1000), ("owner=nobody", 0)])
def test_pprof_filters_by_label(pprof, label, samples):
    listing = top(pprof(known_tape(), "-top", "-sample_index=samples", f"-tagfocus={label}"))
    assert sum(own for own, _ in listing.values()) == samples


def test_pprof_has_blocked_time_weighted_and_labelled(pprof):
    blocked = ("-top", "-sample_index=blocked", "-unit=ms")
    assert top(pprof(known_tape(), *blocked, "-tagfocus=waiting=entry"))["commit"] == (300, 300)
    assert top(pprof(known_tape(), *blocked, "-tagfocus=waiting=idle"))["serve"] == (4, 4)


def test_pprof_follows_the_selection(pprof):
    listing = top(pprof(known_tape(), "-top", "-sample_index=samples", selection=["--action", "POST /book"]))
    assert listing == {"main": (0, 250), "serve": (0, 250), "book": (250, 250)}


def test_pprof_agrees_with_txreport_on_a_real_server(pprof):
    listing = pprof(sample_tape(), "-top", "-sample_index=samples", "-noinlines")
    expected = collections.Counter()
    for row in table("ei.functions", tapes=[sample_tape()]):
        expected[row["function"]] += row["samples"]
    assert {name: own for name, (own, _) in top(listing).items() if own} == +expected
    assert "File: reservations" in listing
