import pytest

from agentvault import Memory
from tests.making import repository


class Project:
    def __init__(self, root):
        self.root, self.vault, self.memory = root, root / ".agent-vault", Memory(cwd=root)
        self.plan = self.memory.plan

    def text(self, reference):
        return (self.vault / self.memory.read(reference).path).read_bytes().decode()

    def fields(self, reference):
        return self.memory.read(reference).metadata

    def block(self, reference, name):
        return self.plan.extract(reference, block=name, include_markers=False).content

    def set(self, reference, **updates):
        return self.plan.mutate("update_frontmatter", reference, updates=updates)

    def edit(self, reference, old, new):
        """As a person would, in an editor."""
        assert old in self.text(reference)
        (self.vault / self.memory.read(reference).path).write_bytes(
            self.text(reference).replace(old, new).encode()
        )

    def faults(self):
        return [(finding.code, finding.path) for finding in self.plan.validate("doctor").findings]

    def files(self):
        paths = (
            path
            for path in self.root.rglob("*")
            if path.is_file() and not {".git", ".state"} & set(path.parts)
        )
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def project(home):
    root = repository(home / "shop")
    (root / "src").mkdir()
    (root / "src" / "cart.py").write_bytes(b"class Cart:\n    def total(self):\n        return 0\n")
    (root / "pyproject.toml").write_bytes(b'[project]\nname = "shop"\ndependencies = ["flask"]\n')
    project = Project(root)
    project.memory.init(project=root)
    return project


def _plan(project):
    project.plan.create("phase", "Foundation", body="Get the basics working.")
    project.plan.create(
        "step", "Database", phase_number="1", body="Store carts.\n\n## Execution Brief\n\nStart in src/db.py."
    )
    project.plan.create("step", "Login", phase_number="1")
    project.plan.create("step", "Checkout", phase_number="1", depends_on=["STEP-01-01", "STEP-01-02"])
    project.plan.create("phase", "Rollout")
    project.plan.create("step", "Enable", phase_number="2")


@pytest.fixture(scope="session")
def planned_files():
    return {}


@pytest.fixture
def planned(project, planned_files):
    """Two phases. In the first, two steps are free and the third needs both. Made once, and then copied."""
    if not planned_files:
        _plan(project)
        planned_files.update(project.files())
        return project
    for name, data in planned_files.items():
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).write_bytes(data)
    return project
