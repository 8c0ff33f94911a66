import pytest

from tests.remote.folder.laptops import Laptop


@pytest.fixture
def box(tmp_path):
    return tmp_path / "box"


@pytest.fixture
def ada(tmp_path):
    return Laptop(tmp_path, "ada")


@pytest.fixture
def key(ada, box):
    return ada.add(box)


@pytest.fixture
def joined(tmp_path, box, key):
    def join(name):
        laptop = Laptop(tmp_path, name)
        laptop.add(box, key)
        return laptop

    return join


@pytest.fixture
def bob(joined):
    return joined("bob")
