"""The user's study file, as checked and typed data."""

from harness.study.model import Study
from harness.study.reading.schema import json_schema
from harness.study.reading.study import load_study
from harness.study.source import StudySource, bundled_studies, find_study

__all__ = ["Study", "StudySource", "bundled_studies", "find_study", "json_schema", "load_study"]
