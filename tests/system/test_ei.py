"""EI's samples stand for CPU time, without bias."""

import json

import pytest

from harness import SLOWNESS, build, folded_stacks, record, table

RATE = int(1000 / SLOWNESS)  # an emulated machine cannot keep up with a fast timer


def share(function):
    functions = table("ei.functions")
    return functions.total("total_samples", function=function) / functions.total("samples")


def test_samples_follow_each_threads_cpu_time():
    truth = json.loads(record("ei", "--rate", RATE, "--", build("cpu_shares"), "threads", 300000 // RATE).stdout)
    functions = table("ei.functions")
    for name, ns in truth.items():
        assert functions.one(function=name)["total_samples"] == pytest.approx(ns / 1e9 * RATE, rel=0.25)
    assert share("heavy") == pytest.approx(0.75, abs=0.06)
    assert table("run").one()["lost"] == 0


def test_kernel_frames_stand_on_the_user_stack_that_called_them():
    record("ei", "--", build("cpu_shares"), "kernel", 300000 // RATE)
    stacks = folded_stacks()
    in_read = sum(samples for frames, samples in stacks
                  if "read_zeros" in frames and "vfs_read" in frames[frames.index("read_zeros"):])
    assert in_read > 0.8 * sum(samples for _, samples in stacks)


def test_a_program_in_step_with_the_rate_is_sampled_at_every_phase():
    record("ei", "--rate", RATE, "--", build("cpu_shares"), "metronome", 1000000 // RATE, 1500000 // RATE)
    assert share("downbeat") == pytest.approx(0.25, abs=0.06)


def test_a_low_rate_takes_one_sample_a_window_at_a_walking_offset():
    record("ei", "--rate", 50, "--", build("cpu_shares"), "metronome", 20000, 2400)
    assert table("ei.functions").total("samples") == pytest.approx(120, rel=0.3)
    assert share("downbeat") == pytest.approx(0.25, abs=0.15)
