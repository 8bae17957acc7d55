"""A move must not carry on what a late UPDATE has left under an old key."""

from pathlib import Path

import pytest

from harness.execute.remnants import is_remnant
from harness.study import find_study, load_study


@pytest.mark.parametrize(
    ("title", "queue", "expected"), [("a", 0, False), ("a", None, True), (None, 7, True)]
)
def test_a_row_without_a_required_value_is_a_remnant(title, queue, expected):
    study = load_study(find_study(Path(__file__).with_name("contention.yaml")))
    by_owner = study.layouts["two_copies"].collections["by_owner"]
    assert is_remnant(by_owner, {"owner": 1, "id": "x", "title": title, "queue": queue}) is expected
