"""Setting a server up, granting, sharing and unsharing, as the commands do it."""

from dataclasses import replace

import pytest

from agentvault.core.context import Reporter
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.operations.remotes.remote_share import remote_share
from agentvault.postgres.projects import team_projects
from agentvault.remote.team.backlog import waiting
from tests.making import git, repository
from tests.teams import Teammate, address_of


def machine(team, role, name=None):
    team.server.add_role(role)
    mate = Teammate(team, role, team.folder / (name or role))
    mate.memory.remote.add(team.url(role))
    return mate


def test_nothing_leaves_until_the_user_has_seen_it_and_agreed(team):
    owner, ann = machine(team, "owner"), machine(team, "ann")
    ann.chat("tax").user("Round the walrus tax down.").assistant("Done.")
    ann.chat("diary", cwd=repository(ann.home / "diary")).user("Dear pelican.")
    with pytest.raises(NotFound, match="remote grant shop ann"):
        ann.memory.remote.share("shop", yes=True)
    with pytest.raises(InvalidInput, match="owner"):
        ann.memory.remote.grant("shop", "ann")
    with pytest.raises(NotFound, match="no role"):
        owner.memory.remote.grant("blog", "nobody")
    assert owner.memory.remote.grant(str(owner.clone), "ann").repository == "git.example/acme/shop"
    assert team.sql("SELECT name FROM projects") == [("shop",)]
    ann.sync()

    unasked = ann.memory.remote.share("shop")
    assert [each.session for each in unasked.preview.sessions] == ["tax"]
    assert not unasked.shared

    class Declines(Reporter):
        def confirm(self, question, default=False):
            self.question = question
            return False

    person = Declines()
    assert not remote_share.call(replace(ann.ctx, reporter=person), {"project": "."}).shared
    assert "walrus" in person.question
    assert "Readers: ann" in person.question
    ann.sync()
    assert "walrus" not in team.everything()

    assert ann.memory.remote.share(str(ann.clone), yes=True).exchange.sent == 1
    assert "walrus" in team.everything()
    assert "pelican" not in team.everything()
    assert ann.memory.remote.unshare("shop").removed
    ann.sync()
    assert "walrus" not in team.everything()


@pytest.mark.stress
def test_a_project_is_recognised_in_another_folder_but_not_in_a_namesake(team):
    owner, ann, bob = machine(team, "owner"), machine(team, "ann"), machine(team, "bob")
    for role in ("ann", "bob"):
        owner.memory.remote.grant("billing", role)  # The owner has no checkout of it.
    first = repository(ann.home / "billing", address_of("billing"))
    git(first, "commit", "--amend", "--allow-empty", "-m", "Billing")
    ann.memory.remote.share(str(first), yes=True)

    namesake = repository(bob.home / "billing", "https://git.example/bob/billing")
    bob.chat("own", cwd=namesake).user("My own pelican.")
    with pytest.raises(NotFound, match="--as"):
        bob.memory.remote.share("billing", yes=True)
    git(bob.home, "clone", first, "invoices")
    git(bob.home / "invoices", "remote", "remove", "origin")
    bob.chat("work", cwd=bob.home / "invoices").user("The walrus invoice.")
    bob.sync()
    assert [each.place.root for each in team_projects(bob.data, bob.remote)] == [str(bob.home / "invoices")]
    assert bob.memory.remote.share("invoices", yes=True).preview.project == "billing"
    assert "walrus" in team.everything()
    assert "pelican" not in team.everything()


@pytest.mark.stress
def test_a_merge_does_not_widen_a_share_and_a_split_narrows_it(team):
    ann = team.join("ann")
    ann.chat("shop").user("The walrus.")
    ann.chat("diary", cwd=repository(ann.home / "diary")).user("Dear pelican.")
    git(ann.home, "clone", ann.clone, "second")
    git(ann.home / "second", "remote", "set-url", "origin", address_of("shop"))
    ann.chat("second", cwd=ann.home / "second").user("A heron in a new clone.")
    ann.memory.ingest()
    ann.memory.project.merge("shop", ["diary"])
    assert "1 session joined shop" in ann.sync().faults[0]
    assert "heron" in team.everything()
    assert "pelican" not in team.everything()

    assert ann.memory.remote.share("shop", yes=True).exchange.faults == []
    assert "pelican" in team.everything()
    ann.memory.project.split("shop", ["diary"])
    ann.sync()
    assert "walrus" in team.everything()
    assert "pelican" not in team.everything()


@pytest.mark.stress
def test_what_was_sent_can_be_removed_after_a_revoke(team):
    owner, ann = machine(team, "owner"), team.join("ann")
    ann.chat("one").user("The walrus.")
    two = ann.chat("two").user("The heron.")
    ann.sync()
    assert owner.memory.remote.revoke("shop", "ann").roles == []
    two.user("The pelican.")
    ann.memory.forget(session="one", yes=True)
    assert "revoked" in ann.sync().faults[0]
    assert team_projects(ann.data, ann.remote) == []
    assert [word in team.everything() for word in ("walrus", "heron", "pelican")] == [False, True, False]
    assert ann.memory.remote.unshare("shop").removed
    assert "heron" not in team.everything()


@pytest.mark.stress
def test_removals_made_offline_wait_for_the_server(team):
    ann = team.join("ann")
    for name in ("walrus", "heron", "pelican"):
        ann.chat(name).user(f"About the {name}.")
    ann.sync()
    with team.offline("ann"):
        ann.memory.forget(session="walrus", yes=True)
        ann.memory.remote.hold("heron")
        assert waiting(ann.ctx, ann.remote) >= 2
    ann.sync()
    assert [word in team.everything() for word in ("walrus", "heron", "pelican")] == [False, False, True]
    with team.offline("ann"):
        assert not ann.memory.remote.unshare("shop").removed
    assert waiting(ann.ctx, ann.remote) == 1
    ann.sync()
    assert "pelican" not in team.everything()
    assert waiting(ann.ctx, ann.remote) == 0
