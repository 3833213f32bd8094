"""Position-independent Go programs, stripped as distributions ship them. Each linker lays them out in its own way."""

import pytest

from harness import build, record, table

pytestmark = pytest.mark.parametrize("linker", ["internal", "external"])


def goroutines(linker):
    return build("goroutines.go", "-buildmode=pie", f"-ldflags=-s -w -linkmode={linker}")


def test_function_entries_follow_goroutines_whose_stacks_move(linker):
    record("rc", "--entry", "function:main.handle", "--", goroutines(linker))
    entries = table("rc.entries")
    assert len(entries) == 20 and min(entries.column("elapsed_ns")) >= 2_000_000


def test_a_call_site_has_its_function_and_file(linker):
    record("ea", "--", goroutines(linker))
    site = table("ea.trace").one(macro="write", function="main.main")
    assert site["file"].endswith("goroutines.go")
