import pytest

from agentvault.core.context import Context
from agentvault.core.errors import Unreachable
from agentvault.core.machine import Machine
from agentvault.postgres.connection import connect


def test_a_server_that_is_down_is_unreachable_until_it_is_back(postgres, home):
    ctx, url = Context(Machine.current(), home, home), postgres.url("owner", postgres.new_database())
    postgres.stop()
    try:
        with pytest.raises(Unreachable), connect(ctx, url):
            pass
    finally:
        postgres.start()
    with connect(ctx, url) as connection:
        assert connection.execute("SELECT '[3,4]'::vector <-> '[0,0]'").fetchone() == (5,)
