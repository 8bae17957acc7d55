import pytest

from harness.importers import proposals


@pytest.fixture
def no_suggestions(monkeypatch):
    """For tests of what comes before them, since the search takes most of an import's time."""
    monkeypatch.setattr(proposals, "_MOST_ENTITIES", 0)
