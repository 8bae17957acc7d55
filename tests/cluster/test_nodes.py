"""The number of nodes and the verdict, by the model alone."""

import random

import pytest

import harness
from harness.backends.cassandra.servers.ring import token_ranges
from harness.errors import BadInput
from tests.command import CASES
from tests.command import harness as command
from tests.estimate.support import case, explained, messages, warned

USERS = """
deployment: {deployment}
entities:
  user: {{count: 500, production: 1000000, fields: {{email: {{faker: email, unique: true}}, name: name}}}}
patterns:
  get: {{rate: {reads}, read: user, consistency: {level}}}
  put: {{rate: {writes}, create: user}}
layouts:
  plain:
    users: {{of: user}}
  copied:
    users: {{of: user}}
    by_email: {{of: user, partition: email}}
  logged:
    users: {{of: user, batch: logged}}
    by_email: {{of: user, partition: email, batch: logged}}
  viewed:
    users: {{of: user}}
    by_email: {{of: user, partition: email, from: users}}
"""


def users(folder, reads=1000, writes=1000, level="session", deployment="{}", target="cassandra", **options):
    text = USERS.format(reads=reads, writes=writes, level=level, deployment=deployment)
    return explained(text, folder, target, **options)


def nodes(result):
    return {name: layout.deployment.nodes for name, layout in result.layouts.items()}


def cpu_ms(result, pattern):
    return {name: layout.patterns[pattern].projected_cpu_ms for name, layout in result.layouts.items()}


def test_an_index_that_every_node_is_asked_for_loses_to_a_lookup_table():
    result = case("index-or-lookup")
    assert (result.verdict.winner, result.verdict.basis) == ("lookup", "cost")
    assert "sent to every node" in result.verdict.disqualified["sai"][0]
    assert result.layouts["sai"].patterns["login"].projected_requests_per_op > 100
    # 200,000 logins of two reads at about 0.39 ms are 156 cores, and a node spares a third of its 8.
    assert nodes(result) == {"sai": None, "lookup": pytest.approx(59, rel=0.1)}


def test_the_index_wins_at_a_rate_that_three_nodes_serve(tmp_path):
    result = case("index-or-lookup", change=("rate: 200000", "rate: 2000"), tmp_path=tmp_path)
    assert (result.verdict.winner, nodes(result)) == ("sai", {"sai": 3, "lookup": 3})
    assert "the work decides" in result.verdict.reason


def test_a_rare_query_by_an_index_costs_more_as_other_load_grows_the_cluster(tmp_path):
    def login(rate):
        text = (CASES / "cassandra" / "index-or-lookup.yaml").read_text().replace("rate: 200000", "rate: 1")
        text = text.replace("layouts:", f"  get: {{rate: {rate}, read: user}}\nlayouts:")
        return cpu_ms(explained(text, tmp_path), "login")

    small, large, larger = login(1000), login(100_000), login(200_000)
    assert small["sai"] < small["lookup"] == large["lookup"] < large["sai"] / 20
    assert larger["sai"] / large["sai"] == pytest.approx(2, rel=0.15)


def test_one_partition_and_too_few_shards_are_both_out():
    result = case("one-partition")
    assert (result.verdict.winner, list(result.verdict.disqualified)) == (None, ["one_partition", "sharded"])
    assert warned(result, "large_partition") == {"one_partition", "sharded"}
    assert warned(result, "hot_partition") == {"one_partition"}
    assert nodes(result)["one_partition"] is None
    tables = {name: layout.design.cluster.tables["public"] for name, layout in result.layouts.items()}
    assert tables["one_partition"].partition_bytes.worst == pytest.approx(52.8e9, rel=0.05)
    assert tables["one_partition"].hottest_requests_per_s == pytest.approx(55_000)
    assert tables["sharded"].partition_bytes.worst == pytest.approx(1.6e9, rel=0.05)


def test_a_view_that_wins_carries_its_warning():
    result = case("view-drift")
    assert result.verdict.winner == "view" and warned(result, "materialized_view") == {"view"}
    for words in ("experimental", "off by default", "drift", "for good"):
        assert words in result.verdict.reason
    assert not result.layouts["view"].design.patterns["move"].atomic


def test_a_filter_pays_for_the_rows_that_it_passes_over():
    result = case("filter-in-partition")
    assert result.layouts["filtered"].patterns["in_state"].projected_charge_per_op == pytest.approx(
        425, rel=0.15
    )
    assert result.verdict.winner == "keyed"
    assert cpu_ms(result, "in_state")["filtered"] > 20 * cpu_ms(result, "in_state")["keyed"]


def test_disks_set_the_nodes_of_an_archive():
    result = case("cold-archive")
    assert nodes(result) == {"plain": 9, "packed": 5, "twice": 18}
    assert result.verdict.ranking == ["packed", "plain", "twice"] and result.verdict.winner == "packed"
    assert "5 nodes for their disks" in result.verdict.reason
    assert cpu_ms(result, "latest")["packed"] > cpu_ms(result, "latest")["plain"]
    assert result.layouts["packed"].deployment.monthly_cost == 5 * 202


def test_tombstones_are_paid_for_in_cpu():
    peek = cpu_ms(case("shallow-queue"), "peek")
    assert peek["long_grace"] == pytest.approx(16.4, rel=0.1) and peek["short_grace"] < 0.7


def test_each_way_to_keep_a_copy_has_its_price(tmp_path):
    result = users(tmp_path)
    put = cpu_ms(result, "put")
    assert put["plain"] < put["viewed"] < put["copied"] < put["logged"]
    assert put["copied"] == pytest.approx(2 * put["plain"], rel=0.05)
    logged, copied = (result.layouts[name].patterns["put"] for name in ("logged", "copied"))
    assert (logged.projected_requests_per_op, logged.projected_charge_per_op) == pytest.approx((1, 4))
    assert (copied.projected_requests_per_op, copied.projected_charge_per_op) == pytest.approx((2, 2))


def test_a_logged_batch_over_50_kb_disqualifies(tmp_path):
    text = USERS.format(reads=1, writes=1, level="session", deployment="{}")
    result = explained(text.replace("name: name", "name: {text: 30KB}"), tmp_path)
    assert list(result.verdict.disqualified) == ["logged"]
    assert "60.1 KB in a logged batch" in result.verdict.disqualified["logged"][0]


def test_a_read_costs_more_for_each_replica_that_it_waits_for(tmp_path):
    levels = ("ONE", "LOCAL_QUORUM", "ALL", "SERIAL")
    costs = [cpu_ms(users(tmp_path, level=level, layouts="plain"), "get")["plain"] for level in levels]
    assert costs == sorted(set(costs))


def test_a_condition_is_charged_for():
    deposit = cpu_ms(case("lost-deposits"), "deposit")
    assert deposit["a"] > 1.5 * deposit["unsafe"]
    assert warned(case("lost-deposits"), "lost_updates") == {"unsafe"}


def test_busy_votes_in_fanned_rows_are_charged_for_the_safe_way():
    result = case("votes-under-tags")
    assert cpu_ms(result, "vote") == pytest.approx({"counted": 1.173, "ranked": 2.704}, rel=0.1)
    assert result.layouts["counted"].deployment.nodes == 9 and not warned(result, "lost_updates")


def test_a_whole_node_for_a_hair_more_work_wins_nothing(tmp_path):
    def at(reads):
        return users(tmp_path, reads=reads, writes=200, layouts="plain,copied")

    small = at(1000).layouts["plain"].patterns
    spare_ms = 3 * 8 * 0.33 * 1000 - 200 * small["put"].projected_cpu_ms
    result = at(round(spare_ms / small["get"].projected_cpu_ms * 0.998))
    assert nodes(result) == {"plain": 3, "copied": 4}
    assert result.verdict.outcome == "too close to call"


def test_a_hot_partition_is_judged_by_the_size_of_the_node(tmp_path):
    def verdict(vcpus):
        change = ("entities:", f"deployment: {{cassandra: {{vcpus: {vcpus}}}}}\nentities:")
        result = case("newest-bucket", change=change, tmp_path=tmp_path)
        return bool(result.verdict.disqualified), bool(messages(result, "hot_partition"))

    assert [verdict(vcpus) for vcpus in (4, 8, 64)] == [(True, True), (False, True), (False, False)]


@pytest.mark.parametrize("seed", range(8))
def test_more_load_or_smaller_nodes_never_need_fewer(seed, tmp_path):
    draw = random.Random(seed)
    reads, writes, vcpus = 10 ** draw.uniform(2, 6), 10 ** draw.uniform(2, 5), draw.choice([4, 8, 32])

    def deployment(reads=reads, vcpus=vcpus, peak=1, regions=1):
        settings = f"{{peak: {peak}, regions: {regions}, cassandra: {{vcpus: {vcpus}, node_month: 100}}}}"
        result = users(tmp_path, round(reads), round(writes), deployment=settings, layouts="plain")
        return result.layouts["plain"].deployment

    base = deployment()
    assert 3 <= base.nodes_range[0] <= base.nodes <= base.nodes_range[1]
    assert base.monthly_cost == 100 * base.nodes
    assert base.monthly_cost_range == pytest.approx([100 * each for each in base.nodes_range])
    assert (base.nodes - 1) * vcpus * 0.33 < base.cluster.cores or base.nodes == 3
    assert base.cluster.cores <= base.nodes * vcpus * 0.33
    for more in ({"reads": reads * 2}, {"vcpus": vcpus / 2}, {"peak": 3}, {"regions": 2}):
        assert deployment(**more).nodes >= base.nodes


def test_keyspaces_keeps_its_own_bill(tmp_path):
    own = users(tmp_path, layouts="plain").layouts["plain"]
    keyspaces = "cassandra://cassandra.us-east-1.amazonaws.com"
    managed = users(tmp_path, target=keyspaces, layouts="plain").layouts["plain"]
    assert (managed.deployment.nodes, managed.design.cluster) == (None, None)
    assert managed.deployment.monthly_cost == own.design.forecast.money.monthly != own.deployment.monthly_cost


def test_prices_for_one_way_to_run_it_leave_the_other_in_dollars(tmp_path):
    design = (
        users(tmp_path, deployment="{currency: EUR, cassandra: {node_month: 150}}").layouts["plain"].design
    )
    assert (design.cluster.money.currency, design.cluster.money.monthly) == ("EUR", 450)
    assert design.forecast.money.currency == "USD"
    keyspaces = "{gb_month: 1, million_reads: 1, million_writes: 1, read_unit_hour: 1, write_unit_hour: 1}"
    design = users(tmp_path, deployment=f"{{currency: EUR, keyspaces: {keyspaces}}}").layouts["plain"].design
    assert (design.cluster.money.currency, design.forecast.money.currency) == ("USD", "EUR")


@pytest.mark.parametrize(
    ("deployment", "told"),
    [
        ("{cassandra: {vcpu: 8}}", "study.yaml:2: there is no key `vcpu` here. Did you mean `vcpus`?"),
        ("{cassandra: {disk: 2000}}", "Write it like `disk: 1746GB`"),
        ("{cassandra: {replication: 2}}", "which needs 3 replicas, and production has 2"),
    ],
)
def test_a_wrong_deployment_is_refused(deployment, told, tmp_path):
    with pytest.raises(BadInput) as refusal:
        users(tmp_path, level="THREE", deployment=deployment)
    assert told in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (("--target", "cassandra", "--nodes", 1), "needs 2 replicas, and a run on 1 node has 1"),
        (("--target", "cassandra://127.0.0.1:1?replication=1"), "the target's URL gives 1"),
        (("--target", "cassandra", "--nodes", 250), "start fewer, as with --nodes 1"),
        (("--target", "cassandra", "--nodes", 0), "--nodes: 0 is not a whole number"),
        (("--nodes", 3), "--nodes is for a Cassandra that is started for you"),
    ],
)
def test_nothing_starts_that_cannot_run(options, told, tmp_path):
    (tmp_path / "study.yaml").write_text(USERS.format(reads=1, writes=1, level="TWO", deployment="{}"))
    assert told in command("compare", "study.yaml", *options, cwd=tmp_path, code=2).stderr
    assert not list(tmp_path.glob("results/*"))


def test_hotels_keeps_a_table_for_each_query():
    verdict = harness.explain("hotels", target="cassandra").verdict
    assert verdict.ranking[0] == "denormalized"
    assert {"indexed", "normalized"} <= set(verdict.beaten)


@pytest.mark.parametrize(("nodes", "replication"), [(4, 3), (5, 3), (12, 3), (40, 3), (12, 5), (6, 1)])
def test_token_ranges_are_those_of_a_walk_round_a_ring(nodes, replication):
    def requests(seed):
        ring = random.Random(seed).sample(list(range(nodes)) * 16, nodes * 16)
        count, common = 0, set()
        for start in range(len(ring)):
            replicas = set(list(dict.fromkeys(ring[start:] + ring[:start]))[:replication])
            common &= replicas
            if len(common) <= replication // 2:
                count, common = count + 1, replicas
        return count

    walked = sum(map(requests, range(5))) / 5
    assert token_ranges(nodes, replication, 16) == pytest.approx(walked, rel=0.2)
