import time
from urllib.error import HTTPError

import pytest
from azure.core.exceptions import ServiceResponseError
from azure.cosmos import CosmosClient, PartitionKey

from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.local.cosmos import running
from tests.loopback import control
from tests.simulator.support import cost, query, refused


@pytest.fixture
def faults(simulator):
    yield lambda **settings: control(simulator, "faults", settings)
    control(simulator, "faults", {})


def statuses(action):
    seen = []
    action(raw_response_hook=lambda response: seen.append(response.http_response.status_code))
    return seen


def test_counts(simulator, database, container):
    before = control(simulator, "counts")
    container.create_item({"id": "a", "pk": "p"})
    with refused(404):
        container.read_item("b", "p")
    after = control(simulator, "counts")
    assert after["containers"][f"{database.id}/things"] == {"requests": 2, "charge": 6.9}
    assert after["statuses"]["201"]["requests"] == before["statuses"]["201"]["requests"] + 1
    assert cost(simulator, lambda: None) == (0, 0)


def test_the_next_few_after_some_more(container, faults):
    container.create_item({"id": "a", "pk": "p"})
    faults(fault="throttle", ms=1, after=1, next=2)
    seen = [statuses(lambda **hook: container.read_item("a", "p", **hook)) for _ in range(3)]
    assert seen == [[200], [429, 429, 200], [200]]


def test_a_share(container, faults):
    container.create_item({"id": "a", "pk": "p"})
    faults(fault="throttle", ms=1, share=0.25)
    seen = statuses(lambda **hook: [container.read_item("a", "p", **hook) for _ in range(60)])
    assert 0.1 < seen.count(429) / len(seen) < 0.4


def test_only_the_named_database(database, container, faults):
    faults(fault="unavailable", database="another")
    container.create_item({"id": "a", "pk": "p"})
    faults(fault="unavailable", database=database.id[:12])
    with refused(503):
        container.create_item({"id": "b", "pk": "p"})


@pytest.mark.parametrize(("fault", "stored"), [("drop_before", []), ("drop_after", ["a"]), ("hang", [])])
def test_a_write_that_gets_no_answer(container, faults, fault, stored):
    faults(fault=fault)
    with pytest.raises(ServiceResponseError):
        container.create_item({"id": "a", "pk": "p"}, read_timeout=0.3)
    faults()
    assert query(container, "SELECT VALUE c.id FROM c") == stored


def test_a_delay(container, faults):
    faults(fault="delay", ms=100)
    start = time.monotonic()
    container.create_item({"id": "a", "pk": "p"})
    assert time.monotonic() - start >= 0.1


@pytest.mark.parametrize("settings", [{"fault": "melt"}, {"next": 1}, {"fault": "hang", "shar": 1}])
def test_a_mistaken_fault_is_refused(faults, settings):
    with pytest.raises(HTTPError, match="400"):
        faults(**settings)


def test_a_container_is_throttled_above_its_limit(monkeypatch):
    monkeypatch.delenv("COSMOS_KEY", raising=False)
    with running(ru_limit=800) as url, CosmosClient(url, EMULATOR_KEY) as client:
        things = client.create_database("d").create_container("c", PartitionKey("/pk"))
        things.create_item({"id": "a", "pk": "p", "x": "x" * 1_500_000}, no_response=True)  # 1,251 RU
        responses = []
        things.create_item(
            {"id": "b", "pk": "p"}, raw_response_hook=lambda r: responses.append(r.http_response)
        )
    assert [response.status_code for response in responses] == [429, 201]
    assert 0 < int(responses[0].headers["x-ms-retry-after-ms"]) <= 566
