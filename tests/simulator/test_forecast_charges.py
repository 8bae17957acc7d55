"""The forecast of a query, against what the simulator charges for the same items."""

import pytest
from azure.cosmos import PartitionKey
from pytest import approx

from harness.backends.cosmos import unbacked
from harness.backends.cosmos.schema import CosmosSchema
from harness.backends.registry import backend_named
from harness.data import Dataset
from harness.estimate.estimator import RUN, TODAY
from harness.forecast.operations import step_loads
from harness.forecast.prices import Prices
from harness.forecast.sizing import Sizings
from tests.forecast.support import plan_of
from tests.simulator.support import cost, query

PARTITIONS = 4  # of the simulator
STUDY = """
entities:
  post: {count: 2, production: 1000, fields: {n: {count: likes}}}
  like:
    refs: {post: {each: {run: 100, production: 1000000}}}
    fields: {score: {between: 1..1000000}, code: {between: 1..1000000}}
patterns:
  best: {rate: 1, read: like, by: [], order: -score, limit: 10}
  find: {rate: 1, read: like, by: [post.id, code]}
  page: {rate: 1, read: post, fields: [n]}
  edit: {rate: 1, update: like, by: [id, post.id], set: [score]}
layouts:
  only: {posts: {of: post}, likes: {of: like, partition: post, index: []}}
"""


@pytest.fixture
def plan():
    return plan_of(STUDY, "only", "cosmos")


def work_of(plan, pattern, moment=RUN, **charges):
    model = backend_named("cosmos").cost_model(plan, Prices(cosmos={"charges": charges}))
    loads = step_loads(plan.plans[pattern], plan, Sizings(plan, model).at(moment))
    return [load.work for load in loads if load.table == "likes"][-1]


def loaded(database, plan):
    schema, likes = CosmosSchema(plan, None), plan.collections["likes"]
    [definition] = [each for found in schema.databases().values() for each in found if each["id"] == "likes"]
    [path] = definition["partitionKey"]["paths"]
    container = database.create_container("likes", PartitionKey(path), definition["indexingPolicy"])
    items = [schema.sample(likes, row) for row in Dataset(plan.study, 0).rows(likes, 0, 200)]
    for key in {item[path[1:]] for item in items}:
        container.execute_item_batch([("create", (item,)) for item in items if item[path[1:]] == key], key)
    return container, key


def in_partition(container, text, key, **values):
    parameters = [{"name": f"@{name}", "value": value} for name, value in (values | {"key": key}).items()]
    return list(container.query_items(text, parameters=parameters, partition_key=key))


def text_of(plan, pattern):
    [step] = [each for each in plan.plans[pattern].queries if each.table == "likes"]
    return CosmosSchema(plan, None).select(step)[0]


def test_the_first_few_of_an_order_are_paid_for_in_every_partition(simulator, database):
    # Twenty keys, so that each physical partition has some.
    plan = plan_of(
        STUDY.replace("count: 2,", "count: 20,").replace("run: 100,", "run: 10,"), "only", "cosmos"
    )
    container, _ = loaded(database, plan)
    work = work_of(plan, "best")
    _, charged = cost(simulator, lambda: query(container, text_of(plan, "best")))
    assert charged == approx(work.charge + (PARTITIONS - 1) * work.visit, rel=0.01)
    assert work.visit == approx(work.charge)


def test_a_filter_on_an_unindexed_path_pays_for_its_scan(simulator, database, plan):
    with_index = work_of(plan, "find")
    plan = plan_of(STUDY.replace("index: []", "index: [], exclude: [code]"), "only", "cosmos")
    container, key = loaded(database, plan)
    work = work_of(plan, "find")
    _, miss = cost(simulator, lambda: in_partition(container, text_of(plan, "find"), key, p0=-1))
    assert miss == approx(work.charge, rel=0.02) and work.charge > with_index.charge + 1


def test_a_count_is_backed_while_it_is_small(simulator, database, plan):
    container, key = loaded(database, plan)
    small, large = work_of(plan, "page"), work_of(plan, "page", TODAY)
    _, charged = cost(simulator, lambda: in_partition(container, text_of(plan, "page"), key))
    assert charged == approx(small.charge, abs=0.01) and not small.unbacked
    assert large.unbacked == {unbacked.LARGE_COUNT: approx(1 - small.charge / large.charge, abs=0.001)}
    assert large.charge > 7 * small.charge


def test_a_term_that_was_measured_is_backed(plan):
    assert work_of(plan, "edit").unbacked[unbacked.PATCH] == 1
    measured = {"patch_operation": 0.5, "patch_read_factor": 1, "batch_factor": 0.98}
    work = work_of(plan, "edit", **measured)
    assert not any(work.unbacked.values()) and work.charge == approx(work_of(plan, "edit").charge + 1.1)
    ranges = backend_named("cosmos").cost_model(plan, Prices(cosmos={"charges": measured})).term_ranges
    assert unbacked.PATCH not in ranges and ranges[unbacked.BATCH] == (0.98, 1)
