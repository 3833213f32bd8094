#!/usr/bin/python3
"""Shows that the collector's memory stays flat while processes come and go. Run it as root, through `make soak`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("TXPROF_BUILD", "build")
READINGS = 20
FLAT_FROM = 80_000  # processes: by half of these, the table of definitions has reached its bound
MEGABYTE = 1_000_000

# For each number that it reads, the shell runs that many short programs.
LAUNCHER = 'while read -r count; do for _ in $(seq "$count"); do /bin/true; done; echo; done'


def txprof(*arguments: str) -> str:
    return subprocess.run([BUILD / "txprof", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def memory_megabytes(pid: str, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / MEGABYTE


def soak(launcher: "subprocess.Popen[str]", run: str, seconds: float, processes: int) -> list[float]:
    """Launches the processes at an even pace, and returns readings of the collector's resident memory."""
    assert launcher.stdin and launcher.stdout
    began, launched, readings = time.monotonic(), 0, []
    print("SECONDS  PROCESSES  RESIDENT MB  LOST")
    for reading in range(1, READINGS + 1):
        while launched < processes * reading // READINGS:
            count = min(50, processes * reading // READINGS - launched)
            print(count, file=launcher.stdin, flush=True)
            launcher.stdout.readline()
            launched += count
            time.sleep(max(0.0, began + seconds * launched / processes - time.monotonic()))
        readings.append(memory_megabytes(run, "VmRSS"))
        lost = json.loads(txprof("status", run, "--format", "json"))[0]["lost"]
        print(f"{time.monotonic() - began:7.0f}  {launched:9}  {readings[-1]:11.1f}  {lost:4}", flush=True)
    return readings


def entries_of_true(tape: Path) -> int:
    table = subprocess.run([BUILD / "txreport", tape, "--table", "rc.entries", "--format", "jsonl"], check=True,
                           stdout=subprocess.PIPE, text=True).stdout
    return sum(json.loads(line)["program"] == "true" for line in table.splitlines())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--processes", type=int, default=100_000)
    parser.add_argument("--megabytes", type=float, default=100, help="the most that the collector may ever hold")
    options = parser.parse_args()
    os.environ.pop("SUDO_UID", None)  # the folder is root's, so the tape must be too

    with tempfile.TemporaryDirectory() as folder, \
            subprocess.Popen(["sh", "-c", LAUNCHER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        os.environ["TXPROF_RUN_DIR"] = f"{folder}/runs"
        tape = Path(folder, "soak.rta")
        run = txprof("start", "ei,ma,rc", "--pid", str(shell.pid), "--rate", "1000", "-o", str(tape)).strip()
        try:
            readings = soak(shell, run, options.seconds, options.processes)
            peak = memory_megabytes(run, "VmHWM")
        finally:
            txprof("stop", run)
        kept = entries_of_true(tape)

    # The tables of definitions fill and are dropped over and over, so compare the highest readings.
    growth = max(readings[READINGS // 2:]) - max(readings[:READINGS // 2])
    print(f"peak {peak:.1f} MB, {growth:+.1f} MB in the second half; {kept} of {options.processes} processes recorded")
    if options.processes < FLAT_FROM:
        print(f"growth is judged only from {FLAT_FROM} processes on")
    flat = growth < options.megabytes / 20 or options.processes < FLAT_FROM
    return 0 if peak < options.megabytes and flat and kept == options.processes else 1


if __name__ == "__main__":
    sys.exit(main())
