import base64
import os
import subprocess
import sys
import time
from urllib.error import URLError

import psutil
import pytest
from azure.cosmos import CosmosClient

from harness.backends.cosmos.settings import EMULATOR_KEY
from harness.errors import TargetFailed
from harness.local.cosmos import ACCOUNT_ID, running
from tests.loopback import control
from tests.simulator.support import refused

PARENT = """
import sys
from harness.local.cosmos import running
assert not {"aiohttp", "lark", "azure"} & sys.modules.keys()
with running() as url:
    print(url, flush=True)
    sys.stdin.read()
"""


def test_it_takes_its_key_from_the_environment_and_stops_afterwards(monkeypatch):
    key = base64.b64encode(b"a made-up key").decode()
    monkeypatch.setenv("COSMOS_KEY", key)
    with running() as url:
        with CosmosClient(url, key) as client:
            documents = []
            account = client.get_database_account(
                raw_response_hook=lambda r: documents.append(r.http_response)
            )
        assert account.ConsistencyPolicy["defaultConsistencyLevel"] == "Session"
        assert ACCOUNT_ID in documents[0].text()
        with refused(401, "COSMOS_KEY"):
            CosmosClient(url, EMULATOR_KEY)
    with pytest.raises(URLError):
        control(url, "counts")


def test_it_says_why_it_cannot_start(simulator, monkeypatch):
    monkeypatch.delenv("COSMOS_KEY", raising=False)
    with pytest.raises(TargetFailed, match="Choose another port"), running(int(simulator.rsplit(":")[-1])):
        pass
    monkeypatch.setenv("COSMOS_KEY", "not a key")
    with pytest.raises(TargetFailed, match="COSMOS_KEY does not hold an account key"), running():
        pass


def test_it_has_its_own_session_and_ends_when_its_parent_is_killed(monkeypatch):
    monkeypatch.delenv("COSMOS_KEY", raising=False)
    with subprocess.Popen(
        [sys.executable, "-c", PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout.readline().startswith(b"http://127.0.0.1:")
        [child] = psutil.Process(parent.pid).children()
        assert os.getsid(child.pid) != os.getsid(parent.pid)
        parent.kill()
    deadline = time.monotonic() + 20
    while is_alive(child):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
