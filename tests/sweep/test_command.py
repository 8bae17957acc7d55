import json
import shutil
import signal
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from harness.cli import command
from harness.errors import BadInput
from tests.command import COMMAND, harness, result_in

SMALL = ("--layouts", "embedded,referenced", "--scale", "0.04", "--duration", "0.5", "--rate", "200")


def saved(folder):
    return json.loads((folder / "sweep.json").read_text(encoding="utf-8"))


def test_orders_break_even_between_embedded_and_referenced(tmp_path):
    done = harness("sweep", "orders", "--vary", "order.each=100,2", *SMALL, "--out", tmp_path)
    sweep = saved(tmp_path)
    (change,) = sweep["pairs"][0]["break_evens"]
    assert (change["before"], change["after"]) == ("embedded", "referenced")
    assert 2 == change["low"] < change["at"] < change["high"] == 100
    assert f"embedded wins up to about {change['at']:.0f} orders a customer" in done.stdout
    winners = [result_in(tmp_path / point["folder"])["verdict"]["winner"] for point in sweep["points"]]
    assert winners == ["embedded", "referenced"]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True, viewport={"width": 380, "height": 800}).new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("figure").first.locator("circle").count() == 4
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        page.get_by_role("link", name="100 orders a customer").click()
        assert "referenced wins" in page.title()

    again = harness("sweep", "orders", "--vary", "order.each=1,3", "--out", tmp_path, code=2)
    assert "would be overwritten" in again.stderr
    assert saved(tmp_path) == sweep


def test_an_interruption_keeps_the_values_that_are_done(tmp_path):
    arguments = ["sweep", "customers", "--vary", "rate=50,100,150", *SMALL[:-2], "--out", tmp_path]
    with subprocess.Popen([COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "(2 of 3)" in line)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    sweep = saved(tmp_path)
    assert process.returncode == sweep["exit_code"] == 3
    assert [point["rate"] for point in sweep["points"]] == [50]
    assert sweep["not_measured"] == [100, 150]
    assert list(sweep["capacities"]) == ["embedded", "referenced"]
    assert "Unfinished" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["order.eac=1,2"], "Did you mean `order.each`"),
        (["order.each"], "needs a name"),
        (["order.each=5"], "2 to 50 values"),
        (["order.each=1,,2"], "2 to 50 values"),
        (["order.each=1,many"], "`many` is not a whole number"),
        (["order.note.size=1024,1KB"], "come to the same"),
        (["rate=100,nan"], "`nan` is not a rate"),
        (["rate=100,200", "--users", "4"], "Leave out --rate and --users"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(arguments, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        command.main(["sweep", "orders", "--out", str(tmp_path), "--vary", *arguments], standalone_mode=False)
    assert not list(tmp_path.iterdir())
