"""The tapes that the tests of the page and of the exports share. Each is made once a run."""

import functools

import servers
from harness import BUILD, ROOT, build, collect_from, run, shared_folder

# Markup, the end of a script, a comment's start, a quote, a backslash, a newline and a byte that is not UTF-8.
ODD_NAME = "</script><!--<b id=injected>\"\\\n\udcff"
ODD_NAME_SHOWN = "</script><!--<b id=injected>\"\\\\n\\xff"


def tape_writer(source):
    return build(source, BUILD / "libformats.a", "-lzstd", "-ldeflate", "-lm")


@functools.cache
def known_tape(host="first"):
    """See workloads/known_tape.c for its figures."""
    path = shared_folder() / f"known-{host}.rta"
    run(tape_writer("known_tape"), path, host, ODD_NAME)
    return path


@functools.cache
def large_tape(samples):
    path = shared_folder() / f"large-{samples}.rta"
    run(tape_writer(ROOT / "tests/bench/many_samples.c"), path, samples)
    return path


@functools.cache
def sample_tape():
    """The sample server under all five analyses, with a sleep planted in it."""
    path = shared_folder() / "sample.rta"
    with servers.reservations("--plant", "sleep") as server, \
            collect_from(server, "ei,ea,ma,rc,pr", "--entries", 20, "--functions", "route_of", tape=path):
        servers.drive_reservations(server, "--requests", 1500, "--pause", 0)
    return path
