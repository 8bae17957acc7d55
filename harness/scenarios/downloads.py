"""The charge and the notes in Locust's report and CSV files: in the web UI, and with --html and --csv."""

import atexit
import csv
import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import gevent
from flask import Response, request
from locust.env import Environment
from locust.html import get_html_report, process_html_filename
from locust.stats import CSV_STATS_FLUSH_INTERVAL_SEC, StatsCSVFileWriter
from locust.web import WebUI

from harness.files import write_whole
from harness.report.csv import spreadsheet_text
from harness.report.pages import TEMPLATES
from harness.scenarios import tables
from harness.scenarios.master import Master

_LOCUSTS_PART = '<div id="root">'  # of its report


class StoppingCsvWriter(StatsCSVFileWriter):
    """Locust's own would go on writing to its closed files while the metrics wait for their last scrape."""

    def stats_writer(self) -> None:
        try:
            super().stats_writer()
        except ValueError:  # Killing the writer would not do, since its next turn may be due already.
            if not self.requests_csv_filehandle.closed:
                raise


def layouts_csv(master: Master) -> str:
    """The Layouts tab, as plain numbers. Unknown is empty."""
    rows: list[Sequence[object]] = [
        (
            *("pattern", "layout", "operations", "failed", "empty_share", "requests_per_op", "charge_per_op"),
            *("charge_unit", "charge_is", *(f"p{rank}_ms" for rank in tables.RANKS)),
        )
    ]
    for pattern, layouts in tables.sections(master):
        for each in layouts:
            names = spreadsheet_text(pattern), spreadsheet_text(each.layout)
            means = each.empty_share, each.requests_per_op, each.charge_per_op
            unit = master.info.unit, master.info.charge
            rows.append((*names, each.operations, each.failed, *means, *unit, *each.percentiles_ms))
    return _csv(rows)


def notes_csv(master: Master) -> str:
    return _csv([["note"], *([spreadsheet_text(note)] for note in tables.notes(master))])


_OWN_FILES = {"layouts": layouts_csv, "notes": notes_csv}


def with_charge(master: Master, locusts_csv: str) -> str:
    """Locust's CSV of requests, with further columns. Its last row, the aggregate, has the notes."""
    header, *entries, aggregated = csv.reader(io.StringIO(locusts_csv))
    means = {
        (spreadsheet_text(each.layout), spreadsheet_text(pattern)): (
            each.requests_per_op,
            each.charge_per_op,
            master.info.unit,
        )
        for pattern, layouts in tables.of_patterns(master).items()
        for each in layouts
    }
    unknown = None, None, None
    return _csv(
        [
            [*header, "Requests per Op", "Charge per Op", "Charge Unit", "Notes"],
            *([*row, *means.get((row[0], row[1]), unknown), None] for row in entries),
            [*aggregated, *unknown, spreadsheet_text(" ".join(tables.notes(master)))],
        ]
    )


def with_layouts(master: Master, locusts_report: str) -> str:
    """Locust's report, below the Layouts and Notes tabs."""
    template = TEMPLATES.from_string(files(__package__).joinpath("layouts.html").read_text(encoding="utf-8"))
    section = template.render(table=tables.table(master), notes=tables.notes(master))
    before, root, after = locusts_report.rpartition(_LOCUSTS_PART)
    return before + section + root + after


def _csv(rows: Iterable[Sequence[object]]) -> str:
    file = io.StringIO()
    cells = ([f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(cells)
    return file.getvalue()


def add_downloads(page: WebUI, master: Master) -> None:
    assert page.app
    options = page.environment.parsed_options
    base = options.web_base_path if options else ""
    for name, content in _OWN_FILES.items():
        view = page.auth_required_if_enabled(partial(_attachment, name, partial(content, master)))
        page.app.add_url_rule(f"{base}/{name}/csv", f"{name}_csv", view)
        link = {"href": f"./{name}/csv", "title": f"Download {name} CSV"}
        page.template_args.setdefault("extended_csv_files", []).append(link)
    additions = {"locust.stats_report": with_layouts, "locust.request_stats_csv": with_charge}

    @page.app.after_request
    def add_charge(response: Response) -> Response:
        if request.endpoint in additions and response.status_code == 200:
            response.set_data(additions[request.endpoint](master, response.get_data(as_text=True)))
        return response


def _attachment(name: str, content: Callable[[], str]) -> Response:
    headers = {"Content-Disposition": f"attachment;filename=Locust_{name}.csv"}
    return Response(content(), mimetype="text/csv", headers=headers)


def write_files(environment: Environment, options: Any, master: Master) -> None:
    """Locust writes its own files until it exits, so they are completed only then."""
    if options.csv_prefix:
        gevent.spawn(_keep_writing, master, options.csv_prefix)
        atexit.register(_complete_csv, master, options.csv_prefix)
    if options.html_file:
        atexit.register(_complete_report, environment, options, master)


def _write_own(master: Master, prefix: str) -> None:
    for name, content in _OWN_FILES.items():
        write_whole(Path(f"{prefix}_{name}.csv"), content(master))


def _keep_writing(master: Master, prefix: str) -> None:
    while True:
        _write_own(master, prefix)
        gevent.sleep(CSV_STATS_FLUSH_INTERVAL_SEC)


def _complete_csv(master: Master, prefix: str) -> None:
    _write_own(master, prefix)
    file = Path(f"{prefix}_stats.csv")
    written = file.read_text(encoding="utf-8")
    if written:  # It is empty if Locust refused to start.
        write_whole(file, with_charge(master, written))


def _complete_report(environment: Environment, options: Any, master: Master) -> None:
    """It is made anew, since Locust's own is from before the workers' last reports."""
    process_html_filename(options)
    file = Path(options.html_file)
    file.parent.mkdir(parents=True, exist_ok=True)
    report = with_layouts(master, get_html_report(environment, show_download_link=False))
    file.write_text(report, encoding="utf-8")
