"""A process may have more libraries than the collector has descriptors."""

import resource
import shutil
from pathlib import Path

from frames import EVERY_SITE, callers, named_code
from harness import ask, build, collect, spawn

LIBRARIES = 400
DESCRIPTORS = 384


def test_more_libraries_than_descriptors_all_have_names():
    libraries = [Path(f"plugin{number}.so").absolute() for number in range(LIBRARIES)]
    for number, library in enumerate(libraries):
        shutil.copy(named_code(("first", "other")[number % 2], "-shared", "-fPIC", "-Wl,--build-id=none"), library)
    with spawn(build("many_libraries"), *libraries) as target:
        target.stdout.readline()
        with collect(*EVERY_SITE, "--buffer", "256M", "--pid", target.pid,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))):
            ask(target)
            ask(target)
    assert callers() == {"first": LIBRARIES * 10, "other": LIBRARIES * 10}
