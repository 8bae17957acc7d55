"""Each command, the Python API and plain Locust, on a study and on one with ten times as much in it."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import harness
from benchmarks.tools import HERE, Line, output_of, scratch
from harness.backends.registry import backend_for

_EXPORTED = {"cosmos": "bicep", "cassandra": "cql"}


def club(copies: int) -> dict[str, Any]:
    """Entities, patterns and collections that use the whole language, that many times over."""
    text = (HERE / "studies" / "club.yaml").read_text()
    study: dict[str, Any] = {"entities": {}, "patterns": {}, "layouts": {}}
    for copy in (YAML(typ="safe").load(text.replace("NN", str(number))) for number in range(copies)):
        study["entities"] |= copy["entities"]
        study["patterns"] |= copy["patterns"]
        for name, collections in copy["layouts"].items():
            study["layouts"].setdefault(name, {}).update(collections)
    return study


def _uses(url: str, folder: Path) -> dict[str, Callable[[], object]]:
    """In an order in which each finds what the one before has left."""
    kind, study = backend_for(url).name, folder / "club.yaml"
    exported, target = folder / f"club.{_EXPORTED[kind]}", ("--target", url)
    brief = (*target, "--duration", 1, "--rate", 300)
    locust = [
        "-m",
        "locust",
        "-f",
        HERE.parent / "locustfiles" / "study.py",
        "--headless",
        "-t",
        3,
        "-H",
        url,
    ]
    return {
        "`explain`": partial(output_of, "explain", study, "--target", kind),
        "`harness.explain`": partial(harness.explain, study, target=kind),
        "`suggest`": partial(output_of, "suggest", study, "--target", kind),
        "`export`": lambda: exported.write_text(
            output_of("export", study, "--layout", "merged", "--format", _EXPORTED[kind])
        ),
        "`import` of that": partial(output_of, "import", exported),
        "`compare`": partial(output_of, "compare", study, *brief, "--out", folder / "result"),
        "`harness.compare`": partial(
            harness.compare, study, target=url, duration=1, rate=300, out=folder / "api"
        ),
        "`capacity`": partial(
            output_of,
            "capacity",
            study,
            *target,
            "--p99",
            "50ms",
            "--duration",
            1,
            "--out",
            folder / "capacity",
        ),
        "`report`": partial(output_of, "report", folder / "result", "--format", "html"),
        "`sweep`": partial(
            output_of, "sweep", study, "--vary", "book0.rate=5,500", *brief, "--out", folder / "sweep"
        ),
        "`load`": partial(output_of, "load", study, *target),
        "3 s of plain Locust": partial(
            subprocess.run, [sys.executable, *map(str, locust)], check=True, capture_output=True
        ),
        "`clean`": partial(output_of, "clean", *target),
    }


def _seconds(url: str, copies: int) -> dict[str, float]:
    seconds = {}
    with scratch() as folder:
        (folder / "club.yaml").write_text(json.dumps(club(copies)))
        for name, use in _uses(url, folder).items():
            began = time.perf_counter()
            use()
            seconds[name] = time.perf_counter() - began
    return seconds


def lines(url: str) -> Iterator[Line]:
    small, large = _seconds(url, 1), _seconds(url, 10)
    for name in small:
        growth = large[name] / small[name]
        work = f"{name} for {backend_for(url).name}, 90 patterns against 9"
        yield Line(
            work, f"{large[name]:.1f} s", f"{small[name]:.1f} s", f"{growth:.1f}x", "10x", growth <= 10
        )
    if backend_for(url).name == "cosmos":
        yield _calibrating(url)


def _calibrating(url: str) -> Line:
    """It takes no study, and so has one size."""
    with scratch() as folder:
        began = time.perf_counter()
        output_of("calibrate", "--target", url, "--yes", "--out", folder / "calibration.yaml")
        seconds = time.perf_counter() - began
    return Line("`calibrate`", f"{seconds:.1f} s", target="300 s", met=seconds <= 300)
