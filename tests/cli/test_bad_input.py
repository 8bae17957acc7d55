"""Each mistake gets one message and its exit code, and leaves nothing behind."""

import os
import pty
import socket
import subprocess

import pytest

from harness.files import shipped
from tests.command import COMMAND, harness

KEY = "c2VjcmV0LXRoYXQtbXVzdC1ub3QtbGVhaw=="
CUSTOMERS = (shipped("datasets") / "customers.yaml").read_text("utf-8")
# Each is refused before any connection is tried, and `.invalid` never resolves.
REMOTE = "https://account.invalid/?throughput=manual:400"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["custmers"], "customers"),
        (["customers", "--layouts", "embeded"], "Did you mean `embedded`?"),
        (["customers", "--durration", "3"], "--duration"),
        (["customers", "--rate", "nan"], "not a number above 0"),
        (["customers", "--rate", "5", "--users", "5"], "not both"),
        (["customers", "--target", f"AccountEndpoint=x;AccountKey={KEY}"], "--target is unknown"),
        (["hotels", "--layouts", "views"], "which Cosmos DB lacks"),
        (["customers", "--out", os.devnull + "/x"], "cannot be written"),
    ],
)
def test_a_wrong_argument(arguments, message, tmp_path):
    done = harness("compare", *arguments, cwd=tmp_path, code=2)
    assert message in done.stderr and KEY not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_mistake_in_a_study_is_placed(tmp_path):
    (tmp_path / "shop.yaml").write_text(CUSTOMERS.replace("city: city", "city: citty"))
    line = CUSTOMERS[: CUSTOMERS.index("city: city")].count("\n") + 1
    message = harness("compare", "shop.yaml", cwd=tmp_path, code=2).stderr
    assert f"shop.yaml:{line}:" in message and "`city`" in message


def test_a_read_without_a_plan_names_its_fix(tmp_path):
    (tmp_path / "shop.yaml").write_text(CUSTOMERS.replace("by: id", "by: email"))
    message = harness("compare", "shop.yaml", "--target", "cassandra", cwd=tmp_path, code=2).stderr
    assert "pattern `get_customer` has to find `customer` records by email, and layout `embedded`" in message
    assert "put `index: [email]` on `customers`" in message


@pytest.mark.parametrize("scheme", ["http", "cassandra"])
def test_an_unreachable_target(scheme, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unanswered.getsockname()[1]}"
        assert (
            place
            in harness("compare", "customers", "--target", f"{scheme}://{place}", cwd=tmp_path, code=3).stderr
        )
    assert not list(tmp_path.iterdir())


def test_java_is_missing(tmp_path):
    bare = {"PATH": str(tmp_path), "JAVA_HOME": ""}
    assert (
        "Java 17"
        in harness("compare", "customers", "--target", "cassandra", env=bare, cwd=tmp_path, code=3).stderr
    )


def test_a_remote_target_is_refused_with_no_terminal(tmp_path):
    message = harness(
        "compare", "customers", "--target", REMOTE, env={"COSMOS_KEY": KEY}, cwd=tmp_path, code=2
    ).stderr
    assert "referenced: customers, addresses, passwords" in message
    assert "5 containers in 1 region(s) cost at most 0.16 USD for each hour" in message
    assert "It stops at 5,000,000 RU" in message and "--yes" in message


def test_a_remote_target_is_asked_about_at_a_terminal(tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    command = [COMMAND, "compare", "customers", "--target", "cassandra://cluster.invalid"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "Go ahead?" in done.stdout + done.stderr and "connect" not in done.stderr
    assert done.returncode == 3
