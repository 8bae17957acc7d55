"""A study's estimates, for a run or for production on any day.

>>> estimator = estimator_of(hotels)
>>> night = hotels.entities["night"]
>>> estimator.at(RUN).records(night), estimator.at(TODAY).records(night)  # hotels x rooms x nights
(12000.0, 365000000.0)
"""

from collections.abc import Iterable
from functools import cache, cached_property, lru_cache

from harness.estimate.cardinality import Cardinality
from harness.estimate.counts import Counts, Flow, Moment
from harness.estimate.flows import flows_of
from harness.study.entities import Entity
from harness.study.layouts import Collection
from harness.study.model import Study

RUN = Moment(production=False)
TODAY = Moment(production=True)


class Estimator:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.at = cache(self._at)

    def _at(self, moment: Moment) -> Cardinality:
        # The flows are themselves worked out from today's counts, which need none.
        return Cardinality(Counts(self.study, moment, {} if moment in (RUN, TODAY) else self.flows))

    @cached_property
    def flows(self) -> dict[Entity, Flow]:
        return flows_of(self.study, self.at(TODAY))

    def stored_in(self, collections: Iterable[Collection], moment: Moment) -> Cardinality:
        """Of the records that these collections hold. One is alive for as long as any of its rows is."""
        lifetimes: dict[Entity, list[int | None]] = {}
        for collection in collections if moment.production else ():  # Nothing expires during a run.
            for _, shape in collection.shape.places():
                is_row = shape is collection.shape
                lifetimes.setdefault(shape.entity, []).append(collection.ttl_s if is_row else None)
        ttls = {(entity, max(filter(None, each))) for entity, each in lifetimes.items() if all(each)}
        return self.at(moment._replace(ttls=frozenset(ttls)))


@lru_cache(maxsize=4)
def estimator_of(study: Study) -> Estimator:
    """A study's layouts share one, and with it all that has been worked out."""
    return Estimator(study)
