"""The check: reads, then writes with reads aimed at them, then reads again, then every stored row."""

import random
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import zip_longest

from harness.check.matching import Candidates, difference, totals_difference
from harness.check.probes import Probes
from harness.check.reference import Reference
from harness.check.reshaped import Flattened, PartialRowCheck
from harness.check.stored import StoredRowCheck
from harness.check.subject import CheckResult, Example, Subject, settled
from harness.data import Dataset, Operation, Workload
from harness.errors import BadInput, RequestFailed, TargetFailed
from harness.retry import with_retries
from harness.study.entities import Entity, Record
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.patterns import Pattern

_WRITE_ROUNDS = 2  # the second can change and delete what the first created
_PROBES = 3  # after one write, at most
_RECORDS_FOR_A_DELETE = 100  # the load test needs the data afterwards


def check(
    dataset: Dataset,
    workload: Workload,
    subjects: Mapping[str, Subject],
    progress: Callable[[int, int], None],
    cases: int = 300,
) -> dict[str, CheckResult]:
    """Runs about that many cases on layouts that hold the dataset as loaded. The workload must be unused."""
    return _Check(dataset, workload, subjects).run(cases, progress)


class _Check:
    def __init__(self, dataset: Dataset, workload: Workload, subjects: Mapping[str, Subject]) -> None:
        self._dataset = dataset
        self._workload = workload
        self._subjects = {name: Flattened(subject) for name, subject in subjects.items()}
        self._reference = Reference(dataset)
        self._rng = random.Random((dataset.rng / "check").seed)
        self._probes = Probes(self._reference, self._rng)
        self._results = {name: CheckResult() for name in subjects}
        self._settled_at = {name: time.monotonic() + subject.settle_s for name, subject in subjects.items()}

    def run(self, cases: int, progress: Callable[[int, int], None]) -> dict[str, CheckResult]:
        patterns = self._dataset.study.patterns.values()
        reads = self._shares([p for p in patterns if p.kind == "read"], cases // 4)
        writes = self._shares([p for p in patterns if p.kind != "read"], cases // 5 // _WRITE_ROUNDS)
        rounds = [reads, *[writes] * _WRITE_ROUNDS, reads]
        stored = [(name, c) for name, subject in self._subjects.items() for c in subject.collections]
        done, total = 0, sum(sum(counts.values()) for counts in rounds) + len(stored)
        for counts in rounds:
            for step, operation in enumerate(self._draw(counts), done + 1):
                (self._read if operation.pattern in reads else self._write)(operation)
                progress(step, total)
            done += sum(counts.values())
        for step, (name, collection) in enumerate(stored, done + 1):
            self._compare(name, collection)
            progress(step, total)
        return self._results

    def _shares(self, patterns: list[Pattern], cases: int) -> dict[str, int]:
        shares = {}
        for pattern in patterns:
            sizes = [self._dataset.count(c.entity) for c in pattern.changes if c.kind == "delete"]
            shares[pattern.name] = max(
                min([cases // len(patterns), *(n // _RECORDS_FOR_A_DELETE for n in sizes)]), 1
            )
        return shares

    def _draw(self, counts: dict[str, int]) -> list[Operation]:
        """One round if the records allow, or else as much of each pattern as they do."""
        try:
            operations = self._workload.next_round(counts) if counts else []
        except BadInput:
            if len(counts) > 1:
                return [
                    operation for name, count in counts.items() for operation in self._draw({name: count})
                ]
            return self._draw({name: count // 2 for name, count in counts.items() if count > 1})
        for result in self._results.values() if counts else ():
            result.rounds.append(dict(counts))
        return operations

    def _read(self, operation: Operation) -> None:
        expected = self._reference.answer(operation)
        for name, subject in self._subjects.items():
            self._case(
                name, operation.pattern, operation.given, partial(self._wrong, subject, operation, expected)
            )
            self._results[name].rows_compared += expected.count

    def _wrong(self, subject: Subject, operation: Operation, expected: Candidates) -> list[Example]:
        pattern, found = self._dataset.study.patterns[operation.pattern], subject.answer(operation)
        if pattern.totals:
            fault = totals_difference(list(pattern.totals.groups), expected.ties[0], found)
        else:
            fault = difference(pattern.shape, expected, found)
        return [Example.of(operation.pattern, operation.given, *fault)] if fault else []

    def _write(self, operation: Operation) -> None:
        study, reference = self._dataset.study, self._reference
        pattern, targets = study.patterns[operation.pattern], reference.targets(operation)
        touched = [(change.entity, records) for change, records in zip(pattern.changes, targets, strict=True)]
        before = self._reads_of(touched)  # by the old values, which may now have to find nothing
        reference.write(operation, targets)
        created: dict[Entity, list[Record]] = {}
        for name, record in operation.records if pattern.kind == "create" else ():
            created.setdefault(study.entities[name], []).append(record)
        now = [(entity, reference.store.current(entity, records)) for entity, records in touched]
        now += [(entity, reference.store.identified(entity, records)) for entity, records in created.items()]
        after = self._reads_of(now)
        for name, subject in self._subjects.items():
            self._case(name, pattern.name, operation.given, partial(_send, subject, operation))
            self._settled_at[name] = time.monotonic() + subject.settle_s
        probes = {repr(probe): probe for pair in zip_longest(after, before) for probe in pair if probe}
        for probe in list(probes.values())[:_PROBES]:
            self._read(probe)

    def _reads_of(self, touched: Iterable[tuple[Entity, list[Record]]]) -> list[Operation]:
        reads = [read for entity, records in touched for read in self._probes.about(entity, records)]
        self._rng.shuffle(reads)
        return reads

    def _compare(self, name: str, collection: Collection) -> None:
        kind = StoredRowCheck if collection.is_complete else PartialRowCheck
        comparison = kind(self._reference, collection)

        def attempt() -> list[Example]:
            return comparison.faults(self._subjects[name].scan(collection))

        # A scan cannot go on from where it failed, so it starts again.
        self._case(name, collection.name, {}, partial(with_retries, attempt))
        self._results[name].rows_compared += comparison.rows

    def _case(self, name: str, place: str, given: Value, attempt: Callable[[], list[Example]]) -> None:
        result = self._results[name]
        try:
            # Waiting cannot save a layout that has failed already.
            result.count(settled(attempt, 0 if result.mismatches else self._settled_at[name]))
        except RequestFailed as error:
            if error.transient:  # It is the target's fault, and no wrong answer.
                raise TargetFailed(f"The target failed while a layout was being checked. {error}") from None
            result.count([Example.of(place, given, "no error", f"{error.kind}: {error}")])


def _send(subject: Subject, operation: Operation) -> list[Example]:
    subject.write(operation)
    return []
