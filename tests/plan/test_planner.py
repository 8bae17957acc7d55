"""Plans that were once straw men, or wrong."""

import pytest

from harness.backends.registry import backend_named
from harness.plan.describe import requests
from harness.plan.planner import plan_layout
from harness.study import StudySource, load_study

ENTITIES = """
entities:
  site: {count: 10, fields: {name: word, open: {one_of: [true, false]}}}
  meter:
    key: [site, number]
    refs: {site: {as: meters, each: {run: 5, production: 5000}}}
    fields: {number: {sequence: 1}, serial: {faker: ean, unique: true}}
  reading:
    refs: {meter: {as: readings, each: 20}}
    fields: {at: {sequence: 2026-01-01T00:00:00, every: 1h}}
  sample:
    refs: {reading: {as: samples, each: 2}}
    fields: {volts: {between: 0..9}}
"""
PLAIN = {
    "sites": "of: site",
    "meters": "of: meter, partition: site",
    "readings": "of: reading, partition: meter",
    "samples": "of: sample, partition: reading",
}


def planned(kind, pattern, **collections):
    layout = "".join(f"    {name}: {{{body}}}\n" for name, body in (PLAIN | collections).items())
    text = f"{ENTITIES}patterns:\n  p: {{rate: 1, {pattern}}}\nlayouts:\n  l:\n{layout}"
    study = load_study(StudySource("s", "s.yaml", text))
    plan = plan_layout(study, study.layouts["l"], backend_named(kind).rules())
    return [
        str(request) for request in requests(plan.plans["p"], plan, backend_named(kind).schema(plan).describe)
    ]


def test_a_filter_within_a_partition_is_the_servers():
    [request] = planned("cassandra", "read: meter, by: [site, serial]")
    assert request.endswith("WHERE site_id = ? AND serial = ? ALLOW FILTERING")


def test_a_bucketed_list_is_deleted_without_being_read():
    bucketed = "of: reading, partition: [meter, {bucket: at, every: 1d}]"
    samples = "of: sample, partition: reading.meter"
    assert planned("cassandra", "delete: meter", readings=bucketed, samples=samples)[:2] == [
        "1. DELETE FROM l.meters WHERE site_id = ? AND number = ?",
        "1. DELETE FROM l.readings WHERE site_id = ? AND meter_number = ? AND at_bucket = ?"
        "  [for each bucket]",
    ]


def test_a_capped_list_is_refilled_under_its_etag():
    capped = "of: meter, partition: site, with: [{readings: {order: -at, limit: 3}}]"
    steps = planned("cosmos", "delete: reading, by: [id, meter]", meters=capped)
    assert any("replace in meters, if its ETag still matches" in step for step in steps)


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_a_condition_on_a_parent_is_read(kind):
    pattern = "create: reading, then: [{update: meter.site, where: {open: true}, set: [name]}]"
    assert "sites" in planned(kind, pattern)[0] and planned(kind, pattern)[-1].startswith("2.")


def test_rows_that_do_not_say_whose_they_are_cannot_list_a_parents_children():
    copy = "of: reading, partition: meter.site, fields: [at]"
    pattern = "read: meter, with: [{readings: {fields: [at]}}]"
    steps = planned("cosmos", pattern, readings="of: reading, partition: id", copy=copy)
    assert any("query readings" in step for step in steps)


def test_a_nested_record_is_read_to_show_that_it_is_there():
    nested = "of: site, with: [meters]"
    [request] = planned(
        "cassandra", "read: meter, fields: [site.name]", sites=nested, meters="of: meter, partition: serial"
    )
    assert request.startswith("1. SELECT id, name, meters FROM l.sites")


def test_a_condition_on_a_grandparent_is_tied_to_the_parent_that_the_caller_names():
    by_id = "of: reading, partition: id"
    steps = planned("cosmos", "read: sample, by: [reading, reading.meter.serial]", readings=by_id)
    assert any("readings" in step for step in steps)
    nested = "of: meter, partition: site, with: [readings]"
    steps = planned("cosmos", "read: sample, by: [reading, reading.meter.serial]", meters=nested)
    assert any("readings" in step or "SELECT *" in step for step in steps if "samples" not in step)
