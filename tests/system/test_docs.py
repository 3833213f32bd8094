"""The commands that the manual shows run as they stand, and its links lead somewhere."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, free_port, run
from tapes import sample_tape

PAGES = [ROOT / "README.md", ROOT / "samples/README.md", *sorted(ROOT.glob("docs/*.md"))]
TAPES = ["txprof.rta", "old.rta", "new.rta", "web1.rta", "web2.rta"]

# The tests are root already. What installs packages or runs these very tests is only checked for being understood.
STAND_INS = f"""
sudo() {{ "$@"; }}
make() {{ env -u MAKEFLAGS make -C {ROOT} BUILD={BUILD.relative_to(ROOT)} --dry-run "$@" >/dev/null; }}
"""


def script_of(page):
    """All of a page's commands. Those for ClickHouse need a server, and test_reports.py runs them."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return "".join(block for block in blocks if "clickhouse-client" not in block)


@pytest.mark.parametrize("page", filter(script_of, PAGES), ids=lambda page: page.name)
def test_the_commands_of_a_page_succeed(page):
    script = script_of(page)
    Path("build").symlink_to(BUILD)
    if "txprof run" not in script:
        for name in TAPES:
            shutil.copy(sample_tape(), name)
    if "redis-server" in script:
        port = free_port()
        script = f"redis-server --bind 127.0.0.1 --port {port} --save '' >/dev/null &\n" \
                 f"(until redis-benchmark -p {port} -c 2 -n 3000 -t get -q >/dev/null 2>&1; do :; done) &\n{script}"
    # In a pid namespace of its own, --program can select only what the script started, and nothing outlives it.
    run("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-eo", "pipefail", "-c",
        STAND_INS + script, env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
