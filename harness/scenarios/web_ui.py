"""The Layouts and Notes tabs of Locust's web UI."""

from typing import Any

from flask import Flask, Response, request

from harness.report.blocks import printable
from harness.scenarios import tables
from harness.scenarios.master import Master

_MOST_ROWS = 500  # as in Locust's own tables
# Locust's cells are so roomy that a sheet of paper would cut the last columns off.
_FOR_PAPER = b"<style>@media print { th, td { padding: 4px !important; font-size: 9pt !important; } }</style>"


def add_tabs(app: Flask, template_args: dict[str, Any], master: Master) -> None:
    """Locust's page shows every cell as text."""
    headings = {
        "layouts": ["pattern", *(f"{each.name} {each.label}".strip() for each in tables.columns(master))],
        "notes": ["note"],
    }
    for key, titles in headings.items():
        structure = [{"key": f"c{place}", "title": title} for place, title in enumerate(titles)]
        template_args.setdefault("extended_tabs", []).append({"key": key, "title": key.title()})
        template_args.setdefault("extended_tables", []).append({"key": key, "structure": structure})

    @app.after_request
    def add_style(response: Response) -> Response:
        if request.endpoint == "locust.index":
            response.set_data(response.get_data().replace(b"</head>", _FOR_PAPER + b"</head>", 1))
        return response

    @app.after_request
    def add_rows(response: Response) -> Response:
        if request.endpoint != "locust.request_stats" or not response.is_json:
            return response
        stats: Any = response.get_json()
        extended = stats.setdefault("extended_stats", [])
        # Locust caches the response. Its tables are then those of the same moment as Locust's own.
        if any(each["key"] in headings for each in extended):
            return response
        groups = tables.table(master).groups
        rows = {
            "layouts": [[group.title, *row] for group in groups for row in group.rows][:_MOST_ROWS],
            "notes": [[note] for note in tables.notes(master)],
        }
        extended += [
            {"key": key, "data": [{f"c{n}": printable(cell) for n, cell in enumerate(row)} for row in data]}
            for key, data in rows.items()
        ]
        response.set_data(app.json.dumps(stats))
        return response
