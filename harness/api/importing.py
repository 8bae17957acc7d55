"""A study of the database that the user already has."""

from dataclasses import dataclass
from typing import Any

from harness.api.options import StudyName
from harness.errors import BadInput


@dataclass(frozen=True)
class Imported:
    text: str  # the study, as YAML
    omissions: list[str]  # what could not be carried over, each with its place


def import_study(*sources: StudyName, **options: Any) -> Imported:
    raise BadInput("No kind of source can be imported yet.")
