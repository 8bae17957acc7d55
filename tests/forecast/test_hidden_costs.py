"""What no run shows: expired rows, and keys that hash unevenly."""

from pytest import approx

import harness

EVENTS = """
entities:
  event: {count: 100, production: 8_640_000, fields: {kind: {between: 1..KINDS}, text: {text: 100}}}
patterns:
  log: {rate: RATE, create: event}
layouts:
  kept: {events: {of: event, partition: KEY}}
  expiring: {events: {of: event, partition: KEY, ttl: 1d}}
"""
MILLIONS = 100 * 3600 * 730 / 1e6  # of events in a month, at 100 a second


def explained(folder, target="cosmos", rate=100, key="id", kinds=6):
    file = folder / "events.yaml"
    file.write_text(EVENTS.replace("RATE", str(rate)).replace("KEY", key).replace("KINDS", str(kinds)))
    return harness.explain(file, target=target)


def throughput(result, layout, mode):
    return next(
        each for each in result.layouts[layout].design.forecast.money.bills if each.name == mode
    ).throughput


def test_a_serverless_account_pays_to_delete_each_item_as_it_did_to_write_it(tmp_path):
    result = explained(tmp_path)
    assert throughput(result, "expiring", "serverless") == approx(
        2 * throughput(result, "kept", "serverless")
    )
    assert throughput(result, "expiring", "manual") == throughput(result, "kept", "manual")


def test_keyspaces_bills_each_expired_row_under_either_mode(tmp_path):
    result = explained(tmp_path, "cassandra")
    for mode in ("on-demand", "provisioned"):
        assert throughput(result, "expiring", mode) - throughput(result, "kept", mode) == approx(
            MILLIONS * 0.275
        )
    # A TTL is 8 bytes for the row, and 8 for each of its two cells.
    kept, expiring = (each.design.forecast.tables["events"] for each in result.layouts.values())
    assert (expiring.billed_bytes - kept.billed_bytes) / kept.rows == approx(24)


def test_a_few_busy_keys_may_hash_unevenly(tmp_path):
    def told(kinds):
        return [
            w.message
            for w in explained(tmp_path, rate=4000, key="kind", kinds=kinds).warnings
            if "hash" in w.message
        ]

    assert "only 6 keys for 3 physical partitions" in told(6)[0]
    assert not told(1000)
