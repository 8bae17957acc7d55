"""Locust's tabs, its report and its CSV files, in a real browser."""

import csv
import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.local import cosmos
from tests.command import harness
from tests.loopback import fetch, free_port
from tests.scenarios.support import FILES, NOTES, locust, served

HOSTILE = "=1+1 </script><img src=x onerror=alert(1)>"
SAVED = ("--csv", "out/run", "--csv-full-history", "--html", "out/run.html")
USERS = 4
SWARM = f"user_count={USERS}&spawn_rate=100".encode()
PATIENCE_MS = 30_000
PAPER_PX = 640  # A4, less margins of 2 cm


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Site:
    def __init__(self, browser):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.page = browser.new_page()

    def stats(self):
        return json.loads(fetch(f"{self.url}/stats/requests"))

    def counts(self):
        """Operations and failures: in Locust's own table, and in the Layouts tab."""
        stats = self.stats()
        mix = [row for row in stats["extended_stats"][0]["data"] if row["c0"] == "all operations"]
        ours = tuple(sum(int(row[cell].replace(",", "")) for row in mix) for cell in ("c2", "c3"))
        return (stats["stats"][-1]["num_requests"], stats["stats"][-1]["num_failures"]), ours

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def download(self, title):
        self.tab("Download Data")
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name=title).click()
        return rows_of(download.value.path())


def rows_of(file):
    with Path(file).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def mix_of(rows, figure):
    return {row["layout"]: row[figure] for row in rows if row["pattern"] == "all operations"}


def test_an_outage_is_named_and_leaves_the_charge_as_it_was_in_every_tab_and_file(browser, flat_out):
    Path("notes.yaml").write_text(NOTES.replace("  read: {", f'  "{HOSTILE}": {{'))
    site = Site(browser)
    page = site.page
    with ExitStack() as target:
        url = target.enter_context(cosmos.running())
        harness("load", "notes.yaml", "--target", url)
        with locust(flat_out, "--host", url, "--web-port", site.port, "--processes", 2, *SAVED) as run:
            run.wait_until(lambda: run.samples and run.output.count("reported as ready") == 2)
            fetch(f"{site.url}/swarm", SWARM)
            page.goto(site.url)

            run.wait_for(300)
            with page.expect_response("**/stats/reset"):
                page.get_by_role("button", name="Reset").click()
            run.wait_until(lambda: site.counts()[0][0] > 100)
            locusts, ours = site.counts()
            assert locusts == ours

            # What the workers had not yet reported must not come back after a reset.
            sent = served(url, "single")["requests"]
            fetch(f"{site.url}/stats/reset", b"")
            run.wait_for(run.total("operations") + 400)

            fetch(f"{site.url}/stop", b"")
            early = site.download("Download layouts CSV")
            sent = served(url, "single")["requests"] - sent
            assert 0 < int(mix_of(early, "operations")["single"]) <= sent + USERS

            fetch(f"{site.url}/swarm", SWARM)
            run.wait_for(run.total("operations") + 600)
            page.reload()  # It stopped asking when the test did.
            target.close()
            site.tab("Notes")
            expect(page.get_by_text(f"The target {url} is down")).to_be_visible(timeout=PATIENCE_MS)
            assert "`" not in page.locator("table").inner_text()
            fetch(f"{site.url}/stop", b"")
            locusts, ours = site.counts()
            assert locusts == ours and ours[1] > 2

            layouts, requests = site.download("Download layouts CSV"), site.download("Download requests CSV")
            assert url in site.download("Download notes CSV")[0]["note"]
            Path("downloaded.html").write_text(fetch(f"{site.url}/stats/report?download=1"), encoding="utf-8")
            run.ctrl_c()
            assert run.ends(1).count("is down") == 2  # in the log as it happened, and in the summary

    for layout, charge in mix_of(layouts, "charge_per_op").items():
        assert float(charge) == pytest.approx(float(mix_of(early, "charge_per_op")[layout]), rel=0.25)
    assert rows_of("out/run_layouts.csv") == layouts
    assert url in rows_of("out/run_notes.csv")[0]["note"]
    for rows in (requests, rows_of("out/run_stats.csv")):
        [read] = [row for row in rows if (row["Type"], row["Name"]) == ("single", f"'{HOSTILE}")]
        assert int(read["Failure Count"]) > 0
        assert (read["Requests per Op"], read["Charge per Op"], read["Charge Unit"]) == ("1", "1", "RU")
        assert f"{url} is down" in rows[-1]["Notes"] and "The charge is modelled" in rows[-1]["Notes"]
    for file in Path("out").glob("*.csv"):
        assert not [cell for row in rows_of(file) for cell in row.values() if cell.startswith("=")], file
    page.set_viewport_size({"width": 390, "height": 800})
    for file in ("downloaded.html", "out/run.html"):
        page.goto(Path(file).resolve().as_uri())
        expect(page.get_by_text("Locust Test Report")).to_be_visible()
        section = page.locator("#harness")
        read = section.locator("tbody", has_text=HOSTILE).get_by_role("row").nth(1).get_by_role("cell")
        assert [read.nth(place).inner_text() for place in (0, 4, 5)] == ["single", "1.00", "1.00"]
        assert f"{url} is down" in section.inner_text() and not page.locator("img[src=x]").count()
        assert section.locator("table").bounding_box()["width"] <= 390


def test_on_cassandra_a_layout_that_keyspaces_cannot_hold_has_no_charge(browser, load, cassandra_url):
    load(cassandra_url, NOTES.replace("partition: owner}", "partition: owner, from: notes}"))
    site = Site(browser)
    options = ("--study", "notes.yaml", "--web-port", site.port, "--autostart", "-u", 8, "-r", 100)
    with locust(FILES / "study.py", "--host", cassandra_url, *options, "--reset-stats", *SAVED) as run:
        run.wait_for(100)
        site.page.goto(f"{site.url}/?tab=layouts")
        rows = site.page.get_by_role("row").filter(has_text="all operations")
        expect(rows).to_have_count(2, timeout=PATIENCE_MS)
        single, copied = (row.get_by_role("cell").all_inner_texts() for row in rows.all())
        assert float(single[6]) >= 1 and copied[6] == "-"
        site.page.emulate_media(media="print")
        site.page.set_viewport_size({"width": PAPER_PX, "height": 1000})
        last = site.page.get_by_role("columnheader").last.bounding_box()
        assert last["x"] + last["width"] <= PAPER_PX
        site.tab("Notes")
        expect(site.page.get_by_text("It is unknown for copied")).to_be_visible(timeout=PATIENCE_MS)
        run.ctrl_c()
        assert "unknown for copied" in run.ends()
        single, copied = map(run.row, ("single", "copied"))
    assert single[1:3] == copied[1:3] == ["0", "0%"]
    assert float(single[4]) >= 1 and copied[4] == "-"
    saved, requests = rows_of("out/run_layouts.csv"), rows_of("out/run_stats.csv")
    assert mix_of(saved, "charge_per_op")["copied"] == ""
    assert sum(map(int, mix_of(saved, "operations").values())) == int(requests[-1]["Request Count"])
    assert {row["Type"] for row in requests if row["Charge per Op"]} == {"single"}
    assert "It is unknown for copied" in Path("out/run.html").read_text(encoding="utf-8")
