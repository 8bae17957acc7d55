"""`calibrate`, as a user runs it, against a simulator whose constants have been changed."""

import json
import signal

import pytest
from azure.cosmos import CosmosClient

import harness as api
from harness.backends.cosmos.calibration_requests import CONSTANTS
from harness.backends.cosmos.request_units import PUBLISHED, ChargeFormula
from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.backends.cosmos.tariff import CosmosPrices
from harness.forecast.prices import Prices, load_prices
from harness.local import cosmos
from tests.cli.support import ends, started, wait_until
from tests.command import harness
from tests.cosmos.standin import azure, standing_in
from tests.loopback import control
from tests.vercel import server as vercel

FACTORS = (1.3, 0.75, 1.6, 0.85, 1.15)
CHANGED = {name: getattr(PUBLISHED, name) * FACTORS[n % 5] for n, name in enumerate(CONSTANTS)}
CHANGED["patch_read_factor"] = 0.8  # Its default is 0.


def databases(url):
    with CosmosClient(url, EMULATOR_KEY, enable_endpoint_discovery=False) as client:
        return list(client.list_databases())


@pytest.fixture(scope="module")
def changed():
    with cosmos.running(consistency="Strong", charges=CHANGED) as url:
        yield url


def test_it_recovers_changed_constants_and_other_commands_take_them(changed, tmp_path):
    before = control(changed, "counts")["charge"]
    # The second request is the first that is measured.
    control(changed, "faults", {"fault": "throttle", "after": 1, "next": 1})
    output = harness("calibrate", "--target", changed, cwd=tmp_path).stdout
    assert control(changed, "counts")["charge"] - before < 15_000 and not databases(changed)
    found = load_prices(tmp_path / "calibration.yaml", [CosmosPrices]).of(CosmosPrices).charges.model_dump()
    assert found == pytest.approx(CHANGED, rel=0.05)
    assert ["read", "a", "small", "item", "1.00", "1.30", "1.30"] in map(str.split, output.splitlines())

    explained = harness(
        "explain", "customers", "--prices", "calibration.yaml", "--format", "json", cwd=tmp_path
    )
    read = json.loads(explained.stdout)["layouts"]["embedded"]["patterns"]["get_customer"]
    assert read["projected_charge_per_op"] == pytest.approx(1.3, rel=0.05)
    again = harness("calibrate", "--target", changed, cwd=tmp_path, code=2)
    assert "calibration.yaml is there already" in again.stderr


def test_the_built_in_simulator_charges_by_the_calibration(tmp_path):
    (tmp_path / "own.yaml").write_text("cosmos: {charges: {read_factor: 2}}")
    options = {"scale": 0.01, "duration": 0.5, "rate": 100, "layouts": "embedded", "out": tmp_path / "out"}
    result = api.compare("customers", prices=tmp_path / "own.yaml", **options)
    read = result.layouts["embedded"].patterns["get_customer"]
    assert read.charge_per_op == pytest.approx(2, rel=0.05)
    assert read.projected_charge_per_op == pytest.approx(2, rel=0.05)


def test_an_account_that_bills_is_not_changed_without_consent(tmp_path):
    with standing_in(azure()) as account:
        errors = harness("calibrate", "--target", account.url, cwd=tmp_path, code=2).stderr
        assert "It buys manual 1,000 RU/s" in errors and "stops at 100,000 RU" in errors and "--yes" in errors
        assert not any(request.creates for request in account.requests)
        assert (
            "on Azure Cosmos DB"
            in harness("calibrate", "--target", account.url, "--yes", cwd=tmp_path).stdout
        )
        assert [each.throughput for each in account.requests if each.creates == "colls"] == [1000]
        assert not account.contents()


def test_it_stops_at_the_cap_and_cleans_up(tmp_path):
    with cosmos.running(charges={"write_factor": 3}) as url:
        done = harness("calibrate", "--target", url, "--max-charge", 15_000, cwd=tmp_path, code=3)
        assert "Raise --max-charge" in done.stderr
        assert control(url, "counts")["charge"] <= 15_000
        assert not databases(url) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_it_cleans_up_however_the_command_ends(changed, tmp_path, ending):
    control(changed, "faults", {"fault": "delay", "ms": 200})
    try:
        with started("calibrate", "--target", changed, cwd=tmp_path) as command:
            wait_until(lambda: databases(changed), command)
            command.send_signal(ending)
            ends(command, 3 if ending == signal.SIGINT else -ending)
            wait_until(lambda: not databases(changed))
    finally:
        control(changed, "faults", {})
    assert not list(tmp_path.iterdir())


def test_an_emulator_with_a_flat_charge_is_refused(tmp_path):
    with vercel.running() as url:
        done = harness("calibrate", "--target", url, cwd=tmp_path, code=2)
        assert f"--target: {url}" in done.stderr and "flat charge" in done.stderr
        assert "Give an Azure account" in done.stderr
        assert not databases(url) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "cosmos"}, "Give the URL of your account"),
        ({"target": "cassandra://127.0.0.1:{port}"}, "Cassandra has no constants that `calibrate` can"),
        ({"target": "{url}?containers=existing"}, "creates a container of its own"),
        ({"target": "{url}", "max_charge": 500}, "Give at least 15000"),
        ({"target": "{url}", "out": "missing/own.yaml"}, "cannot be written"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(changed, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    before = control(changed, "counts")["requests"]
    target = options["target"].format(url=changed, port=changed.rstrip("/").rpartition(":")[2])
    with pytest.raises(api.BadInput, match=message):
        api.calibrate(**options | {"target": target})
    assert control(changed, "counts")["requests"] == before


def test_a_file_of_constants_is_checked_and_keeps_only_what_was_measured(tmp_path):
    file = tmp_path / "own.yaml"
    file.write_text("cosmos:\n  charges:\n    vist: 3\n    predicate: -1\n")
    with pytest.raises(api.BadInput, match=r"(?s)no key `vist`.*`cosmos.charges.predicate` is wrong"):
        load_prices(file, [CosmosPrices])
    stated = Prices(cosmos={"charges": {"visit": 3}}).stated([CosmosPrices])
    assert stated.of(CosmosPrices).charges.model_fields_set == {"visit"}
    assert stated.of(CosmosPrices).charges == ChargeFormula(visit=3)
