"""Counts the increments that a layout acknowledged and does not hold."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.check.matching import as_list
from harness.check.reshaped import Flattened
from harness.check.subject import Subject
from harness.increments import Account, Increments, Ledger
from harness.study.entities import Entity, Key, Path
from harness.study.model import Study
from harness.study.shapes import Row, Shape

# The numbers in each collection. A record has several if it has more than one row there.
Balances = dict[tuple[str, Account], list[float]]

_DUST = 1e-6


@dataclass(frozen=True)
class Books:
    """What the numbers were before the writers began, and what has been added since."""

    study: Study
    opening: Balances
    ledger: Ledger

    def lost_updates(self, subject: Subject) -> int:
        """The least number that explains what is stored. Records that were created meanwhile are left out."""
        lost: dict[Account, int] = {}
        for place, stored in balances(subject, self.study).items() if self.ledger.accounts else ():
            account = place[1]
            added = self.ledger.accounts.get(account)
            if added and added.count and place in self.opening:
                missing = min(_missing(added, each - self.opening[place][0]) for each in stored)
                lost[account] = max(lost.get(account, 0), missing)
        return sum(lost.values())


def _missing(added: Increments, gain: float) -> int:
    gap = max(added.total + added.doubtful_low - gain, gain - added.total - added.doubtful_high)
    return min(max(round(gap / (added.size / added.count)), 1), added.count) if gap > _DUST else 0


def balances(subject: Subject, study: Study) -> Balances:
    """Every stored number that some pattern adds to, and every stored count and sum."""
    changes = [change for pattern in study.patterns.values() for change in pattern.changes]
    wanted = {(c.entity, each.attribute) for c in changes for each in c.assignments if each.kind == "add"}
    wanted |= {(entity, name) for entity in study.entities.values() for name in entity.aggregates}
    found: Balances = {}
    subject = Flattened(subject)
    for collection in (each for each in subject.collections if each.is_complete or each.fan):
        paths = collection.paths
        if any((path.entity, str(path)) in wanted for path in paths):
            for row in subject.scan(collection):
                for account, value in _numbers(collection.shape, row, {}, wanted):
                    found.setdefault((collection.name, account), []).append(value)
    return found


def _numbers(
    shape: Shape, row: Row, inherited: Row, wanted: set[tuple[Entity, str]]
) -> Iterator[tuple[Account, float]]:
    entity = shape.entity
    values = inherited | {str(path): row.get(name) for name, path in shape.columns.items()}
    key: Key = tuple(values.get(attribute) for attribute in entity.identity)
    for attribute in entity.fields:
        if (entity, attribute) in wanted and shape.column(Path(entity, (), attribute)):
            yield (entity.name, attribute, key), values[attribute] or 0
    for name, nest in shape.nests.items():
        if nest.link.back and not nest.selection.limit:  # Others hold copies, which the audit compares.
            for member in as_list(row.get(name)):
                yield from _numbers(nest.shape, member, dict(zip(nest.link.leaves, key, strict=True)), wanted)
