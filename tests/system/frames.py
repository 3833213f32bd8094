"""What the tests of stacks and names share."""

import collections
import json

from harness import ask, await_idle, build, collect, record, report, table

EVERY_SITE = ("ma", "--sample", 1)


def named_code(worker, *flags, **options):
    """A build of workloads/named_code.c whose function `worker` makes the calls."""
    return build("named_code", f"-DWORKER={worker}", *flags, **options)


def callers(*arguments, macro="getppid"):
    """How many calls each function made."""
    counts = collections.Counter()
    for row in table("ma.sites", *arguments):
        if row["macro"].removeprefix("ia32:") == macro and row["module"] != "dash":  # a shell asks for its parent too
            counts[row["function"]] += row["count"]
    return dict(counts)


def callers_of(*command, macro="getppid", **options):
    record(*EVERY_SITE, "--", *command, **options)
    return callers(macro=macro)


def record_to_a_line(*arguments):
    """Ends the run at COMMAND's first line, while it waits. A 32-bit process's vDSO can be read only as it lives."""
    with collect(*arguments) as collector:
        collector.stdout.readline()
        await_idle(collector.pid)


def callers_after_a_line(target, first=lambda: None):
    """Once `target` has printed a line and `first` has run, records from a line sent to the next one printed."""
    target.stdout.readline()
    first()
    with collect(*EVERY_SITE, "--pid", target.pid):
        ask(target)
    return callers()


def dumped(kind, **options):
    """The tape's records of one type."""
    return [row for row in map(json.loads, report("--dump", **options).splitlines()) if row["type"] == kind]


def whole_share(stacks):
    return sum(samples for frames, samples in stacks if frames[0] != "[cut]") / sum(samples for _, samples in stacks)
