import pytest

from agentvault.core.errors import Unreachable
from agentvault.postgres.connection import connect


def test_a_server_that_is_down_is_unreachable_until_it_is_back(postgres, team):
    ann = team.join("ann")
    postgres.stop()
    try:
        with pytest.raises(Unreachable), connect(ann.ctx, ann.remote.address):
            pass
    finally:
        postgres.start()
    with connect(ann.ctx, ann.remote.address) as connection:
        assert connection.execute("SELECT '[3,4]'::vector <-> '[0,0]'").fetchone() == (5,)
        assert connection.execute("SELECT name FROM projects").fetchall() == [("shop",)]
