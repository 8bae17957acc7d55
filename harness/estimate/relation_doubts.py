"""Conditions and keys on related values, whose joint share the estimates cannot work out.

>>> list(relation_doubts(hotels, hotels.layouts["bucketed"].collections.values()))
[]
"""

from collections.abc import Iterable, Iterator
from itertools import permutations

from harness.estimate.constraints import matches_of
from harness.estimate.estimator import TODAY, estimator_of
from harness.estimate.joint_shares import is_rough
from harness.estimate.matches import Match, Matches, beyond, in_order, key_matches
from harness.estimate.related_sample import can_sample
from harness.estimate.relations import are_related, draws_behind, is_settled, sources_of
from harness.study.entities import Path
from harness.study.fields import After, Snapshot
from harness.study.layouts import Collection
from harness.study.model import Study
from harness.study.patterns import Change, Pattern


def relation_doubts(study: Study, collections: Iterable[Collection]) -> Iterator[str]:
    for pattern in study.patterns.values():
        for matches in _tests_of(pattern):
            yield from _doubts(study, f"{pattern.name} tests", matches)
            yield from _rough_shares(study, pattern, matches)
    for collection in collections:
        yield from _doubts(study, f"the key of `{collection.name}` has", key_matches(collection.partition))


def _tests_of(pattern: Pattern) -> Iterator[Matches]:
    nests = [nest for _, shape in pattern.shape.places() for nest in shape.nests.values()]
    of_nests = [nest.selection.conditions for nest in nests]
    of_changes = [change.conditions for change in pattern.changes]
    for conditions in (pattern.selection.conditions, *of_nests, *of_changes):
        yield matches_of(pattern, [(each.path, each.operator, each.value) for each in conditions])


def _doubts(study: Study, subject: str, matches: Matches) -> Iterator[str]:
    """One at most, since the cure is the same for all."""
    for one, other in permutations(in_order(matches), 2):
        if not (sources_of(one.path) and _depends(one, other, matches)):
            continue
        pair = f"{subject} `{one.path}` and `{other.path}`, which are related"
        if not _can_sample_both(one, other):
            yield f"{pair}. The estimate takes them as independent, so its rows may be far off."
            return
        if writer := _writer_that_parts(study, one.path):
            yield f"{pair} until {writer} changes one. The estimate takes every record as it was created."
            return


def _rough_shares(study: Study, pattern: Pattern, matches: Matches) -> Iterator[str]:
    values = estimator_of(study).at(TODAY).values
    for match in in_order(matches):
        if is_rough(match, matches - {match}, values):
            yield f"{pattern.name} tests `{match.path}`, which so few pass that their number is rough."


def _depends(one: Match, other: Match, matches: Matches) -> bool:
    if are_related(one.path, other.path):
        return True
    others = matches - {other}
    return any(is_settled(draw, matches) and not is_settled(draw, others) for draw in draws_behind(one.path))


def _can_sample_both(one: Match, other: Match) -> bool:
    """Tests through one way back hold for one child, and are worked out as that child's own."""
    links = one.path.way_back
    if links != other.path.way_back:
        return False
    both = frozenset({one, other})
    for link in links:
        both = beyond(both, link)
    return all(can_sample(each) for each in both)


def _writer_that_parts(study: Study, path: Path) -> str | None:
    """A pattern that changes the value without its source, or the reverse. A formula always holds."""
    changes = ((pattern, change) for pattern in study.patterns.values() for change in pattern.changes)
    return next((pattern.name for pattern, change in changes if _parts(change, path)), None)


def _parts(change: Change, path: Path) -> bool:
    kinds = {change.entity.fields[each.attribute]: each.kind for each in change.assignments}
    sources = sources_of(path)
    if isinstance(path.field.source, After | Snapshot):
        own, theirs = kinds.get(path.field), kinds.get(sources[0].field)
        # A fresh value of an `after` is drawn from its source again.
        if own != "fresh" and own != theirs:
            return True
    return any(_parts(change, source) for source in sources)
