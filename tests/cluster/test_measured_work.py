"""The verdict on made-up CPU times, whose truth is known."""

import numpy as np
import pytest

from harness.backends.cluster import TableEvidence
from harness.run.measurement import ServerMeasurement
from tests.verdict import made

ROUNDS = 20


def judged(seed=0, slowness=1.0, jitter=0.1, tables=None, **work):
    """Each layout has `embedded`'s design, and takes that many times its modelled CPU time."""
    draw, design = np.random.default_rng(seed), made.designs("cassandra")["embedded"]
    drift = slowness * np.linspace(1.3, 0.7, ROUNDS)

    def rounds(ms):
        return (ms * drift * draw.lognormal(0, jitter, ROUNDS)).tolist()

    layouts = {
        name: made.layout(
            server_cpu_ms={
                p: rounds(factor * each.run.charge) for p, each in design.cluster.patterns.items()
            },
            tables=tables or {},
        )
        for name, factor in work.items()
    }
    servers = ServerMeasurement(slowness={name: rounds(1) for name in made.RATES})
    return made.result(
        made.CASSANDRA, goal="cost", using=dict.fromkeys(work, design), servers=servers, **layouts
    )


def kinds(result):
    return {warning.kind for warning in result.warnings}


def test_twins_tie_and_30_percent_more_work_is_found():
    verdicts = [judged(seed, one=1, two=1, more=1.3).verdict for seed in range(20)]
    assert sum(set(each.tied) == {"one", "two"} for each in verdicts) >= 19
    assert sum(each.beaten == ["more"] for each in verdicts) >= 18


def test_cold_nodes_raise_the_measured_time_and_not_the_projection():
    warm, cold = (judged(slowness=each, one=1, two=1) for each in (1, 3))
    assert cold.layouts["one"].mix.server_cpu_ms == pytest.approx(3 * warm.layouts["one"].mix.server_cpu_ms)
    assert cold.layouts["one"].mix.projected_cpu_ms == pytest.approx(warm.layouts["one"].mix.projected_cpu_ms)
    assert kinds(cold) - kinds(warm) == {"cold_servers"}


def test_measured_work_sets_the_nodes_and_a_model_that_is_off_is_named():
    result = judged(jitter=0, one=1, heavy=60)
    one, heavy = (layout.deployment for layout in result.layouts.values())
    assert (one.nodes, heavy.cluster.set_by) == (3, "CPU")
    assert heavy.nodes == int(np.ceil(heavy.cluster.cores / (8 * 0.33))) > 5
    assert result.verdict.winner == "one" and "model_differs" in kinds(result)


def test_the_bytes_that_a_run_took_on_disk_scale_productions():
    modelled = made.designs("cassandra")["embedded"].cluster.tables["customers"].disk
    tables = {"customers": TableEvidence(loaded_bytes=modelled.run_bytes / 2)}
    cluster = judged(tables=tables, one=1, two=1).layouts["one"].deployment.cluster
    assert cluster.disk_bytes == pytest.approx(3 * modelled.bytes / 2)
