"""Frames of HotSpot and Node: the installed builds, and those in the folder that TXPROF_RUNTIMES names."""

import contextlib
import functools
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from frames import dumped
from harness import (RATE, SLOWNESS, TAPE, WORKLOADS, Rows, ask, build, collect, fetched, paused, record, run,
                     scratch_folder, shared_folder, spawn, table)
from test_interpreters import Profile, functions, share

BUILDS = {"java": ("java", Path("/usr/bin/java")), "node": ("node", Path("/usr/bin/node"))} | {
    folder.name: (language, folder / "bin" / language)
    for language, package in (("java", "openjdk"), ("node", "nodejs"))
    for folder in fetched(package)}
IN_CONTAINER = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
GARBAGE = "garbage collection"
LONGEST_NAMING_SECONDS = 0.3


@functools.cache
def classes():
    folder = shared_folder() / "desk"
    run("/usr/bin/javac", "-J-XX:TieredStopAtLevel=1", "--release", 11, "-d", folder, WORKLOADS / "Desk.java")
    return folder


@contextlib.contextmanager
def desk(name, *wrapper):
    language, program = BUILDS[name]
    arguments = ("-cp", classes(), "Desk") if language == "java" else (WORKLOADS / "desk.js",)
    with spawn(*wrapper, program, *arguments, stop=signal.SIGKILL) as target:
        assert target.stdout.readline() == "ready\n"
        yield target


@pytest.fixture(scope="module")
def profiles():
    """A function that gives a build's profile, made once, with default flags and in a container.

    Its `turns` is a second one, of functions that are freed as soon as they have run.
    """
    def profile_work(name, target, analyses, *works):
        tape = folder / f"{name}-{works[0]}.rta"
        with collect(*analyses, "--rate", RATE, "--pid", target.pid, tape=tape):
            answers = [ask(target, work) for work in works]
        assert all(answers)
        return Profile(BUILDS[name][0], tape, answers[0])

    @functools.cache
    def profile_of(name):
        last = "hold" if BUILDS[name][0] == "java" else "worker"
        with desk(name, *IN_CONTAINER) as target:
            profile = profile_work(name, target, ("ei,ma", "--sample", 1), "book", "quote", "collect", last)
            profile.turns = profile_work(name, target, ("ei",), "turns")
        return profile

    with scratch_folder() as folder:
        yield profile_of


def every_build(language=None):
    return pytest.mark.parametrize("name", [name for name, (own, _) in BUILDS.items() if language in (None, own)])


def plain(stack):
    """The functions' names, less the workload's class."""
    return [(function or "").removeprefix("Desk.") for function in functions(stack)]


def within(stacks, function):
    return [stack for stack in stacks if function in plain(stack)]


def own(stack):
    return [frame for frame in stack if (frame.file or "").endswith(("Desk.java", "desk.js"))]


@every_build()
def test_stacks_are_whole_and_named(profiles, name):
    samples = profiles(name).samples
    assert share(samples, lambda stack: stack[0].function != "[cut]") >= 0.99
    assert share(samples, lambda stack: "[unknown]" not in functions(stack)) >= 0.98
    assert share(within(samples, "fibonacci"), lambda stack: {"quote", "inWorker"} & set(plain(stack))) >= 0.98


@every_build()
def test_a_call_site_is_the_applications_line_in_every_tier_of_code(profiles, name):
    profile = profiles(name)
    function, line = profile.answer.split()[-1].split(":")
    sites = table("ma.sites", tapes=[profile.tape]).where(macro="access")
    if name == "nodejs-24":  # its middle compiler keeps no positions
        sites = Rows(site for site in sites if site["line"])
    assert sites.total("count", function=function, line=int(line)) >= 0.99 * sites.total("count") > 300


@every_build()
def test_frames_and_lines_are_those_of_the_runtimes_own_stack_trace(profiles, name):
    profile = profiles(name)
    traces = [" ".join(f"{frame.function}:{frame.line}" for frame in own(stack)) for stack in profile.samples
              if "access" in plain(stack) or "__x64_sys_access" in plain(stack)]
    assert len(traces) >= 3 and traces.count(profile.answer) >= 0.9 * len(traces)


@every_build()
def test_native_frames_stand_on_both_sides_and_only_the_applications_are_its_own(profiles, name):
    stack = next(stack for stack in within(profiles(name).samples, "bookMany") if stack[-1].module == "[kernel]"
                 and stack[0].function != "[cut]")
    script = f"[{BUILDS[name][0]}]"
    assert re.fullmatch("n+s[ns]*n", "".join("s" if frame.module == script else "n" for frame in stack))
    assert [frame for frame in stack if frame.module == script and not frame.runtime] == own(stack)


@every_build()
def test_functions_that_are_freed_never_lend_their_names(profiles, name):
    for caller, called, other in (("turnB", "TurnB", "TurnC"), ("turnC", "TurnC", "TurnB")):
        stacks = [" ".join(plain(stack)) for stack in within(profiles(name).turns.samples, caller)]
        assert sum(called in stack for stack in stacks) >= 3
        assert [stack for stack in stacks if other in stack] == []


@every_build("java")
@pytest.mark.parametrize("before, unwatched, after", [
    pytest.param(["turnB"], ["unload", "turnC", "unload", "turnB"], [], id="comes-back"),
    pytest.param([], ["turnB", "unload"], ["turnC"], id="is-read-when-freed")])
def test_a_late_collector_never_names_a_class_after_another_at_its_address(name, before, unwatched, after):
    def work(*steps):
        for step in steps:
            ask(target, step)

    with desk(name) as target:
        work("turnB", "turnC", "unload")
        with collect("ei", "--rate", RATE, "--pid", target.pid) as collector:
            for _ in range(int(3 * SLOWNESS)):
                work(*before)
                time.sleep(LONGEST_NAMING_SECONDS)
                with paused(collector):
                    work(*unwatched)
                time.sleep(LONGEST_NAMING_SECONDS)
                work(*after, "unload")
    samples = Profile("java", TAPE, "").samples
    assert within(samples, "turnB") and within(samples, "turnC")
    assert within(samples, "Desk$TurnB.run" if before else "Desk$TurnC.run")
    assert within(within(samples, "turnC"), "Desk$TurnB.run") == []


@every_build()
def test_the_runtimes_own_work_is_named(profiles, name):
    samples = profiles(name).samples
    for work, pattern in ((GARBAGE, "G1FullGC|MarkSweep|SerialFullGC|Scavenger::"),
                          ("compiling", "Compile::Compile|Compilation::Compilation|PipelineImpl::|Compiler::Compile")):
        stacks = [stack for stack in samples if re.search(pattern, " ".join(plain(stack)))]
        assert len(within(stacks, work)) >= 0.8 * len(stacks) > 0  # the first few can come before attaching
    assert not [stack for stack in within(samples, GARBAGE) if plain(stack)[-1] == "fibonacci"]


@every_build("java")
def test_a_java_thread_says_what_it_waits_for(profiles, name):
    waits = profiles(name).futexes
    for function, work in (("collect", GARBAGE), ("standBy", GARBAGE), ("takeStock", "monitor"),
                           ("holdLock", "Thread.sleep")):
        assert within(within(waits, function), work)
    assert not within(within(waits, "takeStock"), "Thread.sleep")


@every_build("node")
def test_a_workers_functions_are_its_own(profiles, name):
    stacks = within(profiles(name).samples, "inWorker")
    assert {"fibonacci"} < {frame.function for stack in stacks for frame in own(stack)} \
        <= {"(anonymous)", "inWorker", "cpuMillis", "fibonacci"}


def scribble(pid):
    """Overwrites a part of every private mapping that a stopped process has touched, with others of its own words."""
    choose = random.Random(1)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(number, 16) for number in line.split()[0].split("-"))
            if len(line.split()) > 5 or line.split()[1] == "---p":
                continue
            with contextlib.suppress(OSError):
                words = memoryview(bytearray(os.pread(memory.fileno(), min(end - start, 1 << 20), start))).cast("Q")
                for _ in range(len(words) // 100):
                    words[choose.randrange(len(words))] = words[choose.randrange(len(words))] ^ choose.choice((0, 8))
                os.pwrite(memory.fileno(), words, start)


@pytest.mark.parametrize("name", ["java", "node"])
def test_memory_that_is_corrupted_before_it_is_read_does_no_harm(name):
    with desk(name) as target, collect("ei", "--rate", RATE, "--pid", target.pid) as collector:
        with paused(collector):
            ask(target, "quote")
            os.kill(target.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, target.pid, os.WSTOPPED)
            scribble(target.pid)
    assert table("ei.unwinding").total("samples") >= 50


def notes():
    return " ".join(str(row["text"]) for row in dumped("note") + dumped("string"))


def test_an_unknown_version_of_hotspot_gets_a_note():
    with desk("java") as target:
        mapping = next(line.split() for line in Path(f"/proc/{target.pid}/maps").open() if "libjvm.so" in line)
        symbol = re.search(r"^(\w+) . \S+_vm_major_versionE$", run("nm", mapping[-1]).stdout, re.M)
        with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), b"\x63", int(mapping[0].split("-")[0], 16) + int(symbol[1], 16))
        with collect("ei", "--rate", RATE, "--pid", target.pid):
            ask(target, "collect")
    assert re.search(r"HotSpot \d+\.\d+\S+ is not a version", notes())
    assert "libjvm.so" in table("ei.modules").column("module") and not table("ei.modules").where(module="[java]")


def test_an_unknown_version_of_node_gets_a_note():
    record("ei,ma", "--sample", 1, "--", build("future_node", "-rdynamic"))
    assert "with V8 99.1, is not one" in notes()
