"""docs/tape.md is enough to read a tape, and Hercules reads its labels."""

import json
import re

from harness import ROOT, TAPE, report, run
from operating import started, volumes, worker
from tape_reader import Volume, record_layouts


def test_the_specification_lists_every_record_as_the_code_has_it():
    code = "".join(path.read_text() for path in ROOT.glob("formats/tape/records*.h")).replace("\\\n", " ")
    fields = {name: [(field, kind.lower().replace("number", ""))
                     for kind, field in re.findall(r"F\((\w+), (\w+)\)", text)]
              for name, text in re.findall(r"#define RECORD_FIELDS_(\w+)\(F\)(.*)", code)}
    assert record_layouts() == {int(number): (name, fields[name])
                                for number, name in re.findall(r"\bR\((\d+), \w+, (\w+)\)", code)}


def test_a_reader_written_from_the_specification_agrees_with_txreport():
    with worker() as target, started("ei,ea,ma,rc,pr", "--pid", target.pid, "--rate", 1000) as collector:
        target.do("calls 100"), target.do("forks 50"), target.do("burn 100")
        collector.command("switch")
        collector.command("stop")

    for path, number, ending in zip(volumes(), (1, 2), ("EOV", "EOF"), strict=True):
        volume = Volume(path)
        ours = [{"type": name} | fields for name, fields in volume.definitions + volume.events]
        assert ours == [json.loads(line) for line in report("--dump", tapes=[path]).splitlines()[1:]]
        assert list(volume.labels) == ["VOL1", "HDR1", "HDR2", f"{ending}1", f"{ending}2"]
        label = volume.labels[f"{ending}1"]
        assert (label[4:20], int(label[27:31]), int(label[54:60])) == \
            (f"TXPROF.R{volume.tag:08X}", number, volume.block_count)
        assert re.findall(r"Label +: '(\w+)'", run("hetmap", path).stdout) == list(volume.labels)
    assert {"sample", "tally", "site", "entry", "step", "pr_pages"} <= {name for name, _ in Volume(TAPE).events}
