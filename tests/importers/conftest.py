import pytest

from harness.importers import importing


@pytest.fixture
def no_suggestions(monkeypatch):
    """For tests of what comes before them, since the search takes most of an import's time."""
    monkeypatch.setattr(importing, "_MOST_TO_SUGGEST_FOR", (0, 0))
