"""following.py [OLDER-TXPROF]: what following requests costs a Go and a Node server that do nothing but answer.

For Go, the baseline is a run on a copy of the server whose goroutines txprof cannot read. Node is followed by the rules
that every run has, so its baseline is an older txprof, if one is given. Run it as root on a quiet machine.
"""

import functools
import os
import sys
from pathlib import Path

from measure import HERE
from windows import collecting, throughput_kept

import harness
import servers
from go_versions import build_go, unreadable_copy

SETTLE_SECONDS = 0.6  # reading a runtime's tables is no part of a request's cost


def measure(title, command, *others):
    def served():
        """Each reply is one write."""
        return int(Path(f"/proc/{server.pid}/io").read_text().split("syscw:")[1].split()[0])

    with servers.prepared() as server, servers.running(server, *command, server.port), \
            harness.spawn("wrk", "-t1", "-c50", "-d1h", f"http://127.0.0.1:{server.port}/cheap"):
        runs = {"rc": [harness.TXPROF, "rc"], "rc --light": [harness.TXPROF, "rc", "--light"]}
        runs |= {"the older one's rc": [other, "rc"] for other in others}
        throughput_kept(title, served, {name: functools.partial(collecting, *run, "--pid", server.pid)
                                        for name, run in runs.items()}, SETTLE_SECONDS)


def main():
    older = [Path(path).resolve() for path in sys.argv[1:2]]
    depot = build_go(os.environ.get("BENCH_GO", "/usr/bin/go"), "depot.go")
    with harness.scratch_folder() as folder:
        os.chdir(folder)
        measure("Go", [depot])
        measure("Go, followed by thread alone", [unreadable_copy(depot)])
        measure("Node", ["node", HERE / "attribution/server.js"], *older)


if __name__ == "__main__":
    with harness.until_the_end:
        main()
