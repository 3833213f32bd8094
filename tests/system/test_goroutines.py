"""Requests of a stripped Go server are followed across goroutines, and through crypto/tls."""

import collections
import contextlib
import functools
import json
import statistics

import pytest

import servers
from clients import Http, https
from go_versions import EACH_GO, build_go, unreadable_copy
from harness import RATE, collect_from, folded_stacks, report, run, scratch_folder, table, wait_until
from test_chains import chain, visit

pytestmark = EACH_GO
BURNERS = {"/direct": "main.burnDirectly", "/after": "main.burnAfterSleep", "/deep": "main.burnInGrandchild",
           "/both": "main.burnSideBySide", "/pool": "main.burnInPool"}
WAITERS = ["/nap", "/child-nap", "/locked", "/http", "/sql", "/shelf"]
TURNS = 12
NAP_NS = 20_000_000


@contextlib.contextmanager
def depot(program, supplier_port=0, tls=False):
    with servers.prepared() as server:
        if tls:
            run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                "/CN=localhost", "-keyout", server.folder / "key.pem", "-out", server.folder / "cert.pem")
        with servers.running(server, program, server.port, supplier_port):
            yield server


@pytest.fixture(scope="module", params=[(), ("--light",)], ids=["calls", "light"])
def tapes(go, request):
    """One client's requests, in turn. The connections of the server's pools are older than the run."""
    program = build_go(go, "depot.go")
    with scratch_folder() as folder, depot(program) as supplier, depot(program, supplier.port) as server, \
            Http(server.port) as client, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TXPROF_RUN_DIR", str(folder / ".runs"))
        client.get("/http")
        client.get("/sql")
        with collect_from(server, "ei,rc", "--rate", RATE, *request.param, tape=folder / "depot.rta"):
            for path in ["/cheap", *BURNERS, *WAITERS] * TURNS:
                if path == "/shelf":
                    client.get("/restock")
                client.get(path)
        yield (folder / "depot.rta",)


@functools.cache
def entries_of(tapes, path):
    return table("rc.entries", tapes=tapes).where(action=f"GET {path}")


@functools.cache
def records_of(tapes):
    records = collections.defaultdict(list)
    for record in map(json.loads, report("--dump", tapes=tapes).splitlines()):
        records[record["type"]].append(record)
    return records


def median(tapes, path, column):
    return statistics.median(entries_of(tapes, path).column(column))


def samples_in(function, *selection, tapes):
    return sum(samples for frames, samples in folded_stacks(*selection, tapes=tapes) if function in frames)


@pytest.mark.parametrize("path", BURNERS)
def test_cpu_goes_to_the_request_that_it_was_used_for(tapes, path):
    assert samples_in(BURNERS[path], "--action", f"GET {path}", tapes=tapes) >= \
        0.5 * samples_in(BURNERS[path], tapes=tapes) > 0
    burns = median(tapes, path, "cpu_ns") / median(tapes, "/direct", "cpu_ns") / (2 if path == "/both" else 1)
    assert 0.6 < burns < 1.7
    assert median(tapes, "/cheap", "cpu_ns") < median(tapes, path, "cpu_ns") / 3


def waits_of(tapes, path):
    """For each of the path's requests, its time in waits with no thread, by reason and by the stack's functions."""
    texts = {row["id"]: row["text"] for row in records_of(tapes)["string"]}
    names = {row["frame"]: {texts.get(text) for text in [row["function"], *row["inlined"][::3]]}
             for row in records_of(tapes)["name"]}
    stacks = {row["id"]: row for row in records_of(tapes)["stack"]}

    def functions(stack):
        return names.get(stacks[stack]["frame"], set()) | functions(stacks[stack]["caller"]) if stack else set()

    found = {entry: collections.Counter() for entry in entries_of(tapes, path).column("entry")}
    for wait in records_of(tapes)["wait"]:
        if wait["aside"] and wait["entry"] in found:
            for function in functions(wait["stack"]):
                found[wait["entry"]][texts[wait["reason"]], function] += wait["elapsed_ns"]
    return found.values()


@pytest.mark.parametrize("path, places", [
    ("/nap", [("sleep", "main.awaitDelivery")]),
    ("/child-nap", [("sleep", "main.awaitDelivery"), ("channel", "main.inChild")]),  # the child may go unseen
    ("/locked", [("mutex", "main.takeStock")]),
    ("/http", [("network", "main.askSupplier")]),
    ("/sql", [("network", "main.link.Exec")]),
    ("/shelf", [("mutex", "main.countShelf")]),
], ids=WAITERS)
def test_a_parked_goroutine_gives_its_request_a_wait(tapes, path, places):
    waited = [sum(waits[place] for place in places) for waits in waits_of(tapes, path)]
    assert len(waited) == TURNS
    assert NAP_NS / 2 < statistics.median(waited) <= median(tapes, path, "elapsed_ns")


def test_calls_through_pools_belong_to_the_requests_that_made_them(tapes):
    actions = {row["entry"]: row["action"] for row in table("rc.entries", tapes=tapes)}
    calls = collections.Counter(actions[call["entry"]] for call in records_of(tapes)["call"])
    assert set(calls) <= {"GET /http", "GET /sql", "GET /restock"}  # and not the one that waits for the lock
    assert calls["GET /sql"] == TURNS and TURNS / 2 <= calls["GET /http"] <= TURNS


@pytest.mark.parametrize("options", [(), ("--light",)], ids=["calls", "light"])
def test_a_mutex_leads_to_the_request_or_the_goroutine_that_held_it(go, options):
    with depot(build_go(go, "depot.go")) as server, Http(server.port) as client, Http(server.port) as holder, \
            collect_from(server, "ei,rc", *options):
        for turn, (waiter, cause) in enumerate([("/write", "/audit"), ("/read", "/close")]):
            visit(client, waiter)
            holder.send(cause)
            wait_until(lambda: server.logged().count("held") > turn, "the lock to be taken")
            client.get(waiter)
            holder.receive()

    lock, held, sleep = chain("GET /write", "--action", "GET /write")
    assert (lock["what"], lock["function"], held["other_action"]) == ("lock", "main.writeLedger", "GET /audit")
    assert sleep["what"] == "sleep" and "main.awaitAuditor" in sleep["words"]
    lock, held, cpu = chain("GET /read", "--action", "GET /read")
    assert (lock["function"], held["other_action"], cpu["function"]) == ("main.readLedger", None, "main.burn")
    assert "another goroutine in main.holdLedger" in held["words"]


def test_tls_names_requests_on_old_connections_and_on_streams(go):
    with depot(build_go(go, "depot.go"), tls=True) as server, https(server.port) as old:
        old.get("/before")
        with collect_from(server, "rc", "--tls"):
            for _ in range(200):
                old.get("/old")
            for _ in range(5):
                with https(server.port) as new:
                    new.get("/new")
            run("h2load", "-n", 40, "-c", 2, "-m", 4, f"https://127.0.0.1:{server.port}/nap")
    entries = table("rc.entries").where(kind="request")
    assert collections.Counter(entries.column("action")) == {"GET /old": 200, "GET /new": 5, "GET /nap": 40}
    assert min(entries.where(action="GET /nap").column("elapsed_ns")) >= NAP_NS


def test_a_runtime_that_cannot_be_read_gets_a_note_and_keeps_its_requests(go):
    with depot(unreadable_copy(build_go(go, "depot.go"))) as server, Http(server.port) as client, \
            collect_from(server, "ei,rc"):
        for _ in range(TURNS):
            client.get("/direct")
    assert len(table("rc.entries").where(action="GET /direct")) == TURNS
    assert f"built by {run(go, 'version').stdout.split()[2]}," in " ".join(report().split())
