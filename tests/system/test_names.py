"""Names from every kind of binary and debug file."""

import functools
import http.server
import os
import shutil
import threading
from pathlib import Path

import pytest

from frames import EVERY_SITE, callers, callers_after_a_line, callers_of, dumped, named_code, record_to_a_line
from harness import build, folded_stacks, record, run, spawn, table

NAMED, UNNAMED = {"first": 10}, {None: 10}


def nameless(counts):
    """The counts, with None for module+0xoffset."""
    return {None if name is None or "+0x" in name else name: count for name, count in counts.items()}


def split(program, debug="app.debug"):
    """Leaves a stripped ./app, and its debug file."""
    Path(debug).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("strip", "-o", "app", program)


def build_id(program):
    return run("readelf", "-n", program).stdout.partition("Build ID:")[2].split()[0]


@pytest.mark.parametrize("flags", [
    ("-no-pie",), ("-static",), ("-static-pie",), ("-m32",), ("-flto",), ("-fuse-ld=gold",), ("-fno-plt", "-gdwarf-4"),
    ("-Wl,-z,noseparate-code,-Ttext-segment=0x230000,--build-id=none", "-no-pie"),
], ids=" ".join)
def test_a_call_site_is_the_call_that_objdump_shows(flags):
    program = named_code("first", *flags)
    record_to_a_line(*EVERY_SITE, "--", program, "work", "print", "wait")
    site = table("ma.sites").one(function="first")
    assert site["count"] == 10 and site["object"].endswith("named_code.c")
    listing = run("objdump", "-d", "--disassemble=first", program).stdout
    call, = (line for line in listing.splitlines() if line.strip().startswith(f"{site['displacement']:x}:"))
    assert "call" in call and "getppid" in call
    assert callers(macro="write") == {"print_line": 1}


def test_clang_output_has_lines_and_a_program_run_through_the_loader_has_names():
    program = named_code("first", compiler="clang")
    assert callers_of("/lib64/ld-linux-x86-64.so.2", program, "work") == NAMED
    assert {Path(row["file"]).name for row in table("ma.sites").where(macro="getppid")} == {"named_code.c"}


def test_the_vdso_and_the_plt_have_names():
    record("ei", "--", build("clock_stub_x86_64", "-Wl,-z,lazy", output="clock_stub"))
    functions = table("ei.functions")
    assert functions.total("samples", module="[vdso]", function="time") > 0
    assert functions.total("samples", module="clock_stub", function="time@plt") > 0
    assert all("read_clock" in frames for frames, _ in folded_stacks() if frames[-1] in ("time", "time@plt"))


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build-id", "checksum"])
def test_a_linked_debug_file_is_used_only_if_it_matches(flags):
    split(named_code("first", *flags), ".debug/app.debug")
    run("objcopy", "--add-gnu-debuglink=.debug/app.debug", "app")
    os.mkfifo("app.debug")  # comes first in the search
    assert callers_of("./app", "work") == NAMED
    run("objcopy", "--only-keep-debug", named_code("other", *flags), ".debug/app.debug")
    assert nameless(callers_of("./app", "work")) == UNNAMED


def test_a_debug_file_is_found_by_build_id_in_the_targets_own_root():
    program = named_code("first", "-static")
    split(program, f"usr/lib/debug/.build-id/{build_id(program)[:2]}/{build_id(program)[2:]}.debug")
    with spawn("chroot", ".", "/app", "print", "wait", "work", "print", "wait") as target:
        assert callers_after_a_line(target) == NAMED


def test_what_dwz_shared_is_found_and_a_fifo_in_its_place_is_passed_over():
    shutil.copy(named_code("first"), "app")
    shutil.copy(named_code("other"), "twin")
    run("dwz", "-m", Path("shared.debug").absolute(), "app", "twin")
    assert callers_of("./app", "work") == NAMED
    assert "ask_inline" in {row["text"] for row in dumped("string")}
    os.remove("shared.debug")
    os.mkfifo("shared.debug")
    assert callers_of("./app", "work") == NAMED


def test_minidebuginfo_gives_names():
    run("strip", "--strip-debug", "--only-keep-debug", "-o", "mini", named_code("first", "-g0"))
    run("xz", "mini")
    run("objcopy", "--strip-all", "--add-section=.gnu_debugdata=mini.xz", named_code("first", "-g0"), "app")
    assert callers_of("./app", "work") == NAMED


def test_a_stripped_tape_is_named_later_from_a_directory():
    split(named_code("first"), "symbols/any/name")
    run("objcopy", "--only-keep-debug", named_code("other"), "symbols/app.debug")
    assert nameless(callers_of("./app", "work")) == UNNAMED
    before = table("ma.sites").one(macro="getppid")
    after = table("ma.sites", "--debug-dir", "symbols").one(macro="getppid")
    assert (after["function"], after["displacement"]) == ("first", before["displacement"]) and after["line"]


def test_debuginfod_is_asked_when_its_variable_is_set():
    program = named_code("first")
    split(program, f"served/buildid/{build_id(program)}/debuginfo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        environment = {"PATH": os.environ["PATH"], "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                       "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache")}
        assert callers_of("./app", "work", env=environment) == NAMED
        server.shutdown()
