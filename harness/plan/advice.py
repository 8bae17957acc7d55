"""Says why a pattern has no plan, and what would give it one."""

from harness.plan.nodes import Aspect, Fact, local
from harness.plan.places import homes, locate
from harness.study.layouts import Layout
from harness.study.patterns import Pattern


def no_plan_message(pattern: Pattern, layout: Layout, missing: Fact, database: str) -> str:
    node, about = missing
    entity = node.entity
    if about is Aspect.MEMBERS or not (node.parent or node.pinned):
        equal = [str(c.path) for c in node.window.conditions if c.operator == "="]
        by = list(node.link.leaves) if node.link and node.link.back else equal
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
        if node.pinned:
            fixes.append("list the rest of its key in the pattern's `by`")
    elif places:
        fixes.append(f"store `{about}` in `{places[0][0].name}`")
    return (
        f"{layout.place}: pattern `{pattern.name}` has to {wanted} {f'by {keys}' if by else 'with no key'}, "
        f"and layout `{layout.name}` has no way to do that on {database}. {', or '.join(fixes)}."
    )
