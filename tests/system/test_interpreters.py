"""Frames of CPython, PHP and Ruby: Debian's builds, and those in the folder that TXPROF_RUNTIMES names."""

import collections
import json
import re
import signal
import struct
import urllib.request
from pathlib import Path

import pytest

from frames import dumped, named_code
from harness import (RATE, ROOT, WORKLOADS, ask, build, collect, connect, fetched, free_port, record, report,
                     run, scratch_folder, spawn, table, wait_until)

DEBIAN = {"python": "/usr/bin/python3", "php": "/usr/bin/php", "ruby": "/usr/bin/ruby"}
SCRIPTS = {"python": WORKLOADS / "scripted.py", "php": WORKLOADS / "scripted.php", "ruby": WORKLOADS / "scripted.rb"}
BUILDS = {language: (language, program) for language, program in DEBIAN.items()} | {
    folder.name: (language, folder / "bin" / language)
    for language in DEBIAN for folder in fetched(language)}
EVERYTHING = ("ei,ma", "--sample", 1)

Frame = collections.namedtuple("Frame", "module function file line runtime")


class Profile:
    """A tape's stacks, outermost frame first: those of its samples, and those of the workload's marked calls."""

    def __init__(self, language, tape, answer=None):
        records = list(map(json.loads, report("--dump", tapes=[tape]).splitlines()))
        self.language, self.tape, self.answer = language, tape, answer
        self.known = {row["id"]: row for row in records if "id" in row}
        self.names = {row["frame"]: row for row in records if row["type"] == "name"}
        self.samples = [self.stack(row["stack"]) for row in records if row["type"] == "sample"]
        sites = [(self.text(row["macro"]), self.stack(row["stack"])) for row in records if row["type"] == "site"]
        self.calls = [stack for macro, stack in sites if macro == ("getpid" if language == "php" else "getppid")]
        self.futexes = [stack for macro, stack in sites if macro == "futex"]

    def text(self, value):
        return self.known[value]["text"] if value and isinstance(value, int) else value or None

    def stack(self, node):
        frames = []
        while node:
            row = self.known[node]
            name = self.names.get(row["frame"], collections.defaultdict(int))
            frames.append(Frame(self.known[self.known[row["frame"]]["module"]]["name"], self.text(name["function"]),
                                self.text(name["file"]), name["line"], name["runtime"])
                          if row["frame"] else Frame("", "[cut]", None, 0, 0))
            node = row["caller"]
        return frames[::-1]

    def line(self, mark):
        lines = SCRIPTS[self.language].read_text().splitlines()
        return next(number for number, text in enumerate(lines, 1) if text.endswith(f"line: {mark}"))

    def within(self, function):
        return [stack for stack in self.samples if function in functions(stack)]

    def sites(self):
        """The marked calls, counted by the function and line that txreport gives as their call site."""
        counts = collections.Counter()
        for row in table("ma.sites", tapes=[self.tape]):
            if row["macro"] in ("getpid", "getppid") and row["module"] == f"[{self.language}]":
                counts[row["function"], row["line"]] += row["count"]
        return counts


def functions(stack):
    return [frame.function for frame in stack]


def own(stack):
    """The frames of the workload's own script."""
    return [frame for frame in stack if "scripted." in (frame.file or "")]


def share(stacks, holds):
    assert len(stacks) >= 20
    return sum(map(bool, map(holds, stacks))) / len(stacks)


def profile_script(language, tape, *command):
    with spawn(*command, SCRIPTS[language], stop=signal.SIGKILL) as target:
        assert target.stdout.readline() == "ready\n"
        with collect(*EVERYTHING, "--pid", target.pid, tape=tape):
            answer = ask(target)
    return Profile(language, tape, answer)


def profile_puma(folder):
    (folder / "config.ru").write_text(f"require '{SCRIPTS['ruby']}'\nrun ->(_) {{ work; [200, {{}}, ['done']] }}\n")
    port, tape = free_port(), folder / "puma.rta"
    with spawn("/usr/bin/puma", "-w", 1, "-b", f"tcp://127.0.0.1:{port}", cwd=folder, stop=signal.SIGKILL) as server:
        assert any("booted" in line for line in server.stdout)
        with collect(*EVERYTHING, "--pid", server.pid, tape=tape):
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(f"http://127.0.0.1:{port}/").read() == b"done"
    return Profile("ruby", tape)


def fastcgi(path, **variables):
    def message(kind, body):
        return struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body

    pairs = b"".join(bytes([len(name)]) + struct.pack(">I", len(value) | 1 << 31) + name.encode() + value.encode()
                     for name, value in variables.items())
    with connect(path) as client:
        client.sendall(message(1, struct.pack(">H6x", 1)) + message(4, pairs) + message(4, b"") + message(5, b""))
        return client.makefile("rb").read()


def profile_fpm(folder):
    """The worker is forked during the run, for its request."""
    (folder / "fpm.conf").write_text(f"[global]\nerror_log = {folder}/log\n[www]\nuser = root\n"
                                     f"listen = {folder}/socket\npm = ondemand\npm.max_children = 1\n")
    tape = folder / "fpm.rta"
    with spawn(max(Path("/usr/sbin").glob("php-fpm?*")), "-FRy", folder / "fpm.conf",
               "-d", "opcache.file_update_protection=0") as server:
        wait_until((folder / "socket").exists, "PHP-FPM to listen")
        with collect(*EVERYTHING, "--pid", server.pid, tape=tape):
            assert b"cached" in fastcgi(folder / "socket", REQUEST_METHOD="GET", SCRIPT_FILENAME=str(SCRIPTS["php"]))
    return Profile("php", tape)


@pytest.fixture(scope="module")
def profiles():
    """Makes each profile once, by its name."""
    class Profiles(dict):
        def __missing__(self, name):
            if name in BUILDS:
                return self.setdefault(name, profile_script(BUILDS[name][0], folder / f"{name}.rta", BUILDS[name][1]))
            return self.setdefault(name, {"ruby-puma": profile_puma, "php-fpm": profile_fpm}[name](folder))

    with scratch_folder() as folder:
        yield Profiles()


@pytest.fixture
def profile(request, profiles):
    return profiles[request.param]


def each(*languages):
    names = [name for name in (*BUILDS, "php-fpm", "ruby-puma") if name.split("-")[0] in (languages or DEBIAN)]
    return pytest.mark.parametrize("profile", names, indirect=True)


@each()
def test_samples_have_the_scripts_functions_and_lines(profile):
    expected = [("work", profile.line("work")), ("price_rules", profile.line("price"))]
    assert share(profile.within("price_rules"),
                 lambda stack: [(frame.function, frame.line) for frame in own(stack)
                                if frame.function in ("work", "price_rules")] == expected) >= 0.9


@each()
def test_stacks_are_whole(profile):
    assert share(profile.samples, lambda stack: stack and stack[0].function != "[cut]") >= 0.98


@each("php", "ruby")
def test_the_innermost_frame_has_the_line_that_is_running(profile):
    spinning = [stack for stack in profile.samples if stack and stack[-1].function == "spin"]
    assert share(spinning, lambda stack: stack[-1].line == profile.line("loop")) >= 0.8


@each()
def test_native_frames_stand_between_a_caller_and_its_callback(profile):
    def between(stack, outer, inner):
        frames = stack[functions(stack).index(outer) + 1:functions(stack).index(inner)]
        return [frame for frame in frames if frame.module != f"[{profile.language}]"]

    assert share(profile.within("compare"), lambda stack: between(stack, "sort_stock", "compare")) >= 0.9
    # The interpreter's loop gives way to the functions that it runs.
    assert share(profile.within("spin"), lambda stack: stack[-1].function == "spin") >= 0.2


@each()
def test_call_sites_are_the_scripts_lines(profile):
    expected = {("ask", profile.line("first")): 1, ("ask", profile.line("second")): 2,
                ("produce", profile.line("generator")): 1}
    if profile.language == "ruby":
        expected["long", 402] = 1
    if profile.language == "python":
        expected["résumé", profile.line("coroutine")] = 1
    sites = profile.sites()
    assert {site: sites[site] for site in expected} == expected
    assert {"descend", "Shop::open" if profile.language == "php" else "forked"} <= {name for name, _ in sites}


@each()
def test_code_that_is_made_and_freed_keeps_its_own_name(profile):
    made = collections.Counter()
    for (name, _), count in profile.sites().items():
        made[name] += count
    assert {name: count for name, count in made.items() if name.startswith("made_")} \
        == {f"made_{number}": number % 3 + 1 for number in range(100, 400)}
    assert profile.language != "python" or int(profile.answer) < 150, "the addresses were not used again"


@each()
def test_garbage_collection_is_named(profile):
    def collects(stack):
        return Frame("[runtime]", "garbage collection", None, 0, 1) in stack

    assert share(profile.within("tidy"), collects) >= (0.15 if profile.language == "php" else 0.7)
    assert share(profile.within("price_rules"), collects) <= 0.1


@pytest.mark.parametrize("profile", [name for name in BUILDS if name.startswith("python")] + ["ruby"], indirect=True)
def test_a_wait_for_the_interpreters_lock_is_named(profile):
    if profile.language == "ruby" and run(DEBIAN["ruby"], "-e", "print RUBY_VERSION").stdout >= "3.2":
        assert not any("GIL" in functions(stack) for stack in profile.futexes)
    else:
        assert any("GIL" in functions(stack) for stack in profile.futexes if "spin" in functions(stack))
    assert not any("GIL" in functions(stack) for stack in profile.within("price_rules"))


@each("python")
def test_the_standard_library_is_no_call_site(profile):
    starts = [stack for stack in profile.futexes if any("threading.py" in (frame.file or "") for frame in stack)]
    assert starts and all(frame.runtime for stack in starts for frame in stack if "threading.py" in (frame.file or ""))


@pytest.mark.parametrize("name", [name for name in BUILDS if name.startswith("python")])
def test_every_instruction_has_the_line_that_python_gives_it(name):
    decoder = build(ROOT / "collectors/runtimes/python/lines.c", "-shared", "-fPIC", output="lines.so")
    right, wrong = map(int, run(BUILDS[name][1], WORKLOADS / "check_lines.py", decoder).stdout.split())
    assert right > 5000 and wrong == 0


def test_native_code_that_python_calls_stands_inside_its_caller():
    script = f"import ctypes\ndef call(): ctypes.CDLL('{named_code('first', '-shared', '-fPIC')}').plugin_entry()\n" \
             "print(flush=True); input(); call(); print(flush=True); input()"
    with spawn(DEBIAN["python"], "-c", script) as target:
        target.stdout.readline()
        with collect("ma", "--sample", 1, "--pid", target.pid):
            ask(target)
    assert {tuple(name for name in functions(stack) if name in ("call", "plugin_entry", "first"))
            for stack in Profile("python", "test.rta").calls} == {("call", "plugin_entry", "first")}


@pytest.mark.parametrize("name", [name for name in BUILDS if name.startswith("ruby")])
def test_stacks_through_rubys_generated_code_are_whole(name):
    script = "def hot; i = 0; i += 1 while i < 50_000; end\ndef outer = 100.times { hot }\n" \
             "def used = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)\n" \
             "finish = used + 0.3\nouter while used < finish"
    with collect("ei", "--", BUILDS[name][1], "--yjit", "-e", script) as collector:
        collector.wait()
    assert share(Profile("ruby", "test.rta").within("hot"),
                 lambda stack: stack[0].function != "[cut]" and "outer" in functions(stack)) >= 0.95


def test_a_process_in_a_container_is_named():
    with spawn("unshare", "--pid", "--fork", "--mount-proc", DEBIAN["python"], SCRIPTS["python"],
               stop=signal.SIGKILL) as target:
        target.stdout.readline()
        with collect("ma", "--sample", 1, "--pid", target.pid):
            ask(target)
    profile = Profile("python", "test.rta")
    assert profile.sites()["ask", profile.line("second")] == 2


def test_a_stack_with_too_many_frames_is_marked_as_cut():
    script = "import sys, time\nsys.setrecursionlimit(9999)\nend = time.process_time() + 0.4\ndef descend(n):\n" \
             " while not n and time.process_time() < end: pass\n return n and descend(n - 1)\ndescend(3000)"
    with collect("ei", "--", DEBIAN["python"], "-c", script) as collector:
        collector.wait()
    deep = [stack for stack in Profile("python", "test.rta").samples if functions(stack).count("descend") > 1000]
    assert share(deep, lambda stack: stack[0].function == "[cut]" or "<module>" in functions(stack)) == 1
    assert any(stack[0].function == "[cut]" for stack in deep)


def test_a_name_is_read_from_the_page_that_now_holds_it():
    """Each fork leaves the child with the pages that samples have read so far, and with the old names in them."""
    script = """
import os, time
def spin():
    end = time.process_time() + 0.03
    while time.process_time() < end: pass
held, holder = os.pipe()
for number in range(10, 40):
    if not os.fork():
        os.close(holder), os.read(held, 1), os._exit(0)
    space = {"spin": spin}
    exec(f"def made_{number}(): spin()", space)
    began = time.monotonic_ns()
    space[f"made_{number}"]()
    print(f"made_{number}", began, time.monotonic_ns())
    space.clear()
"""
    turns = [line.split() for line in record("ei", "--", DEBIAN["python"], "-c", script).stdout.splitlines()]
    samples = list(zip((row["time"] for row in dumped("sample")), Profile("python", "test.rta").samples))
    named = [(name, functions(stack)) for name, began, ended in turns for time, stack in samples
             if int(began) < time < int(ended) and "spin" in functions(stack)]
    assert len({name for name, _ in named}) >= 25
    assert [pair for pair in named if pair[0] not in pair[1]] == []


def test_stacks_are_whole_while_another_thread_drops_pages():
    script = """
import ctypes, sys, threading, time
def deep(levels):
    end = time.process_time() + 1.5
    while not levels and time.process_time() < end: pass
    return levels and deep(levels - 1)
threading.Thread(target=ctypes.CDLL(sys.argv[1]).drop_pages, daemon=True).start()
deep(300)
"""
    record("ei", "--", DEBIAN["python"], "-c", script, build("page_dropper", "-shared", "-fPIC"))
    depths = [functions(stack).count("deep") for stack in Profile("python", "test.rta").samples
              if "drop_pages" not in functions(stack)]
    deepest = [index for index, depth in enumerate(depths) if depth == 301]
    assert share(depths[deepest[0]:deepest[-1]], lambda depth: depth == 301) >= 0.98


def test_an_unknown_version_has_native_frames_and_a_note():
    with spawn(build("false_runtime", "-DMINOR=99", "-rdynamic")) as target:
        target.stdout.readline()
        with collect("ma", "--sample", 1, "--pid", target.pid):
            calls = int(ask(target))
    assert table("ma.sites").total("count", macro="getppid", function="main") == calls
    assert any(re.match(r"Python 3\.99 has only native frames", note["text"]) for note in dumped("note"))


@pytest.mark.parametrize("language, flag", [("python", "-DMINOR=11"), ("python", "-DMINOR=12"), ("php", "-DPHP"),
                                            ("ruby", "-DRUBY")])
def test_corrupt_state_harms_nothing(language, flag):
    with spawn(build("false_runtime", flag, "-rdynamic")) as target:
        target.stdout.readline()
        with collect(*EVERYTHING, "--rate", 10 * RATE, "--buffer", "64M", "--pid", target.pid):
            calls = int(ask(target))
    assert table("ma.sites").total("count", macro="getppid") == calls
    assert f"[{language}]" in [module["name"] for module in dumped("module")]


def test_a_target_cannot_have_the_kernels_memory_read():
    address = re.search(r"^(\w+) T schedule$", Path("/proc/kallsyms").read_text(), re.MULTILINE)[1]
    assert int(address, 16)
    record("ei", "--", build("far_function", "-O0", "-rdynamic"), address)
    assert share(Profile("php", "test.rta").within("near"),
                 lambda stack: stack[0].function == "[cut]" and functions(stack).count("near") == 1) == 1
