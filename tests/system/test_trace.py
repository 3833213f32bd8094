"""The trace export: its slices nest, and agree with the tables."""

import collections
import json
from decimal import Decimal

from harness import TXREPORT, record, report, run, table
from tapes import ODD_NAME, known_tape, sample_tape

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
