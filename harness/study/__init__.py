"""The user's study file, as checked and typed data."""

from typing import Any

from harness.study.model import Study
from harness.study.source import StudySource, bundled_studies, find_study

__all__ = ["Study", "StudySource", "bundled_studies", "find_study", "json_schema", "load_study"]

# The readers are imported on use, so that code which needs only the model does not wait for Faker.


def load_study(source: StudySource) -> Study:
    """Raises `BadInput` with every fault of the file, one to a line."""
    from harness.study.parsing.study import resolve_study

    return resolve_study(source)


def json_schema() -> dict[str, Any]:
    """What docs/study.schema.json holds."""
    from harness.study.parsing.schema import study_schema

    return study_schema()
