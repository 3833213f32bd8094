"""The pprof export, read by Google's pprof, and the trace export."""

import collections
import json
import os
import re
from decimal import Decimal

import pytest

from harness import TXREPORT, record, report, run, shared_folder, table
from tapes import ODD_NAME, ODD_NAME_SHOWN, known_tape, sample_tape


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


Slice = collections.namedtuple("Slice", "category name start end depth arguments track")


def read_trace(*tapes, selection=()):
    """The trace's slices and its other events. It checks that each track's slices nest, and that all are closed."""
    events = json.loads(report("--format", "trace", *selection, tapes=tapes), parse_float=Decimal)["traceEvents"]
    names = {(event["pid"], event["tid"]): event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert len({tid for _, tid in names}) == len(names)
    tracks, opened, others = collections.defaultdict(list), collections.defaultdict(list), []
    for event in events:
        track = event["id2"]["local"] if "id2" in event else (event["pid"], event["tid"])
        if event["ph"] in "Bb":
            opened[track].append(event)
        elif event["ph"] in "Ee":
            begun = opened[track].pop()
            assert begun["name"] == event["name"]
            tracks[track].append((begun, event["ts"], begun.get("args", {}) | event.get("args", {})))
        elif event["ph"] == "X":
            tracks[track].append((event, event["ts"] + event["dur"], event["args"]))
        else:
            others.append(event)
    assert not any(opened.values())

    slices = []
    for track, members in tracks.items():
        around = []
        for event, end, arguments in sorted(reversed(members), key=lambda member: (member[0]["ts"], -member[1])):
            around = [outer for outer in around if outer > event["ts"]]
            assert event["ts"] <= end <= min(around, default=end), f"{event} sticks out of the slice around it"
            slices.append(Slice(event["cat"], event["name"], event["ts"], end, len(around), arguments,
                                names.get(track)))
            around.append(end)
    return slices, others


def test_trace_nests_macros_in_functions_and_closes_one_that_never_returns():
    slices, _ = read_trace(known_tape())
    calls = [each for each in slices if each.track == "thread 101: calls"]
    assert [(each.name, each.start, each.end, each.depth) for each in calls] == [
        ("read", 0, 100, 0), ("book", 100, 700, 0), ("commit", 200, 600, 1), ("write", 250, 500, 2),
        ("commit", 800, 800, 0), ("close", 900, 950, 0)]
    assert calls[0].arguments["parameters"] == ODD_NAME.replace("\udcff", "\\xff")
    assert calls[4].arguments["return"] == "not seen here"


def test_trace_has_overlapping_entries_with_their_queues_turns_waits_and_losses():
    slices, others = read_trace(known_tape())
    lengths = collections.Counter((each.category, each.name, each.end - each.start) for each in slices)
    assert lengths["entry", "GET /search", 3000] == lengths["entry", "queued", 2500] == 1000
    assert lengths["turn", "GET /search", 500] == 1000
    assert lengths["entry", "POST /book", 30125] == lengths["wait", "fdatasync", 30000] == 10
    assert sum(event["cat"] == "sample" for event in others) == 1000
    assert [event["args"]["count"] for event in others if event["name"] == "records lost"] == [17]


def test_trace_follows_the_selection():
    slices, _ = read_trace(known_tape(), selection=["--action", "GET /search", "--to", "1s"])
    assert collections.Counter(each.category for each in slices) == {"entry": 1000, "turn": 500}


def test_trace_keeps_hosts_with_the_same_pids_apart():
    slices, others = read_trace(known_tape(), known_tape("second"))
    processes = {event["pid"]: event["args"]["name"] for event in others if event["name"] == "process_name"}
    assert sorted(name.rpartition("(")[2] for name in processes.values()) == ["pid 100 on first)", "pid 100 on second)"]
    assert len(slices) == 2 * len(read_trace(known_tape())[0])


def test_trace_agrees_with_txreport_on_a_real_server():
    slices, others = read_trace(sample_tape())
    entries, steps = (table(name, tapes=[sample_tape()]) for name in ("rc.entries", "ea.trace"))
    lengths = {each.arguments["entry"]: (each.end - each.start) * 1000 for each in slices
               if each.category == "entry" and each.arguments.get("kind") == "request"}
    assert lengths == {row["entry"]: row["elapsed_ns"] for row in entries.where(kind="request")}
    macros = [each.name for each in slices if each.category == "macro"]
    macros += [event["name"] for event in others if event["cat"] == "macro"]
    assert sorted(macros) == sorted(macro for macro in steps.column("macro") if macro not in ("enter", "back"))
    assert {each.name for each in slices if each.category == "function"} == {"route_of"}
    assert "refresh_schedule" in {each.arguments["function"] for each in slices if each.category == "wait"}


def test_an_export_with_nothing_to_hold_is_refused():
    record("ma", "--", "true")
    assert "txprof run" in run(TXREPORT, "test.rta", "--format", "trace", status=1).stderr
