import subprocess
import sys

import pytest

from harness.backends.cosmos.settings import EMULATOR_KEY, Throughput, parse
from harness.errors import BadInput

AZURE = "https://shop.documents.azure.com"
LOCAL = "http://127.0.0.1:8081"
KEY = "c2VjcmV0IGtleQ=="


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("COSMOS_KEY", "COSMOS_KEY_FILE", "COSMOS_CONNECTION_STRING"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("url", [LOCAL, "https://localhost:9000/", "http://[::1]:8081"])
def test_loopback_defaults_to_the_emulators_key_and_buys_nothing(url):
    found = parse(url)
    assert (found.key, found.loopback, found.azure, found.throughput) == (EMULATOR_KEY, True, False, None)


@pytest.mark.parametrize("url", [AZURE, "http://cosmos:8081", "https://localhost.example.com"])
def test_any_other_host_needs_a_key(url):
    with pytest.raises(BadInput, match="No key for"):
        parse(url)


def test_each_source_gives_the_key(monkeypatch, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + KEY.encode() + b"\r\n")
    for name, value in {
        "COSMOS_KEY": f"{KEY}\n",
        "COSMOS_KEY_FILE": str(tmp_path / "key"),
        "COSMOS_CONNECTION_STRING": f"AccountEndpoint={AZURE}:443/;AccountKey={KEY};",
    }.items():
        monkeypatch.setenv(name, value)
        found = parse(AZURE)
        assert (found.key, found.azure, found.throughput) == (KEY, True, Throughput("manual", 1000))
        assert KEY not in repr(found)
        monkeypatch.delenv(name)


def test_an_accounts_connection_string_does_not_stop_a_local_run(monkeypatch):
    monkeypatch.setenv("COSMOS_CONNECTION_STRING", f"AccountEndpoint={AZURE}/;AccountKey={KEY}")
    assert parse(LOCAL).key == EMULATOR_KEY


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"COSMOS_KEY": f"AccountKey={KEY};"}, "does not hold an account key"),
        ({"COSMOS_KEY_FILE": KEY}, "readable file"),
        ({"COSMOS_KEY": KEY, "COSMOS_KEY_FILE": "key"}, "Keep one"),
        ({"COSMOS_CONNECTION_STRING": KEY}, "must read AccountEndpoint"),
        (
            {"COSMOS_CONNECTION_STRING": f"AccountEndpoint=https://other/;AccountKey={KEY}"},
            "another endpoint",
        ),
    ],
)
def test_a_bad_environment_is_refused_without_the_key(monkeypatch, environment, message):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(BadInput, match=message) as refusal:
        parse(AZURE)
    assert KEY[:8] not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (f"https://me:{KEY}@host", "holds a secret"),
        (f"{AZURE}?key={KEY}", "holds a secret"),
        (f"AccountEndpoint={AZURE};AccountKey={KEY}", "holds a secret"),
        (f"{AZURE}?{KEY}", "unknown option"),
        (f"{AZURE}/{KEY}", "https://HOST"),
        (f"https://host:{KEY}", "https://HOST"),
        (f"{AZURE}?auth={KEY}", "key or entra"),
        ("https://", "https://HOST"),
        ("http://shop.documents.azure.com", "need TLS"),
        (f"{LOCAL}?auth=entra", "need TLS"),
        (f"{AZURE}?tls=false&auth=entra", "goes with http://"),
        (f"{LOCAL}?thruput=1", "unknown option 'thruput'"),
        (f"{LOCAL}?timeout=1&timeout=2", "exactly one value"),
        (f"{LOCAL}?timeout=nan", "number of seconds"),
        (f"{LOCAL}?throughput=manual:450", "steps of 100"),
        (f"{LOCAL}?throughput=autoscale:400", "steps of 1000"),
        (f"{LOCAL}?containers=existing&throughput=serverless", "keep their own throughput"),
        ("https://localhost?ca=missing.pem", "not a readable PEM"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url, message):
    with pytest.raises(BadInput, match=message) as refusal:
        parse(url)
    assert KEY[:8] not in str(refusal.value)


def test_only_the_public_key_signs_plain_http_to_another_host_unasked(monkeypatch):
    monkeypatch.setenv("COSMOS_KEY", EMULATOR_KEY)
    assert parse("http://cosmos:8081").plain_http
    monkeypatch.setenv("COSMOS_KEY", KEY)
    with pytest.raises(BadInput, match=r"without TLS.*\?tls=false"):
        parse("http://cosmos:8081")
    assert parse("http://cosmos:8081?tls=false").plain_http
    assert not parse(LOCAL).plain_http
    assert not parse("https://cosmos:8081").plain_http


def test_options():
    found = parse(f"{LOCAL}?throughput=autoscale:4000&region=West+Europe&timeout=2.5")
    assert (found.endpoint, found.region, found.timeout_s) == (f"{LOCAL}/", "West Europe", 2.5)
    assert str(found.throughput) == "autoscale 4,000 RU/s for each container"
    entra = parse(f"{AZURE}?auth=entra")
    assert (entra.key, entra.existing_containers, entra.throughput) == (None, True, None)


def test_settings_import_no_driver():
    code = "import sys, harness.backends.cosmos.settings; assert not {'azure', 'gevent'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
