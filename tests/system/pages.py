"""Drives workloads/pages.c, which touches exactly the pages that it is told to, and reads PR's answer."""

import contextlib

from harness import build, spawn, table

AREA = 0x40000000
PAGE = 4096
HUGE = 2 << 20


@contextlib.contextmanager
def target(*orders, program=None):
    """The workload, after these orders. Its `do` gives more and waits for them; its `end` gives the last."""
    with spawn(program or build("pages")) as process:
        def send(*more):
            process.stdin.write(";".join(more) + "\n")

        def do(*more):
            send(*more)
            assert process.stdout.readline() == "done\n"

        def end(*more):
            send(*more)
            process.wait()

        process.do, process.end = do, end
        do(*orders or ["read first 0 0"])
        yield process


def area(pages):
    return ["--range", f"{AREA:#x}+{pages * PAGE}"]


def verdicts(*arguments, **options):
    """The verdict and the pages accessed, for each of the workload's symbols."""
    rows = table("pr.symbols", *arguments, **options)
    return {row["symbol"]: (row["verdict"], row["pages_accessed"]) for row in rows if row["module"] != "libc.so.6"}


def area_pages(**cells):
    """The numbers of the area's small pages whose rows have these cells."""
    return {(row["address"] - AREA) // PAGE + page for row in table("pr.pages").where(**cells)
            for page in range(row["pages"] * row["page_size"] // PAGE)}
