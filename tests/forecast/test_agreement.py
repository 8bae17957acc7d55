"""The forecast against real servers."""

import struct

import pytest
from pytest import approx

from harness.local import cassandra, cosmos
from harness.study import find_study
from tests.forecast import agreement
from tests.forecast.support import forecast_of, shop, source_of

BRIEF = {"duration_s": 1, "rate": 300}


@pytest.fixture(scope="module")
def node():
    with cassandra.running() as local:
        yield local


def test_the_model_matches_a_run_on_cassandra(node):
    study = find_study("catalog", 0.2)
    charges, requests = agreement.at_run_size(study, node.url, layouts=["link_rows"], **BRIEF)
    assert len(charges) == len(requests) == 4
    assert [pair for pair in charges + requests if abs(pair.error) > 0.15] == []


def test_a_projection_matches_a_run_at_ten_times_the_size(cosmos_url):
    small, large = agreement.tenfold("orders", scale=0.2)
    found = agreement.projected(small, large, cosmos_url, layouts=["embedded"], **BRIEF)
    assert len(found) == 4
    assert [pair for pair in found if abs(pair.error) > 0.3] == []
    assert agreement.mix_errors(found) == approx({"embedded": 0}, abs=0.1)


def test_a_query_across_partitions_costs_what_a_server_with_that_many_charges():
    study = shop(10, customers=100_000_000).replace(
        "rate: 0.001, delete: customer", "rate: 1, read: customer"
    )
    expected = forecast_of(study, "scattered")
    with cosmos.running(partitions=expected.tables["orders"].physical_partitions) as url:
        seen = agreement.measure(source_of(study), url, layouts=["scattered"], duration_s=0.5, rate=200)
    charge = agreement.per_operation(seen.layouts["scattered"], "charge")["history"]
    assert charge == approx(expected.patterns["history"].charge, rel=0.02)
    assert charge > 10 * expected.patterns["history"].run.charge


HOTEL = """
entities:
  hotel: {count: 1, key: id, fields: {id: {faker: bothify, text: "??###"}}}
  room:
    key: [hotel, number]
    refs: {hotel: {as: rooms, each: 100}}
    fields: {number: {sequence: 101, type: smallint}}
  night:
    key: [room, date]
    refs: {room: {as: nights, each: 730}}
    fields:
      date: {sequence: 2027-01-01, every: 1d}
      is_available: {one_of: [true, true, true, false]}
patterns:
  night: {rate: 1, read: night}
layouts:
  only:
    one_hotel: {of: night, partition: room.hotel.id, order: [date, room.number]}
"""


def test_cassandra_stores_a_fifth_more_than_its_formula_says(node):
    agreement.measure(source_of(HOTEL), node.url, load_only=True)
    node.flush()
    tables = list(node.nodes[0].folder.rglob("one_hotel-*/*-CompressionInfo.db"))
    stored = sum(map(uncompressed_bytes, tables))
    on_disk = sum(file.stat().st_size for file in tables[0].parent.glob("*-Data.db"))
    formula = forecast_of(HOTEL, "only", "cassandra").tables["one_hotel"].partition_bytes.worst
    print(f"formula {formula:,.0f}, stored {stored:,}, compressed {on_disk:,}")  # for docs/cost.md
    assert formula == approx(1_095_005)
    assert stored / formula == approx(1.2, abs=0.1)
    assert on_disk < formula


def uncompressed_bytes(compression_info):
    """It follows the compressor's name, its options (none by default) and two lengths of chunks."""
    header = compression_info.read_bytes()
    options, _, _, length = struct.unpack_from(">iiiq", header, 2 + int.from_bytes(header[:2]))
    assert options == 0
    return length
