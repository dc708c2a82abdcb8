import pytest

from mcframe.plugin.registry import Entry, registry
from storage.outside_parts import PARTS, Ridge, SharedVectors


@pytest.fixture
def outside(monkeypatch):
    """Install the third party's plugin. Call the fixture to install another version."""

    def install(version="1.0", distribution="outside-parts"):
        for kind, (name, cls) in PARTS.items():
            monkeypatch.setitem(registry().entries[kind], name, Entry(kind, name, cls, distribution, version))

    install()
    return install


@pytest.fixture
def batched_classifiers(monkeypatch):
    """Install the third party's classifiers whose machines need format 2."""
    for name, cls in {"ridge": Ridge, "shared-vectors": SharedVectors}.items():
        monkeypatch.setitem(
            registry().entries["classifier"], name, Entry("classifier", name, cls, "outside-parts", "1.0")
        )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mcframe"
