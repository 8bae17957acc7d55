"""Says why a pattern has no plan, and what would give it one."""

from harness.plan.places import homes, locate
from harness.plan.record_sets import Aspect, Fact, local
from harness.study.layouts import Layout
from harness.study.patterns import Pattern


def no_plan_message(pattern: Pattern, layout: Layout, missing: Fact, database: str) -> str:
    record_set, about = missing
    entity = record_set.entity
    if about is Aspect.MEMBERS or not (record_set.parent or record_set.pinned):
        equal = [str(c.path) for c in record_set.selection.conditions if c.operator == "="]
        by = list(record_set.link.leaves) if record_set.link and record_set.link.back else equal
    else:
        by = list(entity.identity)
    keys = ", ".join(by)
    wanted = f"read `{entity.name}.{about}`" if isinstance(about, str) else f"find `{entity.name}` records"

    partition = f"[{keys}]" if by else "{constant: all}"
    fixes = [f"Add a collection {{of: {entity.name}, partition: {partition}}}"]
    places = [home for home in homes(layout.collections.values(), entity) if not home[0].base]
    holding = [home for home in places if not isinstance(about, str) or locate(*home, local(entity, about))]
    if holding:
        collection, place = holding[0]
        if by and not place:
            fixes.append(f"put `index: [{keys}]` on `{collection.name}`")
        elif by and len(place) == 1:
            fixes.append(f"put `index: [{place[0].name}]` on `{collection.name}`")
        fixes.append(f"allow `scan: true` on `{collection.name}`")
        if record_set.pinned:
            fixes.append("list the rest of its key in the pattern's `by`")
    elif places:
        fixes.append(f"store `{about}` in `{places[0][0].name}`")
    return (
        f"{layout.place}: pattern `{pattern.name}` has to {wanted} {f'by {keys}' if by else 'with no key'}, "
        f"and layout `{layout.name}` has no way to do that on {database}. {', or '.join(fixes)}."
    )
