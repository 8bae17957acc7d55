from pathlib import Path

import pytest

from harness.study import find_study, load_study
from tests.command import CASES
from tests.plan.agreeing import agreement
from tests.plan.known_studies import STUDIES


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_every_layout_of_every_study_passes_its_check(kind, request):
    studies = [load_study(find_study(name)) for name in STUDIES]
    expected = {
        study.name: {
            name: []
            for name, layout in study.layouts.items()
            if not any(c.hierarchical if kind == "cassandra" else c.base for c in layout.collections.values())
        }
        for study in studies
    }
    assert agreement(request.getfixturevalue(f"{kind}_url"), "studies", *STUDIES) == expected


@pytest.mark.parametrize(("kind", "examples"), [("cosmos", 15), ("cassandra", 6)])
def test_random_studies_agree_with_the_reference(kind, examples, request):
    counts = agreement(request.getfixturevalue(f"{kind}_url"), "random", examples, 1)
    assert counts["layouts"] >= examples


def test_a_new_parent_reaches_every_copy_that_goes_through_the_ref(cosmos_url):
    found = agreement(cosmos_url, "studies", Path(__file__).with_name("new-bosses.yaml"))
    assert found == {"new-bosses": {"two_up": [], "three_up": []}}


def test_a_sum_of_noughts_and_a_page_past_the_only_record_are_right(cassandra_url):
    found = agreement(cassandra_url, "studies", Path(__file__).with_name("nothing-to-show.yaml"))
    assert found == {"nothing-to-show": {"only": []}}


def test_cassandra_is_asked_for_no_index_on_what_holds_a_duration(cassandra_url):
    found = agreement(cassandra_url, "studies", Path(__file__).with_name("durations.yaml"))
    assert found == {"durations": {"only": []}}


def test_a_plan_that_forgets_a_step_fails_the_check(cosmos_url):
    mismatches = agreement(cosmos_url, "broken")
    assert mismatches["embedded"] == 0
    assert mismatches["referenced"] > 0
    assert mismatches["colocated"] > 0


def test_a_create_that_stored_nothing_is_no_success(cosmos_url):
    assert agreement(cosmos_url, "vanished") == "failed"


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_cursor_meets_each_record_once_though_most_of_them_tie(kind, request):
    url = request.getfixturevalue(f"{kind}_url")
    first, *others = agreement(url, "pages").values()
    assert list(map(len, first)) == [7] * 8 + [4] and len({id for page in first for id in page}) == 60
    assert others == [first] * 3
    [checked] = agreement(url, "studies", CASES / "plans" / "tied-pages.yaml").values()
    assert list(checked.values()) == [[]] * 4
