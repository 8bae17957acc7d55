"""The simulator serves the peak at the RU/s that the forecast says to set, and not at much less.

Requests go straight to the account, on a clock of the test's own, so a busy machine changes nothing.
"""

import orjson
import pytest

import harness
from harness.backends.registry import backend_named
from harness.data.dataset import Dataset
from harness.data.workload import Workload
from harness.local.cosmos.account import Account
from harness.local.cosmos.protocol import Refused, ServerRequest
from harness.plan.places import keyed
from harness.plan.planner import plan_layout
from harness.study import find_study, load_study

RATE, PEAK, SECONDS = 150, 2, 15
STUDY = f"""
question: Which key takes the writes?
entities:
  event:
    count: 10
    production: 1000000
    fields:
      site: {{one_of: [a]}}
      payload: {{text: 300}}
patterns:
  append: {{rate: {RATE}, create: event}}
deployment: {{peak: {PEAK}, mode: manual}}
layouts:
  hot:
    events: {{of: event, partition: site, physical_partitions: 4}}
  hot_first_level:
    events: {{of: event, partition: {{hierarchy: [site, id]}}, physical_partitions: 4}}
  good:
    events: {{of: event, physical_partitions: 4}}
"""


def share_throttled(file, layout, partitions, ru_per_s):
    """Of the peak's writes, sent at an even pace with no retries."""
    study, cosmos, now = load_study(find_study(str(file))), backend_named("cosmos"), 0.0
    plan = plan_layout(study, study.layouts[layout], cosmos.rules())
    schema, events = cosmos.schema(plan), plan.collections["events"]
    account = Account(partitions, None, "Session", clock=lambda: now)

    def post(path, body, headers):
        return account.answer(ServerRequest("POST", path.split("/"), headers, orjson.dumps(body))).status

    [[definition]] = schema.databases().values()
    post("dbs", {"id": "d"}, {})
    post("dbs/d/colls", definition, {"x-ms-offer-throughput": str(round(ru_per_s))})
    statuses = []
    for operation in Workload(Dataset(study, 1)).next_round({"append": RATE * PEAK * SECONDS}):
        now += 1 / (RATE * PEAK)
        [(_, record)] = operation.records
        item = schema.sample(events, keyed(events, dict(record)))
        key = orjson.dumps([item[path[1:]] for path in definition["partitionKey"]["paths"]]).decode()
        try:
            statuses.append(post("dbs/d/colls/events/docs", item, {"x-ms-documentdb-partitionkey": key}))
        except Refused as refusal:
            statuses.append(refusal.reply.status)
    assert set(statuses) <= {201, 429}
    return statuses.count(429) / len(statuses)


@pytest.mark.parametrize("layout", ["hot", "hot_first_level", "good"])
def test_the_forecast_throughput_serves_the_peak_and_less_does_not(layout, tmp_path):
    (file := tmp_path / "events.yaml").write_text(STUDY)
    container = harness.explain(file).layouts[layout].deployment.containers["events"]
    served, short = (
        share_throttled(file, layout, container.physical_partitions, container.ru_per_s * part)
        for part in (1, 0.7)
    )
    print(container, served, short)
    assert served < 0.01
    assert short > 0.1
