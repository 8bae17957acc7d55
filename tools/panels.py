"""Grafana's dashboard JSON, for the few kinds of panel that the dashboards use."""

import re
from itertools import count
from typing import Any

Json = dict[str, Any]

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_LAST = {"calcs": ["lastNotNull"], "fields": "", "values": False}
_WIDTH = 24
_HEIGHTS = {"row": 1, "stat": 3, "bargauge": 6, "timeseries": 8, "table": 8}


def bars(title: str, about: str, query: str, name: str, unit: str, bad_from: float | None = None) -> Json:
    """One bar for each series, in a colour that goes with its name, or else red from `bad_from`."""
    shown: Json = {"min": 0, "displayName": _display_name(name)}
    if bad_from is not None:
        steps = [{"color": "green", "value": None}, {"color": "red", "value": bad_from}]
        shown |= {"color": {"mode": "thresholds"}, "thresholds": {"mode": "absolute", "steps": steps}}
    options = {"displayMode": "basic", "orientation": "horizontal", "reduceOptions": _LAST}
    return _panel("bargauge", title, about, query, name, unit, shown, options)


def words(title: str, about: str, query: str, name: str, texts: dict[int, str]) -> Json:
    """Shows the text for a value, or the series' name if there are no texts."""
    mapping = {"type": "value", "options": {str(value): {"text": text} for value, text in texts.items()}}
    shown = {"mappings": [mapping]} if texts else {"displayName": _display_name(name)}
    options = {
        "textMode": "value" if texts else "name",
        "colorMode": "none",
        "graphMode": "none",
        "reduceOptions": _LAST,
    }
    return _panel("stat", title, about, query, name, "none", shown, options)


def lines(title: str, about: str, query: str, name: str, unit: str) -> Json:
    options = {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom"},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    return _panel("timeseries", title, about, query, name, unit, {"min": 0}, options)


def grid(title: str, about: str, query: str, unit: str) -> Json:
    """A row for each pattern and a column for each layout."""
    panel = _panel("table", title, about, query, "{{layout}} {{pattern}}", unit, {}, {"showHeader": True})
    panel["targets"][0]["format"] = "table"
    matrix = {"rowField": "pattern", "columnField": "layout", "valueField": "Value", "emptyValue": "null"}
    return panel | {"transformations": [{"id": "groupingToMatrix", "options": matrix}]}


def row(title: str) -> list[Json]:
    return [{"type": "row", "title": title, "collapsed": False, "panels": []}]


def variable(name: str, about: str, query: str, regex: str = "") -> Json:
    return {
        "type": "query",
        "name": name,
        "label": name.capitalize(),
        "description": about,
        "datasource": _SOURCE,
        "query": query,
        "regex": regex,
        "refresh": 2,  # whenever the time range changes
        "sort": 0,  # as the query orders them
    }


def dashboard(uid: str, title: str, about: str, variables: list[Json], shelves: list[list[Json]]) -> Json:
    """The panels of a shelf stand side by side and share its width."""
    panels, ids, top = [], count(1), 0
    for shelf in shelves:
        width, height = _WIDTH // len(shelf), max(_HEIGHTS[panel["type"]] for panel in shelf)
        for place, panel in enumerate(shelf):
            position = {"x": place * width, "y": top, "w": width, "h": height}
            panels.append({"id": next(ids), "gridPos": position} | panel)
        top += height
    source = {"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"}
    link = {"type": "dashboards", "tags": ["nosql-harness"], "includeVars": True, "keepTime": True}
    return {
        "uid": uid,
        "title": title,
        "description": about,
        "tags": ["nosql-harness"],
        "schemaVersion": 41,
        "editable": False,
        "graphTooltip": 1,
        "refresh": "5s",
        "time": {"from": "now-15m", "to": "now"},
        "links": [link],
        "templating": {"list": [source, *variables]},
        "panels": panels,
    }


def _panel(
    kind: str, title: str, about: str, query: str, name: str, unit: str, shown: Json, options: Json
) -> Json:
    over_time = kind == "timeseries"
    target = {"refId": "A", "expr": query, "legendFormat": name, "instant": not over_time, "range": over_time}
    defaults = {"unit": unit, "noValue": "unknown", "color": {"mode": "palette-classic-by-name"}}
    return {
        "type": kind,
        "title": title,
        "description": about,
        "datasource": _SOURCE,
        "targets": [target],
        "fieldConfig": {"defaults": defaults | shown, "overrides": []},
        "options": options,
    }


def _display_name(legend: str) -> str:
    """Without one, Grafana leaves a lone bar unnamed."""
    return re.sub(r"\{\{(\w+)\}\}", r"${__field.labels.\1}", legend)
