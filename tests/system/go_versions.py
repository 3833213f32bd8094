"""Builds Go workloads with Debian's compiler, and with each that `make test-runtimes` has fetched."""

import functools
import os
import tempfile
from pathlib import Path

import pytest

from harness import WORKLOADS, fetched, run, shared_folder

FETCHED = [str(folder / "bin/go") for folder in fetched("go")]
EACH_GO = pytest.mark.parametrize("go", ["/usr/bin/go", *FETCHED], ids=lambda path: Path(path).parts[-3],
                                  scope="module")


@functools.cache
def build_go(compiler, source, *flags, link=""):
    """Returns the path of workloads/SOURCE, compiled and stripped. `link` has more flags for the linker."""
    result = Path(tempfile.mkdtemp(dir=shared_folder())) / Path(source).stem
    cache = Path(os.environ.get("TXPROF_TEST_WORKLOADS") or shared_folder())
    settings = {"GOCACHE": str(cache / "go-cache"), "GOPATH": str(cache / "go"), "GOTOOLCHAIN": "local",
                "CGO_ENABLED": "1", "CC": "gcc"}
    run(compiler, "build", *flags, f"-ldflags=-s -w {link}", "-o", result, WORKLOADS / source,
        env=os.environ | settings, timeout=600)
    return result


def unreadable_copy(program):
    """A copy in the current folder, as if from a Go that has renamed a field which txprof needs."""
    copy = Path(f"future-{program.name}").absolute()
    copy.write_bytes(program.read_bytes().replace(b"\x04goid", b"\x04goId"))
    copy.chmod(0o755)
    return copy
