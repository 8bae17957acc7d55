"""The cheapest deployment that serves the peak. Each study in `cases/cosmos` begins with its right result."""

import json
import random
import re
import subprocess

import pytest
from pytest import approx

from harness.backends.cosmos.request_units import PARTITION_RU
from harness.backends.cosmos.throughput import AUTOSCALE, DYNAMIC, MANUAL, ContainerLoad
from harness.errors import BadInput
from harness.forecast.demand import Demand
from harness.study import find_study
from tests.command import CASES, COMMAND
from tests.estimate.support import case, explained, forecast, messages


def deployed(name, deployment, tmp_path):
    return case(name, "cosmos", ("entities:", f"deployment: {deployment}\nentities:"), tmp_path)


def throughput_bills(result, layout):
    return {bill.name: bill.throughput for bill in forecast(result, layout).money.bills}


def test_every_physical_partition_is_given_what_the_hottest_needs():
    result = case("hot-hour", "cosmos")
    assert (result.verdict.winner, result.verdict.basis) == ("by_id", "cost")
    events = result.layouts["by_hour"].deployment.containers["events"]
    assert (events.mode, events.physical_partitions) == ("dynamic autoscale", 19)  # 18 without the index
    assert events.ru_per_s == approx(19 * 6664, rel=0.05)
    totals = {bill.name: bill.total for bill in forecast(result, "by_hour").money.bills}
    assert (totals["manual"], totals["dynamic autoscale"]) == approx((7200, 1800), rel=0.1)


def test_partitions_that_an_import_left_make_a_fan_out_dear(tmp_path):
    stated = (
        "  fan_out:\n    parts: {of: part,",
        "  fan_out:\n    parts: {physical_partitions: 20, of: part,",
    )
    result = case("left-over-partitions", "cosmos", stated, tmp_path)
    assert forecast(result, "fan_out").patterns["find"].charge == approx(56, rel=0.05)
    assert result.verdict.winner == "lookup"


def test_regions_share_the_reads(tmp_path):
    deployment = deployed("three-regions", "{regions: 3}", tmp_path).layouts["a"].deployment
    assert deployment.monthly_cost == approx(1752, rel=0.01)
    assert deployment.monthly_cost_to_lose_a_region == approx(3 * 150 * 5.84, rel=0.01)
    assert any("3 regions, which share the reads" in each for each in deployment.assumptions)


def test_a_fan_out_raises_the_partitions_that_it_crosses(tmp_path):
    result = deployed("fan-out-at-peak", "{peak: 5}", tmp_path)
    items = result.layouts["fan_out"].deployment.containers["items"]
    assert (items.physical_partitions, items.ru_per_s) == (7, approx(64_600, rel=0.02))
    assert forecast(result, "fan_out").patterns["by_email"].charge == approx(19.6, rel=0.03)


def test_a_verdict_that_rests_on_a_large_count_names_where_it_turns():
    result = case("count-a-million", "cosmos")
    assert (result.verdict.winner, result.verdict.ranking[0]) == (None, "stored")
    [message] = messages(result, "uncalibrated")
    # The bills are $73 apart, which is 1,200 RU/s, of the 2,000 that counting is modelled to take.
    assert re.search(r"turns with large count at 0\.[34]\dx", message)


def test_a_hot_key_under_a_profile_in_two_regions():
    result = case("office-hours", "cosmos")
    imported = throughput_bills(result, "imported")
    assert (imported["manual"], imported["dynamic autoscale"]) == approx((5256, 1659), rel=0.02)
    assert result.layouts["fresh"].deployment.monthly_cost == approx(1162, rel=0.02)
    assert result.verdict.winner == "fresh"


SMALL = """
entities:
  item: {count: 10, production: 1000, fields: {name: name, code: uuid4, label: word}}
patterns:
  get: {rate: %s, read: item}
layouts:
  one: {items: {of: item}}
  three: {items: {of: item}, codes: {of: item, partition: code}, labels: {of: item, partition: label}}
"""


def test_a_light_load_is_cheapest_on_serverless(tmp_path):
    deployment = explained(SMALL % 2, tmp_path, "cosmos").layouts["one"].deployment
    assert deployment.containers["items"].mode == "serverless"
    assert deployment.monthly_cost == approx(2 * 2.628 * 0.25, rel=0.01)


def test_small_containers_share_the_throughput_of_their_database(tmp_path):
    deployment = explained(SMALL % 300, tmp_path, "cosmos").layouts["three"].deployment
    assert {(each.mode, each.ru_per_s) for each in deployment.containers.values()} == {("shared", 400)}
    assert deployment.monthly_cost == approx(23.36, rel=0.01)


@pytest.mark.parametrize(("rate", "monthly"), [(900, 0), (3000, 20 * 5.84)])
def test_the_free_tier_takes_off_1000_ru_a_second(tmp_path, rate, monthly):
    result = explained("deployment: {free_tier: true}" + SMALL % rate, tmp_path, "cosmos")
    assert result.layouts["one"].deployment.monthly_cost == approx(monthly)


def test_a_way_of_paying_that_cannot_serve_a_layout_disqualifies_it(tmp_path):
    result = explained("deployment: {mode: serverless}" + SMALL % 6000, tmp_path, "cosmos")
    assert "No serverless deployment serves it" in result.verdict.disqualified["one"][0]


def test_deferred_upkeep_pays_for_leases(tmp_path):
    inline = find_study("orders").text
    later = inline.replace("limit: 5}}]}\n    orders", "limit: 5}}], upkeep: deferred}\n    orders")
    now, deferred = (
        explained(text, tmp_path, "cosmos", layouts=["newest_embedded"]).layouts["newest_embedded"].deployment
        for text in (inline, later)
    )
    assert set(deferred.containers) - set(now.containers) == {"leases"}
    assert deferred.monthly_cost > now.monthly_cost


EVENTS = """
deployment: {%s}
entities:
  event:
    count: 1000
    production: 1_000_000
    fields: {body: {text: 200}, at: {between: 2024-01-01T00:00:00..2026-12-31T00:00:00, created: true}}
patterns:
  get: {rate: %s, read: event}
layouts:
  only: {events: {of: event, %s}}
"""


@pytest.mark.parametrize(
    ("deployment", "rate", "keys", "partitions", "monthly"),
    [
        ("mode: manual", 100, "partition: {bucket: at, every: 1d}", 1, 23.5),  # a query, not 1,096 reads
        ("mode: manual", 19_900, "partition: {hash: id, shards: 2}", 2, 199 * 5.84),
        ("mode: manual", 39_900, "partition: {hash: id, shards: 4}", 4, 399 * 5.84),
        ("mode: manual", 100, "physical_partitions: 200", 200, 120 * 5.84),  # 200 x 6,000 / 100
        ("peak: 20, mode: serverless", 300, "physical_partitions: 4", 4, 300 * 2.628 * 0.25),
        ("peak: 10, free_tier: true", 500, "partition: id", 1, 40 * 0.012 * 730 / 24),  # the peak hour
    ],
)
def test_bills_that_were_worked_out_on_paper(tmp_path, deployment, rate, keys, partitions, monthly):
    found = explained(EVENTS % (deployment, rate, keys), tmp_path, "cosmos").layouts["only"].deployment
    assert found.containers["events"].physical_partitions == partitions
    assert found.monthly_cost == approx(monthly, rel=0.02)


def test_no_payment_lets_an_overloaded_key_outlast_a_region(tmp_path):
    result = explained(EVENTS % ("regions: 2", 16_000, "partition: {constant: all}"), tmp_path, "cosmos")
    deployment = result.layouts["only"].deployment
    assert (
        deployment.monthly_cost == approx(935, rel=0.01) and deployment.monthly_cost_to_lose_a_region is None
    )


def test_an_idle_container_does_not_turn_a_tie_into_a_win(tmp_path):
    study = """
        deployment: {mode: manual}
        entities:
          event:
            count: 100
            production: 190_000_000
            fields: {body: {text: 200}, n: {between: 1..1000000}, code: {faker: uuid4, unique: true}}
          setting: {count: 5, production: 5, fields: {name: name}}
        patterns:
          get: {rate: 1000, read: event}
          find: {rate: 400, read: event, by: code}
          add: {rate: 370, create: event}
        layouts:
          fan_out: {events: {of: event}, settings: {of: setting}}
          copy: {events: {of: event}, codes: {of: event, partition: code}, settings: {of: setting}}
    """
    assert explained(study, tmp_path, "cosmos").verdict.tied == ["fan_out", "copy"]


@pytest.mark.parametrize(("rate", "partitions"), [(27_000, 3), (45_000, None)])
def test_a_small_first_level_stays_on_one_physical_partition(tmp_path, rate, partitions):
    study = f"""
        entities:
          tenant: {{count: 3, production: 3, fields: {{name: company}}}}
          user: {{refs: {{tenant: {{each: {{run: 10, production: 1000}}}}}}, fields: {{name: name}}}}
        patterns: {{get: {{rate: {rate}, read: user, by: [id, tenant]}}}}
        layouts:
          only: {{tenants: {{of: tenant}}, users: {{of: user, partition: {{hierarchy: [tenant, id]}}}}}}
    """
    result = explained(study, tmp_path, "cosmos")
    if partitions:
        users = result.layouts["only"].deployment.containers["users"]
        assert (users.physical_partitions, users.ru_per_s) == (partitions, approx(rate, rel=0.01))
    else:
        assert "first level of `users` puts 15,000 RU" in result.verdict.disqualified["only"][0]


def test_a_deferred_delete_is_warned_of(tmp_path):
    study = (SMALL % 1).replace("read: item", "delete: item").replace("code}", "code, upkeep: deferred}")
    [message] = messages(explained(study, tmp_path, "cosmos"), "limit")
    assert message.startswith("three: `get` defers the upkeep of a delete")


def test_a_goal_of_latency_is_not_answered_by_a_bill(tmp_path):
    verdict = explained("goal: latency" + SMALL % 2, tmp_path, "cosmos").verdict
    assert verdict.winner is None and "only `compare` can tell" in verdict.reason


@pytest.mark.parametrize(
    ("deployment", "said"),
    [
        ("{profile: [1, 2, 3]}", "`profile` is wrong .it has 3 numbers, and needs 24"),
        ("{profile: [1, x]}", "`profile` is wrong"),
        ("{regions: 2, mode: serverless}", "`mode` is wrong .a serverless account has one region"),
        ("{mode: autoscal}", "has no `autoscal`.*autoscale"),
    ],
)
def test_a_bad_deployment_is_refused_with_its_fault(tmp_path, deployment, said):
    with pytest.raises(BadInput, match=said):
        explained(f"deployment: {deployment}" + SMALL % 2, tmp_path, "cosmos")


def test_the_command_prints_what_to_set_and_what_it_assumes():
    def run(*options):
        command = [
            COMMAND,
            "explain",
            str(CASES / "cosmos/office-hours.yaml"),
            "--target",
            "cosmos",
            *options,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    text = " ".join(run().split())
    assert "dynamic autoscale 30,000 20" in text and "busiest hour has 2.5 times the rates" in text
    assert json.loads(run("--format", "json"))["layouts"]["imported"]["deployment"]["monthly_cost"] == approx(
        1659, rel=0.02
    )


@pytest.mark.parametrize("seed", range(50))
def test_what_is_set_serves_the_busiest_partition_in_every_hour(seed):
    rng = random.Random(seed)
    shared, hourly = 10 ** rng.uniform(1, 6), [rng.uniform(0, 1) for _ in range(24)]
    demand = Demand(shared, min(shared * rng.random() ** 4, 6000), rng.choice([0, rng.uniform(0, 3000)]))
    demand = demand._replace(keys=max(10 ** rng.uniform(0, 9), shared / (demand.hottest or 1e-9) + 1))
    container = ContainerLoad(demand, 10 ** rng.uniform(6, 13), rng.choice([1, 30]), hourly)
    busiest = demand.busiest(container.partitions) * max(hourly)
    assert busiest <= PARTITION_RU + 0.01
    manual, autoscale, dynamic = map(container.provisioned, (MANUAL, AUTOSCALE, DYNAMIC))
    assert min(manual.setting, autoscale.setting) + 1 >= busiest * container.partitions
    assert autoscale.setting / 10 <= dynamic.billed <= autoscale.billed <= autoscale.setting


@pytest.mark.parametrize(
    ("keys", "partitions", "busiest"),
    [(4, 4, 8000), (2, 4, 16_000), (8, 4, 8000), (1, 4, 32_000), (6, 4, 10_667)],
)
def test_load_that_names_no_key_still_falls_on_the_few_there_are(keys, partitions, busiest):
    assert Demand(32_000, 0, 0, keys=keys).bounded().busiest(partitions) == approx(busiest, abs=1)
