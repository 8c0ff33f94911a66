"""What a release stored, with the answers that it gave about it.

After a change of format, `python -m tests.release.stored NAME` adds a sample. Older ones are never remade.
"""

import json
import os
import shutil
import sys
import tarfile
from operator import attrgetter
from pathlib import Path

import msgspec

from agentvault import Memory
from benchmarks.scratch import scratch_home
from tests.making import Chat, configure, data_folder, git, repository
from tests.samples import unpack_client_home
from tests.tasks.team import Agent

SAMPLES = Path(__file__).parent / "stored"
REMOTE = "https://example.invalid/team/shop.git"
ANY_PATH = "<a path>"
# These follow from the day, the folder or a heuristic, and not from what is stored alone.
_PASSING = {"age", "notices", "topics", "trusted"}


def lasting(value, root):
    if isinstance(value, dict):
        passing = _PASSING | ({"summary"} if "topics" in value else set())
        return {key: lasting(each, root) for key, each in value.items() if key not in passing}
    if isinstance(value, list):
        return [lasting(each, root) for each in value]
    return ANY_PATH if isinstance(value, str) and root in value else value


def ask(root, method, arguments):
    """`root` holds `data`, the checkout `shop`, and the vault `knowledge`."""
    vault = root / "knowledge" if method.startswith("knowledge.") else None
    memory = Memory(root / "data", cwd=root / "shop", vault=vault)
    return json.loads(msgspec.json.encode(attrgetter(method.removeprefix("knowledge."))(memory)(**arguments)))


def old_chats():
    talk = Chat("talk", cwd="/work/shop").user("Add a test").assistant("I ran pip install.")
    talk.user("No, never use pip in this repo, use uv. 超时")
    talk.tool("Edit", {"file_path": "/work/shop/cart.py", "old_string": "float", "new_string": "int"})
    talk.tool("Bash", {"command": "make"}, "Error: port 8000 is taken", failed=True)
    talk.assistant("We decided to keep prices in cents because floats drift.")
    talk.subagent("scout").user("Look for rounding").assistant("It is in cart.py.")
    talk.fork("branch").user("Try decimals after all")
    Chat("private", cwd="/work/diary").user("A zeppelin, which is to be forgotten")


def _history(memory):
    old_chats()
    for name in ("codex", "gemini", "pi"):
        unpack_client_home(name, Path.home())
    memory.ingest()
    memory.forget(session="private", yes=True)
    memory.exclude(project="scratch")
    memory.review(dismiss=[memory.review(kind="correction").candidates[0].id])
    sessions = [each.ref for each in memory.sessions(limit=100).sessions]
    yield from (("read", {"ref": name, "full": True}) for name in sessions)
    yield from (("sessions", {"limit": 100}), ("exclude", {}), ("review", {"kind": "correction"}))


def _notes(memory, prefix=""):
    old = memory.capture(title="Use floats", body="For prices.", type="decision", tags=["money"]).ref
    new = memory.capture(
        title="Use cents", body="Floats drift.", type="decision", supersedes=[old], force=True
    )
    memory.update(new.ref, revision=new.revision, body="Floats drift. See [[Use floats]].", aliases=["Cents"])
    gone = memory.capture(title="A passing thought", body="It can be restored.", type="insight")
    memory.delete(gone.ref, revision=gone.revision)
    yield from ((f"{prefix}read", {"ref": ref}) for ref in (old, new.ref))
    yield f"{prefix}revisions", {}
    yield f"{prefix}graph", {}


def _work(memory, shop):
    rule = memory.capture(title="Keep `cart.py` free of globals", type="constraint", share=True)
    todo = memory.todo.add("Add rate limiting", steps=["design: Pick a limit", "Build it"], priority="high")
    memory.todo.add("Ship it", after=[todo.todo.id])
    worker = Agent("worker", shop)
    worker("step_done", todo_id=todo.todo.id, step="design")
    memory.checkpoint.answer(worker.ask("Which port?"), "443")
    worker.ask("May I deploy?")
    plan = memory.plan
    plan.create("phase", "Checkout")
    plan.create("step", "Round totals", phase_number="1")
    plan.create("session", related_step="STEP-01-01", agent="codex")
    plan.session("save", summary="Halfway", handoff="Next: the refund path.")
    plan.create("bug", "Totals are a cent off", step="STEP-01-01")
    plan.create("decision", "Round half to even")
    yield from (("read", {"ref": ref}) for ref in (rule.ref, "STEP-01-01", "BUG-0001", "DEC-0001"))
    yield from (("todo.list", {}), ("checkpoint.list", {"include_answered": True}), ("plan.status", {}))


def _make(root):
    shop = repository(root / "shop", REMOTE)
    (shop / "cart.py").write_bytes(b"def total(cents):\n    return sum(cents)\n")
    git(shop, "add", ".")
    configure("format = 1\n\n[recall]\nbriefing_tokens = 600  # Shorter, please.")
    memory, knowledge = Memory(cwd=shop), Memory(vault=root / "knowledge")
    memory.plan.init()
    knowledge.init()
    questions = [*_history(memory), *_notes(memory), *_work(memory, shop), *_notes(knowledge, "knowledge.")]
    memory.embed()
    memory.export(root / "export.json")
    memory.install(clients=["claude-code"], yes=True)
    answers = [[*each, lasting(ask(root, *each), os.fspath(root))] for each in questions]
    (root / "answers.json").write_bytes(json.dumps(answers, indent=1).encode())
    shutil.rmtree(shop / ".git")
    (root / "data" / "model.json").unlink()  # It only says where this machine keeps the model.


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with scratch_home(), tarfile.open(SAMPLES / f"{sys.argv[1]}.tar.xz", "x:xz") as sample:
        _make(root := data_folder().parent)
        for name in ("data", "shop", "knowledge", "export.json", "answers.json"):
            sample.add(root / name, name, filter=_without_owner)
