"""Go programs, stripped as distributions ship them. Each linker lays them out in its own way."""

import pytest

from frames import whole_share
from go_versions import EACH_GO, build_go
from harness import collect, folded_stacks, record, spawn, table

pytestmark = EACH_GO
LINKERS = pytest.mark.parametrize("linker", ["internal", "external"])


def goroutines(compiler, linker):
    return build_go(compiler, "goroutines.go", "-buildmode=pie", link=f"-linkmode={linker}")


@LINKERS
def test_function_entries_follow_goroutines_whose_stacks_move(go, linker):
    record("rc", "--entry", "function:main.handle", "--", goroutines(go, linker))
    entries = table("rc.entries")
    assert len(entries) == 20 and min(entries.column("elapsed_ns")) >= 2_000_000


@LINKERS
def test_a_call_site_has_its_function_and_file(go, linker):
    record("ea", "--", goroutines(go, linker))
    site = table("ea.trace").one(macro="write", function="main.main")
    assert site["file"].endswith("goroutines.go")


@pytest.mark.parametrize("flags, link", [((), "-extldflags=-static"), (("-buildmode=pie",), "")], ids=["static", "pie"])
def test_stacks_are_whole_beside_c_and_in_the_vdso_and_the_collector(go, flags, link):
    with spawn(build_go(go, "tariffs.go", *flags, link=link)) as program, \
            collect("ei,ma", "--sample", 1, "--pid", program.pid):
        program.communicate("\n")
    stacks = folded_stacks()
    assert whole_share(stacks) >= 0.97

    def holding(function):
        return [frames for frames, _ in stacks if function in frames]

    in_c = [frames for frames in holding("runtime.asmcgocall") if "main._Cfunc_convert_and_call_back" in frames]
    assert in_c and all("main.main" in frames for frames in in_c)
    assert any("main.main" in frames for frames in holding("main.surcharge"))
    assert any(frames[-1] != "time.now" and "main.watchClock" in frames for frames in holding("time.now"))
    marking = holding("runtime.gcBgMarkWorker")
    assert marking and all("garbage collection" in frames for frames in marking)
    assert not any("garbage collection" in frames for frames in holding("main.surcharge"))
    assert "main.publish" in table("ma.sites").where(macro="write").column("function")
