from contextlib import closing

import pytest

from tests.tasks.server.wire import Wire
from tests.tasks.shared import with_plan


@pytest.fixture
def ann(team):
    return team.join("ann")


@pytest.fixture
def bob(team):
    return team.join("bob")


@pytest.fixture
def plan(ann, bob):
    with_plan(ann, bob)


@pytest.fixture
def wire(team, ann):
    """Ann reaches the server through it."""
    with closing(Wire(team, ann)) as wire:
        yield wire
