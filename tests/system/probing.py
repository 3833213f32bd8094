"""What the tests of --functions share."""

from harness import build, record, run, table

ROUNDS = 10


def traced(analyses, globs, *arguments, program=None, options=()):
    """Runs a workload under --functions, and checks that it prints what it prints alone."""
    command = [program or build("probed"), *arguments]
    words = [word for glob in globs for word in ("--functions", glob)]
    assert record(analyses, *words, *options, "--", *command).stdout == run(*command).stdout


def calls(*selection):
    """Each function's enters and backs."""
    rows = table("ma.sites", *selection)
    names = set(rows.where(macro="enter").column("function") + rows.where(macro="back").column("function"))
    return {name: (rows.total("count", macro="enter", function=name), rows.total("count", macro="back", function=name))
            for name in names}
