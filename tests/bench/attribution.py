"""attribution.py [RUNTIME...]: whether CPU is charged to the request that used it.

Each endpoint of a small server uses CPU in a function of its own, so a sample's stack says whose it truly is. The table
shows where txprof put the samples of each function. Time that goes to another request of the same action cannot be told
from that which is right. BENCH_OPTIONS adds options to the run, such as --light. Run it as root on a quiet machine.
"""

import collections
import os
import random
import sys
import time
from pathlib import Path

from measure import HERE

import servers
from clients import Http, together
from go_versions import build_go
from harness import collect, folded_stacks, run, scratch_folder, until_the_end

SOURCES = HERE / "attribution"
SECONDS = float(os.environ.get("BENCH_SECONDS", "3"))
OPTIONS = os.environ.get("BENCH_OPTIONS", "").split()
# How many clients there are, and for how many seconds each pauses on average.
LOADS = {"light": (2, 0.010), "saturated": (8 * os.cpu_count(), 0)}
# By path: what its function's name holds, in small letters and without underscores.
FUNCTIONS = {"/direct": "burndirectly", "/after": "burnaftersleep", "/pool": "burninpool"}


def go():
    command = build_go(os.environ.get("BENCH_GO", "/usr/bin/go"), "depot.go")
    return [command], FUNCTIONS | {"/deep": "burningrandchild", "/both": "burnsidebyside"}


def tokio():
    Path("Cargo.toml").write_text(f"""
        package = {{ name = "server", version = "1.0.0", edition = "2021" }}
        bin = [{{ name = "server", path = "{SOURCES}/server.rs" }}]
        dependencies.tokio = {{ version = "1", features = ["rt-multi-thread", "net", "time", "io-util"] }}""")
    Path("config.toml").write_text("""
        source.crates-io.replace-with = "debian"
        source.debian.directory = "/usr/share/cargo/registry" """)
    target = HERE.parents[1] / "build/bench/cargo"
    run("/usr/bin/cargo", "build", "--offline", "--release", "--target-dir", target, timeout=600,
        env=os.environ | {"CARGO_HOME": os.getcwd(), "RUSTC": "/usr/bin/rustc"})
    return [target / "release/server"], FUNCTIONS


def java():
    run("javac", "-d", ".", SOURCES / "Server.java")
    return ["java", "-cp", os.getcwd(), "Server"], FUNCTIONS


# Each returns a command that takes a port, and its functions.
RUNTIMES = {
    "go": go,
    "asyncio": lambda: (["/usr/bin/python3", "-B", SOURCES / "asyncio_server.py"], FUNCTIONS),
    "uvloop": lambda: (["env", "LOOP=uvloop", "/usr/bin/python3", "-B", SOURCES / "asyncio_server.py"], FUNCTIONS),
    "node": lambda: (["node", SOURCES / "server.js"], FUNCTIONS | {"/pool": "pbkdf2hmac"}),
    "tokio": tokio,
    "threads": lambda: (["/usr/bin/python3", "-B", SOURCES / "threads_server.py"], FUNCTIONS),
    "java": java,
}


def load(port, paths, clients, pause, seconds):
    deadline = time.monotonic() + seconds

    def client(seed):
        chance = random.Random(seed)
        with Http(port) as link:
            while time.monotonic() < deadline:
                link.get(chance.choice(paths))
                time.sleep(chance.uniform(0, 2 * pause))

    together(client, range(clients))


def samples_by_path(functions, *selection):
    counts = collections.Counter()
    for frames, samples in folded_stacks(*selection):
        text = ";".join(frames).lower().replace("_", "")
        counts.update({path: samples for path, function in functions.items() if function in text})
    return counts


def show_row(names, total, right, wrong):
    shares = (f"{100 * count / total:.1f}%" if total else "-" for count in (right, wrong, total - right - wrong))
    print("{:<8} {:<10} {:<8} {:>8} {:>8} {:>10} {:>8}".format(*names, total, *shares), flush=True)


def show_attribution(runtime, load_name, functions):
    totals = samples_by_path(functions)
    charged = {path: samples_by_path(functions, "--action", f"GET {path}") for path in [*functions, "/cheap"]}
    rows = {path: (totals[path], charged[path][path], sum(charged[other][path] for other in charged if other != path))
            for path in functions}
    for path, row in rows.items():
        show_row((runtime, load_name, path), *row)
    show_row((runtime, load_name, "all"), *map(sum, zip(*rows.values())))


def measure(runtime):
    command, functions = RUNTIMES[runtime]()
    paths = [*functions, "/cheap"]
    with servers.prepared() as server, servers.running(server, *command, server.port):
        load(server.port, paths, *LOADS["saturated"], seconds=1)
        for name, (clients, pause) in LOADS.items():
            with collect("ei,rc", "--pid", server.pid, *OPTIONS):
                load(server.port, paths, clients, pause, SECONDS)
            show_attribution(runtime, name, functions)


def main():
    print("{:<8} {:<10} {:<8} {:>8} {:>8} {:>10} {:>8}".format(
        "runtime", "load", "path", "samples", "right", "on another", "on none"))
    for runtime in sys.argv[1:] or RUNTIMES:
        with scratch_folder() as folder:
            os.chdir(folder)
            measure(runtime)


if __name__ == "__main__":
    with until_the_end:
        main()
