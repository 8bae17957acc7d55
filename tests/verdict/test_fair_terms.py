"""What a verdict must say, or must not, for its figures to be taken rightly."""

import pytest

import harness

ORDERS = """
entities:
  customer: {count: 200, production: 1_000_000, fields: {name: name}}
  order:
    refs: {customer: {each: {run: 1..10, production: 1..400}}}
    fields: {placed: {between: 2020-01-01T00:00:00..2026-01-01T00:00:00}, body: {text: 2KB}}
patterns:
  history: {rate: 100, read: order, by: customer}
  place: {rate: 1, create: order}
layouts:
  keeps: {customers: {of: customer}, orders: {of: order, partition: customer, order: -placed KEEPS}}
  forgets: {customers: {of: customer}, orders: {of: order, partition: customer, order: -placed, ttl: 1d}}
"""
JOBS = """
entities: {job: {count: 500, production: 100_000, fields: {status: {one_of: [open, held, done]}}}}
patterns:
  first: {rate: 1800, read: job, by: [], where: {status: open}, limit: 5}
  second: {rate: 1800, read: job, by: [], where: {status: STATUS}, limit: 5}
layouts: {by_status: {jobs: {of: job, partition: status}}}
"""
OFFERS = """
entities:
  product: {count: 100, production: 100_000, fields: {price: {between: 1..99}}}
  offer: {refs: {product: {each: 1..5}}, fields: {note: {text: 50}, bids: {between: 1.00..9.00}}}
patterns:
  show: {rate: 2000, read: offer, fields: [note, product.price]}
  reprice: {rate: 5, update: product, set: price}
layouts:
  apart: {products: {of: product}, offers: {of: offer}}
  copied: {products: {of: product}, offers: {of: offer, fields: ["*", product.price], index: [product.id]}}
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "study.yaml").write_text(text)
        return tmp_path / "study.yaml"

    return save


@pytest.mark.parametrize(("keeps", "is_said"), [("", True), (", ttl: 90d", True), (", ttl: 1d", False)])
def test_a_layout_that_is_cheaper_for_forgetting_is_said_to_be(keeps, is_said, saved):
    reason = harness.explain(saved(ORDERS.replace(" KEEPS", keeps))).verdict.reason
    assert ("each `order` expires after 1 day, sooner than under keeps" in reason) is is_said


@pytest.mark.parametrize(("status", "reads"), [("open", 3600), ("held", 1800)])
@pytest.mark.parametrize("target", ["cosmos", "cassandra"])
def test_reads_of_different_constants_make_different_partitions_busy(target, status, reads, saved):
    """On Cosmos DB a read is 3 RU, so one partition serves 1,800 a second, and not 3,600."""
    explained = harness.explain(saved(JOBS.replace("STATUS", status)), target=target)
    table = explained.layouts["by_status"].design.judged.tables["jobs"]
    assert table.hottest_requests_per_s == pytest.approx(reads)
    if target == "cosmos":
        assert bool(explained.verdict.disqualified) is (status == "open")


def test_a_copy_that_a_race_can_leave_stale_is_named(saved):
    [warning] = (each for each in harness.explain(saved(OFFERS)).warnings if each.kind == "stale_copies")
    assert warning.layouts == ["copied"] and "reprice" in warning.message


def test_a_range_delete_beside_conditions_is_named(saved):
    patterns = """patterns:
  bid: {rate: 5, update: offer, by: [id, product], set: {bids: {add: 1}}}
  withdraw: {rate: 1, delete: product}
layouts: {plain: {products: {of: product}, offers: {of: offer, partition: product}}}
"""
    warnings = harness.explain(
        saved(OFFERS.partition("patterns:")[0] + patterns), target="cassandra"
    ).warnings
    assert any("Ranges of `offers` are deleted by the clients' clocks" in each.message for each in warnings)


def test_guesses_are_warned_of_until_their_marks_are_gone(saved, tmp_path):
    (tmp_path / "schema.sql").write_text("CREATE TABLE note (id uuid PRIMARY KEY, body text);")
    text = harness.import_study(tmp_path / "schema.sql").text
    [warning] = (each for each in harness.explain(saved(text)).warnings if each.kind == "guesses")
    assert warning.message in harness.export(saved(text), layout="current", format="bicep").warnings
    checked = "\n".join(line.partition("# guess")[0] for line in text.split("\n"))
    assert not [each for each in harness.explain(saved(checked)).warnings if each.kind == "guesses"]


@pytest.mark.parametrize(
    "target", ["cassandra://astra?keyspace=k", "cassandra://a.cassandra.cosmos.azure.com"]
)
def test_another_service_is_not_judged_by_the_bill_of_keyspaces(target):
    verdict = harness.explain("customers", target=target).verdict
    assert verdict.winner is None and "Only `compare` can judge them" in verdict.reason
    script = harness.export("customers", layout="embedded", format="cql", target=target).text
    assert "CUSTOM_PROPERTIES" not in script and "a month" not in script


def test_integers_that_cosmos_db_would_round_are_refused_before_any_run(saved):
    study = saved(OFFERS.replace("1..99", "1..9007199254740993"))
    with pytest.raises(harness.BadInput, match="`price` of `products` holds an integer of 2\\^53"):
        harness.explain(study)
    assert harness.explain(study, target="cassandra").verdict.ranking


def test_nodes_that_are_priced_in_dollars_are_never_shown_in_euros(saved):
    names = ("million_reads", "million_writes", "read_unit_hour", "write_unit_hour", "gb_month")
    prices = f"deployment: {{currency: EUR, keyspaces: {{{', '.join(f'{name}: 1' for name in names)}}}}}"
    deployment = harness.explain(saved(prices + OFFERS), target="cassandra").layouts["apart"].deployment
    assert "at $202 a month" in deployment.assumptions[-1]
