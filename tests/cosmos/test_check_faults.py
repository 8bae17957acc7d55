"""The check, through the real command, on a target that loses answers or serves stale ones."""

import json

import pytest

from tests.command import harness, result_in
from tests.cosmos.standin import DROPPED, LaggingReplica, refusal, standing_in

SHOP = """
question: Should a shop's offers live inside it?
entities:
  shop:
    count: 40
    fields: {name: word, city: city, visits: {between: 0..9}}
  offer:
    refs:
      shop: {as: offers, each: 1..2}
    fields: {label: word, sold: {between: 0..9}}
patterns:
  get_shop: {rate: 100, read: shop, with: [offers]}
  add_shop: {rate: 1, create: shop, with: [offers]}
  visit: {rate: 1, update: shop, set: [{visits: {add: 1}}]}
  restock: {rate: 1, update: shop, set: [{visits: {add: 1}}, offers]}
  relocate: {rate: 1, update: shop, set: [city]}
layouts:
  rewritten:
    shops: {of: shop, partition: id, with: [offers], write: replace}
  colocated:
    shops: {of: shop, partition: id}
    offers: {of: offer, partition: shop.id, in: shops}
"""
COPIES = """
question: Should a player be copied?
entities:
  player:
    count: 1000
    fields: {name: word, score: {between: 0..9}}
patterns:
  get: {rate: 100, read: player}
  score: {rate: 1, update: player, set: [{score: {add: 1}}]}
layouts:
  patched:
    players: {of: player, partition: id}
  rewritten:
    players: {of: player, partition: id, write: replace}
"""
PRICES = """
question: Should a sale keep the price that it was made at?
entities:
  product:
    count: 20
    fields: {price: {between: 1..1000000}}
  sale:
    count: 20
    refs: {product: {as: sales}}
    fields: {paid: {snapshot: product.price}}
patterns:
  get_sale: {rate: 10, read: sale}
  reprice: {rate: 1, update: product, set: [price]}
  sell: {rate: 1, create: sale}
layouts:
  apart:
    products: {of: product, partition: id}
    sales: {of: sale, partition: id}
"""
BY_HAND = """
from harness.plan.handwritten import handwritten

@handwritten(layout="patched", pattern="get")
def get(containers, operation):
    item = containers["players"].read_item(operation.given["id"], operation.given["id"])
    return [{name: item[name] for name in ("id", "name", "score")}]
"""


def compare(folder, study, url, *more, code=0):
    (folder / "study.yaml").write_text(study)
    arguments = "--target", url, "--out", "out", "--duration", 1, "--rate", 50, *more
    harness("compare", "study.yaml", *arguments, cwd=folder, code=code)
    return result_in(folder / "out")


def kind_of(request):
    if request.is_batch:
        return "batch of " + " and ".join(
            sorted({each["operationType"] for each in json.loads(request.body)})
        )
    return {"POST": "upsert", "PUT": "replace", "PATCH": "increment", "DELETE": "delete"}[request.method]


class FailingOnce:
    """Fails the check's first write of each kind. The check begins with the first read of an item."""

    def __init__(self, applied, answer):
        self.struck = set()
        self._applied, self._answer = applied, answer
        self._checking = False

    def __call__(self, request, forward):
        self._checking |= request.on_items and not request.writes_items
        if not (self._checking and request.writes_items) or kind_of(request) in self.struck:
            return forward(request)
        self.struck.add(kind_of(request))
        if self._applied:
            forward(request)
        return self._answer


@pytest.mark.parametrize("answer", [refusal(408, "Timed out."), DROPPED], ids=["408", "dropped"])
@pytest.mark.parametrize("applied", [True, False], ids=["applied", "not applied"])
def test_one_failed_write_of_any_kind_is_made_exactly_once(tmp_path, applied, answer):
    failing = FailingOnce(applied, answer)
    with standing_in(failing) as target:
        result = compare(tmp_path, SHOP, target.url)
    assert {"upsert", "replace", "increment", "batch of Upsert"} < failing.struck
    assert any(kind.startswith("batch") and "Patch" in kind for kind in failing.struck)
    assert [layout["check"]["mismatches"] for layout in result["layouts"].values()] == [0, 0]
    assert result["verdict"]["disqualified"] == {}


def test_an_increment_that_lands_after_its_repeat_disqualifies_no_layout(tmp_path):
    increments = []

    def hold_back_the_first(request, forward):
        if request.method == "PATCH":
            increments.append(request)
            if len(increments) == 1:
                return refusal(408, "Timed out.")
            if len(increments) == 2:
                forward(increments[0])
        return forward(request)

    with standing_in(hold_back_the_first) as target:
        result = compare(tmp_path, COPIES, target.url, code=3)
    assert (result["verdict"]["winner"], result["verdict"]["disqualified"]) == (None, {})
    assert "may have been applied late" in result["verdict"]["reason"]


def test_a_timeout_in_a_hand_written_read_is_no_wrong_answer(tmp_path):
    (tmp_path / "own.py").write_text(BY_HAND)
    struck = []

    def time_out_once(request, forward):
        if request.on_items and request.method == "GET" and "patched" in request.url and len(struck) < 3:
            struck.append(request)  # The SDK tries again by itself, so one is not enough.
            return refusal(408, "Timed out.")
        return forward(request)

    with standing_in(time_out_once) as target:
        result = compare(tmp_path, COPIES, target.url, "--python", "own.py")
    assert len(struck) == 3
    assert result["verdict"]["disqualified"] == {}


def test_stale_reads_on_an_eventual_account_are_no_wrong_answers(tmp_path):
    replica = LaggingReplica(0.1)
    with standing_in(replica, consistency="Eventual") as target:
        result = compare(tmp_path, SHOP.replace("count: 40", "count: 400"), target.url)
    assert replica.stale_answers > 0
    assert [layout["check"]["mismatches"] for layout in result["layouts"].values()] == [0, 0]
    assert result["verdict"]["disqualified"] == {}


def test_a_write_of_the_check_copies_nothing_stale(tmp_path):
    with standing_in(LaggingReplica(1.5), consistency="Eventual") as target:
        result = compare(tmp_path, PRICES, target.url)
    assert result["layouts"]["apart"]["check"]["mismatches"] == 0


def test_a_replica_that_lags_for_longer_leaves_no_winner(tmp_path):
    def lag_under_one_layout(request, forward):
        return (200, {}, b"") if request.method == "PATCH" else forward(request)  # No read ever shows it.

    with standing_in(lag_under_one_layout, consistency="Eventual") as target:
        result = compare(tmp_path, COPIES, target.url, code=3)
    assert (result["verdict"]["winner"], result["verdict"]["disqualified"]) == (None, {})
    assert "Raise the account's default consistency to Session" in result["verdict"]["reason"]
