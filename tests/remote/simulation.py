"""A person works at random on machines that share a folder. In the end all must hold the same memory.

Each thing that is said or written has a word of its own. The simulation knows which words must be kept and
which must be gone, from what the person could see when they acted. Where two acts raced, either result is
right, as long as every machine has it.
"""

import random
import string
import time
from dataclasses import dataclass, field

from tests.making import everything_stored, found
from tests.recall.learning.modelling import answer, batches, history_in, quotes_of, reply_to
from tests.remote.carrier import Carrier, files_in
from tests.remote.computer import Computer, words_in
from tests.remote.decrypting import decrypted

DAY = 86_400
_MOST_ROUNDS = 8


@dataclass
class NoteFate:
    words: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)  # The words that it had where it was deleted.
    is_erased: bool = False
    is_contested: bool = False  # A machine changed it without knowing of another's change.


class Simulation:
    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.carrier = Carrier(random.Random(seed))
        self.log, self.count, self.kills = [], 0, 0
        self.said = {}  # For each session, its words.
        self.forgotten, self.raced = set(), set()
        self.forgotten_at = {}  # For each session, the latest time on a clock of those that forgot it.
        self.seen, self.gone = {}, {}  # For each machine, the forgotten words that it has had, and has lost.
        self.notes = {}  # By the word of the title.
        self.todos, self.done = set(), set()
        self.rules, self.vetoed = {}, set()  # A rule's word, with the word that it quotes.
        self.dismissed, self.project_names = set(), set()
        self.computers, self.away, self.key = [], None, None
        for name, offset in (("laptop", 0), ("desktop", -400 * DAY), ("server", 3 * DAY)):
            self.add_computer(name, offset)

    def add_computer(self, name, offset):
        computer = Computer(self.root, name, offset)
        self.carrier.add(computer.folder)
        self.carrier.carry_all()
        with computer.in_use():
            self.key = computer.join(self.key) or self.key
        self.computers.append(computer)
        return computer

    def word(self):
        self.count += 1
        letters = [string.ascii_lowercase[self.count // 26**power % 26] for power in (2, 1, 0)]
        return f"zq{''.join(letters)}qz"

    def pick(self, choices):
        choices = sorted(choices)
        return self.random.choice(choices) if choices else None

    def run(self, steps):
        subjects = [
            {self.start_session: 2, self.go_on: 4, self.continue_elsewhere: 3, self.forget: 2},
            {self.add_note: 1, self.edit_note: 6, self.delete_note: 1, self.add_todo: 1, self.finish_todo: 1},
            {self.learn_rule: 3, self.veto_rule: 1, self.dismiss_candidate: 1, self.rename_project: 1},
        ]
        acts = {self.sync_unmounted: 1, self.set_clock: 1}
        for weights in subjects:  # Races need many acts of one kind, so a run favours some.
            favour = self.random.choice((1, 1, 5))
            acts |= {act: weight * favour for act, weight in weights.items()}
        events = {
            0: self.begin,
            steps // 4: self.send_away,
            steps // 2: self.clone,
            steps * 3 // 4: self.forget_for_certain,
            steps * 7 // 8: self.welcome_back,
        }
        for step in range(steps):
            events.get(step, lambda: None)()
            computer = self.random.choice(self.computers)
            [act] = self.random.choices(list(acts), list(acts.values()))
            self.carry(computer)
            with computer.in_use():
                self.sync_or_not(computer)
                self.log.append(f"{computer.name}: {act.__name__}")
                self.log[-1] += f" {act(computer) or ''}"
                self.sync_or_not(computer)
            self.carry(computer)
        self.settle()
        self.check()

    def carry(self, computer):
        if computer is not self.away:
            self.carrier.carry_some(computer.folder)
        if self.random.random() < 0.05:
            self.carrier.bring_back_a_deleted_file()

    def sync_or_not(self, computer):
        luck = self.random.random()
        if luck < 0.15:
            was_killed = computer.sync_and_be_killed(self.random.randint(3, self.random.choice((15, 40, 90))))
            self.kills += was_killed
            self.log.append(f"{computer.name}: {'killed' if was_killed else 'sync'}")
        elif luck < 0.65:
            self.sync(computer)

    def sync(self, computer):
        [remote] = computer.memory.sync().remotes
        self.log.append(f"{computer.name}: sync {remote.sent}/{remote.received} {remote.faults or ''}")
        assert not [fault for fault in remote.faults if "unexpected" in fault]
        sessions = [session for session, words in self.said.items() if words & self.forgotten]
        present = words_in(" ".join(turn for session in sessions for turn in computer.turns(session)))
        seen, gone = self.seen.setdefault(computer, set()), self.gone.setdefault(computer, set())
        assert not present & gone, f"{present & gone} came back on {computer.name}"
        gone |= (seen - present) & self.forgotten
        seen |= present
        return remote

    # What happens to the machines.

    def begin(self):
        first = self.computers[0]
        with first.in_use():
            for act in (self.start_session, self.add_note, self.add_todo):
                act(first)
            self.sync(first)
        self.carrier.carry_all()
        with self.computers[1].in_use() as second:
            self.kills += second.sync_and_be_killed(self.random.randint(8, 20))

    def forget_for_certain(self):
        with self.random.choice(self.computers).in_use() as computer:
            self.start_session(computer)
            self.log.append(f"{computer.name}: forget {self.forget(computer)}")

    def send_away(self):
        self.away = self.random.choice(self.computers)
        self.log.append(f"{self.away.name} is away")

    def welcome_back(self):
        self.away = None
        for computer in self.computers:
            computer.offset += 200 * DAY
        self.log.append("200 days later, all are back")

    def clone(self):
        original = self.random.choice(self.computers)
        clone = Computer(self.root, "clone", original.offset, original)
        self.carrier.add(clone.folder, like=original.folder)
        self.computers.append(clone)
        self.log.append(f"{original.name} is cloned")

    def set_clock(self, computer):
        computer.offset += self.random.choice((-30, -1, 1, 30)) * DAY

    def sync_unmounted(self, computer):
        with computer.unmounted(leaves_empty_folder=self.random.random() < 0.5):
            assert self.sync(computer).faults

    # History.

    def say(self, computer, session):
        asked, replied = self.word(), self.word()
        chat = computer.chat(session, self.count * 2)
        chat.user(f"No, never use {asked} in this repo.")
        chat.assistant(f"We decided to keep {replied} because it works.")
        self.said.setdefault(session, set()).update((asked, replied))
        if time.time() // DAY * DAY + DAY / 2 <= self.forgotten_at.get(session, 0):  # A chat is at noon.
            self.raced |= {asked, replied}  # By the clocks, they were said before the session was forgotten.
        return f"{session} {asked} {replied}"

    def start_session(self, computer):
        return self.say(computer, f"session-{self.count}")

    def go_on(self, computer):
        path = self.pick(computer.transcripts())
        return path and self.say(computer, path.stem)

    def continue_elsewhere(self, computer):
        """The person copies a transcript from another machine, and resumes it."""
        here = {path.name for path in computer.transcripts()}
        others = [path for each in self.computers for path in each.transcripts() if path.name not in here]
        if path := self.pick(others):
            computer.chat(path.stem, 0).write(path.read_bytes())
            return self.say(computer, path.stem)
        return None

    def forget(self, computer):
        self.sync(computer)
        if session := self.pick(computer.sessions()):
            words = words_in(" ".join(computer.turns(session)))
            computer.memory.forget(session=session, yes=True)
            self.forgotten |= words
            self.forgotten_at[session] = max(time.time(), self.forgotten_at.get(session, 0))
            self.raced |= self.said[session]
            self.gone[computer] |= words
            return f"{session} {sorted(words)}"
        return None

    # Notes.

    def add_note(self, computer):
        title, body = self.word(), self.word()
        self.notes[title] = NoteFate({title, body})
        computer.memory.capture(title=f"About {title}", body=f"First {body}.\n\nMiddle.\n\nEnd.", force=True)
        return title

    def choose_note(self, computer):
        notes = computer.notes()
        titles = {path: words_in(text) & self.notes.keys() for path, text in notes.items()}
        path = self.pick(path for path in notes if titles[path])
        if path is None:
            return None, set(), None
        fate, words = self.notes[min(titles[path])], words_in(notes[path])
        fate.is_contested |= words != fate.words or bool(fate.removed)
        return path, words, fate

    def edit_note(self, computer):
        path, _, fate = self.choose_note(computer)
        if path is None:
            return None
        word, way = self.word(), self.random.choice(("append", "append", "by hand", "move"))
        fate.words.add(word)
        if way == "by hand":
            file = computer.place / "data" / "notes" / path
            file.write_bytes(file.read_bytes().replace(b"\nMiddle.", f"\nThen {word}.\nMiddle.".encode(), 1))
        else:
            revision = computer.memory.read(path).revision
            revision = computer.memory.update(path, revision=revision, append=f"Also {word}.").revision
            if way == "move":
                computer.memory.move(path, f"moved/{self.count}.md", revision=revision)
        return f"{path} {way} {word}"

    def delete_note(self, computer):
        path, words, fate = self.choose_note(computer)
        if path is None:
            return None
        for_good = self.random.random() < 0.5
        computer.memory.delete(path, revision=computer.memory.read(path).revision, for_good=for_good)
        fate.removed |= words
        fate.is_erased |= for_good
        return f"{path} {for_good=}"

    def add_todo(self, computer):
        word = self.word()
        self.todos.add(word)
        computer.memory.todo.add(f"Fix {word}")
        return word

    def finish_todo(self, computer):
        if todo := self.pick((each.label, each.id) for each in computer.memory.todo.list().todos):
            computer.memory.todo.done(todo[1])
            self.done |= words_in(todo[0])
        return todo

    # Rules, verdicts and projects.

    def learn_rule(self, computer):
        for batch in batches(computer.memory)[:1]:
            quotable = [word for word in words_in(history_in(batch)) if quotes_of(batch, f"never use {word}")]
            if quoted := self.pick(quotable):
                word = self.word()
                text = f"Prefer {word} to {self.word()} or {self.word()}."
                rule = {
                    "rule": text,
                    "scope": "everywhere",
                    "quotes": quotes_of(batch, f"never use {quoted}"),
                }
                answer(computer.memory, reply_to(batch, rule))
                if word in self.rule_states(computer):
                    self.rules[word] = quoted
                return f"{word} from {quoted}"
        return None

    def rule_states(self, computer):
        rules = computer.memory.rules.list(all=True).rules
        return {min(words_in(rule.text), default=rule.id): rule for rule in rules}

    def veto_rule(self, computer):
        rules = self.rule_states(computer)
        if word := self.pick(word for word, rule in rules.items() if rule.state != "vetoed"):
            computer.memory.rules.veto(rules[word].id)
            self.vetoed.add(word)
        return word

    def candidates(self, computer):
        return {each.id for each in computer.memory.review(limit=1000).candidates if each.kind != "rule"}

    def dismiss_candidate(self, computer):
        if candidate := self.pick(self.candidates(computer)):
            computer.memory.review(dismiss=[candidate])
            self.dismissed.add(candidate)
        return candidate

    def rename_project(self, computer):
        if computer.sessions():
            name = f"shop-{self.word()}"
            computer.memory.project.rename(".", name)
            self.project_names.add(name)
            return name
        return None

    # The end.

    def settle(self):
        self.log.append("everything is carried")
        for _ in range(_MOST_ROUNDS):
            self.carrier.carry_all()
            results = []
            for computer in self.computers:
                with computer.in_use():
                    results.append(self.sync(computer))
            if not self.carrier.carry_all() and not any(each.sent or each.received for each in results):
                assert [(each.faults, each.backlog) for each in results] == [([], 0)] * len(results)
                return
        raise AssertionError("the machines never stop exchanging")

    def projects_of(self, computer):
        """The rest of a forgotten session may be from a copied transcript, which names no repository."""
        sessions = computer.memory.sessions(all=True, limit=1000).sessions
        whole = [each for each in sessions if not self.said[each.session] & self.raced]
        return {each.project.removeprefix("team/") for each in whole}

    def memory_of(self, computer):
        memory = computer.memory
        return {
            "sessions": {session: sorted(computer.turns(session)) for session in computer.sessions()},
            "notes": computer.notes(),
            "todos": sorted((each.label, each.status) for each in memory.todo.list(include_done=True).todos),
            "rules": {word: rule.state for word, rule in self.rule_states(computer).items()},
            "offered": self.candidates(computer) & self.dismissed,
            "projects": self.projects_of(computer),
        }

    def check(self):
        with self.add_computer("newcomer", 0).in_use() as newcomer:
            assert self.sync(newcomer).faults == []
        must_be_gone = set(self.forgotten)
        for fate in self.notes.values():
            if fate.is_erased and not fate.is_contested:
                must_be_gone |= fate.words
        first = None
        for computer in self.computers:
            with computer.in_use():
                held = self.memory_of(computer)
                self.check_history(computer, held)
            first = first or held
            self.check_notes(computer.name, held)
            for part in held:
                assert held[part] == first[part], (
                    f"{computer.name} differs in {part}: {held[part]} {first[part]}"
                )
            left = words_in(everything_stored(computer.disk / "data")) & must_be_gone
            assert not left, f"{computer.name} still stores {left}"
        self.check_folder(must_be_gone)

    def check_history(self, computer, held):
        for session, words in self.said.items():
            turns = held["sessions"].get(session, [])
            lost = words - self.raced - words_in(" ".join(turns))
            assert not lost, f"{computer.name} has lost {lost} of {session}"
            assert len(turns) == len(set(turns)), f"{computer.name} has a turn of {session} twice"
            if word := max(words - self.raced, default=None):
                assert session in found(computer.memory, word), f"{computer.name} does not find {word}"

    def check_notes(self, name, held):
        written = words_in(" ".join(held["notes"].values()))
        for fate in self.notes.values():
            if fate.removed and not fate.is_contested:
                assert not fate.words & written, f"{name} has the deleted {fate.words & written}"
            elif not fate.is_erased:
                lost = fate.words - fate.removed - written
                assert not lost, f"{name} has lost {lost} of a note"
        wanted = [(f"Fix {word}", "done" if word in self.done else "open") for word in sorted(self.todos)]
        assert held["todos"] == wanted, f"{name} has the todos {held['todos']}, not {wanted}"
        for word, quoted in self.rules.items():
            state = held["rules"].get(word)
            assert state or quoted in self.raced, f"{name} has lost the rule {word}"
            assert word not in self.vetoed or state in (None, "vetoed"), f"{name} has the vetoed {word}"
        assert not held["offered"], f"{name} offers the dismissed {held['offered']}"
        assert held["projects"] <= (self.project_names or {"shop"}), f"{name} has {held['projects']}"

    def check_folder(self, must_be_gone):
        folder = self.computers[0].folder
        assert not words_in(repr(files_in(folder)))
        readable = words_in(decrypted(folder, self.key))
        kept = set().union(*self.said.values()) - self.raced
        kept |= self.todos
        assert kept <= readable, "the scan does not see what the folder holds"
        assert not readable & must_be_gone, f"the folder still holds {readable & must_be_gone}"
