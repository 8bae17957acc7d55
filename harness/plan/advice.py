"""Says why a pattern has no plan, and what would give it one."""

from harness.plan.nodes import Aspect, Fact
from harness.plan.places import homes
from harness.study.layouts import Layout
from harness.study.patterns import Pattern


def no_plan_message(pattern: Pattern, layout: Layout, missing: Fact, database: str) -> str:
    node, about = missing
    entity = node.entity
    if about is Aspect.MEMBERS or not (node.parent or node.pinned):
        equal = [str(c.path) for c in node.window.conditions if c.operator == "="]
        by = list(node.link.leaves) if node.link else equal
    else:
        by = list(entity.identity)
    keys = ", ".join(by)
    if isinstance(about, str):
        fault = f"has to read `{about}` of a {entity.name} by its {keys}"
    else:
        fault = (
            f"has to find {entity.name} records by {keys}" if by else f"reads among all {entity.name} records"
        )

    partition = f"[{keys}]" if by else "{constant: all}"
    fixes = [f"Add a collection {{of: {entity.name}, partition: {partition}}}"]
    for collection, place in homes(layout.collections.values(), entity):
        if by and len(place) < 2 and not collection.base:
            fixes.append(f"put `index: [{place[0].name if place else keys}]` on `{collection.name}`")
        fixes.append(f"allow `scan: true` on `{collection.name}`")
        break
    if node.pinned and pattern.kind != "create":
        fixes.append("list the rest of its key in the pattern's `by`")
    return (
        f"{layout.place}: pattern `{pattern.name}` {fault}, and layout `{layout.name}` has no way to do that "
        f"on {database}. {', or '.join(fixes)}."
    )
