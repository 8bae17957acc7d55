"""The layouts side by side: a tab in Locust's web UI, and a table at the end."""

from collections.abc import Iterator
from typing import Any

from flask import Flask, Response, request
from rich.console import Console

from harness.report import console
from harness.report.blocks import Column, Group, Points, Table, printable
from harness.run.measurement import Usage
from harness.scenarios.master import Master
from harness.wording import UNKNOWN, counted, number, percent

_TAB = "layouts"
_RANKS = (50, 95, 99)
_MOST_ROWS = 500  # as in Locust's own tables


def _columns(master: Master) -> list[Column]:
    return [
        Column("layout", text=True),
        Column("ops"),
        Column("failed"),
        *([Column("empty")] if master.load else []),
        Column("requests", "per op"),
        Column(master.info.unit.split()[-1], "per op"),
        *(Column(f"p{rank}", "ms") for rank in _RANKS),
    ]


def _groups(master: Master) -> list[Group]:
    """The whole mix first, and then each pattern."""
    usage, load = master.totals.usage, master.load
    layouts = [name for name in load.job.layouts or () if name in usage] if load else []
    layouts += sorted(usage.keys() - layouts)
    patterns: dict[str, list[list[str]]] = {name: [] for name in (load.rates if load else ())}
    mix = []
    for layout in layouts:
        total = Usage()
        for pattern, used in usage[layout].items():
            patterns.setdefault(pattern, []).append(_row(master, layout, used))
            total.add(used)
        mix.append(_row(master, layout, total))
    groups = [Group("all operations", mix), *(Group(name, rows) for name, rows in patterns.items())]
    return [group for group in groups if group.rows]


def _row(master: Master, layout: str, used: Usage) -> list[str]:
    succeeded = used.operations - used.failures
    times_us = [used.succeeded.service.quantile(rank / 100) for rank in _RANKS]
    return [
        layout,
        f"{used.operations:,}",
        f"{used.failures:,}",
        *([percent(used.empty / succeeded if succeeded else None)] if master.load else []),
        number(used.requests / used.operations),
        number(used.charge / used.operations) if master.metrics.charged(layout) else UNKNOWN,
        *(number(None if time_us is None else time_us / 1000) for time_us in times_us),
    ]


def _notes(master: Master) -> Iterator[str]:
    info, load, usage = master.info, master.load, master.totals.usage
    if master.fault:
        yield f"The test was cut short. {master.fault}"
    if load and load.lost_writes:
        yield (
            f"{counted(load.lost_writes, 'write')} failed since the data was loaded, so the layouts may hold "
            f"different records. {load.how_to_reload()}"
        )
    if master.strained:
        yield "A Locust process ran out of CPU, so the times are its own. Use fewer users, or --processes."
    throttled = [name for name, used in usage.items() if any(each.throttled for each in used.values())]
    if throttled:
        yield f"The target throttled {', '.join(throttled)}. The times include the waiting."
    if info.charge == "unknown":
        yield "The charge is unknown: this target is not known to meter its requests."
    else:
        yield f"The charge is {info.charge}, in {info.unit}, at the size of the data that is there."
    lacking = [name for name in usage if info.charge != "unknown" and not master.metrics.charged(name)]
    if lacking:
        yield f"It is unknown for {', '.join(lacking)}: the service that bills so lacks views and indexes."
    if not info.real_latency:
        yield f"Times on the {info.product} say nothing about the real service."
    if load and (unseen := [name for name in load.rates if not any(name in each for each in usage.values())]):
        yield f"Not yet run, so not in these figures: {', '.join(unseen)}."


def print_summary(master: Master) -> None:
    """Where Locust prints its own, which leaves standard output to its --json."""
    screen = Console(stderr=True, highlight=False)
    groups = _groups(master)
    if groups:
        console.show(Table(_columns(master), groups), screen)
        console.show(Points("Notes", list(_notes(master)), grave=bool(master.fault)), screen)
    else:
        console.line(screen, "No operation was measured.")


def add_tabs(app: Flask, template_args: dict[str, Any], master: Master) -> None:
    """Locust's page shows every cell as text."""
    headings = {
        _TAB: ["pattern", *(f"{column.name} {column.label}".strip() for column in _columns(master))],
        "notes": ["note"],
    }
    for key, titles in headings.items():
        structure = [{"key": f"c{place}", "title": title} for place, title in enumerate(titles)]
        template_args.setdefault("extended_tabs", []).append({"key": key, "title": key.title()})
        template_args.setdefault("extended_tables", []).append({"key": key, "structure": structure})

    @app.after_request
    def add_rows(response: Response) -> Response:
        if request.endpoint != "locust.request_stats" or not response.is_json:
            return response
        tables = {
            _TAB: [[group.title, *row] for group in _groups(master) for row in group.rows][:_MOST_ROWS],
            "notes": [[note] for note in _notes(master)],
        }
        stats: Any = response.get_json()
        # Locust caches the response, so it may hold these tables already.
        others = [each for each in stats.get("extended_stats", []) if each["key"] not in tables]
        stats["extended_stats"] = others + [
            {"key": key, "data": [{f"c{n}": printable(cell) for n, cell in enumerate(row)} for row in rows]}
            for key, rows in tables.items()
        ]
        response.set_data(app.json.dumps(stats))
        return response
