"""What `make install`, `make deb` and `make dist` put in place works without the checkout."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TXPROF, TXREPORT, Rows, build, run

COMMANDS = ["run", "start", "status", "top", "switch", "stop", "doctor"]


def make(*arguments, **options):
    return run("env", "-u", "MAKEFLAGS", "make", "-C", ROOT, f"BUILD={BUILD.relative_to(ROOT)}", *arguments, **options)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def test_install_then_uninstall_leaves_nothing(folder):
    places = [f"DESTDIR={folder}/staged root", "PREFIX=/opt/tx"]
    make("install", *places)
    prefix = folder / "staged root/opt/tx"
    assert files_under(prefix) >= {"bin/txprof", "bin/txreport", "include/txprof.h", "share/man/man1/txprof.1",
                                   "share/bash-completion/completions/txreport", "share/doc/txprof/docs/tape.md"}
    assert "ExecStart=/opt/tx/bin/txprof run" in (prefix / "lib/systemd/system/txprof@.service").read_text()
    make("uninstall", *places)
    assert files_under(prefix) == set()


def test_the_package_names_its_libraries_and_runs_with_the_checkout_hidden(folder):
    make("deb", f"DEB={folder}/txprof.deb", f"DEB_ROOT={folder}/work")
    depends = run("dpkg-deb", "--field", "txprof.deb", "Depends").stdout
    assert {"libbpf1", "libdw1", "libzstd1"} <= set(re.findall(r"lib[\w.]+", depends.replace("t64", "")))
    run("dpkg-deb", "--extract", "txprof.deb", "root")
    script = f"mount -t tmpfs none {ROOT} && root/usr/bin/txprof run ma -- true && root/usr/bin/txreport txprof.rta"
    assert "exit_group" in run("unshare", "--mount", "sh", "-c", script).stdout


def test_the_archive_runs_in_a_root_that_holds_nothing_else_and_has_its_libraries_licences(folder):
    make("dist", f"DIST={folder}/txprof.tar.gz", f"DIST_ROOT={folder}/work/txprof")
    home = Path("root/any place")
    for name in home, "root/proc", "root/sys":
        os.makedirs(name)
    run("tar", "-xf", "txprof.tar.gz", "-C", home, "--strip-components=1")
    os.symlink("any place/bin/txprof", "root/link")
    shutil.copy(build("on_demand", "-static"), "root")
    script = ("mount -t proc none root/proc && mount --rbind /sys root/sys && "
              "TXPROF_RUN_DIR=/runs chroot root /link run ei,ma,rc --sample 1 -- /on_demand")
    run("unshare", "--mount", "sh", "-c", script, input="calls 1000\n")

    Path("root/control").write_text("--table ma.summary --format json -o /macros.json\n", encoding="utf-16")
    run("chroot", "root", "/any place/bin/txreport", "/txprof.rta", "--control", "/control")
    assert Rows(json.loads(Path("root/macros.json").read_text())).one(macro="getppid")["count"] == 1000
    notices = {path.stem for path in home.glob("share/doc/txprof/licences/*.copyright")}
    assert notices >= {"libc6", "libbpf1", "libiberty-dev", "libzstd1"}
    assert (home / "share/doc/txprof/licences/common-licenses/LGPL-3").exists()


def test_without_apt_make_names_what_is_missing(folder):
    for name in "env make find nproc sort grep tr cut sed gcc as ld clang bpftool".split():
        Path(name).symlink_to(f"/usr/bin/{name}" if Path(f"/usr/bin/{name}").exists() else shutil.which(name))
    bare = {"env": {"PATH": str(folder)}}
    make("build-packages-present", **bare)
    said = make("build-packages-present", "POSTPROC_LIBS=-labsent", "CLANG=no-clang", status=2, **bare).stderr
    assert "programs are missing: no-clang\n" in said and "libraries are missing: libabsent\n" in said


def test_systemd_accepts_the_unit(folder):
    make("install", f"PREFIX={folder}")
    done = run("systemd-analyze", "verify", "--man=no", folder / "lib/systemd/system/txprof@.service")
    assert "txprof" not in done.stderr


@pytest.mark.parametrize("program, command", [(TXPROF, [name]) for name in COMMANDS] + [(TXREPORT, [])])
def test_each_help_has_examples_and_the_man_page_has_its_options(program, command):
    text = run(program, *command, "--help").stdout
    assert "Example" in text
    page = run("man", "--warnings", "--no-hyphenation", "-l", ROOT / f"docs/man/{program.name}.1")
    assert page.stderr == ""
    options = set(re.findall(r"--[a-z][a-z-]+", text.partition("Example")[0]))
    assert options <= set(re.findall(r"--[a-z][a-z-]+", page.stdout))


@pytest.mark.parametrize("program", [TXPROF, TXREPORT])
def test_version_names_the_tape_format(program):
    assert re.fullmatch(rf"{program.name} \d+\.\d+\.\d+\W+tape format \d+\W*", run(program, "--version").stdout)


@pytest.mark.parametrize("words, offered", [
    ("txprof st", "start status stop"),
    ("txprof run ei,r", "ei,rc"),
    ("txprof run ei --vol", "--volume-size"),
    ("txreport x.rta --table tail.c", "tail.causes tail.chains"),
    ("txreport x.rta --format cs", "csv"),
])
def test_completion_offers_what_the_programs_take(words, offered):
    *_, before, word = words.split()
    name = words.split()[0]
    script = f"""source {ROOT}/packaging/completion.bash; COMP_WORDS=({words}); COMP_CWORD={len(words.split()) - 1}
                 _{name} {BUILD / name} {word} {before}; echo "${{COMPREPLY[*]}}" """
    assert run("bash", "-c", script).stdout.strip() == offered
