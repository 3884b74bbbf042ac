"""The paired rule, on simulated pairs whose true loss is known."""

import math

import numpy as np
import pytest

from ulpgate.stats.paired import Need, PairedRule, ProcessPair, compare, need

LATENCY = PairedRule("latency", 0.02, spread=0.01)


def pairs_of(*ratios, base=1.0):
    return [ProcessPair.of_values(base, base * ratio) for ratio in ratios]


def simulate(ratio, between, within, budget, order=0.0, runs=200):
    random = np.random.default_rng(0)
    for _ in range(runs):
        pairs = []
        while need(pairs, LATENCY) > (Need.NOTHING if len(pairs) < budget else Need.CLARITY):
            luck = random.normal(order * (-1) ** len(pairs), between)
            head = ratio * np.exp(luck + random.normal(0, within, 12))
            pairs.append(ProcessPair.of_turns([1.0] * 12, head.tolist()))
        yield compare(pairs, LATENCY)


@pytest.mark.parametrize(("between", "within"), [(0.005, 0.01), (0.03, 0.01), (0.01, 0.3)])
def test_identical_builds_do_not_block(between, within):
    assert not any(result.confirmed for result in simulate(1, between, within, budget=6))


def test_five_percent_is_caught_on_a_quiet_machine():
    assert all(result.confirmed for result in simulate(1.05, 0.005, 0.01, budget=6))


def test_starting_first_neither_hides_a_loss_nor_makes_one():
    assert all(result.confirmed for result in simulate(1.05, 0.01, 0.01, budget=11, order=0.05))
    assert not any(result.confirmed for result in simulate(1, 0.01, 0.01, budget=11, order=0.05))


def test_a_large_loss_is_pursued_past_the_budget_on_a_busy_machine():
    assert all(result.confirmed for result in simulate(1.5, 0.02, 0.3, budget=0))


def test_the_interval_holds_the_truth():
    results = list(simulate(1.01, 0.01, 0.05, budget=5))
    assert np.mean([result.low < 1.01 < result.high for result in results]) > 0.92


def test_a_loss_is_only_a_suspect_until_fresh_pairs_show_it_again():
    assert compare(pairs_of(2, 2), LATENCY).suspect
    assert need(pairs_of(2, 2), LATENCY) is Need.CONFIRMATION
    assert compare(pairs_of(2, 2, 2), LATENCY).confirmed
    assert not compare(pairs_of(2, 1, 1, 1, 1), LATENCY).confirmed


def test_a_small_loss_takes_more_pairs():
    assert not compare(pairs_of(*[1.1] * 4), LATENCY).confirmed
    assert compare(pairs_of(*[1.1] * 5), LATENCY).confirmed


def test_a_certain_loss_under_the_minimum_effect_is_no_finding():
    result = compare(pairs_of(*[1.01] * 30), LATENCY)
    assert result.low > 1
    assert not (result.confirmed or result.suspect or result.noisy)
    assert result.detectable == pytest.approx(0.02)


def test_more_cases_ask_for_more_evidence():
    pairs = pairs_of(1.03, 1.04, 1.02, 1.035, 1.03)
    assert compare(pairs, LATENCY).confirmed
    assert compare(pairs, PairedRule("latency", 0.02, spread=0.01, cases=100)).suspect


def test_noise_is_not_passed_off_as_no_change():
    result = compare(pairs_of(0.9, 1.1, 1.0), LATENCY)
    assert result.noisy
    assert result.detectable > 0.1
    assert need(pairs_of(0.9, 1.1, 1.0), LATENCY) is Need.CLARITY
    assert need(pairs_of(1.0, 1.001, 0.999), LATENCY) is Need.NOTHING


def test_a_gain_needs_as_much_evidence_as_a_loss():
    assert need(pairs_of(0.5, 0.5), LATENCY) is Need.CLARITY
    assert compare(pairs_of(0.5, 0.5, 0.5), LATENCY).improved


def test_a_loss_of_a_few_milliseconds_in_loading_does_not_count():
    rule = PairedRule("load_time", 0.5, spread=0.15, least=0.1)
    assert not compare(pairs_of(*[3] * 6, base=0.01), rule).confirmed
    assert compare(pairs_of(*[3] * 6, base=1), rule).confirmed


def test_turns_cancel_drift_and_ignore_an_interruption():
    drift = 1.05 ** np.arange(40).reshape(10, 4)
    base, head = drift[:, [0, 3]].ravel(), 1.1 * drift[:, [1, 2]].ravel()
    head[7] *= 50
    assert math.exp(ProcessPair.of_turns(base.tolist(), head.tolist()).loss) == pytest.approx(1.1)


def test_a_clock_that_reads_zero_is_survived():
    assert compare([ProcessPair.of_turns([0.0] * 6, [0.0] * 6)] * 3, LATENCY).ratio == 1


def test_one_stalled_pair_does_not_end_the_timing_of_a_far_longer_compilation():
    compiling = PairedRule("compile_time", 0.5, spread=0.15)
    assert need(pairs_of(5, 1.2), compiling, settle=False) is Need.CONFIRMATION
    assert need(pairs_of(1, 1.2), compiling, settle=False) is Need.NOTHING
