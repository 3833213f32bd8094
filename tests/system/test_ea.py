"""EA: which entries it catches, and what it says of each step."""

import contextlib
import os
import re

from clients import Redis
from harness import (TXPROF, ask, await_idle, build, collect, connect, paused, record, report, run, spawn, table,
                     wait_until)

SECRET = "swordfish"
BURST = 10000


def trace(mode, *options):
    """The steps that a mode of the workload makes from its own function, and what it printed."""
    printed = record("ea", *options, "--", build("traced"), mode).stdout
    return table("ea.trace").where(function=mode), printed


def calls(steps):
    return [f"{step['macro']}({step['parameters']})" for step in steps]


def entries_of(steps):
    """Each entry's steps, in the order in which the entries were written."""
    return [steps.where(entry=entry) for entry in dict.fromkeys(steps.column("entry"))]


def test_a_descriptor_is_named_as_it_was_at_each_call(folder):
    steps, _ = trace("files")
    assert calls(steps) == [
        'openat(AT_FDCWD, "first", O_RDWR|O_CREAT|O_EXCL, 0640)',
        f'write(3<{folder}/first>, ""..., 9)',
        r'rename("first", "sec\"ond\n")',
        rf'pread64(3<{folder}/sec\"ond\n>, ""..., 32, 5)',
        r'unlink("sec\"ond\n")',
        rf'close(3<{folder}/sec\"ond\n (deleted)>)',
        'openat(AT_FDCWD, "", O_RDONLY)',
        'openat(AT_FDCWD, "/proc/sys/kernel", O_RDONLY|O_PATH)',
        'close(3</proc/sys/kernel>)',
        'eventfd2(0, 0)',
        'close(3<anon_inode:[eventfd]>)',
        'memfd_create("scratch", 0)',
        'close(3<memfd:scratch>)']
    assert steps.column("result")[:4] == [3, 9, 0, 4]
    assert [step["error"] for step in steps if step["error"]] == ["ENOENT"]


def test_sockets_show_their_addresses():
    steps, printed = trace("sockets")
    server, client = (f"127.0.0.1:{port}" for port in printed.split())
    assert steps.one(macro="connect")["parameters"].endswith(f", {{AF_INET {server}}}")
    assert calls(steps.where(macro="accept") + steps.where(macro="sendmsg")) == [
        f"accept(3<TCP:[{server}]>, {{AF_INET {client}}} => 5<TCP:[{server}->{client}]>)",
        f"sendmsg(4<TCP:[{client}->{server}]>, [9, 1], MSG_NOSIGNAL)"]


def test_unix_sockets_show_their_own_name_or_their_peers():
    steps, _ = trace("local_sockets")
    assert [re.sub(r"\[\d+", "[N", call) for call in calls(steps[-3:])] == [
        'listen(3<UNIX:[N,"meeting"]>, 1)',
        'connect(4<UNIX:[N]>, {AF_UNIX "meeting"})',
        'shutdown(4<UNIX:[N->"meeting"]>, SHUT_WR)']


def test_payload_arguments_and_environment_reach_the_tape_only_with_data():
    command = ["--", "env", "-i", f"KEY={SECRET}", "sh", "-c", f"exec {build('traced')} sockets {SECRET}"]
    record("ea", *command)
    assert "sendmsg" in report("--dump") and SECRET not in report("--dump")
    record("ea", "--data", *command)
    steps = table("ea.trace")
    assert f'["{SECRET}" 9, 1]' in steps.one(macro="sendmsg")["parameters"]
    assert f'"{SECRET}!", 32' in steps.one(macro="recvfrom")["parameters"]
    last_exec = steps.where(macro="execve")[-1]["parameters"]
    assert f'"sockets", "{SECRET}"]' in last_exec and f'"KEY={SECRET}"' in last_exec


def test_a_path_that_is_too_long_is_cut_visibly():
    steps, _ = trace("long_path")
    parameters = steps.one(macro="close")["parameters"]
    assert parameters.startswith("3<.../nnn") and len(parameters) > 4096


def test_call_sites_are_found_through_stdio_and_qsort():
    record("ea", "--", build("traced"), "through_libc")
    steps = table("ea.trace")
    assert steps.one(macro="write")["function"] == "through_libc"
    assert steps.one(macro="getppid")["function"] == "compare_and_ask"
    asks_for_memory = os.confstr("CS_GNU_LIBC_VERSION") < "glibc 2.39"  # as qsort did before it sorted
    assert steps.where(macro="sysinfo").column("function") == ["through_libc"] * asks_for_memory


def test_durations_and_cpu_time_are_the_workloads_own():
    steps, printed = trace("timed")
    cpu_ns, slept_ns = map(int, printed.split())
    caught = table("ea.entries").one()
    assert 50e6 <= steps.one(macro="clock_nanosleep")["elapsed_ns"] <= slept_ns
    assert cpu_ns / 2 <= caught["cpu_ns"] <= caught["elapsed_ns"] - 45e6
    assert table("ea.trace")[-1]["macro"] == "exit_group" and table("ea.trace")[-1]["result"] is None


def test_a_call_whose_thread_is_killed_has_no_result():
    record("ea", "--", build("traced"), "deserting")
    paused = table("ea.trace").one(macro="pause")
    assert (paused["function"], paused["result"], paused["error"]) == ("wait_forever", None, None)


def test_processes_are_caught_one_at_a_time():
    record("ea", "--", "sh", "-c", "/bin/true; /bin/true; exec /bin/true")
    assert table("ea.entries").column("program") == ["sh", "true"]
    done = record("ea", "--program", "true", "--entries", 3, "--", "sh", "-c", "for i in 1 2 3 4 5; do /bin/true; done")
    assert table("ea.entries").column("program") == ["true"] * 3
    assert "catches processes" in done.stderr and "--entries 3" in report()


def test_a_process_is_traced_in_all_its_threads_and_a_thread_alone():
    record("ea", "--", build("traced"), "threads")
    asked = table("ea.trace").where(macro="getppid")
    assert (len(asked), len(set(asked.column("tid"))), len(entries_of(asked))) == (9, 3, 1)
    record("ea", "--entry", "thread", "--", build("traced"), "threads")
    threads = entries_of(table("ea.trace"))
    assert [(len(steps.where(macro="getppid")), steps[-1]["macro"]) for steps in threads] == [(3, "exit")] * 3


@contextlib.contextmanager
def burst(*options):
    """Has a running process make its calls while the collector is stopped, and gives the block both."""
    with spawn(build("traced"), "burst") as target:
        target.stdout.readline()
        with collect("ea", "--pid", target.pid, *options) as collector:
            with paused(collector):
                ask(target)
                await_idle(target.pid)
            yield target, collector


def test_a_running_process_is_caught_as_partial_and_a_burst_is_kept_whole():
    with burst():
        pass
    steps = table("ea.trace")
    assert len(steps.where(macro="getppid", function="burst")) == BURST
    assert table("ea.entries").one(lost=0)["marks"] == "partial,unfinished"
    assert (steps[-1]["macro"], steps[-1]["result"]) == ("read", None)


def test_steps_that_find_the_ring_full_are_counted_where_they_were():
    with burst("--buffer", "64K") as (target, collector):
        run(TXPROF, "switch", collector.pid)
        target.communicate("\n")
    tapes = ["test.rta", "test.002.rta"]
    steps, lost = table("ea.trace", tapes=tapes), table("ea.entries", tapes=tapes).one(marks="partial,lossy")["lost"]
    assert lost == table("run", tapes=tapes).total("lost") > 0
    assert steps[-2]["parameters"].startswith(f"<after {lost} lost> 0<pipe:")
    # The write that follows the burst is lost too.
    assert len(steps.where(macro="getppid")) + lost == BURST + 1


def test_a_running_server_has_its_requests_caught_and_the_run_then_ends(redis):
    with Redis(redis.port) as client, collect("ea", "--pid", redis.pid, "--entries", 5) as collector:
        wait_until(lambda: client.ask("PING") and collector.poll() is not None, "the collector to have enough")
    assert "catches requests" in collector.log.read_text()
    requests = entries_of(table("ea.trace"))
    assert len(requests) == 5
    for steps in requests:
        assert steps[0]["macro"] == "read" and f"127.0.0.1:{redis.port}->" in steps[0]["parameters"]
        assert set(steps.column("action")) == {"PING"}


def test_of_overlapping_requests_one_is_kept_unless_slow_ones_are_asked_for(redis):
    def overlap(*options):
        with connect(redis.port) as first, connect(redis.port) as second, Redis(redis.port) as pusher, \
                collect("ea", "--pid", redis.pid, "--action", "BLPOP", *options):
            for client in (first, second):
                client.sendall(b"BLPOP queue 0\r\n")
            wait_until(lambda: b"blocked_clients:2" in pusher.ask("INFO", "clients"), "both to wait")
            pusher.exchange(b"BLPOP nothing 0.05\r\n", b"*-1\r\n")
            pusher.ask("RPUSH", "queue", "a", "b")
            assert first.recv(100) and second.recv(100)
        return len(table("ea.entries"))

    assert overlap() == 1
    assert overlap("--slower-than", "40ms") == 3
    assert overlap("--slower-than", "1h") == 0 and "caught nothing" in report()


def test_a_long_request_is_whole_across_volumes(python_http):
    """The first switch comes while its steps are held, and the second once they are being written as they come."""
    size = 100 << 20
    with open(python_http.folder / "large", "wb") as large:
        large.truncate(size)
    with collect("ea", "--pid", python_http.pid, "--action", "GET /large") as collector, \
            connect(python_http.port) as client, client.makefile("rb") as reply:
        client.sendall(b"GET /large HTTP/1.0\r\n\r\n")
        for part in (1, size // 2):
            reply.read(part)
            run(TXPROF, "switch", collector.pid)
        reply.read()
    reads = [step for step in table("ea.trace", tapes=["test.rta", "test.002.rta", "test.003.rta"]).where(macro="read")
             if "/large>" in step["parameters"]]
    assert sum(step["result"] for step in reads) == size
    assert {(step["function"], step["action"]) for step in reads} == {("copyfileobj", "GET /large")}
