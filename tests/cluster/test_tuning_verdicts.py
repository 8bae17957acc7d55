"""Studies by which an operator would try to catch the verdict out."""

import pytest

from tests.estimate.support import case, explained, messages, warned

BY_EMAIL = {
    "sai": "{users: {of: user, index: [email]}}",
    "copy": "{users: {of: user}, e: {of: user, partition: email}}",
}
GET = "get: {rate: 100, read: user}"


def users(folder, layouts, patterns=GET, production="50000000", deployment="{}", more=""):
    fields = "{email: {faker: email, unique: true}, name: name, bio: {text: 200}, hits: {between: 0..5}}"
    return explained(
        f"{more}deployment: {deployment}\n"
        f"entities: {{user: {{count: 500, production: {production}, fields: {fields}}}}}\n"
        f"patterns: {{{patterns}}}\n"
        f"layouts: {{{', '.join(f'{name}: {each}' for name, each in layouts.items())}}}\n",
        folder,
    )


def tuned(**options):
    return {name: f"{{users: {{of: user, {each}}}}}" for name, each in options.items()}


def readings(folder, days, window):
    table = f"of: reading, partition: [sensor, {{bucket: at, every: 1d}}], order: -at, ttl: {days}d"
    return explained(
        f"""
entities:
  sensor: {{count: 5, production: 1200000, fields: {{label: word}}}}
  reading:
    key: [sensor, at]
    refs: {{sensor: {{each: {{run: 100, production: {1440 * days}}}}}}}
    fields: {{at: {{sequence: 2026-01-01T00:00:00, every: 1m}}, body: {{text: 500}}}}
patterns:
  put: {{rate: 20000, create: reading}}
  get: {{rate: 100, read: reading, by: sensor, order: -at, limit: 10}}
layouts:
  tiered: {{s: {{of: sensor}}, r: {{{table}}}}}
  windows: {{s: {{of: sensor}}, r: {{{table}, compaction: {{time_window: {window}}}}}}}
""",
        folder,
    )


def nodes(result):
    return [layout.deployment.nodes for layout in result.layouts.values()]


def test_the_dearer_cluster_never_wins(tmp_path):
    result = users(tmp_path, tuned(lz4="compression: lz4", zstd="compression: zstd"), production="4500000000")
    assert (nodes(result), result.verdict.winner) == ([4, 3], "zstd")


def test_storage_that_is_paid_for_apart_counts_where_the_nodes_tie(tmp_path):
    result = users(
        tmp_path,
        BY_EMAIL,
        "login: {rate: 1000, read: user, by: email}",
        "1000000000",
        "{cassandra: {gb_month: 5}}",
    )
    assert (nodes(result), result.verdict.winner) == ([3, 3], "sai")


def test_time_windows_win_a_series_with_a_ttl(tmp_path):
    # (1 + 10/30 + 1/4) / 0.55 against (1 + 10/30 + 1/30) / 0.7
    result = readings(tmp_path, 30, "1d")
    tiered, windows = nodes(result)
    assert result.verdict.winner == "windows" and tiered / windows == pytest.approx(1.47, rel=0.03)


def test_a_grace_period_that_fills_the_disks_is_named(tmp_path):
    told = messages(readings(tmp_path, 1, "1h"), "limit")
    assert ["lower its `gc_grace_seconds`" in each for each in told] == [True, True]


def test_far_too_many_windows_disqualify(tmp_path):
    assert list(readings(tmp_path, 90, "1m").verdict.disqualified) == ["windows"]


def test_time_windows_lose_where_rows_are_updated(tmp_path):
    layouts = tuned(tiered="compaction: size_tiered", windows="compaction: {time_window: 1d}")
    patterns = "get: {rate: 20000, read: user}, edit: {rate: 20000, update: user, set: bio}"
    result = users(tmp_path, layouts, patterns, "20000000000")
    assert result.verdict.winner == "tiered" and warned(result, "limit") == {"windows"}


def test_a_large_chunk_is_dear_for_a_point_read(tmp_path):
    result = users(tmp_path, tuned(small="compression: {lz4: 4KB}", large="compression: {lz4: 1MB}"))
    small, large = (layout.mix.projected_cpu_ms for layout in result.layouts.values())
    assert large > 2 * small


def test_a_level_across_regions_pays_for_every_replica_that_it_reads(tmp_path):
    def cpu_ms(level):
        patterns = f"get: {{rate: 100, read: user, consistency: {level}}}"
        return (
            users(tmp_path, tuned(a="group: a"), patterns, deployment="{regions: 3}")
            .layouts["a"]
            .mix.projected_cpu_ms
        )

    two, five, nine = map(cpu_ms, ("LOCAL_QUORUM", "QUORUM", "ALL"))
    assert (nine - five) / (five - two) == pytest.approx(4 / 3)


def test_conditions_in_several_regions_are_a_risk(tmp_path):
    patterns = "add: {rate: 100, update: user, set: {hits: {add: 1}}}"
    layouts = tuned(counter="increments: counter", column="increments: column")
    assert warned(users(tmp_path, layouts, patterns, deployment="{regions: 3}"), "lost_updates") == {"column"}


def test_an_index_that_wins_near_its_limit_says_so(tmp_path):
    lookup = BY_EMAIL | {"copy": BY_EMAIL["copy"].replace("email}", "email, fields: []}")}
    verdict = users(tmp_path, lookup, "login: {rate: 12000, read: user, by: email}").verdict
    assert verdict.winner == "sai" and "more load no number of nodes serves it" in verdict.reason


def test_an_index_whose_data_outgrows_three_nodes_is_out(tmp_path):
    result = users(
        tmp_path, BY_EMAIL, "login: {rate: 5000, read: user, by: email}", "3000000000, growth: 3000000"
    )
    assert "Before the horizon" in result.verdict.disqualified["sai"][0]


def test_tables_with_one_key_share_its_hot_replicas(tmp_path):
    layouts = {"split": "{a: {of: user, fields: [email, name]}, b: {of: user, fields: [bio, hits]}}"}
    patterns = "".join(
        f"{each}: {{rate: 80000, read: user, fields: [{each}], pick: zipf}}, " for each in ("name", "bio")
    )
    [told] = messages(users(tmp_path, layouts, patterns.rstrip(", "), "1000"), "hot_partition")
    assert "`a`" in told and "`b`" in told


def test_a_read_that_would_time_out_disqualifies(tmp_path):
    result = users(tmp_path, tuned(scan="scan: true"), "find: {rate: 0.001, read: user, by: email}")
    assert "Cassandra gives up after 10 s" in result.verdict.disqualified["scan"][0]


def test_a_short_grace_period_wins_with_its_risk():
    verdict = case("shallow-queue").verdict
    assert verdict.winner == "short_grace" and "comes back" in verdict.reason


def test_a_level_that_needs_every_replica_is_warned_of(tmp_path):
    result = users(tmp_path, tuned(a="group: a"), deployment="{cassandra: {replication: 2}}")
    assert "one node that is down fails requests" in messages(result, "limit")[0]


def test_the_mode_is_for_keyspaces_and_a_larger_node_costs_more(tmp_path):
    layout = users(
        tmp_path, tuned(a="group: a"), deployment="{mode: on-demand, cassandra: {vcpus: 16}}"
    ).layouts["a"]
    assert (layout.design.forecast.money.cheapest, layout.deployment.monthly_cost) == ("on-demand", 3 * 404)


def test_explain_holds_the_bill_to_its_threshold(tmp_path):
    result = users(tmp_path, tuned(a="group: a"), more="thresholds: {monthly_cost: 100}\n")
    assert "over the threshold of 100" in result.verdict.disqualified["a"][0]
