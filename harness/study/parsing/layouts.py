"""Resolves layouts and their collections."""

from dataclasses import replace

from harness.study.entities import Entity, Path
from harness.study.fields import Member
from harness.study.formulas import inputs
from harness.study.layouts import Collection, Layout
from harness.study.mutability import Mutability
from harness.study.parsing import amounts, forms, keys, table_options
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, Reported, advice, listed
from harness.study.parsing.indexes import with_indexes
from harness.study.parsing.keys import Parts
from harness.study.parsing.rows import reshaped
from harness.study.parsing.scope import Scope, own
from harness.study.parsing.shapes import ShapeDraft
from harness.study.parsing.specs import CollectionSpec
from harness.study.patterns import Pattern
from harness.study.shapes import Shape
from harness.units import DAY_S

_LONGEST_TTL = 20 * 365 * DAY_S  # Cassandra's


def resolve_layouts(scope: Scope, nodes: Pairs, patterns: dict[str, Pattern]) -> dict[str, Layout]:
    layouts: dict[str, Layout] = {}

    def add(name: Word) -> None:
        forms.new_name(name, layouts)
        layouts[str(name)] = _LayoutParser(scope, patterns, forms.pairs(nodes[name], "a layout")).resolve(
            name
        )

    for name in nodes:
        scope.attempt(add, name)
    return layouts


class _LayoutParser:
    def __init__(self, scope: Scope, patterns: dict[str, Pattern], nodes: Pairs) -> None:
        self.scope, self.patterns, self.nodes = scope, patterns, nodes
        self.specs: dict[str, CollectionSpec] = {}
        self.collections: dict[str, Collection] = {}
        self.served: dict[str, str] = {}
        self.mutability = Mutability(patterns.values())
        # A filter on a member of a struct needs a column for it, in any collection that has the struct.
        tested = [path for pattern in patterns.values() for path in pattern.selection.paths]
        self.members = [p for p in tested if isinstance(p.computation, Member) and not (p.several or p.refs)]

    def resolve(self, name: Word) -> Layout:
        if not self.nodes:
            raise Fault(name, f"the layout `{name}` is empty. Add a collection, like `users: {{of: user}}`.")
        for word, node in self.nodes.items():
            self.scope.attempt(self.parse, word, node)
        # Guests and views come last, since they take after another collection.
        for key, spec in sorted(self.specs.items(), key=lambda pair: bool(pair[1].given("in", "from"))):
            collection = self.scope.attempt(self.collection, key, spec)
            if collection:
                self.collections[key] = collection
        if len(self.collections) < len(self.nodes):
            raise Reported
        ordered = {key: self.collections[key] for key in self.specs}
        layout = Layout(str(name), ordered, f"{self.scope.file}:{name.line}")
        dropped = _dropped(layout, list(self.scope.entities.values()))
        if dropped:
            raise Fault(
                name,
                f"the layout `{name}` drops {listed(dropped, 8)}. Store every field in some collection, "
                "other than in a list with a `limit` or under an optional parent." + _partial_ones(layout),
            )
        return layout

    def parse(self, name: Word, node: YamlNode) -> None:
        key = forms.new_name(name, self.specs)
        self.specs[key] = CollectionSpec.parse(node, self.scope, name, spare=("upkeep", "write", "scan"))

    def other(self, name: Word) -> Collection:
        """The collection that `in` or `from` names."""
        if name not in self.nodes:
            raise Fault(name, f"this layout has no collection `{name}`. {advice(name, self.nodes)}")
        if name in self.specs and (uses := self.specs[name].given("in", "from")):
            raise Fault(name, f"`{name}` itself has `{uses[0]}`. Name a collection that stands alone.")
        other = self.scope.settled(self.collections.get(name))
        if not other.is_complete or other.grouping or other.slot:
            raise Fault(name, f"`{name}` does not have one row for each record. Name a collection that does.")
        return other

    def collection(self, name: str, spec: CollectionSpec) -> Collection:
        scope = self.scope
        draft = ShapeDraft(scope, scope.entity(spec.of), "store", spec)
        if spec.from_ is not None:
            spec.refuse(
                ["with", "in", "index", "exclude", "composite", "unique", "upkeep", "write", "increments"],
                "a view",
            )
            spec.refuse(["batch", "races"], "a view", "Set it on its base")
        if spec.in_ is not None:
            spec.refuse([*table_options.KEYS, "batch"], "a collection with `in`", f"Set it on `{spec.in_}`")
        options, logged = table_options.table_options(scope, spec), spec.batch == "logged"
        declared = scope.attempt(self.partition, draft, spec)
        ordered = scope.attempt(keys.order, draft, spec.order or [])
        served = scope.attempt(self.serves, name, draft.entity, spec.serves or [])
        if spec.from_ is None:
            stored = scope.attempt(_table, draft, spec, declared, ordered, self.members)
        else:
            base = self.other(spec.from_)
            stored = _view(draft, spec, base, scope.settled(declared), scope.settled(ordered))
        group, ttl_s = spec.group and str(spec.group), _ttl(spec.ttl)
        word = spec.in_ if spec.from_ is None else spec.from_
        if word is not None:
            leader = self.other(word)
            for key, mine, theirs in (("group", group, leader.group), ("ttl", ttl_s, leader.ttl_s)):
                if mine not in (None, theirs):
                    raise Fault(
                        spec.at(key), f"this takes its `{key}` from `{leader}`. Set it there instead."
                    )
            group, ttl_s = leader.group, leader.ttl_s
            if spec.from_ is None:
                options, logged = leader.options, leader.logged
            elif leader.options.gc_grace_s == 0:
                raise Fault(
                    word, f"a view needs the tombstones of `{leader}`. Raise `gc_grace_seconds` there."
                )
        collection = replace(
            with_indexes(scope, scope.settled(stored), spec),
            name=name,
            host=spec.in_ and str(spec.in_),
            base=spec.from_ and str(spec.from_),
            group=group,
            deferred=spec.upkeep == "deferred",
            scan=spec.scan,
            replace=spec.write == "replace",
            increments=spec.increments,
            physical_partitions=spec.physical_partitions,
            ttl_s=ttl_s,
            serves=scope.settled(served),
            hierarchical=keys.hierarchy(spec.partition) is not None,
            options=options,
            logged=logged,
            unsafe=spec.races == "unsafe",
            apart=self.is_apart(spec, draft.entity),
        )
        return reshaped(scope, collection, spec, self.mutability)

    def is_apart(self, spec: CollectionSpec, entity: Entity) -> bool:
        if spec.in_ is None or spec.partition is None:
            return False
        host = self.other(spec.in_)
        return not (host.hierarchical or keys.descends(entity, host.entity))

    def partition(self, draft: ShapeDraft, spec: CollectionSpec) -> Parts:
        entity = draft.entity
        parts = None if spec.partition is None else keys.partition(draft, spec.partition)
        if parts == ():
            raise Fault(
                spec.at("partition"), "the partition is empty. For a single one, use {constant: all}."
            )
        if spec.in_ is not None:
            if word := keys.hierarchy(spec.partition):
                raise Fault(word, f"this takes its key from `{spec.in_}`. Remove `in`, or `hierarchy`.")
            if not self.is_apart(spec, entity):
                parts = keys.beside(self.other(spec.in_), entity, parts, spec.at("in"))
        parts = parts or tuple(map(keys.part, own(entity, entity.identity)))
        draft.add(keys.plain(parts))
        return parts

    def serves(self, name: str, entity: Entity, words: list[Word]) -> tuple[str, ...]:
        for word in words:
            if word not in self.patterns:
                raise self.scope.unknown(word, word, self.patterns, f"there is no pattern `{word}`")
            if self.patterns[word].kind != "read" or self.patterns[word].entity is not entity:
                raise Fault(word, f"`{word}` is not a read of {entity}. Remove it from `serves`.")
            if self.served.setdefault(word, name) != name:
                raise Fault(word, f"`{self.served[word]}` already serves `{word}`. Pin it to one collection.")
        return tuple(dict.fromkeys(map(str, words)))


def _table(
    draft: ShapeDraft, spec: CollectionSpec, partition: Parts | None, order: Parts | None, members: list[Path]
) -> Collection:
    scope = draft.scope
    added = keys.missing(draft.entity, partition or (), order or ()) + keys.of_children(partition or ())
    draft.add(keys.plain(added))
    draft.fill(spec.fields, spec.with_)
    draft.add([p for p in members if p.computation and inputs(p.computation)[0] in draft.paths])
    targets = [t for found in scope.each(spec.index or (), lambda word: _indexed(draft, word)) for t in found]
    shape = draft.finish()
    names = (target if isinstance(target, str) else shape.column(target) for target in targets)
    index = None if spec.index is None else tuple(dict.fromkeys(filter(None, names)))
    return replace(_keyed(shape, spec, scope.settled(partition), scope.settled(order), added), index=index)


def _indexed(draft: ShapeDraft, word: Word) -> list[str] | list[Path]:
    if word in draft.nests or word in draft.paths.values():
        return [str(word)]
    paths = draft.scope.paths(draft.entity, word)
    draft.add(paths)
    return paths


def _view(
    draft: ShapeDraft, spec: CollectionSpec, base: Collection, partition: Parts, order: Parts
) -> Collection:
    if base.entity is not draft.entity:
        raise Fault(spec.of, f"a view has the rows of its base, `{base}`. Write `of: {base.entity}`.")
    inherited = {(part.path, part.compute): part for part in base.partition + base.clustering}
    if any(part.compute and (part.path, part.compute) not in inherited for part in partition):
        raise Fault(
            spec.at("partition"), "a view cannot compute a part of its key. Remove `from`, or that part."
        )
    if draft.computed:
        raise Fault(draft.computed[0], "a view keeps the names of its base. Write this part without a name.")
    partition = tuple(inherited[part.path, part.compute] if part.compute else part for part in partition)
    held = {(part.path, part.compute) for part in partition + order}
    added = tuple(part for key, part in inherited.items() if key not in held)
    draft.add(part.path for part in added if part.path)
    if spec.fields is None or ("*", None) in spec.fields:
        draft.add(base.shape.columns.values())
    draft.fill([entry for entry in spec.fields or () if entry != ("*", None)], None)
    draft.complete()
    columns = {}
    for path, given in draft.paths.items():
        name = base.shape.column(path)
        if name is None:
            raise Fault(
                spec, f"this view needs `{path}`, which `{base}` lacks. Add it to the `fields` there."
            )
        if given not in (None, name):
            raise Fault(
                given or spec, f"a view keeps the names of its base. Call `{path}` `{name}` here too."
            )
        columns[name] = path
    return _keyed(Shape(draft.entity, columns), spec, partition, order, added)


def _keyed(shape: Shape, spec: CollectionSpec, partition: Parts, order: Parts, added: Parts) -> Collection:
    keys.check_repeats(partition + order, spec)
    partition, order, added = (keys.named(parts, shape) for parts in (partition, order, added))
    identifier = keys.identifier(shape.entity, partition, order + added)
    assert identifier is not None
    return Collection("", shape, partition, order + added, added, identifier)


def _ttl(word: Word | None) -> int | None:
    if word is None:
        return None
    seconds = amounts.duration(word)
    if seconds < DAY_S:
        raise Fault(word, f"with a ttl of {word}, data could expire during a run. Give 1d or more.")
    if seconds > _LONGEST_TTL:
        raise Fault(word, "a ttl is 20 years at most. Remove it to keep data for ever.")
    return round(seconds)


def _partial_ones(layout: Layout) -> str:
    names = [name for name, each in layout.collections.items() if not each.is_complete]
    return f" Some records have no row in {listed(names)}, so that does not count." if names else ""


def _dropped(layout: Layout, entities: list[Entity]) -> list[str]:
    stored: set[tuple[Entity, str]] = set()

    def keep(entity: Entity, attribute: str) -> None:
        stored.add((entity, attribute))
        ref, _, rest = attribute.partition(".")
        if rest:  # a ref's leaf is a copy of the parent's identity
            keep(entity.refs[ref].target, rest)

    for collection in (each for each in layout.collections.values() if each.is_complete):
        of_records = (collection.grouping and collection.grouping.records) or collection
        for nests, shape in of_records.shape.places():
            if any(nest.selection.limit or (nest.link.back and nest.link.optional) for nest in nests):
                continue
            for path in shape.columns.values():
                keep(path.holder, path.attribute)
            for leaf in nests[-1].link.leaves if nests and nests[-1].link.back else ():
                keep(shape.entity, leaf)
    return [
        f"{entity}.{attribute}"
        for entity in entities
        for attribute in entity.attributes
        if (entity, attribute) not in stored and attribute not in entity.aggregates
    ]
