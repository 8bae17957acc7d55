"""A run that looks at its verdict before the end, and stops if that is known."""

from dataclasses import replace

import numpy as np
import pytest

import harness
from harness.analysis.design import design_of
from harness.analysis.stopping import is_settled
from harness.backends.registry import backend_named
from harness.forecast.prices import Prices
from harness.plan.planner import plan_layout
from harness.run.measurement import ServerMeasurement
from harness.run.mix import Counts, run_parts
from harness.study import load_study
from tests.command import CASES
from tests.verdict import made

PARTS = run_parts(Counts(get_customer=7200, create_customer=240, update_customer=560), "ab", 8, may_stop=True)


def noisy_run(seed, slower):
    """Each turn's speed is off by 15%, and the machine drifts. Returns the last verdict, and the looks."""
    random = np.random.default_rng(seed)
    times = {name: {pattern: [] for pattern in made.RATES} for name in ("embedded", "referenced")}
    drift = 1
    for looks, part in enumerate(PARTS, 1):
        for _ in part.orders:
            drift *= random.lognormal(0, 0.04)
            for rounds, factor in zip(times.values(), (1, slower), strict=True):
                us = 700 * factor * drift * random.lognormal(0, 0.15)
                for pattern, count in zip(rounds.values(), (100, 4, 4), strict=True):
                    pattern.append(us * random.lognormal(0, 0.3, count))
        layouts = {
            name: made.layout().model_copy(
                update={"patterns": {p: made.pattern(made.RATES[p], each) for p, each in rounds.items()}}
            )
            for name, rounds in times.items()
        }
        result, measurement = made.look(made.CASSANDRA, **layouts)
        if is_settled(result, measurement):
            return result.verdict, looks
    return result.verdict, len(PARTS)


def test_twins_get_a_false_winner_in_under_1_of_20_runs_despite_the_looks():
    assert sum(noisy_run(seed, 1)[0].winner is not None for seed in range(41)) <= 2


def test_a_wide_gap_stops_the_run_at_the_first_look_and_a_narrow_one_does_not():
    assert {(verdict.winner, looks) for verdict, looks in (noisy_run(s, 2) for s in range(5))} == {
        ("embedded", 1)
    }
    assert all(noisy_run(seed, 1.06)[1] == len(PARTS) for seed in range(3))


def as_modelled(name, times=1, **changes):
    """A layout whose charges on Cosmos DB are that many times the model's."""
    patterns = made.designs("cosmos")[name].forecast.patterns
    return made.layout(charge=[times * patterns[each].run.charge for each in made.RATES], **changes)


def settled(target, thresholds="", **changes):
    text = f"{made.SOURCE.text}\nthresholds: {{{thresholds}}}" if thresholds else made.SOURCE.text
    embedded = as_modelled("embedded", each=100, **changes)
    referenced = as_modelled("referenced", ms=3, each=100)
    return is_settled(*made.look(target, text=text, embedded=embedded, referenced=referenced))


def test_a_threshold_on_what_is_rare_or_near_gets_the_whole_run():
    assert settled(made.CASSANDRA) and settled(made.SIMULATOR, "charge: 100")
    assert not settled(made.CASSANDRA, "p99_ms: 100")
    assert not settled(made.SIMULATOR, "error_rate: 0.01")
    assert not settled(made.SIMULATOR, "charge: 9.3")


def test_a_saturated_generator_or_a_failure_keeps_the_run_going():
    assert not settled(made.CASSANDRA, busiest=0.95)
    failing = as_modelled("embedded", each=100)
    failing.patterns["get_customer"].errors["timeout"] = 1
    assert not is_settled(*made.look(made.SIMULATOR, embedded=failing, referenced=as_modelled("referenced")))


def test_a_bill_that_is_still_uncertain_keeps_the_run_going():
    uneven = as_modelled("referenced")
    rounds = uneven.patterns["get_customer"].rounds
    rounds[:] = [each._replace(charge=each.charge * (0.7, 1.3)[n % 2]) for n, each in enumerate(rounds)]
    result, measurement = made.look(made.SIMULATOR, embedded=as_modelled("embedded"), referenced=uneven)
    assert result.verdict.comparison("referenced", "embedded").charge.low > 2
    assert not is_settled(result, measurement)


@pytest.mark.parametrize(("times", "stops"), [(0.85, False), (0.95, True), (1.15, False)])
def test_a_bill_that_is_far_from_the_model_s_keeps_the_run_going(times, stops):
    layouts = {"embedded": as_modelled("embedded", times), "referenced": as_modelled("referenced")}
    assert is_settled(*made.look(made.SIMULATOR, **layouts)) == stops


@pytest.mark.parametrize(("times", "stops"), [(1, True), (1.09, False)])
def test_a_gap_must_also_hold_with_the_model_s_charges(times, stops):
    twins = dict.fromkeys(("one", "other"), made.designs("cosmos")["referenced"])
    layouts = {"one": as_modelled("referenced"), "other": as_modelled("referenced", times)}
    assert is_settled(*made.look(made.SIMULATOR, using=twins, **layouts)) == stops


@pytest.mark.parametrize(("limit", "stops"), [(17.5, False), (67, True)])
def test_a_threshold_on_a_rare_pattern_waits_for_that_pattern_s_own_interval(limit, stops):
    uneven = as_modelled("embedded")
    rounds = uneven.patterns["create_customer"].rounds
    rounds[:] = [each._replace(charge=each.charge * (0.6, 1.4)[n % 2]) for n, each in enumerate(rounds)]
    text = made.SOURCE.text.replace("rate: 30\n", f"rate: 30\n    thresholds: {{charge: {limit}}}\n")
    looked = made.look(made.SIMULATOR, text=text, embedded=uneven, referenced=as_modelled("referenced"))
    assert is_settled(*looked) == stops


def on_nodes(text=made.SOURCE.text, get_rate=900, **work):
    """Each layout takes that many times the modelled CPU time, and the second 4% more or less by turns."""
    study = load_study(replace(made.SOURCE, overrides={"get_customer.rate": str(get_rate)}))
    backend = backend_named("cassandra")
    design = design_of(
        plan_layout(study, study.layouts["embedded"], backend.rules(frozenset())), backend, Prices()
    )
    layouts = {
        name: made.layout(
            server_cpu_ms={
                pattern: [factor * each.run.charge * (1 + 0.04 * place * (-1) ** n) for n in range(10)]
                for pattern, each in design.cluster.patterns.items()
            }
        )
        for place, (name, factor) in enumerate(work.items())
    }
    servers = ServerMeasurement(slowness={name: [1] * 10 for name in made.RATES})
    using = dict.fromkeys(work, design)
    return made.look(made.CASSANDRA, text=text, goal="cost", using=using, servers=servers, **layouts)


def test_a_whole_node_more_does_not_settle_a_gap_in_work_that_is_still_in_doubt():
    needed = on_nodes(get_rate=100_000, one=1)[0].layouts["one"].design.cluster.nodes.needed
    fills_four = round(100_000 * 3.9 / needed)
    result, measurement = on_nodes(get_rate=fills_four, one=1, more=1.06)
    assert [each.deployment.nodes for each in result.layouts.values()] == [4, 5]
    assert not is_settled(result, measurement)
    assert is_settled(*on_nodes(get_rate=fills_four, one=1, more=1.2))


def test_a_threshold_on_the_bill_of_whole_nodes_gets_all_the_rounds_of_cpu_time():
    assert is_settled(*on_nodes(one=1, more=2))
    assert not is_settled(*on_nodes(f"{made.SOURCE.text}\nthresholds: {{monthly_cost: 1e6}}", one=1, more=2))


@pytest.mark.parametrize(("duration", "stops"), [(None, True), (0.5, False)])
def test_a_real_run_stops_unless_it_is_given_a_duration(duration, stops, cosmos_url, tmp_path):
    options = {"scale": 0.1, "rate": 1000, "layouts": "embedded,referenced", "duration": duration}
    result = harness.compare("customers", target=cosmos_url, out=tmp_path, **options)
    settings = result.settings
    assert result.verdict.winner == "embedded"
    assert settings.settled == stops == (settings.rounds < settings.planned_rounds)
    assert ("stopped once the verdict was known" in (tmp_path / "report.html").read_text()) == stops


def test_a_run_goes_on_until_it_has_priced_the_rare_pattern_that_decides(cosmos_url, tmp_path):
    result = harness.compare(CASES / "runs" / "rare-and-dear.yaml", target=cosmos_url, out=tmp_path)
    assert result.verdict.winner == "joined"
    assert result.verdict.comparison("copied", "joined").cost.ratio == pytest.approx(1.55, rel=0.15)


def test_a_short_run_that_may_have_met_no_long_list_does_not_go_by_its_luck(cosmos_url, tmp_path):
    study = CASES / "runs" / "rare-and-long.yaml"
    result = harness.compare(study, target=cosmos_url, out=tmp_path, rate=1200, duration=0.5, seed=3)
    assert result.verdict.ranking == ["split", "whole"]
    assert "undersampled" in {each.kind for each in result.warnings}
    assert result.layouts["whole"].design.forecast.charge_per_s == pytest.approx(8530, rel=0.1)


def test_a_run_that_may_have_met_no_large_row_neither_stops_nor_goes_by_its_luck(cosmos_url, tmp_path):
    study = CASES / "runs" / "rare-and-large.yaml"
    result = harness.compare(study, target=cosmos_url, out=tmp_path, rate=1200)
    assert not result.settings.settled and result.verdict.ranking == ["split", "whole"]
    assert "undersampled" in {each.kind for each in result.warnings}
    assert result.layouts["whole"].patterns["show"].projected_charge_per_op == pytest.approx(1.58, rel=0.1)
