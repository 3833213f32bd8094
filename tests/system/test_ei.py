"""EI's samples stand for CPU time, without bias."""

import json
import math

import pytest

from harness import RATE, build, folded_stacks, record, table


def share(function):
    functions = table("ei.functions")
    return functions.total("total_samples", function=function) / functions.total("samples")


def assert_the_metronomes_share(rate, samples):
    """Samples a program whose period is the timer's. Independent samples would miss by more once in 100,000 runs."""
    printed = record("ei", "--rate", rate, "--", build("cpu_shares"), "metronome", 1000000 // rate,
                     samples * 1000 // rate).stdout
    assert share("downbeat") == pytest.approx(float(printed), abs=4.7 * math.sqrt(0.25 * 0.75 / samples))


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
    assert_the_metronomes_share(RATE, 1500)


def test_a_low_rate_takes_one_sample_a_window_at_a_walking_offset():
    assert_the_metronomes_share(50, 120)
    assert table("ei.functions").total("samples") == pytest.approx(120, rel=0.3)
