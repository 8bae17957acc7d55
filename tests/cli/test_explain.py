import json
import re

import pytest

from harness.study import bundled_studies, find_study, load_study
from tests.command import harness


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
@pytest.mark.parametrize("name", bundled_studies())
def test_every_pattern_is_explained(name, kind):
    shown = harness("explain", name, "--target", kind).stdout
    assert all(pattern in shown for pattern in load_study(find_study(name)).patterns)


def test_cosmos_ddl_is_json():
    databases = json.loads(harness("explain", "customers", "--ddl").stdout)
    assert {d["database"]: [c["partitionKey"]["paths"] for c in d["containers"]] for d in databases} == {
        "embedded": [["/id"]],
        "referenced": [["/id"], ["/customer_id"], ["/customer_id"]],
        "colocated": [["/customer_id"]],
    }


def test_cql_is_under_the_users_own_names():
    cql = harness("explain", "hotels", "--target", "cassandra", "--layouts", "denormalized", "--ddl").stdout
    assert cql.count("CREATE TABLE hotel.") == 5 and cql.count("CREATE TABLE reservation.") == 4
    assert "PRIMARY KEY (guest_last_name, hotel_id, confirm_number)" in cql


def test_help_names_the_bundled_studies():
    assert ", ".join(bundled_studies()) in harness("--help").stdout


def test_why_shows_the_rivals_with_their_costs_and_what_was_refused():
    arguments = (
        "--target",
        "cassandra",
        "--layouts",
        "denormalized",
        "--why",
        "q7_reservation_by_hotel_date",
    )
    shown = " ".join(harness("explain", "hotels", *arguments).stdout.split())
    chosen, lost, refused = (
        shown.partition("chosen")[2],
        shown.partition(" lost ")[2],
        shown.partition("refused")[2],
    )
    assert "FROM reservation.reservations_by_guest" in chosen.partition("Costs")[0]
    assert "FROM reservation.reservations_by_hotel_date" in lost.partition("Costs")[0]
    assert re.search(r"Costs [0-9.]+\. The plan would cost 1\.\d\d times as much", lost)
    assert "which needs `scan: true` or an index" in refused


def test_why_says_when_nothing_is_read_and_names_a_wrong_pattern():
    assert "It reads nothing" in harness("explain", "customers", "--why", "create_customer").stdout
    assert "Did you mean `book`" in harness("explain", "hotels", "--why", "boook", code=2).stderr
