"""A tape of the sample server in each format version must go on giving its report, byte for byte, anywhere."""

import os

import pytest

from harness import ROOT, TXREPORT, as_user, public, report, run

TAPES = ROOT / "tests/tapes"


@pytest.mark.parametrize("tape", sorted(TAPES.glob("*.rta")), ids=lambda tape: tape.stem)
def test_a_kept_tape_gives_its_report_to_any_user_in_any_locale(tape):
    environment = {"PATH": os.environ["PATH"], "TZ": "Pacific/Chatham", "LC_ALL": "de_DE.UTF-8", "COLUMNS": "40"}
    printed = run(*as_user("nobody"), public(TXREPORT), public(tape), env=environment).stdout
    assert printed == tape.with_suffix(".txt").read_text(), "if the change is meant, run 'make expected-reports'"


def test_the_current_format_has_a_kept_tape():
    version = report("--version", tapes=[]).split("tape format ")[1].rstrip(")\n")
    assert (TAPES / f"format-{version}.rta").exists()
