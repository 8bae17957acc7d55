import numpy as np
import pytest

from harness.run.histogram import Histogram

SAMPLES = np.random.default_rng(1).lognormal(7, 1.2, 20_000)


@pytest.mark.parametrize("share", [0.5, 0.9, 0.99, 0.999])
def test_quantiles_are_within_one_percent(share):
    exact = np.quantile(SAMPLES, share, method="inverted_cdf")
    assert Histogram.of(SAMPLES).quantile(share) == pytest.approx(exact, rel=0.01)


def test_parts_add_up_to_the_whole_after_a_trip_through_json():
    whole = Histogram()
    for part in np.array_split(SAMPLES, 7):
        whole.add(Histogram.model_validate_json(Histogram.of(part).model_dump_json()))
    assert whole.buckets == Histogram.of(SAMPLES).buckets
    assert whole.mean_us == pytest.approx(SAMPLES.mean())
    assert whole.max_us == SAMPLES.max()


@pytest.mark.parametrize(("share", "needed"), [(0.5, 5), (0.9, 10), (0.95, 20), (0.99, 100)])
def test_a_quantile_is_withheld_from_too_few_samples(share, needed):
    assert Histogram.of(SAMPLES[: needed - 1]).quantile(share) is None
    assert Histogram.of(SAMPLES[:needed]).quantile(share) is not None


def test_nothing_has_no_mean():
    assert Histogram.of([]).mean_us is None
    assert Histogram.mix([(Histogram(), 1.0)]).quantile(0.5) is None


def test_a_mix_undoes_oversampling():
    common, rare = Histogram.of([1000] * 500), Histogram.of([90_000] * 500)
    mixed = Histogram.mix([(common, 995), (rare, 5)])
    assert mixed.quantile(0.99) == pytest.approx(1000, rel=0.01)
    assert mixed.mean_us == pytest.approx(0.995 * 1000 + 0.005 * 90_000)


def test_a_mix_is_only_as_precise_as_its_heavy_part():
    mixed = Histogram.mix([(Histogram.of(SAMPLES[:50]), 99), (Histogram.of(SAMPLES), 1)])
    assert mixed.count == pytest.approx(51, abs=1)
    assert mixed.quantile(0.99) is None
