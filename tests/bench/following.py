"""following.py [OLDER-TXPROF]: what following requests costs a Go and a Node server that do nothing but answer.

For Go, the baseline is a run on a copy of the server whose goroutines txprof cannot read. Node is followed by the rules
that every run has, so its baseline is an older txprof, if one is given. Run it as root on a quiet machine.
"""

import contextlib
import os
import re
import sys
from pathlib import Path

from measure import HERE, interleaved, show

import harness
import servers
from go_versions import build_go, unreadable_copy

ROUNDS = 7


def throughput(server, program=None, *options):
    """Requests a second, while `program` collects."""
    with contextlib.ExitStack() as stack:
        if program:
            harness.TXPROF = program
            stack.enter_context(harness.collect("rc", "--pid", server.pid, *options))
        output = harness.run("wrk", "-t1", "-c16", "-d1s", f"http://127.0.0.1:{server.port}/cheap").stdout
    return float(re.search(r"Requests/sec:\s*([\d.]+)", output)[1])


def compare(title, runs):
    """Each run is a server, a txprof and options. Its throughput is shown as a share of the same server's alone."""
    def share(server, *arguments):
        return lambda: 100 * throughput(server, *arguments) / throughput(server)

    print(title)
    for name, shares in zip(runs, zip(*interleaved(*(share(*run) for run in runs.values()), rounds=ROUNDS))):
        show(name, shares, "% kept")


@contextlib.contextmanager
def serving(*command):
    with servers.prepared() as server, servers.running(server, *command, server.port):
        yield server


def main():
    txprof, older = harness.TXPROF, [Path(path).resolve() for path in sys.argv[1:2]]
    depot = build_go(os.environ.get("BENCH_GO", "/usr/bin/go"), "depot.go")
    with harness.scratch_folder() as folder:
        os.chdir(folder)
        with serving(depot) as followed, serving(unreadable_copy(depot)) as plain:
            compare("Go", {"rc, threads only": (plain, txprof), "rc": (followed, txprof),
                           "rc --light, threads only": (plain, txprof, "--light"),
                           "rc --light": (followed, txprof, "--light")})
        with serving("node", HERE / "attribution/server.js") as node:
            compare("Node", {"rc": (node, txprof)} | {"rc, older": (node, path) for path in older})


if __name__ == "__main__":
    with harness.until_the_end:
        main()
