"""Which values a study relates: by `after`, by a formula or by a snapshot.

Every value is worked out from draws that are independent of one another. Values that share one are related.

>>> reservation = hotels.entities["reservation"]
>>> start, end = (Path(reservation, (), name) for name in ("start_date", "end_date"))
>>> draws_behind(end), are_related(start, end)  # The draw of `end_date` itself is its gap.
((start_date, end_date), True)
"""

from functools import lru_cache

from harness.estimate.matches import Matches, beyond, identifies
from harness.study.entities import Path
from harness.study.fields import After, Formula, Snapshot
from harness.study.formulas import paths_in


def in_full(path: Path) -> Path:
    """With all its links as refs, so that each value has one spelling."""
    return Path(path.entity, path.links, path.attribute.rpartition(".")[2])


def onward(path: Path, further: Path) -> Path:
    """`further` starts at the record that holds `path`. The result starts where `path` does."""
    before, after = path.links, further.links
    if before and after and before[-1].back and after[0] is before[-1].inverse:
        before, after = before[:-1], after[1:]
    return Path(path.entity, before + after, in_full(further).attribute)


def sources_of(path: Path) -> list[Path]:
    """The values that this one is directly worked out from."""
    entity, field = path.origin
    match field.source:
        case After(field=name):
            return [onward(path, Path(entity, (), name))]
        case Snapshot(path=copied):
            return [onward(path, copied)]
        case Formula(expression=expression):
            return [onward(path, each) for each in paths_in(expression)]
    return []


def original(path: Path) -> Path:
    """What a snapshot copies. Any other value is its own original."""
    return sources_of(path)[0] if isinstance(path.field.source, Snapshot) else in_full(path)


@lru_cache(maxsize=4096)
def draws_behind(path: Path) -> tuple[Path, ...]:
    draws = [draw for source in sources_of(path) for draw in draws_behind(source)]
    if not isinstance(path.field.source, Snapshot | Formula):
        draws.append(in_full(path))
    return tuple(dict.fromkeys(draws))


def are_related(one: Path, other: Path) -> bool:
    return one != other and not set(draws_behind(one)).isdisjoint(draws_behind(other))


def is_settled(draw: Path, matches: Matches) -> bool:
    """Whether the tests name one ancestor that decides the draw, so that it is the same for all that pass."""
    for ref in draw.refs:
        matches = beyond(matches, ref)
        if identifies(ref.target, matches):
            return True
    return False
