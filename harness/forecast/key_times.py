"""Times in a partition key that are not creation times. The estimates spread new records over their range.

>>> nights = hotels.layouts["bucketed"].collections["available_rooms_by_hotel_date"]
>>> list(times_in_key(nights))  # A sequence goes on past its range.
[]
>>> reservations = hotels.layouts["bucketed"].collections["reservations_by_hotel_date"]
>>> [str(path) for path in times_in_key(reservations)]
['start_date']
"""

from collections.abc import Iterator

from harness.estimate.estimator import TODAY
from harness.estimate.matches import key_matches
from harness.forecast.breaches import breach_of
from harness.forecast.cost_model import Limit
from harness.forecast.model import Breach
from harness.forecast.sizing import Sizings
from harness.study.entities import Path
from harness.study.fields import After, Between, Fake
from harness.study.layouts import Bucket, Collection
from harness.units import DAY_S
from harness.wording import roughly

# No partition is in trouble with fewer new rows a second, unless they are very large.
_BUSY = Limit(
    "load on today's date",
    "load",
    100,
    "These figures spread them over its whole range, so give it `created: true` or `created: false`.",
    hard=False,
)


def times_in_key(collection: Collection) -> Iterator[Path]:
    """Those that cut the rows into stretches of time. One beside its own record's identity cuts nothing."""
    plain = {str(part.path) for part in collection.partition if not part.compute}
    for part in collection.partition:
        if not part.path or (part.compute and not isinstance(part.compute, Bucket)):
            continue
        entity, field = part.path.origin
        prefix = str(part.path).removesuffix(field.name)
        is_time = field.type.name in ("date", "timestamp")
        is_identified = any({prefix + name for name in unique} <= plain for unique in entity.unique)
        if is_time and isinstance(field.source, Between | Fake | After) and not is_identified:
            yield part.path


def busy_dates(sizings: Sizings) -> Iterator[Breach]:
    """Warns where a partition would be busy if a date, of which the study does not say, were today's."""
    for name, collection in sizings.layout.collections.items():
        entity, stored = collection.entity, sizings.at(TODAY).stored(collection)
        for path in times_in_key(collection):
            if path.origin[1] not in sizings.layout.study.undecided_dates or path.origin[0] is not entity:
                continue
            others = frozenset(match for match in key_matches(collection.partition) if match.path != path)
            rows, sizes = max(stored.records(entity), 1), stored.group(entity, others)
            share = min(sizes.worst(among=rows / (sizes.mean or 1)) / rows, 1)
            rate = sizings.estimator.flows[entity].created / DAY_S * share
            if rate > _BUSY.most:
                fact = f"one partition of `{name}` gets {roughly(rate)} new records a second"
                breach = breach_of(
                    _BUSY, name, f"If `{path}` is the day on which a record is created, {fact}"
                )
                yield breach.model_copy(update={"undecided": True})
