"""The RU/s of a container or a database, which its physical partitions get equal parts of."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import ceil

from harness.backends.cosmos.request_units import PARTITION_RU
from harness.local.cosmos.key_ranges import RANGE_ID
from harness.local.cosmos.protocol import Json, Refused, expect, throttled

Clock = Callable[[], float]


class ProvisionedThroughput:
    """With no `ru_per_s`, nothing is throttled."""

    def __init__(self, ru_per_s: float | None, least_partitions: int, clock: Clock) -> None:
        self.ru_per_s = ru_per_s
        self.partitions = max(least_partitions, ceil((ru_per_s or 0) / PARTITION_RU))
        self._clock = clock
        self._paid_until: dict[int, float] = defaultdict(float)

    def admit(self, ranges: Sequence[int]) -> None:
        """Refuses a request while one of its partitions has spent over a second's allowance in advance."""
        for number in ranges if self.ru_per_s else ():
            if (wait := self._paid_until[number] - self._clock() - 1) > 0:
                refusal = throttled(wait * 1000 + 1)
                refusal.reply.headers[RANGE_ID], refusal.reply.ranges = str(number), [number]
                raise refusal

    def spend(self, ranges: Sequence[int], charge: float) -> None:
        if self.ru_per_s and ranges:
            seconds, now = charge / len(ranges) / (self.ru_per_s / self.partitions), self._clock()
            for number in ranges:
                self._paid_until[number] = max(self._paid_until[number], now) + seconds


def offered(content: Json) -> int:
    """The RU/s of an offer. Autoscale can use its maximum at any moment."""
    autoscale = expect(content.get("offerAutopilotSettings") or {}, dict, "The autoscale setting")
    ru_per_s: int = expect(
        autoscale.get("maxThroughput") or content.get("offerThroughput"), int, "Throughput"
    )
    if ru_per_s <= 0:
        raise Refused(400, "Throughput must be above zero.")
    return ru_per_s
