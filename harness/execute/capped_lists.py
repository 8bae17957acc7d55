"""The order of a nested list that keeps only its first members, and which records may enter it."""

from operator import itemgetter
from typing import NamedTuple

from harness.plan.places import member_key
from harness.study.entities import Key
from harness.study.shapes import Nest, Row


class Entrant(NamedTuple):
    """A record that may enter the list."""

    row: Row  # as the operation leaves it
    as_read: Row | None  # None if its old rank says nothing about this list


class Refill(NamedTuple):
    """Fills a stored list up to its cap. Its members stay as they are, with any rival's changes."""

    nest: Nest
    entrants: list[Entrant]

    def narrowed(self, stored: list[Row]) -> "Refill":
        """To the records that lay beyond the cap of this list when they were read.

        Any other belongs in the list already. If it is not there, a rival has just taken it out or is about
        to put it in, and either must stand.
        """
        beyond = [each for each in self.entrants if not _belongs_in(stored, each.as_read, self.nest)]
        return Refill(self.nest, beyond)

    def filled(self, members: list[Row]) -> list[Row]:
        rows = (*(each.row for each in self.entrants), *members)
        by_key = {_key_in(self.nest, row): row for row in rows}
        return capped(list(by_key.values()), self.nest)


def capped(rows: list[Row], nest: Nest) -> list[Row]:
    """Ties go by the members' keys, as in the loaded data, so that all writers agree on the order."""
    if not nest.selection.limit:
        return rows
    rows = sorted(rows, key=lambda row: _key_in(nest, row))
    for sort in reversed(nest.selection.order):
        column = nest.shape.column(sort.path)
        if column:  # or else it is the container's, and the same for all
            rows = sorted(rows, key=itemgetter(column), reverse=sort.descending)
    return rows[: nest.selection.limit]


def _key_in(nest: Nest, member: Row) -> Key:
    return tuple([member[column] for column in member_key(nest)])


def _belongs_in(stored: list[Row], row: Row | None, nest: Nest) -> bool:
    return row is not None and any(each is row for each in capped([*stored, row], nest))
