"""When the bytes that a run took on disk say something of production's."""

import numpy as np
import pytest

import harness
from harness.backends.registry import backend_named
from harness.data import Dataset
from harness.estimate.estimator import RUN
from harness.forecast.projection import with_servers
from harness.forecast.size_errors import size_error
from harness.forecast.sizing import Sizings
from harness.plan.planner import plan_layout
from harness.study import load_study
from tests.command import CASES
from tests.plan.random_studies import source


@pytest.mark.parametrize("dumps", [1, 8])
def test_the_few_large_values_that_a_run_drew_do_not_set_the_nodes(dumps):
    result = harness.explain(CASES / "cassandra" / "rare-dumps.yaml", target="cassandra")
    design = result.layouts["together"].design
    loaded = {"events": 0.7 * (4000 * 116 + dumps * 512_000)}
    cluster = with_servers(design.cluster, {}, loaded, design.tariff, design.prices)
    assert cluster.deployment.nodes == 13


@pytest.mark.parametrize(
    ("each", "note", "collection"),
    [
        ({"p50": 1, "p99": 3, "max": 90}, {"text": 50}, {"of": "part", "partition": "box"}),
        ({"p50": 1, "p95": 3, "max": 60}, {"text": 50}, {"of": "box", "with": "parts"}),
        (2, {"text": 3000, "optional": 0.9}, {"of": "box", "with": "parts"}),
    ],
)
def test_the_standard_error_is_the_spread_of_generated_tables(each, note, collection):
    document = {
        "entities": {
            "box": {"count": 40, "fields": {"name": "word"}},
            "part": {"refs": {"box": {"each": each}}, "fields": {"note": note}},
        },
        "patterns": {"get": {"rate": 1, "read": "box"}},
        "layouts": {"only": {"boxes": {"of": "box"}, "weighed": collection}},
    }
    study, backend = load_study(source(document)), backend_named("cassandra")
    plan = plan_layout(study, study.layouts["only"], backend.rules())
    weighed, model = plan.collections["weighed"], backend.cost_model(plan)

    def stored(dataset):
        rows = dataset.rows(weighed, 0, dataset.count(weighed.entity))
        return sum(model.weigh(weighed, row).stored for row in rows)

    sizes = [stored(Dataset(study, seed)) for seed in range(60)]
    modelled = size_error([weighed], Sizings(plan, model).at(RUN))
    assert modelled == pytest.approx(np.std(sizes) / np.mean(sizes), rel=0.3)
