"""What an expert tunes: table options, levels by name, logged batches and lightweight transactions."""

import pytest

import harness
from harness.backends.cassandra.limitations import traits_of
from harness.backends.registry import backend_named
from harness.errors import BadInput
from harness.plan.atomicity import is_atomic
from harness.plan.describe import requests
from harness.plan.study_plan import plan_study
from harness.study import find_study, load_study
from tests.command import CASES
from tests.forecast.support import source_of
from tests.plan.agreeing import agreement

TUNED = CASES / "cassandra" / "tuned.yaml"


def planned(layout, limitations=frozenset(), text=None):
    source = source_of(text) if text else find_study(TUNED)
    return plan_study(source, backend_named("cassandra").rules(limitations), [layout]).layouts[layout]


def sent(layout, pattern):
    return [str(each) for each in requests(layout.plans[pattern], layout, schema_of(layout).describe)]


def schema_of(layout):
    return backend_named("cassandra").schema(layout)


def test_every_option_and_level_is_taken_by_both_databases(cassandra_url, cosmos_url):
    for url in (cassandra_url, cosmos_url):
        assert agreement(url, "studies", TUNED) == {"tuned": {"logged": [], "plain": []}}


def test_options_are_in_the_ddl_unless_the_service_decides_them():
    ddl = schema_of(planned("logged")).ddl()
    for option in (
        "'TimeWindowCompactionStrategy', 'compaction_window_unit': 'HOURS', 'compaction_window_size': '6'",
        "compression = {'class': 'ZstdCompressor', 'chunk_length_in_kb': '4'}",
        "caching = {'keys': 'ALL', 'rows_per_partition': '10'}",
        "gc_grace_seconds = 10800",
    ):
        assert option in ddl
    text = TUNED.read_text().replace("consistency: ANY", "consistency: ALL")
    assert "compaction" not in schema_of(planned("logged", traits_of("astra").limitations, text)).ddl()


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("compaction: leveled", "compactoin: leveled", "no key `compactoin`. Did you mean `compaction`?"),
        ("compaction: leveled", "compaction: levelled", "no compaction `levelled`. Did you mean `leveled`?"),
        ("time_window: 6h", "time_window: 30s", "a window is whole minutes"),
        ("zstd: 4KB", "zstd: 5KB", "a chunk is a power of two"),
        ("consistency: SERIAL", "consistency: ANY", "`ANY` is only for writes"),
        ("consistency: ANY", "consistency: SERIAL", "`SERIAL` is only for reads"),
        ("consistency: ANY", "consistency: local_one", "Did you mean `LOCAL_ONE`?"),
    ],
)
def test_a_slip_is_refused_at_its_line(old, new, told):
    text = TUNED.read_text()
    line = text[: text.index(old)].count("\n") + 1
    with pytest.raises(BadInput) as refusal:
        load_study(source_of(text.replace(old, new, 1)))
    assert f"study.yaml:{line}: " in str(refusal.value) and told in str(refusal.value)


def test_a_service_refuses_a_level_that_it_lacks():
    with pytest.raises(BadInput, match="asks for SERIAL, which this target refuses"):
        planned("plain", traits_of("keyspaces").limitations)


def test_a_logged_batch_is_atomic_unless_a_counter_stays_outside():
    logged, plain = planned("logged"), planned("plain")
    assert is_atomic(logged.plans["edit"], logged) and not is_atomic(plain.plans["edit"], plain)
    assert all("in the logged batch" in each for each in sent(logged, "edit") if "UPDATE" in each)
    assert not is_atomic(logged.plans["post"], logged)
    assert any("a counter cannot join a logged batch" in each for each in sent(logged, "post"))


def test_a_logged_batch_is_one_request_and_is_billed_twice(cassandra_url, tmp_path):
    layouts = harness.compare(TUNED, target=cassandra_url, out=tmp_path, rate=100, duration=0.5).layouts
    logged, plain = (layouts[name].patterns["edit"] for name in ("logged", "plain"))
    assert (logged.requests_per_op, plain.requests_per_op) == (1, 2)
    assert (logged.charge_per_op, plain.charge_per_op) == (4, 2)


def test_a_row_that_takes_one_condition_takes_no_plain_write():
    layout = planned("one_copy", text=(CASES.parent / "plan" / "contention.yaml").read_text())
    of_copy = [each for name in layout.plans for each in sent(layout, name) if ".by_queue " in each]
    writes = [each for each in of_copy if "SELECT" not in each]
    assert len(writes) >= 4 and all(" IF " in each for each in writes)


def test_no_deposit_is_lost_unless_a_layout_asks_for_that(cassandra_url, tmp_path):
    study = CASES / "cassandra" / "lost-deposits.yaml"
    layouts = harness.compare(study, target=cassandra_url, out=tmp_path, users=16, duration=1).layouts
    assert (layouts["a"].drift.lost_updates, layouts["b"].drift.lost_updates) == (0, 0)
    assert layouts["unsafe"].drift.lost_updates > layouts["unsafe"].patterns["deposit"].operations / 10
