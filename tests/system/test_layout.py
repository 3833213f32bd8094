"""The folders depend on each other in one direction only."""

import collections
import graphlib
import re
from pathlib import Path

import pytest

from harness import ROOT, TXREPORT, run

MAY_INCLUDE = {
    "formats": {"formats"},
    "bpf": {"bpf", "formats/tape/entry_kind.h"},
    "collectors": {"collectors", "formats", "bpf"},
    "postproc": {"postproc", "formats"},
    "include": set(),
}


def includes(folder):
    sources = list((ROOT / folder).rglob("*.[ch]"))
    assert sources
    return [(path.relative_to(ROOT), name) for path in sources
            for name in re.findall(r'^#include "(.*/.*)"', path.read_text(), re.MULTILINE)]


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_includes_point_one_way(folder):
    assert [(path, name) for path, name in includes(folder)
            if not {name, name.split("/")[0]} & MAY_INCLUDE[folder]] == []


def test_no_folders_include_each_other_at_any_depth():
    """Among the folders in any one, counting all that is below each; a folder's own files count as one more."""
    needs = collections.defaultdict(set)
    for path, name in (pair for folder in MAY_INCLUDE for pair in includes(folder)):
        ends = [[*Path(file).parent.parts, "."] for file in (path, name)]
        depth = next((at for at, pair in enumerate(zip(*ends)) if pair[0] != pair[1]), None)
        if depth is not None and path.name != "main.c":
            needs["/".join(ends[0][:depth + 1])].add("/".join(ends[1][:depth + 1]))
    assert "bpf/task" in needs["bpf/sources"]
    graphlib.TopologicalSorter(needs).prepare()


def test_only_the_loader_sees_the_hooks_skeleton():
    assert [path.relative_to(ROOT).parent for path in (ROOT / "collectors").rglob("*.[ch]")
            if "hooks.skel.h" in path.read_text()] == [Path("collectors/loader")]


def test_analyses_know_no_format_and_renderers_no_analysis():
    assert [pair for pair in includes("postproc/analyses") if pair[1].startswith("postproc/render/")] == []
    assert {name for _, name in includes("postproc/render") if name.startswith("postproc/analyses/")} \
        <= {"postproc/analyses/analysis.h"}  # the interface, through which a format can be handed events


def test_txreport_does_not_link_libbpf():
    libraries = run("ldd", TXREPORT).stdout
    assert "libzstd" in libraries and "libbpf" not in libraries
