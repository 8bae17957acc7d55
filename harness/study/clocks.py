"""Timestamps and dates that say when a record was created. New records have the newest ones."""

from dataclasses import dataclass

from harness.study.entities import Entity
from harness.study.layouts import Bucket


@dataclass(frozen=True)
class Clock:
    """How a study uses one such field, which decides where in time a run's records must lie."""

    entity: Entity
    read_under: Entity | None  # the ancestor within which reads go through time; None is among all records
    buckets: tuple[Bucket, ...]  # that any layout cuts it into
    pinned: bool  # a pattern names fixed times, so a run's records must stay where the study puts them
