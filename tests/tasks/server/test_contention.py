import pytest

from benchmarks.claims import contend


@pytest.mark.stress
def test_each_round_has_one_winner_though_the_server_is_restarted(team):
    rounds = contend(team, claimants=3, rounds=8, restart_every=4)
    assert [(len(each.winners), each.holders) for each in rounds] == [(1, each.winners) for each in rounds]
