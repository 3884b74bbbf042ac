"""Random histories, as `benchmarks/simulate.py` plays many more of."""

import pytest

from tests.simulation.history import play


@pytest.mark.parametrize("seed", range(8))
def test_the_verdicts_agree_with_the_truth(seed, new_gate, tmp_path, clock):
    history = play(seed, 200, tmp_path, clock)
    assert len(set(history.states)) > 1
