"""Large values that few records have."""

from random import Random

import numpy as np
import pytest

from harness.backends.registry import backend_named
from harness.data import Dataset
from harness.estimate.estimator import TODAY, estimator_of
from harness.estimate.row_sizes import RowSizer, RowSizes
from harness.plan.planner import plan_layout
from harness.study import load_study
from tests.estimate.support import explained, messages
from tests.plan.random_studies import source

MAIL = """
entities:
  mail: {count: 200, production: 100_000_000, fields: {subject: {text: 100}, attachment: ATTACHMENT}}
patterns:
  show: {rate: 1000, read: mail, fields: [subject]}
layouts:
  whole: {mails: {of: mail}}
"""


@pytest.mark.parametrize(
    "attachment",
    [
        "{text: 200KB, optional: 0.99}",
        "{struct: {name: word, body: {text: 200KB, optional: 0.99}}}",
        "{list: {text: 100KB}, size: 2, optional: 0.99}",
    ],
)
def test_an_attachment_that_one_mail_in_a_hundred_has_takes_its_share_of_the_storage(attachment, tmp_path):
    result = explained(MAIL.replace("ATTACHMENT", attachment), tmp_path, "cosmos")
    # 100 million mails of 158 bytes and 210 of system fields, and a million attachments of 204,800 bytes.
    stored = result.layouts["whole"].design.forecast.storage_bytes
    assert stored == pytest.approx(1e8 * 368 + 1e6 * 204_800, rel=0.03)


def test_one_item_in_a_thousand_that_is_too_large_disqualifies(tmp_path):
    result = explained(MAIL.replace("ATTACHMENT", "{text: 3MB, optional: 0.999}"), tmp_path, "cosmos")
    assert "The largest item of `mails` is 3 MB" in result.verdict.disqualified["whole"][0]


def test_a_key_that_is_seldom_too_long_disqualifies(tmp_path):
    study = MAIL.replace("ATTACHMENT", "{text: {p50: 20, p99: 100, max: 3000}}")
    study = study.replace("{of: mail}}", "{of: mail}, copies: {of: mail, partition: attachment}}")
    result = explained(study, tmp_path, "cassandra://cassandra.us-east-1.amazonaws.com")  # not connected to
    assert any("partition key" in each for each in messages(result, "limit"))


def _field(rng, depth=0):
    sizes = rng.choice(["300..900", {"p50": 30, "p99": 2000, "max": 4000}])
    lengths = rng.choice(["0..3", {"p50": 2, "p99": 30, "max": 40}])
    kinds = [lambda: {"text": sizes}, lambda: {"blob": sizes}, lambda: {"list": "uuid4", "size": lengths}]
    if not depth:
        kinds += [
            lambda: {"list": {"text": sizes}, "size": lengths},
            lambda: {"map": {"text": sizes}, "keys": ["x", "y"], "size": "0..2"},
            lambda: {"struct": {"name": "word", "inner": _field(rng, 1)}},
        ]
    return rng.choice(kinds)() | {"optional": rng.choice([0.1, 0.5, 0.9])}


@pytest.mark.parametrize("database", ["cosmos", "cassandra"])
@pytest.mark.parametrize("seed", range(8))
def test_the_mean_row_weighs_what_generated_rows_do(seed, database):
    rng = Random(seed)
    fields = {"a": _field(rng), "b": _field(rng)}
    document = {
        "entities": {
            "box": {"count": 3000, "fields": fields},
            "part": {"refs": {"box": {"to": "box", "each": "0..2"}}, "fields": {"c": _field(rng)}},
        },
        "patterns": {"get": {"rate": 1, "read": "box"}},
        "layouts": {"only": {"boxes": {"of": "box", "with": "parts"}}},
    }
    study, backend = load_study(source(document)), backend_named(database)
    plan = plan_layout(study, study.layouts["only"], backend.rules())
    boxes, weigh = plan.collections["boxes"], backend.cost_model(plan).weigh
    modelled = RowSizes(boxes, RowSizer(weigh), estimator_of(study).at(TODAY)).weight()
    sizes = [weigh(boxes, row).size for row in Dataset(study, seed).rows(boxes, 0, 3000)]
    error = np.std(sizes) / len(sizes) ** 0.5
    assert modelled.mean == pytest.approx(np.mean(sizes), abs=3 * error + 0.02 * modelled.mean)


PAGES = """
entities:
  site: {count: 20, fields: {name: word, logo: {text: 100KB, optional: 0.9}}}
  page: {count: 2000, refs: {site: {}}, fields: {title: {text: 100}, body: {text: 100KB, optional: 0.9}}}
patterns:
  even: {rate: 1, read: page}
  popular: {rate: 1, read: page, pick: zipf}
  with_site: {rate: 1, read: page, fields: [title, site.logo]}
  publish: {rate: 1, create: page}
layouts:
  only: {sites: {of: site}, pages: {of: page}}
"""


def test_the_mean_charge_rests_on_few_records_under_a_skew_or_through_a_small_entity(tmp_path):
    patterns = explained(PAGES, tmp_path, "cosmos").layouts["only"].design.forecast.patterns
    shares = np.log1p(1 / np.arange(1, 2001)) / np.log(2001)
    assert {name: each.deviation.records for name, each in patterns.items()} == {
        "even": 2000,
        "popular": pytest.approx(1 / (shares**2).sum(), rel=0.03),  # 59
        "with_site": 20,
        "publish": None,
    }
    # Nine reads in ten cost 1 RU and one costs 10, so the errors are 3.8% and 19%. A run counts up to 10%.
    assert patterns["even"].deviation.of_mean(5000) < 0.1 < patterns["popular"].deviation.of_mean(5000)


def test_an_uneven_collection_counts_where_one_query_reads_it_along_with_another(tmp_path):
    study = """
entities:
  thread: {count: 500, fields: {title: word}}
  mail: {refs: {thread: {each: 2}}, fields: {attachment: {text: 200KB, optional: 0.99}}}
patterns:
  open: {rate: 1, read: thread, with: [mails]}
layouts:
  only: {threads: {of: thread}, mails: {of: mail, in: threads, partition: thread}}
"""
    pattern = explained(study, tmp_path, "cosmos").layouts["only"].design.forecast.patterns["open"]
    assert pattern.run.requests == 1 and pattern.deviation.records == 500
