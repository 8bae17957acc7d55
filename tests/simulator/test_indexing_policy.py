"""A layout's indexing policy, from the study to the container, the plan and the charge."""

import json

import pytest
from azure.cosmos import PartitionKey
from azure.cosmos.exceptions import CosmosResourceExistsError
from pytest import approx

import harness
from harness.errors import BadInput
from tests.estimate.support import explained, forecast

STUDY = """
entities:
  shop: {count: 4, production: 4, fields: {name: company}}
  sale:
    refs: {shop: {each: 200}}
    fields:
      code: {faker: uuid4, unique: true}
      status: {one_of: [open, paid]}
      total: {between: 1..100000}
      note: word
      tags: {list: word, size: 2}
patterns:
  largest: {rate: 10, read: sale, by: [shop, status], order: -total, limit: 50}
  by_code: {rate: 10, read: sale, by: [shop, code]}
  sell: {rate: 10, create: sale}
layouts:
  plain: {shops: {of: shop}, sales: {of: sale, partition: shop}}
"""
POLICIES = {
    "lean": "exclude: [note]",
    "scanning": "exclude: [code, total]",
    "composite": "composite: [status, -total]",
    "unique": "unique: [code]",
}


def study(**policies):
    row = "  {}: {{shops: {{of: shop}}, sales: {{of: sale, partition: shop, {}}}}}\n"
    return STUDY + "".join(row.format(*each) for each in policies.items())


def sales(result, layout):
    return json.loads(result.layouts[layout].design.ddl)[0]["containers"][1]


def test_the_policy_reaches_the_container_and_the_charges(tmp_path):
    result = explained(study(**POLICIES), tmp_path, "cosmos")
    assert sales(result, "lean")["indexingPolicy"]["excludedPaths"] == [{"path": "/note/?"}]
    assert sales(result, "unique")["uniqueKeyPolicy"] == {"uniqueKeys": [{"paths": ["/code"]}]}
    assert len(sales(result, "composite")["indexingPolicy"]["compositeIndexes"]) == 1

    def more(layout, pattern):
        return (
            forecast(result, layout).patterns[pattern].charge
            - forecast(result, "plain").patterns[pattern].charge
        )

    term = 4 / 21
    assert more("lean", "sell") == approx(-2 * term)  # the path, and its value
    assert more("unique", "sell") == approx(term)
    assert more("scanning", "by_code") == approx(199 * 0.014, rel=0.1)  # It loads all of the shop's sales.
    assert more("composite", "largest") == approx(-50 * 0.0147)


def test_a_run_gets_right_answers_and_the_modelled_charges(tmp_path):
    (tmp_path / "study.yaml").write_text(study(**POLICIES))
    result = harness.compare(tmp_path / "study.yaml", duration=2, rate=60, out=tmp_path / "out")
    assert not result.verdict.disqualified
    for name, layout in result.layouts.items():
        assert layout.check.cases and not layout.check.mismatches
        for pattern, figures in layout.patterns.items():
            assert figures.charge_per_op == approx(figures.modelled_charge_per_op, rel=0.1), (name, pattern)


def test_the_simulator_holds_a_unique_key_within_a_partition(database):
    policy = {"uniqueKeys": [{"paths": ["/email"]}]}
    users = database.create_container("users", PartitionKey("/team"), unique_key_policy=policy)
    for id, team, more in [("1", "a", {"email": "x"}), ("2", "b", {"email": "x"}), ("3", "a", {})]:
        users.create_item({"id": id, "team": team, **more})
    users.upsert_item({"id": "1", "team": "a", "email": "x", "age": 3})
    for duplicate in ({"email": "x"}, {"email": None}):
        with pytest.raises(CosmosResourceExistsError, match="Unique index"):
            users.create_item({"id": "4", "team": "a", **duplicate})


def test_cassandra_skips_a_layout_with_a_unique_key(tmp_path):
    text = study(unique="unique: [code], scan: true").replace(
        "partition: shop}", "partition: shop, scan: true}"
    )
    assert "unique key" in explained(text, tmp_path).skipped["unique"]


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ("exclude: [shop]", "`shop` is the id or in the partition key"),
        ("exclude: [nope]", "nope"),
        ("exclude: [shop.name]", "does not store `shop.name`"),
        ("exclude: [note], index: [note]", "in both `index` and `exclude`"),
        ("composite: [[total]]", "2 to 8 paths, and this has 1"),
        ("composite: [total, tags]", "`tags` holds several values"),
        ("unique: [status]", "may agree in `status`"),
    ],
)
def test_a_bad_policy_is_refused_at_its_line(tmp_path, policy, said):
    with pytest.raises(BadInput, match=f"study.yaml:18: .*{said}"):
        explained(study(bad=policy), tmp_path, "cosmos")
