#!/usr/bin/python3 -B
"""Runs a command as root on one of Debian's kernels under QEMU, and passes on its output and status.

The guest is emulated in software and has no network but loopback. It sees this machine's files read-only, and starts
in the current folder. It can write to /tmp, /var/tmp (its TMPDIR), /run and /dev/shm; what it writes ends with it.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import BinaryIO

import images

RIG_FAILED = 125
# Without no_timer_check, a guest that the host holds up while it boots takes its timer for broken, and panics.
KERNEL_OPTIONS = ("console=ttyS0 loglevel=5 panic=-1 softlockup_panic=1 softlockup_all_cpu_backtrace=1 mitigations=off "
                  "watchdog_thresh=30 tsc=reliable no_timer_check cryptomgr.notests "
                  "sysctl.kernel.perf_event_paranoid=2")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def make_initramfs(options: argparse.Namespace, scratch: Path) -> Path:
    root = scratch / "root"
    shutil.copytree(images.kernel(options.kernel) / "modules", root / "modules")
    shutil.copy(images.busybox(), root)
    shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
    environment = [f"PATH={PATH}", "HOME=/root", "TMPDIR=/var/tmp", "LANG=C.UTF-8", f"TXPROF_GUEST={options.kernel}"]
    command = shlex.join(["/usr/bin/env", "-i", *environment, *options.command])
    (root / "job").write_text(f"cd {shlex.quote(os.getcwd())} && exec {command}\n", errors="surrogateescape")
    (root / "folder").write_bytes(os.getcwdb())
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    with open(scratch / "initramfs", "wb") as archive:
        subprocess.run([images.busybox(), "cpio", "-o", "-H", "newc", "-R", "0:0"], input=names.encode(), cwd=root,
                       stdout=archive, stderr=subprocess.DEVNULL, check=True)
    return scratch / "initramfs"


def qemu_command(options: argparse.Namespace, scratch: Path, ports: dict[str, str]) -> list[str]:
    # With a thread for each CPU, QEMU 7.2 can spin for ever on an instruction that the kernel has just patched.
    command = [
        "qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
        "-accel", "tcg,thread=single", "-cpu", options.cpu, "-smp", str(options.cpus), "-m", options.memory,
        "-kernel", str(images.kernel(options.kernel) / "vmlinuz"), "-initrd", str(make_initramfs(options, scratch)),
        "-append", f"{KERNEL_OPTIONS} {options.append}",
        "-serial", f"file:{scratch}/console",
        "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
        "-device", "virtio-serial-pci"]
    for name, path in ports.items():
        command += ["-chardev", f"file,id={name},path={path}", "-device", f"virtserialport,chardev={name},name={name}"]
    return command


def relay(source: int, sink: BinaryIO) -> None:
    with open(source, "rb", buffering=0) as pipe:
        while data := pipe.read(65536):
            sink.write(data)
            sink.flush()


def run(options: argparse.Namespace, scratch: Path) -> int:
    ports = {"status": f"{scratch}/status"}
    ends = []
    relays = []
    for name, sink in ("stdout", sys.stdout.buffer), ("stderr", sys.stderr.buffer):
        source, end = os.pipe()
        ports[name] = f"/dev/fd/{end}"
        ends.append(end)
        relays.append(threading.Thread(target=relay, args=(source, sink)))
        relays[-1].start()
    failure = "the guest stopped before the command ended"
    try:
        subprocess.run(qemu_command(options, scratch, ports), stdin=subprocess.DEVNULL, pass_fds=ends,
                       timeout=options.timeout, check=True)
    except subprocess.TimeoutExpired:
        failure = f"the command was still running after {options.timeout} s"
    finally:
        for end in ends:
            os.close(end)
        for thread in relays:
            thread.join()
    if status := (scratch / "status").read_text():
        return int(status)
    print(f"guest.py: {failure}; the console said:\n{(scratch / 'console').read_text(errors='replace')[-30000:]}",
          file=sys.stderr)
    return RIG_FAILED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
                                     epilog="example: tests/kernels/guest.py 6.1 build/txprof doctor")
    parser.add_argument("--cpus", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--cpu", default="Nehalem", help="QEMU's model; Nehalem,la57=on has five-level page tables")
    parser.add_argument("--memory", default="3G", help="default: %(default)s")
    parser.add_argument("--append", default="", help="more of the kernel's command line")
    parser.add_argument("--timeout", type=int, default=300, help="seconds; default: %(default)s")
    parser.add_argument("kernel", choices=images.METAPACKAGES)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="may begin with NAME=VALUE settings")
    options = parser.parse_args()
    if not options.command:
        parser.error("give the command to run")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return run(options, Path(scratch))
    except (images.Unavailable, subprocess.CalledProcessError, FileNotFoundError) as error:
        print(f"guest.py: {error}\nguest.py: it needs qemu-system-x86, and the lists from 'apt-get update'",
              file=sys.stderr)
        return RIG_FAILED


if __name__ == "__main__":
    sys.exit(main())
