"""Writers that race or stall, on real servers."""

from collections import Counter
from pathlib import Path

import pytest

import harness
from harness.local import cosmos
from tests.loopback import control
from tests.plan.agreeing import agreement


def test_racing_writers_lose_no_vote_and_double_no_row():
    with cosmos.running() as url:  # slowed, so that the writers surely overlap
        control(url, "faults", {"fault": "delay", "ms": 2})
        found = agreement(url, "races")
    for layout in found.values():
        assert layout["conflicts"] > 0
        assert layout["counted"] == layout["succeeded"] > 190
        assert layout["extra_rows"] == 0
    # A point read, and a replace of an item under 1 KB with one changed value: what races cost is apart.
    assert found["nested"]["plain_charge"] == pytest.approx(1 + 10.67, abs=0.3)


def test_racing_writers_lose_no_vote_within_a_nest_or_a_key_on_cassandra(cassandra_url):
    for layout in agreement(cassandra_url, "races").values():
        assert layout["conflicts"] > 0
        # A lightweight transaction that times out may have been applied all the same.
        assert 190 < layout["succeeded"] <= layout["counted"] <= 200
        assert layout["extra_rows"] == 0


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_lost_race_spoils_no_record(kind, seed, request):
    for layout, found in agreement(request.getfixturevalue(f"{kind}_url"), "contention", seed).items():
        assert found["failures"] == [], layout
        tickets, rows = found["rows"]["tickets"], found["rows"]
        copies = {name: name.removeprefix("by_") for name in ("by_queue", "by_owner") if name in rows}
        for name, key in copies.items() if layout != "deferred" else ():
            # Each ticket is under the key that its own row gives.
            assert {(row["id"], row[key]) for row in tickets} <= {(row["id"], row[key]) for row in rows[name]}
        # No row is left behind, whole or in part, and no vote is lost.
        assert found["conflicts"] > 0
        assert {len(each) for each in rows.values()} == {6}, layout
        counting = {name: votes for name, votes in found["votes"].items() if "votes" in rows[name][0]}
        assert set(counting.values()) == {30}, layout


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_racing_writers_leave_every_total_equal_to_that_of_its_records(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "sums", 12)
    for name, layout in found.items():
        assert layout["conflicts"] > 0 and layout["drift"] == [], name
        # However often an operation starts again, its own increment is made once.
        assert sum(row.get("visits") or 0 for rows in layout["rows"].values() for row in rows) == 12, name
    rows = found["rolled_up"]["rows"]
    for shop in rows["by_shop"]:
        amounts = [sale["amount"] for sale in rows["sales"] if sale["shop_id"] == shop["shop_id"]]
        assert (shop["made"], shop["sold"]) == (len(amounts), sum(amounts))


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_racing_moves_leave_a_record_under_one_key(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "moves", 40)["copy"]
    assert found["conflicts"] > 0 and found["drift"] == []
    assert len(found["rows"]["by_queue"]) == 4


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_write_to_a_row_that_a_rival_has_moved_follows_it_and_leaves_nothing_behind(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "late-writes", 60)["only"]
    assert found["conflicts"] > 0 and found["drift"] == []
    assert len(found["rows"]["tickets"]) == 3 and len(found["passed"]) == 120


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_racing_writers_leave_a_row_for_each_member_of_a_set_and_no_other(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "tags", 16)
    for name, layout in found.items():
        assert layout["conflicts"] > 0 and layout["drift"] == [], name
    rows = found["fanned"]["rows"]
    assert sum(post["votes"] for post in rows["posts"]) == 16
    expected = [(tag, post["title"], post["votes"]) for post in rows["posts"] for tag in post["tags"]]
    assert sorted((row["tags_member"], row["title"], row["votes"]) for row in rows["by_tag"]) == sorted(
        expected
    )


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_writer_that_stalls_undoes_no_later_update_in_any_copy(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "stalled", "stalls")
    assert list(found) == ["fanned", "nested", "moving"]
    for name, layout in found.items():
        assert layout["faults"] == {} and layout["repaired"] > 20, name


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_nested_record_that_changes_parents_stays_in_one_list_with_all_of_its_votes(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "new-parents", 30)
    for name, layout in found.items():
        assert layout["conflicts"] > 0 and layout["drift"] == [], name
        posts = [post for author in layout["rows"]["authors"] for post in author["posts"] or []]
        assert len(posts) == 6 and sum(post["votes"] for post in posts) == 30, name


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_record_that_changes_parents_takes_along_all_that_is_done_within_it(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "new-grandparents", 16)
    for name, layout in found.items():
        assert layout["conflicts"] > 0 and layout["drift"] == [] and layout["lost_updates"] == 0, name
    for name in ("embedded", "copied"):
        posts = [post for author in found[name]["rows"]["authors"] for post in author["posts"] or []]
        comments = [comment for post in posts for comment in post["comments"] or []]
        assert len(comments) == 12 + 16 and sum(each["likes"] for each in comments) == 16, name
        assert sum(each["state"] == "hidden" for each in comments) == found[name]["passed"].count("hide"), (
            name
        )


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_patterns_that_test_other_values_meet_at_one_row_of_a_record_that_changes_parents(kind, request):
    for name, layout in agreement(
        request.getfixturevalue(f"{kind}_url"), "racing", "tested-parents", 12
    ).items():
        assert layout["conflicts"] > 0 and layout["drift"] == [] and len(layout["passed"]) == 48, name
        assert sum(len(author["posts"] or []) for author in layout["rows"]["authors"]) == 4, name


def test_a_point_that_moves_a_row_in_two_lists_counts_once_in_each(cassandra_url):
    found = agreement(cassandra_url, "racing", "ranks", 120)["only"]
    assert found["conflicts"] > 0
    for name in ("overall", "by_league"):
        scores = [row["score"] for row in found["rows"][name]]
        assert (len(scores), sum(scores)) == (2, 120)


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_an_if_goes_by_the_records_own_row_and_not_by_its_copy_in_another(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "own-bosses", 96)["only"]
    assert found["conflicts"] > 0 and found["drift"] == []
    assert len(found["passed"]) == sum(row["state"] == "busy" for row in found["rows"]["clerks"])


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_racing_purges_take_a_record_out_of_a_count_once(kind, request):
    rows = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "purges", 16)["counted"]["rows"]
    assert {ticket["state"] for ticket in rows["tickets"]} == {"open"}
    left = Counter(ticket["queue_id"] for ticket in rows["tickets"])
    sizes = rows["queues" if kind == "cosmos" else "queues_counts"]  # A counter has a table of its own.
    assert {queue["id"]: queue["size"] for queue in sizes} == left


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_delete_follows_a_row_that_a_rival_has_moved(kind, request):
    left = agreement(request.getfixturevalue(f"{kind}_url"), "late_deletes")
    assert left == {"tickets": 8, "by_rank": 8, "ranking": 8}


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_an_update_stops_looking_for_a_row_that_a_rival_has_deleted(kind, request):
    assert agreement(request.getfixturevalue(f"{kind}_url"), "late_updates") == {"by_rank": 11, "ranking": 11}


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_an_update_waits_for_a_row_whose_mover_has_stalled(kind, request):
    assert agreement(request.getfixturevalue(f"{kind}_url"), "stalled_move") == []


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_filling_a_capped_list_undoes_no_rivals_change_to_its_members(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "refills")
    assert found == {name: {"drift": [], "untouched": 7} for name in ("inline", "deferred")}


def test_an_update_waits_for_a_listed_record_that_a_rival_is_deleting(cosmos_url):
    left = agreement(cosmos_url, "half_deleted", "half-deleted")
    assert left == {"comments": ["hidden"] * 2, "copies": ["hidden"] * 2}


def test_a_purge_waits_for_a_listed_record_that_a_rival_is_deleting(cosmos_url):
    assert agreement(cosmos_url, "half_deleted", "half-purged") == {
        "comments": [],
        "copies": [],
        "by_topic": [],
    }


def test_a_create_that_reads_the_record_whose_key_it_wants_is_refused(cosmos_url):
    found = agreement(cosmos_url, "racing", "clashes", 20)["only"]
    assert 5 <= len(found["passed"]) <= 15 and len(found["rows"]["teams"]) == 3 + len(found["passed"])


def test_a_number_in_fanned_rows_loses_increments_only_if_the_layout_asks_for_that(cassandra_url):
    found = agreement(cassandra_url, "racing", "tag-votes", 24)
    assert found["safe"]["lost_updates"] == 0 and found["unsafe"]["lost_updates"] > 0
    warnings = harness.explain(Path(__file__).with_name("tag-votes.yaml"), target="cassandra").warnings
    assert [each.layouts for each in warnings if each.kind == "lost_updates"] == [["unsafe"]]


def test_a_busy_number_in_fanned_rows_loses_no_increment(cassandra_url):
    found = agreement(cassandra_url, "racing", "busy-tag-votes", 24)["fanned"]
    assert found["conflicts"] == found["lost_updates"] == 0 and found["drift"] == []
    assert sum({row["id"]: row["votes"] for row in found["rows"]["by_tag_counts"]}.values()) == 24


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_racing_purges_take_a_host_out_of_a_count_once_and_leave_none_of_its_guests(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "purged-hosts", 16)["shared"]
    members, guests = found["rows"]["members"], [*found["rows"]["notes"], *found["rows"]["badges"]]
    assert found["drift"] == [] and {each["level"] for each in members} == {"senior"}
    assert guests and {each["member_id"] for each in guests} <= {each["id"] for each in members}
    sizes = found["rows"]["teams" if kind == "cosmos" else "teams_counts"]
    assert sum(team["size"] for team in sizes) == len(members)


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_stored_formula_keeps_up_with_racing_increments(kind, request):
    posts = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "scores", 24)["stored"]["rows"][
        "posts"
    ]
    assert sum(post["votes"] for post in posts) == 48
    assert all(post["score"] == 2 * post["votes"] for post in posts)


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_rivals_meet_at_one_row_though_only_one_of_them_moves_it(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "rival-gates", 24)["copied"]
    assert [sum(row["tries"] for row in rows) for rows in found["rows"].values()] == [48, 48]


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_value_that_goes_to_another_record_is_neither_lost_nor_taken_twice(kind, request):
    rows = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "tills", 40)["apart"]["rows"]
    in_tills = sum(till["cash"] + till["banked"] for till in rows["tills"])
    taken = sum(each["amount"] for each in (*rows["receipts"], *rows["bags"]))
    assert rows["shops"][0]["safe"] + in_tills + taken == 40


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_filter_still_holds_when_the_value_that_it_tests_is_changed(kind, request):
    stocks = agreement(request.getfixturevalue(f"{kind}_url"), "last_items")
    assert stocks == {"plain": [0] * 3, "copied": [0] * 6}


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_only_one_of_the_same_creates_is_accepted(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "likes", 20, 3)
    for passed in (Counter(layout["passed"]) for layout in found.values()):
        assert passed == Counter(found["apart"]["passed"])
        assert 10 <= passed["like"] < 20 and 10 <= passed["order"] < 20


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_create_that_is_sent_again_meets_its_row_under_an_ancestors_key(kind, request):
    found = agreement(request.getfixturevalue(f"{kind}_url"), "racing", "tenant-orders", 20, 3)["a"]
    orders = [row["id"] for row in found["rows"]["orders"]]
    assert 5 <= len(found["passed"]) <= 15 and len(orders) == len(set(orders)) == 40 + len(found["passed"])


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_only_one_of_the_writers_that_race_passes_an_if(kind, request):
    for name, layout in agreement(request.getfixturevalue(f"{kind}_url"), "racing", "claims", 24).items():
        assert layout["conflicts"] > 0 and layout["drift"] == [], name
        taken = Counter(row["state"] for row in layout["rows"]["baskets"])
        passed = Counter(layout["passed"])
        expected = {"closed": passed["close"], "handed": passed["hand_over"], "dropped": passed["drop"]}
        assert {state: taken[state] for state in expected} == expected and taken["open"] < 3, name


def test_a_move_whose_answer_is_lost_loses_no_row():
    with cosmos.running() as url:
        assert set(agreement(url, "broken_moves").values()) == {6}
