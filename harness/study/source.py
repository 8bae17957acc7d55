"""Finds a study's text."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import BadInput
from harness.files import shipped
from harness.study.parsing import limits
from harness.study.parsing.faults import advice


@dataclass(frozen=True)
class StudySource:
    """All that it takes to load the same study in another process, or on another day.

    `dataclasses.asdict` makes JSON of it, and `StudySource(**json)` reads that back.
    """

    name: str
    file: str  # what messages call it
    text: str
    scale: float = 1.0
    overrides: dict[str, str] = field(default_factory=dict)  # such as {"address.each": "1..40"}


def bundled_studies() -> list[str]:
    return sorted(file.stem for file in shipped("datasets").glob("*.yaml"))


def find_study(
    study: str | os.PathLike[str], scale: float = 1.0, overrides: dict[str, str] | None = None
) -> StudySource:
    """Reads a file, or else the bundled study of that name."""
    if not (math.isfinite(scale) and scale > 0):
        raise BadInput(f"A scale of {scale:g} makes no data. Give --scale a number above 0, such as 0.1.")
    if not isinstance(study, str | os.PathLike):
        raise BadInput(f"`{study!r}` is no study. Give the name of a file, or of a bundled study.")
    label = os.fspath(study)
    path = Path(label)
    if label in bundled_studies() and not path.is_file():
        label += ".yaml"
        path = shipped("datasets") / label
    return StudySource(path.stem, label, _read(path, label), scale, dict(overrides or {}))


def _read(path: Path, label: str) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        known = [*bundled_studies(), *sorted(map(str, path.parent.glob("*.yaml")))]
        raise BadInput(f"There is no file or bundled study `{label}`. {advice(label, known)}") from None
    except OSError as error:
        raise BadInput(f"{label}: cannot be read ({error.strerror}). Name a study's YAML file.") from None
    if len(content) > limits.FILE_BYTES:
        raise BadInput(f"{label}: a study may be {limits.FILE_BYTES // 1024**2} MB at most. Split it in two.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{label}:{line}: the file is not UTF-8 text. Save it again as UTF-8.") from None
