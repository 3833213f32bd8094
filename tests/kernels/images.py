"""Fetches Debian's kernel and busybox packages and unpacks what a guest needs. Nothing is installed."""

import fcntl
import lzma
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

METAPACKAGES = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}
MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay", "veth", "unix_diag", "tcp_diag")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "txprof"


class Unavailable(Exception):
    """A package could not be fetched or unpacked."""


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    if done.returncode:
        raise Unavailable(f"{' '.join(map(str, command))} failed: {done.stderr.strip()}")
    return done.stdout


def unpack(package: str, folder: Path, *members: str) -> None:
    output_of("apt-get", "download", package, folder=folder)
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", next(folder.glob("*.deb"))], stdout=subprocess.PIPE) as deb:
        if subprocess.run(["tar", "-x", "--wildcards", *members], stdin=deb.stdout, cwd=folder).returncode:
            raise Unavailable(f"{package} does not hold {' and '.join(members)}")


def cached(name: str, fill: Callable[[Path, Path], None]) -> Path:
    """Returns the cache's folder of that name. A missing one is made by fill(scratch, folder), whole or not at all."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / name).exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                folder = Path(scratch) / name
                folder.mkdir()
                fill(Path(scratch), folder)
                folder.rename(CACHE / name)
    return CACHE / name


def add_module(name: str, available: dict[str, Path], ordered: dict[str, bytes]) -> None:
    """Adds a module after those that it needs. One that has no file is built in."""
    if name in ordered or name not in available:
        return
    code = available[name].read_bytes()
    if available[name].suffix == ".xz":
        code = lzma.decompress(code)
    for needs in re.findall(rb"\0depends=([^\0]+)", code):
        for need in needs.decode().split(","):
            add_module(need, available, ordered)
    ordered[name] = code


def kernel(version: str) -> Path:
    """Returns a folder with `vmlinuz`, and `modules/` whose names sort in the order of loading."""
    def fill(scratch: Path, folder: Path) -> None:
        package = re.search(r"Depends: (linux-image-\S+)", output_of("apt-cache", "depends", METAPACKAGES[version]))
        if not package:
            raise Unavailable(f"apt does not know {METAPACKAGES[version]}")
        unpack(package[1], scratch, "./boot/vmlinuz-*", "*/kernel/fs/*", "*/kernel/net/*", "*/virtio*", "*/veth*")
        next(scratch.glob("boot/vmlinuz-*")).rename(folder / "vmlinuz")
        available = {path.name.split(".")[0]: path for path in scratch.rglob("*.ko*")}
        ordered: dict[str, bytes] = {}
        for name in MODULES:
            add_module(name, available, ordered)
        (folder / "modules").mkdir()
        for position, (name, code) in enumerate(ordered.items()):
            (folder / "modules" / f"{position:02}-{name}.ko").write_bytes(code)

    return cached("-".join(["linux", version, *MODULES]), fill)


def busybox() -> Path:
    def fill(scratch: Path, folder: Path) -> None:
        unpack("busybox-static", scratch, "*/bin/busybox")
        shutil.copy(next(scratch.rglob("bin/busybox")), folder)

    return cached("busybox", fill) / "busybox"
