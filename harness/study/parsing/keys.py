"""Resolves the keys of a collection, and completes them so that no row overwrites another."""

from dataclasses import replace

from harness.study.entities import Entity, Link, Path
from harness.study.layouts import Bucket, Collection, KeyPart, Label, Shard, Slot
from harness.study.parsing import amounts, forms, limits
from harness.study.parsing.buckets import bucket_of
from harness.study.parsing.document import Items, Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, Placed, listed
from harness.study.parsing.forms import Entry
from harness.study.parsing.scope import own, single
from harness.study.parsing.selections import sorts
from harness.study.parsing.shapes import ShapeDraft
from harness.study.parsing.specs import ComputedSpec
from harness.study.shapes import Shape

Parts = tuple[KeyPart, ...]
# Each kind of computed part, with the keys that belong to the other kinds.
_COMPUTED = {"bucket": ["shards"], "hash": ["every", "type"], "constant": ["every", "shards", "type"]}
_MOST_WAYS = 64
_MOST_LEVELS = 3


def part(path: Path, descending: bool = False) -> KeyPart:
    """A part with no name as yet: `named` gives it one once the columns have theirs."""
    return KeyPart("", path, descending=descending)


def plain(parts: Parts) -> list[Path]:
    return [part.path for part in parts if part.path and not part.compute]


def hierarchy(nodes: list[YamlNode] | None) -> Word | None:
    """The word `hierarchy`, if the key is one."""
    return next((key for n in nodes or () if isinstance(n, Pairs) for key in n if key == "hierarchy"), None)


def partition(draft: ShapeDraft, nodes: list[YamlNode]) -> Parts:
    word = hierarchy(nodes)
    return _parts(draft, nodes) if word is None else _levels(draft, nodes, word)


def _levels(draft: ShapeDraft, nodes: list[YamlNode], word: Word) -> Parts:
    node = nodes[0]
    if len(nodes) > 1 or not isinstance(node, Pairs) or len(node) > 1:
        raise Fault(
            word, "a hierarchy is the whole partition key. Put every level in it, like {hierarchy: [a, b]}."
        )
    given = node[word]
    if not isinstance(given, Items):
        raise Fault(word, "a hierarchy is a list of two or three levels. Write it like {hierarchy: [a, b]}.")
    if inner := hierarchy(given):
        raise Fault(inner, "a hierarchy cannot hold another. Write the levels as one list.")
    levels = _parts(draft, given)
    if len(levels) > _MOST_LEVELS:
        names = listed([str(level.path or "constant") for level in levels])
        raise Fault(
            word,
            f"a hierarchy has at most {_MOST_LEVELS} levels, and this has {len(levels)}: {names}. "
            "Keep the first ones that reads give, and a last one with many values.",
        )
    if len(levels) < 2:
        raise Fault(
            word, "a hierarchy has two or three levels. Add one, or write the key without `hierarchy`."
        )
    return levels


def _parts(draft: ShapeDraft, nodes: list[YamlNode]) -> Parts:
    def resolve(node: YamlNode) -> list[KeyPart]:
        if isinstance(node, Pairs) and len(node) == 1:
            ((name, inner),) = node.items()
            if isinstance(inner, Pairs):
                computed = _computed(draft, ComputedSpec.parse(inner, draft.scope))
                return [replace(computed, name=draft.reserve(name))]
        if isinstance(node, Pairs) and (len(node) > 1 or node.keys() & _COMPUTED or _is_slot(node)):
            return [_computed(draft, ComputedSpec.parse(node, draft.scope))]
        return [part for entry in forms.entries(node) for part in _listed(draft, entry, "partition")]

    return tuple(part for parts in draft.scope.each(nodes, resolve) for part in parts)


def order(draft: ShapeDraft, entries: list[Entry]) -> Parts:
    found = draft.scope.each(entries, lambda entry: _listed(draft, entry, "order"))
    return tuple(part for parts in found for part in parts)


def _listed(draft: ShapeDraft, entry: Entry, use: str) -> list[KeyPart]:
    name, value = entry
    word = name if value is None else amounts.word(value, "a path")
    if use == "order":
        parts = [part(sort.path, sort.descending) for sort in sorts(draft.scope, draft.entity, word)]
    else:
        parts = [part(path) for path in draft.scope.keys(draft.entity, word, use)]
    draft.add(plain(tuple(parts)))
    if value is not None:
        draft.name(single(plain(tuple(parts)), word), name)
    return parts


def _is_slot(node: Pairs) -> bool:
    return list(node) == ["shards"] and str(node.find("shards")).replace("_", "").isdecimal()


def _computed(draft: ShapeDraft, spec: ComputedSpec) -> KeyPart:
    if spec.shards and not spec.given(*_COMPUTED):
        spec.refuse(["every", "type"], "`shards`")
        if spec.shards > limits.SLOTS:
            raise Fault(spec, f"a counter has {limits.SLOTS:,} shards at most, since a read asks for each.")
        return KeyPart("", None, Slot(spec.shards))
    kind = spec.kind(_COMPUTED)
    spec.refuse(_COMPUTED[kind], f"`{kind}`")
    word: Word = getattr(spec, kind)
    if kind == "constant":
        return KeyPart("", None, Label(str(forms.name(word))))
    path = single(draft.scope.keys(draft.entity, word, "partition"), word)
    draft.add([path])
    if kind == "hash":
        return KeyPart("", path, Shard(spec.need(spec.shards, "`hash`", "shards: 8")))
    every = spec.need(spec.every, "`bucket`", "every: 10d")
    return KeyPart("", path, bucket_of(path, word, every, spec.type))


def check_repeats(parts: Parts, at: Placed) -> None:
    seen = [(part.path, part.compute) for part in parts]
    for path, _ in (key for index, key in enumerate(seen) if key in seen[:index]):
        raise Fault(at, f"`{path or 'constant'}` is in the key twice. Keep it in `partition` or in `order`.")


def identifier(entity: Entity, partition: Parts, clustering: Parts) -> Parts | None:
    """The fewest clustering parts that identify a row in its partition, or None if all of them do not."""
    held = {*plain(partition), *plain(clustering)}
    covered = [paths for unique in entity.unique if (paths := set(own(entity, unique))) <= held]
    options = [
        tuple(part for part in clustering if part.path in paths and not part.compute) for paths in covered
    ]
    fewest = min(options, key=len, default=None)
    children = tuple(part for part in clustering if part.path and part.path.several)
    return None if fewest is None else fewest + children


def of_children(partition: Parts) -> Parts:
    """What tells a record's rows apart, where two of the children behind its key may have the same value."""
    way = next((each.path.way_back for each in partition if each.path and each.path.way_back), None)
    if not way:
        return ()
    entity, child = way[0].source, way[-1].target
    known = {*way[-1].leaves, *(path.attribute for path in plain(partition) if path.refs == way)}
    if any(known.issuperset(unique) for unique in child.unique):
        return ()
    return tuple(part(Path(entity, way, name)) for name in child.identity if name not in known)


def missing(entity: Entity, partition: Parts, order: Parts) -> Parts:
    """What must be appended to the order for it to identify a row."""
    if identifier(entity, partition, order) is not None:
        return ()
    return tuple(part(path) for path in own(entity, entity.identity) if path not in plain(partition + order))


def named(parts: Parts, shape: Shape) -> Parts:
    taken = {name.casefold() for name in [*shape.columns, *shape.nests, *(part.name for part in parts)]}
    result = []
    for part in parts:
        name = part.name or (part.path and shape.column(part.path)) or ("" if part.compute else "label")
        if part.compute and not part.name:
            ending = {Bucket: "_bucket", Shard: "_shard", Slot: "shard", Label: "label"}[type(part.compute)]
            stem = name = name + ending
            number = 1
            while name.casefold() in taken:
                number += 1
                name = f"{stem}_{number}"
            taken.add(name.casefold())
        result.append(replace(part, name=name))
    return tuple(result)


def descends(guest: Entity, host: Entity) -> bool:
    return any(_ways(guest, host, {}))


def beside(host: Collection, guest: Entity, given: Parts | None, at: Placed) -> Parts:
    """A guest's partition key: the identity of its ancestor, in the order that the host has it."""
    identity = own(host.entity, host.entity.identity)
    if host.hierarchical:
        raise Fault(at, f"`{host}` cannot be shared, as its key is a hierarchy. Remove `in`, or `hierarchy`.")
    if set(plain(host.partition)) != set(identity) or len(host.partition) != len(identity):
        raise Fault(at, f"`{host}` cannot be shared. Partition it by exactly {listed(identity)}.")
    options = [
        tuple(part(Path.of(guest, way, path.attribute)) for path in plain(host.partition))
        for way in _ways(guest, host.entity, {})
        if way
    ]
    if not options:
        fix = "Put it `in` an ancestor's collection, or give it a `partition` of its own."
        raise Fault(at, f"{guest} does not descend from {host.entity}. {fix}")
    matching = [option for option in options if given is None or set(option) == set(given)]
    if len(matching) != 1:
        keys = " or ".join(f"[{', '.join(map(str, plain(option)))}]" for option in options)
        raise Fault(
            at, f"to be in `{host}`, a row needs the key of its {host.entity}. Partition it by {keys}."
        )
    for path in plain(matching[0]):
        if path.optional or any(link.changes for link in path.links):
            raise Fault(
                at, f"`{path}` is optional or changes, so its row cannot stay `in` a partition. Remove that."
            )
    return matching[0]


def _ways(
    entity: Entity, ancestor: Entity, known: dict[Entity, list[tuple[Link, ...]]]
) -> list[tuple[Link, ...]]:
    if entity is ancestor:
        return [()]
    if entity not in known:
        refs = [ref for ref in entity.refs.values() if ref.target is not entity]
        ways = [(ref, *way) for ref in refs for way in _ways(ref.target, ancestor, known)]
        known[entity] = sorted(ways, key=len)[:_MOST_WAYS]
    return known[entity]
