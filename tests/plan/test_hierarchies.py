"""Hierarchical partition keys, from the study to the forecast and the suggestions."""

import json

import pytest
from pytest import approx

import harness
from harness.backends.registry import backend_named
from harness.plan.planner import plan_layout
from harness.study import find_study, load_study
from tests import command
from tests.estimate.support import explained, forecast, warned
from tests.plan.agreeing import agreement

TENANTS = command.CASES / "cosmos" / "tenants.yaml"
EVENTS = """
question: How far does a prefix reach?
entities:
  tenant: {count: 4, production: TENANTS}
  event:
    refs: {tenant: {as: events, each: {run: 5, production: EACH}}}
    fields: {size: {between: 1..1000}, payload: {text: 700}}
patterns:
  first: {rate: 1, read: event, by: tenant, order: size, limit: 3}
  one: {rate: 1, read: event, by: [tenant, id]}
  by_id: {rate: 0.001, read: event}
  append: {rate: RATE, create: event}
layouts:
  plain:
    tenants: {of: tenant}
    events: {of: event, partition: tenant}
  levels:
    tenants: {of: tenant}
    events: {of: event, partition: {hierarchy: [tenant, id]}}
  sharded:
    tenants: {of: tenant}
    events: {of: event, partition: {hierarchy: [tenant, {hash: id, shards: 8}]}}
"""


def events(tenants=100, each=1000, rate=1):
    return EVENTS.replace("TENANTS", str(tenants)).replace("EACH", str(each)).replace("RATE", str(rate))


def leads(file, layout):
    study = load_study(find_study(str(file)))
    plan = plan_layout(study, study.layouts[layout], backend_named("cosmos").rules())
    return {
        name: [(q.lead.access, len(q.lead.partition)) for q in p.queries] for name, p in plan.plans.items()
    }


def test_a_hierarchy_serves_tenants_and_users_by_prefix():
    assert leads(TENANTS, "hierarchy") == {
        "append": [],
        "point": [("point", 3)],
        "of_tenant": [("partition", 1)],
        "of_user": [("partition", 2)],
        "by_action": [("scan", 0)],
    }
    result = harness.explain(TENANTS)
    assert (result.verdict.winner, list(result.verdict.disqualified)) == ("hierarchy", ["by_tenant"])
    assert forecast(result, "hierarchy").breaches == []


def test_only_a_prefix_routes_and_it_spares_asking_each_shard(tmp_path):
    (file := tmp_path / "events.yaml").write_text(events())
    assert leads(file, "levels") == {
        "first": [("partition", 1)],
        "one": [("point", 2)],
        "by_id": [("scan", 0)],
        "append": [],
    }
    assert leads(file, "sharded")["first"] == [("partition", 1)]


@pytest.mark.parametrize(("each", "spans"), [(1000, 1), (125_000_000, 3)])  # items of about 1 KB
def test_a_prefix_pays_in_each_physical_partition_that_its_data_takes(each, spans, tmp_path):
    result = explained(events(each=each), tmp_path, "cosmos")
    one, levels = (forecast(result, name).patterns["first"].production for name in ("plain", "levels"))
    assert levels.charge == approx(spans * one.charge, rel=0.01)
    assert levels.requests == approx(spans + 2 * (spans > 1))
    assert set(result.verdict.disqualified) == ({"plain"} if spans > 1 else set())


def to_set(result, layout):
    return result.layouts[layout].deployment.containers["events"].ru_per_s


def test_a_hierarchy_does_not_spread_a_small_tenants_writes(tmp_path):
    study = events(tenants=4, rate=400).replace("{of: event,", "{of: event, physical_partitions: 20,")
    result = explained(study + "deployment: {horizon: 1d}\n", tmp_path, "cosmos")
    assert to_set(result, "levels") == approx(to_set(result, "plain"), rel=0.05)
    assert {"plain", "levels"} <= warned(result, "hot_partition")


def test_tenants_that_fill_their_physical_partitions_are_an_even_load(tmp_path):
    result = explained(events(each=125_000_000, rate=20_000), tmp_path, "cosmos")
    assert to_set(result, "levels") == approx(forecast(result, "levels").charge_per_s, rel=0.25)
    assert "levels" not in warned(result, "hot_partition")


def test_the_limit_on_throughput_goes_by_the_whole_key(tmp_path):
    # Each tenant takes 12,000 RU/s, and its data fills three physical partitions.
    result = explained(events(tenants=4, each=125_000_000, rate=6000), tmp_path, "cosmos")
    assert any("needs 12,000 RU a second" in each for each in result.verdict.disqualified["plain"])
    assert "levels" not in result.verdict.disqualified


def test_four_levels_are_refused(tmp_path):
    (tmp_path / "four.yaml").write_text(events().replace("[tenant, id]}}", "[tenant, size, payload, id]}}"))
    said = " ".join(command.harness("explain", "four.yaml", cwd=tmp_path, code=2).stderr.split())
    assert "four.yaml:19: a hierarchy has at most 3 levels, and this has 4" in said and "Keep the" in said


def test_cassandra_skips_a_hierarchy():
    done = command.harness("explain", "tenants", "--target", "cassandra")
    assert "Skipped hierarchy: `events` has a hierarchical partition key" in done.stdout + done.stderr


def test_a_records_own_id_can_be_the_last_level(tmp_path, cosmos_url):
    (file := tmp_path / "events.yaml").write_text(events())
    [database] = json.loads(command.harness("explain", file, "--layouts", "levels", "--ddl").stdout)
    key = database["containers"][1]["partitionKey"]
    assert key == {"paths": ["/tenant_id", "/id"], "kind": "MultiHash", "version": 2}
    found = agreement(cosmos_url, "studies", file, TENANTS)
    assert found["events"] == {"plain": [], "levels": [], "sharded": []}
    assert found["tenants"]["hierarchy"] == []
