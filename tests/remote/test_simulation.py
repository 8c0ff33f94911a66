"""Machines that share a folder converge, whatever the carrier, the clocks and the kills do."""

import pytest

from tests.remote.simulation import Simulation


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 8), *(pytest.param(seed, 32, marks=pytest.mark.stress) for seed in (1, 2))]
)
def test_the_machines_converge_with_nothing_lost_and_nothing_forgotten_back(tmp_path, seed, steps):
    simulation = Simulation(tmp_path, seed)
    try:
        simulation.run(steps)
    except Exception as error:
        error.add_note("\n".join(simulation.log))
        raise
    assert simulation.kills
    assert simulation.forgotten
