"""What a table asks of one region in a second, and the physical partitions and throughput that this takes.

Throughput is divided evenly among physical partitions, so each must be given what the busiest one needs:

    busiest = the hottest key + its visits + an even part of the rest;  throughput = partitions x busiest

>>> physical = PhysicalPartitions(holds=50, gives=10_000, least_throughput=lambda size: 400)
>>> one_key = Demand(shared=7000, hottest=7000, visits=0)
>>> one_key.physical_partitions(900, physical), one_key.throughput(18)
(18, 126000.0)
"""

from math import ceil
from typing import NamedTuple

from harness.forecast.cost_model import PhysicalPartitions
from harness.forecast.model import TableLoad


class Demand(NamedTuple):
    shared: float  # the charge that the physical partitions share by their keys
    hottest: float  # the part of that which goes to one key
    visits: float  # what each pays besides, for the queries that cross them all
    prefix: float = 0  # the least that the busiest gets, from one first level of a hierarchical key

    @classmethod
    def of(cls, load: TableLoad, partitions: int, reading_regions: int) -> "Demand":
        """`load` is for that many physical partitions. Regions share the reads, and each makes all writes."""
        shared = max(load.reads - load.visits * partitions, 0) / reading_regions + load.writes
        hottest = load.hottest_reads / reading_regions + load.hottest_writes
        prefix = load.prefix_reads / reading_regions + load.prefix_writes
        return cls(shared, min(hottest, shared), load.visits / reading_regions, min(prefix, shared))

    def times(self, factor: float) -> "Demand":
        return Demand(*(each * factor for each in self))

    def ordinary(self, partitions: int) -> float:
        """The load on a physical partition that does not have the hottest key."""
        return self.visits + (self.shared - self.hottest) / partitions

    def busiest(self, partitions: int) -> float:
        return max(self.hottest + self.ordinary(partitions), self.prefix + self.visits)

    def throughput(self, partitions: int) -> float:
        return partitions * self.busiest(partitions)

    def is_overloaded_by_visits(self, physical: PhysicalPartitions) -> bool:
        """More partitions cannot help then, as each of them pays for every visit."""
        return self.visits + self.hottest >= physical.gives > self.hottest

    def physical_partitions(self, billed_bytes: float, physical: PhysicalPartitions) -> int:
        """The fewest that hold the data and serve this. If none can serve it, those of an even load."""
        room = physical.gives - self.visits - self.hottest
        for_load = (self.shared - self.hottest) / room if room > 0 else self.shared / physical.gives
        return max(ceil(billed_bytes / physical.holds), ceil(round(for_load, 6)), 1)
