from copy import deepcopy
from dataclasses import replace

import pytest

from harness.check import CheckResult
from harness.forecast.model import Breach, Cost, TableLoad
from harness.run.histogram import Histogram
from harness.run.measurement import LayoutMeasurement
from tests.verdict.made import AZURE, CASSANDRA, EMULATOR, SIMULATOR, SOURCE, designs, layout, result


def forecasts(kind="cosmos", growth=(), unbacked=()):
    """Designs whose charge is the same in production as in the run, but for the layouts' `growth`.

    Their bills follow from the charge alone: each has one table, with no hot key and nothing stored.
    `unbacked` names the layouts whose whole charge is for patches, and may be 0.8 to 1.25 times the model's.
    """
    made = deepcopy(designs(kind))
    for name, design in made.items():
        [(table, size), *_] = design.forecast.tables.items()
        design.forecast.tables = {
            table: size.model_copy(update={"billed_bytes": 0, "physical_partitions": 1})
        }
        for collection in design.forecast.collections.values():
            collection.table = table
        design.forecast.term_ranges = {"patch": (0.8, 1.25)}
        for pattern in design.forecast.patterns.values():
            pattern.charge = dict(growth).get(name, 1)
            pattern.run, pattern.production = (
                Cost(requests=1, charge=1),
                Cost(requests=1, charge=pattern.charge),
            )
            pattern.tables = {table: TableLoad(reads=pattern.charge)}
            pattern.terms = {"patch": 1.0} if name in unbacked else {}
            pattern.unbacked, pattern.unbacked_by = len(pattern.terms), list(pattern.terms)
    return made


def kinds(found):
    return [warning.kind for warning in found.warnings]


def failing(errors, pattern="create_customer", **options):
    made = layout(**options)
    made.patterns[pattern].errors = errors
    made.patterns[pattern].examples = dict.fromkeys(errors, "The server said no.")
    return made


def test_a_billed_target_ranks_by_the_bill_at_production_size():
    using = forecasts(growth={"embedded": 6})
    found = result(SIMULATOR, using=using, embedded=layout(charge=1), referenced=layout(ms=9, charge=2))
    assert (found.verdict.winner, found.verdict.basis, found.exit_code) == ("referenced", "cost", 0)
    assert "embedded costs 3.00x as much" in found.verdict.reason
    mix = found.layouts["embedded"].mix
    assert (mix.charge_per_op, mix.projected_charge_per_op) == (1, 6)
    assert found.verdict.disagreement is None  # the simulator's latency means nothing


def test_a_charge_that_rests_on_a_far_projection_is_flagged_once_for_all_its_layouts():
    using = forecasts(growth={"embedded": 50, "colocated": 60})
    found = result(SIMULATOR, using=using, embedded=layout(), referenced=layout(), colocated=layout())
    [far] = [warning for warning in found.warnings if warning.kind == "far_projection"]
    assert far.layouts == ["embedded", "colocated"]
    assert "get_customer" in far.message


def test_a_verdict_on_latency_names_a_pattern_that_makes_far_more_requests_in_production():
    using = forecasts("cassandra")
    using["referenced"].cluster.patterns["get_customer"].production.requests = 400
    found = result(CASSANDRA, using=using, embedded=layout(), referenced=layout())
    [far] = [warning.message for warning in found.warnings if warning.kind == "far_projection"]
    assert far.startswith("referenced: get_customer makes about 400 requests in production")


def test_self_run_cassandra_ranks_by_service_time_and_says_when_charge_disagrees():
    found = result(CASSANDRA, using=forecasts("cassandra"), embedded=layout(1, 3), referenced=layout(1.5, 1))
    assert (found.verdict.winner, found.verdict.basis) == ("embedded", "latency")
    assert "1.50x as long (1.50 to 1.50)" in found.verdict.reason
    assert "embedded needs 3.00x as many Keyspaces units as referenced" in found.verdict.disagreement
    small = next(warning.message for warning in found.warnings if warning.kind == "small_data")
    assert "in memory" in small and "on one node" in small


def test_a_measured_charge_stands_beside_the_modelled_one():
    found = result(AZURE, using=forecasts(), embedded=layout(ms=4, charge=2), referenced=layout(charge=3))
    figures = found.layouts["embedded"].patterns["get_customer"]
    assert (figures.charge_per_op, figures.modelled_charge_per_op) == (2, 1)
    assert "model_differs" in kinds(found)
    assert "embedded takes 4.00x as long as referenced" in found.verdict.disagreement


def test_a_gap_under_5_percent_is_a_tie_that_names_who_is_beaten():
    layouts = {"embedded": layout(1.04), "referenced": layout(2), "colocated": layout(1)}
    verdict = result(CASSANDRA, **layouts).verdict
    assert (verdict.winner, verdict.tied, verdict.beaten) == (None, ["colocated", "embedded"], ["referenced"])
    assert verdict.headline == "Too close to call: colocated and embedded"
    assert "The gap to embedded is under 5%." in verdict.reason


@pytest.mark.parametrize(
    ("unbacked", "charge", "winner"),
    [([], 1.1, "embedded"), (["referenced"], 1.1, None), (["referenced"], 1.4, "embedded")],
)
def test_a_winner_must_win_over_the_whole_range_of_an_unbacked_charge(unbacked, charge, winner):
    using = forecasts(unbacked=unbacked)
    found = result(SIMULATOR, using=using, embedded=layout(), referenced=layout(charge=charge))
    assert found.verdict.winner == winner
    told = [each.message for each in found.warnings if each.kind == "uncalibrated"]
    assert ["patch at 0.91x" in message for message in told] == ([] if winner else [True])  # 1 / 1.1


def test_an_unbacked_charge_that_both_pay_cancels():
    using = forecasts(unbacked=["embedded", "referenced"])
    found = result(SIMULATOR, using=using, embedded=layout(charge=5), referenced=layout(charge=5.5))
    assert found.verdict.winner == "embedded"


@pytest.mark.parametrize(
    ("fastest", "reason", "code"),
    [
        (layout(check=CheckResult(cases=300, mismatches=2)), "wrong answers in 2 of 300", 1),
        (failing({"too_large": 1}), "create_customer failed 1 of 240 times (too_large)", 3),
        (failing({"timeout": 3}), "The server said no.", 3),
        (LayoutMeasurement(failure="It could not be loaded."), "could not be loaded", 3),
    ],
)
def test_a_faulty_layout_cannot_win(fastest, reason, code):
    found = result(CASSANDRA, embedded=fastest, referenced=layout(2), colocated=layout(3))
    assert (found.verdict.winner, found.exit_code) == ("referenced", code)
    assert reason in found.verdict.disqualified["embedded"][0]


def test_a_stray_timeout_is_only_a_warning():
    found = result(CASSANDRA, embedded=failing({"timeout": 1}), referenced=layout(2))
    assert found.verdict.winner == "embedded"
    assert "errors" in kinds(found)


@pytest.mark.parametrize(
    ("when", "only_on", "winner"),
    [("now", None, "referenced"), ("later", None, "embedded"), ("now", "Amazon Keyspaces", "embedded")],
)
def test_only_a_limit_broken_now_on_this_product_disqualifies(when, only_on, winner):
    using = forecasts("cassandra")
    breach = Breach(when=when, only_on=only_on, limit="size", subject="customers", message="Too big.")
    using["embedded"].cluster.breaches = [breach]
    found = result(CASSANDRA, using=using, embedded=layout(), referenced=layout(2))
    assert found.verdict.winner == winner
    assert (found.verdict.outcome == "last standing") == (winner == "referenced")
    assert ("limit" in kinds(found)) == (only_on is None)


def dropping():
    made = layout(2)
    made.patterns["get_customer"].never_started = 1
    return made


@pytest.mark.parametrize(
    ("slow", "kind"),
    [
        (layout(2, 2, busiest=0.97), "generator_cpu"),
        (layout(2, 2, lag=Histogram.of([50_000] * 100)), "behind_schedule"),
        (dropping(), "behind_schedule"),
    ],
)
def test_a_strained_generator_names_no_winner_on_latency_but_may_on_charge(slow, kind):
    found = result(CASSANDRA, embedded=layout(), referenced=slow)
    assert (found.verdict.winner, found.verdict.outcome) == (None, "no verdict")
    assert kinds(found)[0] == kind
    assert (
        result(AZURE, using=forecasts(), embedded=layout(9, 0.5), referenced=slow).verdict.winner
        == "embedded"
    )


def test_too_few_rounds_name_no_winner():
    found = result(CASSANDRA, embedded=layout(rounds=9), referenced=layout(5, rounds=9))
    assert found.verdict.winner is None
    assert "few_rounds" in kinds(found)


def test_an_emulator_gives_no_verdict_and_no_charge():
    found = result(EMULATOR, embedded=layout(), referenced=layout(5, 5))
    assert (found.verdict.winner, found.verdict.basis) == (None, None)
    assert found.layouts["embedded"].mix.charge_per_op is None
    assert {"unknown_charge", "meaningless_latency"} <= set(kinds(found))


def test_a_layout_that_keyspaces_cannot_hold_has_no_charge():
    using = forecasts("cassandra")
    using["embedded"].forecast.unknown = "Amazon Keyspaces has no views."
    for pattern in using["embedded"].forecast.patterns.values():
        pattern.charge = None
    found = result(CASSANDRA, using=using, embedded=layout(), referenced=layout(2))
    assert found.verdict.winner == "embedded"
    assert found.layouts["embedded"].mix.charge_per_op is None
    assert found.layouts["referenced"].mix.charge_per_op == 1


def test_a_charge_in_other_units_is_not_set_beside_the_model():
    target = replace(CASSANDRA, charge="measured", unit="RU", bills_by_request=True)
    found = result(target, embedded=layout(), referenced=layout(charge=2))
    assert found.verdict.winner == "embedded"
    assert found.layouts["embedded"].mix.modelled_charge_per_op is None


def test_an_aborted_run_has_no_winner_and_exits_with_3():
    found = result(CASSANDRA, aborted="Interrupted.", embedded=layout(), referenced=layout(2))
    assert (found.verdict.winner, found.exit_code) == (None, 3)


def test_one_layout_alone_is_no_winner():
    found = result(CASSANDRA, embedded=layout())
    assert (found.verdict.winner, found.exit_code) == (None, 0)


def test_what_gets_worse_under_the_winner():
    winner = layout(charge=(1, 4, 1), drift=CheckResult(cases=10, mismatches=1))
    found = result(SIMULATOR, using=forecasts(), embedded=layout(charge=2), referenced=winner)
    worse = " ".join(found.verdict.tradeoffs)
    assert (found.verdict.winner, found.exit_code) == ("referenced", 0)
    assert "create_customer costs 2.00x as much as under embedded" in worse
    assert "create_customer and update_customer are atomic under embedded" in worse
    assert "It stores" in worse and "drifted" in worse
    assert "get_customer" not in worse


def test_the_mix_is_weighted_by_rate_and_has_no_percentile_from_too_few_samples():
    figures = result(CASSANDRA, embedded=layout(ms=(1, 50, 50), charge=(1, 11, 1), each=5)).layouts[
        "embedded"
    ]
    assert figures.mix.charge_per_op == pytest.approx(1.3)
    assert figures.mix.typical_ms == pytest.approx(5.9, rel=0.02)
    assert figures.mix.service_ms.p50 < 1.2 < 40 < figures.mix.service_ms.p95
    assert figures.mix.service_ms.p99 is figures.patterns["get_customer"].latency_ms.p99 is None


def with_thresholds(mix="{}", pattern="{}"):
    return SOURCE.text.replace("rate: 30", f"rate: 30\n    thresholds: {pattern}") + f"\nthresholds: {mix}\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (with_thresholds("{p99_ms: 10}"), "p99_ms of the mix"),
        (with_thresholds(pattern="{charge: 5}"), "charge of create_customer is 9"),
        (with_thresholds(pattern="{error_rate: 0}"), "error_rate of create_customer"),
    ],
)
def test_a_layout_that_misses_a_threshold_cannot_win_and_the_exit_code_is_1(text, said):
    best = failing({"timeout": 1}, ms=(1, 20, 1), charge=(1, 9, 1))
    found = result(AZURE, text=text, using=forecasts(), embedded=best, referenced=layout(2, 2))
    assert (found.verdict.winner, found.exit_code) == ("referenced", 1)
    assert said in found.verdict.disqualified["embedded"][0]
    assert [threshold.status for threshold in found.thresholds] == ["missed", "met"]


def test_the_monthly_cost_is_held_to_its_threshold():
    cost = result(SIMULATOR, embedded=layout()).layouts["embedded"].design.forecast.money.monthly
    for limit, code in ((cost + 1, 0), (cost - 1, 1)):
        text = with_thresholds(f"{{monthly_cost: {limit}}}")
        assert result(SIMULATOR, text=text, embedded=layout()).exit_code == code


def test_an_error_rate_that_the_study_allows_does_not_disqualify():
    text = with_thresholds(pattern="{error_rate: 0.05}")
    found = result(CASSANDRA, text=text, embedded=failing({"timeout": 5}), referenced=layout(2))
    assert found.verdict.winner == "embedded"


@pytest.mark.parametrize(
    ("target", "measured", "threshold", "why"),
    [
        (SIMULATOR, layout(), "p99_ms", "means nothing"),
        (CASSANDRA, layout(each=2), "p99_ms", "too few"),
        (CASSANDRA, layout(50, busiest=1), "p99_ms", "out of CPU"),
        (EMULATOR, layout(), "charge", "unknown"),
    ],
)
def test_a_threshold_that_cannot_be_judged_is_said_so(target, measured, threshold, why):
    text = with_thresholds(f"{{{threshold}: 10}}")
    found = result(target, text=text, skipped={"colocated": "No views."}, embedded=measured)
    assert [(t.layout, t.status) for t in found.thresholds] == [
        ("embedded", "not judged"),
        ("colocated", "not judged"),
    ]
    assert why in found.thresholds[0].note


def test_what_races_cost_is_not_projected():
    raced = layout(charge=3)
    for pattern in raced.patterns.values():
        pattern.conflicts, pattern.wasted_charge = pattern.operations, 2.0 * pattern.operations
    found = result(SIMULATOR, using=forecasts(), embedded=raced, referenced=layout(charge=2))
    assert found.verdict.winner == "embedded" and "conflicts" in kinds(found)
    mix = found.layouts["embedded"].mix
    assert (mix.charge_per_op, mix.projected_charge_per_op) == (pytest.approx(3), pytest.approx(1))


def test_latency_ranks_nothing_where_the_run_made_requests_that_production_would_not():
    using = forecasts("cassandra")
    using["embedded"].forecast.patterns["get_customer"].run = Cost(requests=60, charge=1)
    verdict = result(CASSANDRA, using=using, embedded=layout(5), referenced=layout()).verdict
    assert verdict.winner is None and "too thinly over its buckets" in verdict.reason
