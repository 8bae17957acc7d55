"""What a run has added to each record's numbers, so that the audit can count the updates that were lost."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

# An entity's name, one of its attributes, and a record's key.
Account = tuple[str, str, tuple[Any, ...]]


@dataclass
class Increments:
    account: Account
    count: int = 0  # those that were acknowledged
    total: float = 0
    size: float = 0  # the same without the signs
    # The least and the most that failed operations may have added all the same.
    doubtful_low: float = 0
    doubtful_high: float = 0


class Ledger:
    def __init__(self) -> None:
        self.accounts: dict[Account, Increments] = {}

    def note(self, account: Account, amount: float, acknowledged: bool) -> None:
        if acknowledged:
            self.add([Increments(account, 1, amount, abs(amount))])
        else:
            self.add([Increments(account, doubtful_low=min(amount, 0), doubtful_high=max(amount, 0))])

    def add(self, entries: Iterable[Increments]) -> None:
        for entry in entries:
            known = self.accounts.setdefault(entry.account, entry)
            if known is not entry:
                known.count += entry.count
                known.total += entry.total
                known.size += entry.size
                known.doubtful_low += entry.doubtful_low
                known.doubtful_high += entry.doubtful_high

    def drain(self) -> list[Increments]:
        entries, self.accounts = list(self.accounts.values()), {}
        return entries
