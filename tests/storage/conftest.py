import pytest

from mcframe.registry.discovery import Entry, registry
from storage.outside_parts import PARTS


@pytest.fixture
def outside(monkeypatch):
    """Install the third party's plugin. Call the fixture to install another version."""

    def install(version="1.0", distribution="outside-parts"):
        for kind, (name, cls) in PARTS.items():
            monkeypatch.setitem(registry().entries[kind], name, Entry(kind, name, cls, distribution, version))

    install()
    return install


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mcframe"
