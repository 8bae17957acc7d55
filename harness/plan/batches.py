"""The one rule for what goes in a batch. `explain`, the forecast and every backend follow it.

The writes of one phase to one partition of one table go together, cut to the table's `BatchRule`. Those to
tables whose rule is `logged` go in one logged batch instead, unless they have conditions.

>>> rule = BatchRule(most_writes=100, most_bytes=2_000_000)
>>> [len(batch) for batch in rule.split(range(251))]
[100, 100, 51]
>>> [len(batch) for batch in rule.split(range(5), lambda write: (1, 900_000))]
[2, 2, 1]
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

Batched = TypeVar("Batched")


@dataclass(frozen=True)
class BatchRule:
    most_writes: int  # in one request; 1 if each write is sent by itself
    most_bytes: float = math.inf
    atomic: bool = True  # whether the writes of a batch are applied all or not at all
    logged: bool = False
    mixes_conditions: bool = True  # a row can take conditional writes and plain ones, and lose neither

    def split(
        self, writes: Iterable[Batched], size: Callable[[Batched], tuple[int, int]] = lambda _: (1, 0)
    ) -> Iterator[list[Batched]]:
        """The writes in order, in the fewest batches. `size` gives the operations and the bytes of one."""
        batch: list[Batched] = []
        operations = total_bytes = 0
        for write in writes:
            more_operations, more_bytes = size(write)
            overflows = (
                operations + more_operations > self.most_writes or total_bytes + more_bytes > self.most_bytes
            )
            if batch and overflows:
                yield batch
                batch, operations, total_bytes = [], 0, 0
            batch.append(write)
            operations += more_operations
            total_bytes += more_bytes
        if batch:
            yield batch

    def requests(self, writes: float, bytes_each: float = 0) -> int:
        """How many batches `split` makes of that many writes of one size."""
        fitting = self.most_writes
        if bytes_each * fitting > self.most_bytes:
            fitting = max(int(self.most_bytes / bytes_each), 1)
        return math.ceil(round(writes / fitting, 6))


UNBATCHED = BatchRule(most_writes=1, atomic=False)
