"""Every panel's query, put to a real Prometheus that has scraped a real comparison."""

import math
import re
import socket
import subprocess
import sys
from dataclasses import dataclass

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.local import cosmos
from tests.command import COMMAND, harness, result_in
from tests.grafana.support import DASHBOARDS, Prometheus, panels, prometheus, until
from tests.loopback import control, fetch, free_port
from tests.run.support import NOTES

# The write is rare and dear, so a mix that is not weighted by rate is far off.
STUDY = NOTES.replace("count: 120", "count: 60")
LAYOUTS = ("embedded", "referenced")
BUCKET = 1.28 * 1.01  # the widest exported bucket, and one of the run's own


@dataclass
class Watched:
    prometheus: Prometheus
    result: dict
    first_scrape: str
    last_scrape: str
    addresses: set

    def panel(self, dashboard, title, **variables):
        variables = {"run": self.result["settings"]["run"]} | variables
        return self.prometheus.panel(panels(dashboard)[title], **variables)


def total(scrape, metric):
    return sum(float(value) for value in re.findall(rf"^harness_{metric}{{.*}} (\S+)$", scrape, re.M))


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("watched"), free_port()
    (folder / "notes.yaml").write_text(STUDY)

    def scrape():
        return fetch(f"http://127.0.0.1:{port}/metrics")

    with cosmos.running() as url, prometheus(folder, port) as server:
        earlier = subprocess.Popen([sys.executable, "-m", "tests.grafana.earlier", str(port)])
        try:
            until(lambda: server.series("harness_operations_total"), earlier)
        finally:
            earlier.terminate()
            earlier.wait()

        def fault(**fault):
            control(url, "faults", fault)

        options = f"--target {url} --duration 3 --rate 100 --metrics-port {port} --out out"
        command = [COMMAND, "compare", "notes.yaml", *options.split()]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
            first = until(scrape, run)
            listening = [each.laddr for each in psutil.net_connections() if each.status == "LISTEN"]
            addresses = {address.ip for address in listening if address.port == port}
            # A rate shows only what comes after Prometheus's first sample.
            until(lambda: server.series('harness_errors_total{run!="earlier"}'), run)
            until(lambda: total(scrape(), "operations_total"), run)
            fault(fault="throttle", database="embedded", next=5, ms=20)
            until(lambda: total(scrape(), "throttled_requests_total"), run)
            fault(fault="unavailable", database="referenced", next=12)
            last = until(lambda: "harness_audit_mismatches{" in (text := scrape()) and text, run)
            output, _ = run.communicate()
        assert (folder / "out" / "result.json").exists(), output
        yield Watched(server, result_in(folder / "out"), first, last, addresses)


def exactly(key):
    return lambda figures: None if figures[key] is None else pytest.approx(figures[key])


class WithinBucket:
    def __init__(self, ms):
        self.seconds = ms / 1000

    def __eq__(self, shown):
        return shown < self.seconds * BUCKET and (shown > self.seconds / BUCKET or self.seconds < 1e-4)

    def __repr__(self):
        return f"within a bucket of {self.seconds}"


def about(ms):
    return None if ms is None else WithinBucket(ms)


def known(values):
    return {name: value for name, value in values.items() if value is not None}


FIGURES = {  # on both dashboards
    "Typical service time": lambda figures: about(figures["typical_ms"]),
    "Latency p50": lambda figures: about(figures["latency_ms"]["p50"]),
    "Latency p95": lambda figures: about(figures["latency_ms"]["p95"]),
    "Latency p99": lambda figures: about(figures["latency_ms"]["p99"]),
    "Charge per operation": exactly("charge_per_op"),
    "Requests per operation": exactly("requests_per_op"),
    "Rows per operation": exactly("rows_per_op"),
    "Bytes per operation": exactly("bytes_per_op"),
    "Throttled requests": exactly("throttled"),
    "Time spent waiting": exactly("throttle_wait_s"),
    "Error rate": exactly("error_rate"),
    "Conflicts": exactly("conflicts"),
}
OF_LAYOUT = {
    "Wrong answers": lambda layout: layout["check"]["mismatches"],
    "Drifted copies": lambda layout: layout["drift"]["mismatches"],
    "Generator CPU": exactly("busiest"),
    "Rate achieved": exactly("operations_per_s"),
    "Schedule lag p90": lambda layout: about(layout["lag_ms"]["p90"]),
    "Never started": lambda layout: layout["mix"]["never_started"],
}
OF_PATTERN = {
    "Share of the mix": lambda figures: pytest.approx(figures["rate"] / 1001),
    "Operations": exactly("operations"),
    "Found nothing": lambda f: pytest.approx((f["empty_share"] or 0) * (f["operations"] - f["errors"])),
}
GRIDS = {
    "Latency p50, by pattern": FIGURES["Latency p50"],
    "Service time p50, by pattern": FIGURES["Typical service time"],
    "Charge per operation, by pattern": FIGURES["Charge per operation"],
}
RATES = {
    "Operations a second": "operations",
    "Requests a second": "operations",
    "Throttled requests a second": "throttled",
    "Errors a second": "errors",
}
WORDS = {"Latency on this target", "Charge on this target"}


def views(watched):
    """Each dashboard and its variables, with the figures that its bars stand for."""
    layouts = watched.result["layouts"]
    yield "layouts", {}, {name: layout["mix"] for name, layout in layouts.items()}
    for name, layout in layouts.items():
        yield "patterns", {"layout": name}, layout["patterns"]


def test_no_panel_goes_untested():
    tested = {*FIGURES, *OF_LAYOUT, *OF_PATTERN, *GRIDS, *RATES, *WORDS}
    shown = {title for dashboard in DASHBOARDS for title in panels(dashboard)}
    assert shown == tested | {"Errors by kind", "Latency p90 over time"}


def test_the_run_was_throttled_failed_and_oversampled(watched):
    embedded, referenced = (watched.result["layouts"][name] for name in LAYOUTS)
    assert embedded["mix"]["throttled"] and not embedded["mix"]["errors"]
    assert referenced["mix"]["errors"]
    assert embedded["patterns"]["add_note"]["operations"] > embedded["mix"]["operations"] / 100


@pytest.mark.parametrize("title", FIGURES)
def test_figures_agree_with_the_result(watched, title):
    for dashboard, variables, figures in views(watched):
        expected = known({name: FIGURES[title](each) for name, each in figures.items()})
        assert expected
        assert watched.panel(dashboard, title, **variables) == expected


@pytest.mark.parametrize("title", OF_LAYOUT)
def test_signs_of_trust_agree_with_the_result(watched, title):
    expected = {name: OF_LAYOUT[title](layout) for name, layout in watched.result["layouts"].items()}
    assert watched.panel("layouts", title) == expected


@pytest.mark.parametrize("title", OF_PATTERN)
def test_the_mix_agrees_with_the_result(watched, title):
    for name, layout in watched.result["layouts"].items():
        expected = {pattern: OF_PATTERN[title](figures) for pattern, figures in layout["patterns"].items()}
        assert watched.panel("patterns", title, layout=name) == expected


@pytest.mark.parametrize("title", GRIDS)
def test_tables_agree_with_the_result(watched, title):
    assert watched.panel("layouts", title) == {
        f"{name} {pattern}": GRIDS[title](figures)
        for name, layout in watched.result["layouts"].items()
        for pattern, figures in layout["patterns"].items()
    }


def test_errors_by_kind_agree_with_the_result(watched):
    for dashboard, variables, figures in views(watched):
        assert watched.panel(dashboard, "Errors by kind", **variables) == {
            f"{name} {kind}": count
            for name, each in figures.items()
            for kind, count in (each["errors_by_kind"] or {"none": 0}).items()
        }


def test_the_target_is_described_as_in_the_result(watched):
    assert watched.result["target"]["charge"] == "modelled"
    for dashboard in DASHBOARDS:
        assert watched.panel(dashboard, "Charge on this target") == {"modelled RU": 1}
    assert list(watched.panel("layouts", "Latency on this target").values()) == [0]


@pytest.mark.parametrize("title", RATES)
def test_rates_rise_where_the_result_counts_something(watched, title):
    for dashboard, variables, figures in views(watched):
        shown = watched.panel(dashboard, title, **variables)
        assert {name: max(rates) > 0 for name, rates in shown.items()} == {
            name: each[RATES[title]] > 0 for name, each in figures.items()
        }


def test_latency_over_time_stays_within_what_the_result_saw(watched):
    for name, layout in watched.result["layouts"].items():
        shown = watched.panel("patterns", "Latency p90 over time", layout=name)
        assert "get_note" in shown
        for pattern, seconds in shown.items():
            most = layout["patterns"][pattern]["latency_ms"]["max"] / 1000
            assert all(0 < each < most * BUCKET for each in seconds)


def test_the_variables_offer_the_newest_run_first_and_its_layouts(watched):
    run, layout = DASHBOARDS["patterns"]["templating"]["list"][1:]
    runs = watched.prometheus.series(re.fullmatch(r"query_result\((.*)\)", run["query"])[1])
    newest = watched.result["settings"]["run"]
    assert [each["metric"]["run"] for each in runs] == [newest, "earlier"]
    selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", layout["query"]).groups()
    offered = watched.prometheus.ask("series", **{"match[]": selector.replace("$run", newest)})
    assert {each[label] for each in offered} == set(LAYOUTS)


def test_what_is_unknown_is_never_shown(watched):
    def earlier(title):
        return watched.panel("layouts", title, run="earlier")

    assert earlier("Charge per operation") == {"embedded": pytest.approx(0.9 * 2 + 0.1 * 20)}
    assert earlier("Requests per operation").keys() == {"embedded", "referenced", "failing"}
    assert earlier("Latency p50").keys() == earlier("Typical service time").keys() == set(LAYOUTS)
    assert earlier("Latency p99").keys() == {"embedded"}
    assert earlier("Wrong answers") == {}


def test_percentiles_of_the_mix_are_weighted_by_rate(watched):
    """Half of the earlier run's operations were slow writes, which are a tenth of its mix."""
    assert watched.panel("layouts", "Latency p50", run="earlier")["embedded"] == about(1.1)
    assert watched.panel("layouts", "Latency p95", run="earlier")["embedded"] == about(110)
    typical = watched.panel("layouts", "Typical service time", run="earlier")["embedded"]
    assert typical == about(0.9 * 1.1 + 0.1 * 110)


def test_the_endpoint_listens_on_loopback_only(watched):
    assert watched.addresses == {"127.0.0.1"}


def test_series_exist_at_zero_before_the_run(watched):
    counters = [each for each in text_string_to_metric_families(watched.first_scrape) if each.type != "gauge"]
    assert {sample.value for family in counters for sample in family.samples} == {0}
    assert watched.first_scrape.count("harness_operations_total{") == 4


def test_promtool_accepts_the_metrics(watched):
    subprocess.run(["promtool", "check", "metrics"], input=watched.last_scrape, text=True, check=True)
    families = list(text_string_to_metric_families(watched.last_scrape))
    assert all(family.samples for family in families)
    assert all(math.isfinite(sample.value) for family in families for sample in family.samples)


def test_a_busy_port_is_refused_before_anything_is_created(tmp_path):
    (tmp_path / "notes.yaml").write_text(STUDY)
    with cosmos.running() as url, socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        done = harness("compare", "notes.yaml", "--target", url, "--metrics-port", port, cwd=tmp_path, code=2)
        counts = control(url, "counts")
    assert f"--metrics-port {port}: Address already in use" in done.stderr
    assert "201" not in counts["statuses"]
