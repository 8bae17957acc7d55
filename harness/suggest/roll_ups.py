"""The roll-up that has a read's totals ready."""

from harness.study.buckets import CALENDAR, Bucket
from harness.study.patterns import Pattern
from harness.study.shapes import Sort
from harness.suggest.needs import TableKey

_SUFFIXES = {"months": "mo", "seconds": "s", "numbers": ""}


def roll_up(pattern: Pattern) -> tuple[TableKey, dict[str, object]]:
    """Its key, and its other options. All that the read tests or groups by must be in the key."""
    totals, span = pattern.totals, pattern.span
    assert totals
    binned = next(((each.path, each.bucket) for each in totals.groups.values() if each.bucket), None)
    if not binned and span and span.align:
        binned = span.path, span.align
    paths = [*pattern.selection.paths, *(each.path for each in totals.groups.values())]
    # The range comes last, as it must in a clustering.
    order = sorted(dict.fromkeys(paths), key=lambda path: bool(binned and path == binned[0]))
    key = TableKey(pattern.entity, pattern.by, tuple(Sort(path) for path in order if path not in pattern.by))
    tallies = {
        name: {tally.function: str(tally.path)} if tally.path else tally.function
        for name, tally in totals.tallies.items()
    }
    return key, ({"bin": _width(binned[1])} if binned else {}) | {"totals": tallies}


def _width(bucket: Bucket) -> str:
    for word, period in CALENDAR.items():
        if period.divides(bucket) and bucket.divides(period):
            return word
    return f"{bucket.width:.15g}{_SUFFIXES[bucket.unit]}"
