"""Stacks of every shape, in C and in other languages' runtimes."""

from pathlib import Path

import pytest

from frames import callers_of, dumped, named_code, record_to_a_line, whole_share
from harness import WORKLOADS, build, collect, folded_stacks, record, run, table

SHAPES = {
    "deep": ["main", "deep", *["recurse"] * 1500],
    "large_frame": ["main", "large_frame"],
    "realigned": ["main", "realigned"],
    "signal_frame": ["main", "signal_frame", "interrupted", "handler"],
    "alternate_stack": ["main", "alternate_stack", "interrupted", "handler"],
    "vforked": ["main", "vforked", "ends_in_call", "never_returns"],
    "generated": ["main", "generated"],
    "fiber": ["fiber_body"],
    "too_deep": ["[cut]", *["recurse"] * 4095],
    "ruleless": ["[cut]", "ruleless_call"],
    "outlive_main": ["survivor"],
}
OWN_FUNCTIONS = {name for frames in SHAPES.values() for name in frames}


def paths_to_leaf(stacks):
    return {tuple(name for name in frames[:frames.index("leaf")] if name in OWN_FUNCTIONS)
            for frames, _ in stacks if "leaf" in frames}


def test_every_shape_unwinds_to_exactly_its_own_frames():
    record("ei", "--", build("stack_shapes"), *SHAPES)
    # A sample in the vDSO has frames inside `leaf`, which take the place of others under the depth limit.
    stacks = [(frames, samples) for frames, samples in folded_stacks() if len(frames) < 4000 or frames[-1] == "spin"]
    assert paths_to_leaf(stacks) == set(map(tuple, SHAPES.values()))


@pytest.mark.parametrize("flags", [("-static",), ("-m32",), ("-fno-asynchronous-unwind-tables",)], ids=" ".join)
def test_stacks_are_whole_however_the_program_was_built(flags):
    shapes = ["realigned", "signal_frame", "vforked"]
    record_to_a_line("ei", "--", build("stack_shapes", *flags), *shapes, "linger")
    assert paths_to_leaf(folded_stacks()) == {tuple(SHAPES[shape]) for shape in shapes}


def test_a_libc_without_unwind_information_does_not_hide_its_callers():
    assert callers_of(named_code("first", compiler="musl-gcc"), "print", macro="writev") == {"print_line": 1}
    record("ei", "--", build("stack_shapes", compiler="musl-gcc"), "signal_frame")
    assert {path[-4:] for path in paths_to_leaf(folded_stacks())} == {tuple(SHAPES["signal_frame"])}


def test_kernel_frames_are_named_and_give_no_address_away():
    record("ei", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30")
    assert any({"read", "vfs_read"} <= set(frames) for frames, _ in folded_stacks())
    row = table("ei.instructions").where(module="[kernel]")[0]
    lines = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    text = next(int(line[0], 16) for line in lines if line[2] == "_stext")
    starts = [int(line[0], 16) - text for line in lines if line[2].partition(".")[0] == row["function"]]
    assert any(0 <= row["displacement"] - 0xffffffff81000000 - start < 65536 for start in starts)


def test_python_has_whole_stacks():
    record("ei", "--", "/usr/bin/python3", "-c", "import json\nfor _ in range(150): json.dumps([{'a': 1}] * 3000)")
    assert whole_share(folded_stacks()) >= 0.95


def test_redis_has_whole_stacks(redis):
    with collect("ei", "--pid", redis.pid):
        run("redis-benchmark", "-p", redis.port, "-n", 4000, "-t", "set,lpush,lrange_100")
    assert whole_share(folded_stacks()) >= 0.95


@pytest.fixture
def go_program():
    return build("fares.go", "-ldflags=-s -w")


def source_line(name, text):
    return 1 + next(i for i, line in enumerate((WORKLOADS / name).read_text().splitlines()) if text in line)


def test_stripped_go_has_names_lines_inlined_calls_and_whole_stacks(go_program):
    record("ei", "--", go_program)
    stacks = [frames for frames, _ in folded_stacks() if "main.mix" in frames]
    assert stacks and all(frames[0] == "runtime.goexit" and frames[2:5] == ["main.quote", "main.price", "main.mix"]
                          for frames in stacks)
    growing = [frames for frames, _ in folded_stacks() if "runtime.copystack" in frames and "main.climb" in frames]
    assert any(frames[0] == "runtime.goexit" for frames in growing)
    lines = {row["line"] for row in dumped("name")}
    assert {source_line("fares.go", "\t\tprice()"), source_line("fares.go", "+= mix")} <= lines


def test_a_go_call_site_is_outside_the_runtime(go_program):
    # The runtime may make writes of its own, to wake its poller.
    assert callers_of(go_program, macro="write")["main.quote"] == 1


def test_rust_has_plain_names_whole_stacks_and_call_sites_outside_std():
    record("ei,ma", "--sample", 1, "--", build("fares.rs"))
    stacks = [(frames, samples) for frames, samples in folded_stacks() if "fares::Table::price" in frames]
    assert whole_share(stacks) >= 0.95 and all("fares::quote" in frames for frames, _ in stacks if frames[0] != "[cut]")
    site = table("ma.sites").one(macro="write")
    assert site["function"] == "fares::quote" and site["object"].endswith("fares.rs")


def test_a_cpp_call_site_is_outside_the_standard_library():
    function, = callers_of(build("fares.cpp", "-O0"), macro="clock_nanosleep")
    assert function.startswith("fares::Table<std::chrono::duration<") and function.endswith(">::wait")


def remove_perf_maps():
    for module in dumped("module"):
        if module["name"] == "[jit]" and module["path"].endswith(".map"):
            Path(module["path"]).unlink(missing_ok=True)


def test_node_has_named_generated_frames_between_native_ones():
    record("ei", "--", "/usr/bin/node", "--perf-basic-prof", "--interpreted-frames-native-stack",
           WORKLOADS / "fares.js")
    remove_perf_maps()
    stacks = [(frames, samples) for frames, samples in folded_stacks() if "price" in frames]
    assert whole_share(stacks) >= 0.95
    assert any("uv_run" in frames and "quote" in frames for frames, _ in stacks)


def test_a_jvm_with_frame_pointers_and_a_perf_map_is_named_from_its_own_tables():
    run("/usr/bin/javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", WORKLOADS / "Fares.java")
    record("ei", "--", "/usr/bin/java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
           "-XX:+PreserveFramePointer", "-XX:-Inline", "-cp", ".", "Fares")
    remove_perf_maps()
    stacks = [(frames, samples) for frames, samples in folded_stacks() if "Fares.price" in frames[-1]]
    assert whole_share(stacks) >= 0.95
