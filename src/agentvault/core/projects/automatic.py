"""Which places are one project, as far as the evidence goes. `corrections/` adds the user's decisions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from agentvault.core.projects.checkouts.clones import join_checkouts
from agentvault.core.projects.checkouts.known_checkouts import KnownCheckout, PlainFolder, Sighting
from agentvault.core.projects.checkouts.plain_folders import PlainFolders
from agentvault.core.projects.evidence.links import Evidence, LinkedPlaces
from agentvault.core.projects.evidence.remotes import links_of_checkouts
from agentvault.core.projects.evidence.submodules import submodule_links
from agentvault.core.projects.paths import folder_key, name_key
from agentvault.core.projects.places import (
    Place,
    Project,
    group_alike,
    look_alike,
    name_projects,
)

NO_CHECKOUT = "none"  # In place of an ID, for a plain folder where a repository once was.


class Identity:
    """What follows from `projects.json` and from the links that the sessions have shown."""

    def __init__(
        self,
        checkouts: Sequence[KnownCheckout],
        folders: Sequence[PlainFolder] = (),
        evidence: Evidence | None = None,
        elsewhere: Sequence[tuple[str, KnownCheckout]] = (),
    ) -> None:
        """`elsewhere` has other machines' checkouts, which are found by ID and remote, never by folder."""
        self.elsewhere = {known.id: machine for machine, known in elsewhere}
        checkouts = [known for known in checkouts if known.id not in self.elsewhere]
        own_roots = {sighting.root for known in checkouts for sighting in known.sightings}
        checkouts = [*(known for _, known in elsewhere), *checkouts]
        self.evidence = evidence or Evidence()
        self.plain_folders = PlainFolders(folders)
        self.checkouts = {known.id: known for known in checkouts}
        self._adopters = {
            place: known
            for known in checkouts
            for place in known.adopted
            if known.id not in self.elsewhere or place.root not in own_roots
        }
        self._adopted_roots = {place.root: known for place, known in self._adopters.items() if place.root}
        # For each folder and remote, the IDs of the checkouts that have had it, the earliest first.
        self._by_root: dict[str, dict[str, Sighting]] = defaultdict(dict)
        self._by_remote: dict[str, dict[str, Sighting]] = defaultdict(dict)
        sightings = [(sighting, known.id) for known in checkouts for sighting in known.sightings]
        for sighting, id in sorted(sightings, key=lambda pair: pair[0].since):
            if id not in self.elsewhere:
                self._by_root[folder_key(sighting.root)].setdefault(id, sighting)
            if sighting.remote:
                self._by_remote[sighting.remote].setdefault(id, sighting)
        for place, known in self._adopters.items():
            if place.remote:
                self._by_remote[place.remote].setdefault(known.id, Sighting(0, place.root, place.remote))
        self._project_of = join_checkouts(self.checkouts, self._by_remote, self.elsewhere)
        self.checkout_links = links_of_checkouts(checkouts)
        self._linked = LinkedPlaces(self.key_of, [*self.checkout_links, *self.evidence.links])
        self._submodules: dict[str, str] = {}  # From each `key_of` in a submodule to one of them.
        links = submodule_links(checkouts, self._linked.find, self.evidence.standalone)
        for link in links:
            for place in (link.second, *self._linked.places_with(link.second)):
                self._submodules[self.key_of(place)] = self.key_of(link.second)
        for link in links:
            self._linked.join(link)

    def submodule_of(self, place: Place) -> str:
        """The same text for the places of a submodule that has joined its holder, and empty for any other."""
        return self._submodules.get(self.key_of(place), "") if self._submodules else ""

    def checkouts_in(self, root: str) -> list[KnownCheckout]:
        """The checkouts that have been in a folder, the earliest first."""
        return [self.checkouts[id] for id in self._by_root.get(folder_key(root), ())]

    def owners(self, place: Place) -> list[KnownCheckout]:
        """The checkouts that a place stands for. Without an ID, those that first had its remote or folder."""
        place = self.plain_folders.present_place(place)
        known = self.checkouts.get(place.checkout)
        if known and not self._was_reassigned(place, known):
            return [known]
        if place.checkout == NO_CHECKOUT:
            return []
        if adopter := self._adopters.get(Place(place.root, place.remote)):
            return [adopter]
        in_folder = self.checkouts_in(place.root)
        if not place.remote:
            adopter = self._adopted_roots.get(place.root)
            return [adopter] if adopter else in_folder[:1]
        if with_remote := self._by_remote.get(place.remote):
            if both := [known for known in in_folder if known.id in with_remote]:
                return both[:1]
            first, *others = sorted(with_remote, key=lambda id: with_remote[id].since)
            older = [id for id in others if self.checkouts[id].created / 1e9 < with_remote[first].since]
            return [self.checkouts[id] for id in (first, *older)]
        # A repository that went to another owner or host kept its name.
        return [
            known for known in in_folder[:1] if Place(remote=known.sightings[0].remote).name == place.name
        ]

    def _was_reassigned(self, place: Place, known: KnownCheckout) -> bool:
        """Whether the user has edited a note's repository, to give the note to another project."""
        if (place.root and place.remote) or any(each.cloned_from for each in known.sightings):
            return False
        if known.id in self.elsewhere and not place.remote:  # A note's `~` has become this machine's home.
            return all(name_key(each.root) != name_key(place.root) for each in known.sightings)
        ids = self._by_remote.get(place.remote) if place.remote else self._by_root.get(folder_key(place.root))
        return ids is not None and known.id not in ids

    def _projects(self, place: Place) -> set[str]:
        return {self._project_of[known.id] for known in self.owners(place)}

    def key_of(self, place: Place) -> str:
        """The same text for the places that are one project without any link."""
        if owners := self.owners(place):
            return f"checkout {self._project_of[owners[0].id]}"
        if place.remote:
            return f"remote {place.remote}"
        return f"folder {folder_key(self.plain_folders.present_place(place).root)}"

    def _linked_to(self, place: Place) -> set[Place]:
        return self._linked.places_with(place) if self._linked.links else set()

    def reasons(self, place: Place) -> list[str]:
        """A sentence for each link that holds its project together."""
        places = set(self.places_of(place))
        return [link.reason for link in self._linked.links if link.first in places and link.second in places]

    def same(self, a: Place, b: Place) -> bool:
        if self._linked_to(a) and self._linked_to(b):
            return self._linked.find(a) == self._linked.find(b)
        first, second = self._projects(a), self._projects(b)
        if first or second:
            return not first.isdisjoint(second)
        return look_alike(self.plain_folders.present_place(a), self.plain_folders.present_place(b))

    def is_about(self, recorded: Place, here: Place) -> bool:
        """Like `same`, for a note: one that was written by hand may give only its project's name."""
        if self.same(recorded, here):
            return True
        return recorded == Place(recorded.root) and any(
            recorded.root.casefold() == place.name.casefold() for place in self.places_of(here)
        )

    def places_of(self, place: Place) -> list[Place]:
        """Every folder and remote that its project has had, this place first."""
        linked = sorted(self._linked_to(place) - {place})
        projects = {project for each in (place, *linked) for project in self._projects(each)}
        places = [place, *self.plain_folders.all_places(place)]
        for known in self.checkouts.values():
            if self._project_of[known.id] in projects:
                places += [Place(each.root, each.remote, known.id) for each in reversed(known.sightings)]
                places += known.adopted
        return places + linked

    def folders_of(self, place: Place) -> list[str]:
        """Where the project's checkouts on this machine were last seen, this place's own first.

        A folder that another repository has taken over since is left out.
        """
        checkouts = self.owners(place)
        for each in self.places_of(place):
            if each.checkout in self.checkouts:
                checkouts.append(self.checkouts[each.checkout])
        here = [known for known in checkouts if known.id not in self.elsewhere]
        roots = [known.last.root for known in here if self.checkouts_in(known.last.root)[-1] is known]
        if not roots:
            roots = [each.root for each in self.plain_folders.all_places(place)[:1]]
        return list(dict.fromkeys(roots))

    def group(self, places: Iterable[Place]) -> dict[Place, Project]:
        """Join places into projects, and name each after its present remote or folder."""
        return name_projects(self.groups(places))

    def groups(self, places: Iterable[Place]) -> list[tuple[str, set[Place]]]:
        """Each project's address, and its places as they were given."""
        stored_as: dict[Place, set[Place]] = defaultdict(set)
        for place in places:
            stored_as[self.plain_folders.present_place(place)].add(place)
        groups = []
        for address, members in self._with_links(self._groups(stored_as)):
            groups.append((address, {stored for place in members for stored in stored_as[place]}))
        return groups

    def _with_links(self, groups: list[tuple[str, set[Place]]]) -> list[tuple[str, set[Place]]]:
        """Join the groups that are linked. A folder that has had two remotes goes where its link says."""
        if not self._linked.links:
            return groups
        unlinked = []
        by_key: dict[str, set[Place]] = defaultdict(set)
        for address, group in groups:
            linked = sorted(filter(self._linked_to, group), key=lambda place: (not place.remote, place))
            for place in linked:
                by_key[self._linked.find(place)].add(place)
            rest = group.difference(linked)
            if linked and (linked[0].remote or not any(place.remote for place in rest)):
                by_key[self._linked.find(linked[0])] |= rest
            elif rest:
                unlinked.append((address, rest))
        addresses = self._linked_addresses()
        return [*sorted(((addresses[key], group) for key, group in by_key.items()), key=_order), *unlinked]

    def _linked_addresses(self) -> dict[str, str]:
        """A checkout's own remote counts unless it has moved. Then comes what the sessions last used."""
        choices: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for place in self.evidence.present:
            if self.submodule_of(place):
                continue
            choices[self._linked.find(place)].append((2 if place.remote else 4, place.remote or place.root))
        forks = {link.first.remote for link in self.checkout_links}
        for project, address in self._addresses().items():
            known = self.checkouts[project]
            place = Place(known.last.root, known.last.remote, known.id)
            if self.submodule_of(place):
                continue
            key = self._linked.find(place)
            if address in self._by_remote and address not in self.evidence.moved:
                choices[key].append((1 if address in forks else 0, address))
            else:
                choices[key].append((3, address))
        for link in self._linked.links:
            choices[self._linked.find(link.first)].append((5, link.first.remote or link.first.root))
        return {key: min(ranked)[1] for key, ranked in choices.items()}

    def _groups(self, places: Iterable[Place]) -> list[tuple[str, set[Place]]]:
        """Each project's address and places."""
        by_project: dict[str, set[Place]] = defaultdict(set)
        unknown = []
        for alike in group_alike(places):
            owners = {place: self.owners(place) for place in sorted(alike)}
            owned = {place: checkouts[0] for place, checkouts in owners.items() if checkouts}
            for place, owner in owned.items():
                by_project[self._project_of[owner.id]].add(place)
            for place in alike - owned.keys():
                # A folder on another machine, from before it had the remote that we know.
                later = [owner for other, owner in owned.items() if look_alike(other, place) and other.remote]
                if later and not place.remote and not place.checkout:
                    by_project[self._project_of[later[0].id]].add(place)
                else:
                    unknown.append(place)
        addresses = self._addresses()
        groups = [(addresses[project], group) for project, group in sorted(by_project.items())]
        for group in group_alike(unknown):
            groups.append((max(place.remote for place in group) or min(group).root, group))
        return groups

    def _addresses(self) -> dict[str, str]:
        """Each project's newest remote, or else its folder. A clone of a local checkout does not count."""

        def rank(known: KnownCheckout) -> tuple[bool, bool, bool, float]:
            has_changed_remote = known.sightings[0].remote != known.last.remote
            return not known.last.cloned_from, bool(known.last.remote), has_changed_remote, known.last.since

        ranked = sorted(self.checkouts.values(), key=rank)
        return {self._project_of[known.id]: known.last.remote or known.last.root for known in ranked}


def _order(group: tuple[str, set[Place]]) -> tuple[str, Place]:
    return group[0], min(group[1])
