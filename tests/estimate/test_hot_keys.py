"""Keys that are hot because every operation has the same one, and plans that must avoid a limit."""

import pytest
from pytest import approx

from tests.estimate.support import explained, forecast, messages

JOBS = """
entities:
  job:
    count: 1000
    production: 1_000_000
    fields: {region: {between: 1..1000}, status: {one_of: [a, b, c, d, e, f, g, h, i, done]}}
patterns:
  it: %s
layouts:
  only: {jobs: {of: job}, copies: {of: job, partition: %s}}
"""
FRIENDS = """
entities:
  user: {count: 100, production: 1_000_000, fields: {name: name}}
  follow:
    key: [who, whom]
    refs: {who: {to: user, as: follows, each: {run: 5, production: 20}}, whom: {to: user, as: fans}}
patterns:
  friends: {rate: %s, read: follow, by: who, fields: [whom.name]}
layouts:
  only: {users: {of: user}, follows: {of: follow, partition: who}}
"""


def test_a_constant_in_a_read_sends_every_request_to_one_key(tmp_path):
    pattern = "{rate: 10000, read: job, by: [], where: {region: 7}, order: status, limit: 10}"
    result = explained(JOBS % (pattern, "region"), tmp_path, "cosmos")
    found = forecast(result, "only")
    assert found.tables["copies"].hottest_charge_per_s == approx(found.charge_per_s)
    assert list(result.verdict.disqualified) == ["only"]


def test_rows_that_are_all_moved_to_one_key_make_it_hot(tmp_path):
    result = explained(
        JOBS % ("{rate: 3000, update: job, set: {status: done}}", "status"), tmp_path, "cosmos"
    )
    # 3,000 inserts of about 6 RU, and a tenth of the reads and deletes.
    assert forecast(result, "only").tables["copies"].hottest_charge_per_s == approx(20_000, rel=0.1)


@pytest.mark.parametrize(("rate", "is_told"), [(500, False), (10_000, True)])
def test_conditional_writes_contend_within_a_partition(tmp_path, rate, is_told):
    study = f"""
        entities: {{account: {{count: 10, production: 10, fields: {{balance: {{between: 0.00..10.00}}}}}}}}
        patterns: {{pay: {{rate: {rate}, update: account, set: {{balance: {{add: 1.5}}}}}}}}
        layouts: {{only: {{accounts: {{of: account}}}}}}
    """
    told = messages(explained(study, tmp_path), "hot_partition")
    assert any("1,000 conditional writes a second" in each for each in told) == is_told == bool(told)


@pytest.mark.parametrize("rate", [2000, 2200, 50_000])
def test_the_planner_takes_no_fan_out_that_the_partitions_cannot_serve(tmp_path, rate):
    result = explained(FRIENDS % rate, tmp_path, "cosmos", why="friends")
    assert not result.verdict.disqualified
    assert forecast(result, "only").patterns["friends"].charge == approx(20 + 3.5, rel=0.05)  # point reads
    assert result.why["only"].cost == approx(23.5, rel=0.1)


def test_shards_cannot_split_the_records_that_share_a_value(tmp_path):
    study = JOBS % ("{rate: 1, read: job}", "{hash: status, shards: 100}")
    copies = forecast(explained(study, tmp_path), "only").tables["copies"]
    assert copies.partition_rows.worst == approx(109_000, rel=0.1)  # a tenth, and a hundredth of the rest
