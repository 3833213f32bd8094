"""The folders depend on each other in one direction only."""

import re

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


def test_analyses_know_no_format_and_renderers_no_analysis():
    assert [pair for pair in includes("postproc/analyses") if pair[1].startswith("postproc/render/")] == []
    assert {name for _, name in includes("postproc/render") if name.startswith("postproc/analyses/")} \
        <= {"postproc/analyses/analysis.h"}  # the interface, through which a format can be handed events


def test_txreport_does_not_link_libbpf():
    libraries = run("ldd", TXREPORT).stdout
    assert "libzstd" in libraries and "libbpf" not in libraries
