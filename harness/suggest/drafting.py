"""Turns choices into collections, as a study spells them, each with the rules behind it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from harness.study.entities import Entity, Link, Path, short_name
from harness.study.formulas import stored_behind
from harness.study.model import Study
from harness.study.shapes import Sort
from harness.suggest.choices import (
    FEW,
    Binned,
    Bucketed,
    Capped,
    Choices,
    Copy,
    Forgo,
    Keep,
    Lookup,
    MergeOnRead,
    Narrow,
    Placement,
    RollUp,
    Sharded,
    ShardedCounter,
    Split,
    Subdivide,
    added_to,
    longest,
)
from harness.suggest.needs import Need, TableKey, distinguishing, hierarchy_of, key_of, own_key, parent_key
from harness.suggest.roll_ups import roll_up
from harness.wording import brief, listed

T = TypeVar("T")
CollectionYaml = dict[str, object]  # a mapping of the study file
_LONGEST_NAME = 150


@dataclass
class Draft:
    key: TableKey
    name: str = ""
    home: bool = False  # it holds all that the entity has; any other holds only what its patterns want
    needs: list[Need] = field(default_factory=list)
    spec: CollectionYaml = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    takes_options: bool = True  # of an index or a scan. A sharded counter and a roll-up do not


def draft(study: Study, needs: list[Need], choices: Choices) -> list[Draft]:
    return _Drafter(study, needs, choices).drafts()


class _Drafter:
    def __init__(self, study: Study, needs: list[Need], choices: Choices) -> None:
        self._study, self._choices = study, choices
        rolled_up = {choice.pattern for choice in self._made(RollUp)}
        needs = [
            each
            for need in needs
            if need.pattern.name not in rolled_up
            for each in (need.joined if MergeOnRead(need.entity, need.key) in choices else [need])
        ]
        self._needs = {e: [need for need in needs if need.entity is e] for e in study.entities.values()}
        self._places = {place.link: place for place in self._made(Placement)}
        self._tables = {entity: self._keyed(entity) for entity in self._needs}
        self._names: set[str] = set()

    def _made(self, kind: type[T], entity: Entity | None = None) -> list[T]:
        return [c for c in self._choices if entity in (None, c.entity) and isinstance(c, kind)]

    def _placed(self, entity: Entity, how: str) -> list[Link]:
        return [place.link for place in self._made(Placement, entity) if place.how == how]

    def _keyed(self, entity: Entity) -> list[Draft]:
        """A table for each key that the entity is read by, unless a parent's row has the answer."""
        embedded, needs = self._placed(entity, "embed"), self._needs[entity]
        forgone = [choice.key for choice in self._made(Forgo, entity)]
        apart = [need for need in needs if not any(map(need.is_under, embedded))]
        keys = [need.key for need in apart if need.reads and need.key not in forgone]
        hosting = any(p.link.source is entity and p.how == "share" for p in self._places.values())
        required = [own_key(entity)] if hosting else []
        required += [parent_key(link) for link in self._placed(entity, "share")]
        keys += [key for key in required if not any(map(key.same_partition, keys))]
        if not (keys or needs) and self._is_only_a_key(entity):
            return []
        if not keys and not embedded:
            finds = (need.key for need in apart if need.held and (need.via or len(need.held) == 1))
            keys = [next(finds, parent_key(entity.owner.inverse) if entity.owner else own_key(entity))]
        narrow = [choice.key for choice in self._made(Narrow, entity)]
        tables = [Draft(key) for key in dict.fromkeys([*keys, *narrow])]
        if not embedded:
            capped = [choice.key for choice in self._made(Capped, entity)]
            whole = [table for table in tables if not (table.key.is_partial or table.key in capped)]
            if not whole:
                tables += (whole := [Draft(own_key(entity))])
            next((table for table in whole if table.key == own_key(entity)), whole[0]).home = True
        for need in apart:
            fitting = [table for table in tables if need.held.issuperset(table.key.partition)]
            exact = [table for key in (need.narrow_key, need.key) for table in tables if table.key == key]
            for table in (exact or fitting or [table for table in tables if table.home])[:1]:
                table.needs.append(need)
        return tables

    def _is_only_a_key(self, entity: Entity) -> bool:
        """Then its children's rows hold all that there is of it."""
        has_children = any(ref.target is entity for each in self._needs for ref in each.refs.values())
        return has_children and not entity.refs and set(entity.attributes) <= set(entity.identity)

    def drafts(self) -> list[Draft]:
        found = []
        for entity, tables in self._tables.items():
            for table in sorted(tables, key=lambda table: not table.home):
                found += self._table(table)
            found += [self._lookup(lookup) for lookup in self._made(Lookup, entity)]
            found += [self._roll_up(choice) for choice in self._made(RollUp, entity)]
        return found

    def _start(self, table: Draft, name: str = "") -> Draft:
        key = table.key
        words = [short_name(path) for path in key.partition] or ["all"]
        name = (name or f"{key.entity}_by_{'_'.join(words)}")[:_LONGEST_NAME]
        while name.casefold() in self._names:
            name += "_"
        self._names.add(name.casefold())
        table.name = name
        table.spec = {"of": key.entity.name, "partition": _words(key.partition) or [{"constant": "all"}]}
        order = key.order
        if Subdivide(key.entity, key) in self._choices:
            levels = hierarchy_of(key, self._needs[key.entity])
            table.spec["partition"] = {"hierarchy": _words(levels)}
            order = tuple(sort for sort in order if sort.path not in levels)
            table.reasons.append(
                f"Hierarchy: {listed(_words(key.partition))} alone would break a limit of one partition. "
                "Reads are routed by a prefix of the key."
            )
        computed = [self._computed_part(table, cure) for cure in self._cures(key)]
        if computed:
            table.spec["partition"] = [*_words(key.partition), *computed]
        table.spec |= {"order": _sorts(order)} if order else {}
        return table

    def _cures(self, key: TableKey) -> list[Bucketed | Sharded]:
        return [c for c in self._choices if isinstance(c, Bucketed | Sharded) and c.key == key]

    def _computed_part(self, table: Draft, cure: Bucketed | Sharded) -> CollectionYaml:
        if isinstance(cure, Bucketed):
            table.reasons.append(
                f"Bucket: {cure.every} of {cure.path} is the widest that keeps a partition in bounds."
            )
            return {"bucket": str(cure.path), "every": cure.every}
        table.reasons.append(
            f"Shards: {cure.shards} are the fewest that keep a partition in bounds. A read asks them all."
        )
        return {"hash": str(distinguishing(cure.key)), "shards": cure.shards}

    def _table(self, table: Draft) -> list[Draft]:
        key, entity = table.key, table.key.entity
        self._start(table, entity.name if table.home else "")
        table.reasons.insert(0, self._why_keyed(table))
        self._relate(table)
        self._reshape(table)
        extras = self._extras(entity, table.needs, table.reasons, key.paths, every_aggregate=table.home)
        everything = [Path(entity, (), name) for name in entity.attributes if name not in entity.aggregates]
        busy = self._split(table)
        if table.home:
            own = [
                path
                for path in everything
                if not (busy and path.attribute in busy.fields - {*_words(key.paths)})
            ]
        else:
            wanted = {*(path for need in table.needs for path in need.paths), *self._keys_of(entity)}
            own = [path for path in everything if path in wanted]
        implied = self._implied(key)
        extras = [*(path for path in key.partition if path.refs and path not in implied), *extras]
        if set(everything) - implied - set(own):
            table.spec["fields"] = _words(path for path in own if path not in implied) + _words(extras)
        elif extras:
            table.spec["fields"] = ["*", *_words(extras)]
        nests = self._nests(entity, table.needs, table.reasons, home=table.home)
        if nests:
            table.spec["with"] = nests
        if not busy:
            return [table]
        part = self._start(Draft(key), f"{table.name}_changing")
        part.spec["fields"] = [name for name in entity.fields if name in busy.fields]
        counter = next(iter(self._made(ShardedCounter, entity)), None)
        if counter:
            part.takes_options = False
            part.spec["partition"] = [*_words(key.partition), {"shards": counter.shards}]
            part.reasons.append(
                f"Sharded counter: {busy.pattern} adds to one of {counter.shards} rows, and a read "
                "adds them up."
            )
        else:
            part.reasons.append(
                f"Split: {busy.pattern} changes these fields, and need not write the large rest."
            )
        return [table, part]

    def _implied(self, key: TableKey) -> set[Path]:
        """What a row holds without its being listed. A hierarchy may have no room for all of a key."""
        subdivided = Subdivide(key.entity, key) in self._choices
        partition = hierarchy_of(key, self._needs[key.entity]) if subdivided else key.partition
        bucketed = [cure.path for cure in self._cures(key) if isinstance(cure, Bucketed)]
        return {*partition, *bucketed, *(sort.path for sort in key.order), *own_key(key.entity).partition}

    def _split(self, table: Draft) -> Split | None:
        entity = table.key.entity
        if table.home and self._made(ShardedCounter, entity):
            return added_to(self._study, entity)
        return next(iter(self._made(Split, entity)), None) if table.home else None

    def _reshape(self, table: Draft) -> None:
        for capped in (each for each in self._made(Capped) if each.key == table.key):
            table.spec["keep"] = capped.rows
            table.reasons.append(f"Cap: no read goes past the first {capped.rows} rows of a partition.")
        for binned in (each for each in self._made(Binned) if each.key == table.key):
            table.spec["bin"] = binned.every
            table.reasons.append(
                f"Bins: each row has the records of one {binned.every}, so reads take fewer."
            )

    def _roll_up(self, choice: RollUp) -> Draft:
        pattern = self._study.patterns[choice.pattern]
        key, options = roll_up(pattern)
        table = self._start(Draft(key), f"{pattern.name}_totals")
        table.spec |= options
        table.takes_options = False
        table.reasons.append(f"Roll-up: the totals of {pattern.name} are kept up as records come.")
        return table

    def _why_keyed(self, table: Draft) -> str:
        users = _patterns(
            need for need in table.needs if need.key.same_partition(table.key) or need.narrow_key == table.key
        )
        by = f"by {listed(_words(table.key.partition))}" if table.key.partition else "among all"
        if not users:
            return f"Key: {table.key.entity} is stored {by}."
        rule = "Key" if table.home else "One table for each query"
        ordered = ", in order," if table.key.order else ""
        return f"{rule}: {table.key.entity} is found {by}{ordered} in {users}."

    def _relate(self, table: Draft) -> None:
        """Shares a parent's partition, or says why the records are apart from each parent."""
        entity = table.key.entity
        for link in (ref.inverse for ref in entity.refs.values()):
            if link in self._placed(entity, "share") and (host := self._host(table, link)):
                table.spec["in"] = host.name
                table.reasons.append(
                    f"Share the partition: one request reaches {link.source} and its {link.name}, "
                    "yet each is a row of its own."
                )
            elif table.home and any(need.is_under(link) for need in self._needs[entity]):
                table.reasons.append(f"Reference {link.source}: {self._why_apart(link)}.")

    def _host(self, table: Draft, link: Link) -> Draft | None:
        key = own_key(link.source)
        hosts = [t for t in self._tables[link.source] if t.key.same_partition(key) and "in" not in t.spec]
        fits = table.key.same_partition(parent_key(link)) and "in" not in table.spec
        return hosts[0] if hosts and fits else None

    def _why_apart(self, link: Link) -> str:
        most = longest(self._study, link)
        if most is None:
            return f"its {link.name} grow without bound"
        if most > FEW:
            return f"it has up to {brief(round(most))} {link.name}, too many to embed"
        alone = _patterns(n for n in self._needs[link.target] if not n.via)
        if alone:
            return f"{link.target} is used on its own in {alone}"
        if len(link.target.refs) > 1:
            return "many-to-many, with a row for each link"
        return f"each {link.target} is written without touching it"

    def _extras(
        self,
        entity: Entity,
        needs: list[Need],
        reasons: list[str],
        held: Iterable[Path],
        *,
        every_aggregate: bool,
    ) -> list[Path]:
        """The copies, counts and sums that are stored beside a record's own fields."""
        wanted = dict.fromkeys(path for need in needs for path in need.paths if path not in held)
        copies = [path for path in wanted if Copy(entity, path.refs) in self._choices]
        aggregates = [Path(entity, (), kept.aggregate) for kept in self._made(Keep, entity)]
        aggregates = [path for path in aggregates if every_aggregate or path in wanted]
        for paths, rule, saving in (
            (copies, "Copy", "a further read"),
            (aggregates, "Store", "adding it up"),
        ):
            if paths:
                users = _patterns(n for n in self._needs[entity] if not set(paths).isdisjoint(n.paths))
                reasons.append(f"{rule} {listed(_words(paths))}: it saves {saving} in {users}.")
        return copies + aggregates

    def _nests(self, entity: Entity, needs: list[Need], reasons: list[str], *, home: bool) -> list[object]:
        nests: list[object] = []
        for link, place in self._places.items():
            taken = any(link in need.lists and need.reads for need in needs)
            if link.source is entity and (taken or (home and place.how == "embed")) and place.how != "share":
                options = self._nest(place, reasons)
                nests.append({link.name: options} if options else link.name)
        return nests

    def _nest(self, place: Placement, reasons: list[str]) -> CollectionYaml:
        link, child, whole = place.link, place.entity, place.how == "embed"
        needs = [
            n for n in self._needs[child] if (n.is_under(link) if whole else n.selection == place.selection)
        ]
        reasons.append(_why_embedded(self._study, place, _patterns(needs)))
        in_parent = [p for need in needs for p in need.paths if p.beyond(link.inverse)]
        options: CollectionYaml = {}
        extras = self._extras(child, needs, reasons, in_parent, every_aggregate=whole)
        if extras:
            options["fields"] = ["*", *_words(extras)]
        nests = self._nests(child, needs, reasons, home=whole)
        if nests:
            options["with"] = nests
        if not whole:
            options |= {"order": _sorts(place.selection.order), "limit": place.selection.limit}
        return options

    def _keys_of(self, entity: Entity) -> list[Path]:
        """What it takes to reach each stored copy of a record."""
        keys = [table.key for table in self._tables[entity]]
        keys += [parent_key(place.link) for place in self._made(Placement, entity)]
        paths = [path for key in keys for path in key.paths]
        paths += [cure.path for cure in self._made(Bucketed, entity)]
        # A copied value is reached through the record's own ref.
        paths = [
            stored
            for path in paths
            if not (path.refs and path.refs[0].back)
            for stored in stored_behind(path)
        ]
        return [Path(entity, (), a) for p in paths for a in (p.refs[0].leaves if p.refs else [p.attribute])]

    def _lookup(self, lookup: Lookup) -> Draft:
        table, entity = self._start(Draft(lookup.key)), lookup.entity
        implied = self._implied(lookup.key)
        table.spec["fields"] = _words(path for path in self._keys_of(entity) if path not in implied)
        guard = self._study.patterns[lookup.pattern].guard
        is_unique = guard and lookup.key == key_of(entity, guard.absent)
        gain = "is refused a value that is taken" if is_unique else "finds its rows without a scan"
        table.reasons.append(f"Lookup: only keys, so that {lookup.pattern} {gain}.")
        return table


def _why_embedded(study: Study, place: Placement, users: str) -> str:
    link = place.link
    if place.how == "newest":
        return f"Embed only the first {place.selection.limit} {link.name}: no more are read in {users}."
    most = brief(round(longest(study, link) or 0))
    if not link.many:
        relation = "one-to-one"
    elif len(link.target.refs) > 1 and set(link.target.fields) <= set(link.target.identity):
        relation = f"the short side of a many-to-many (up to {most}), as an array of ids"
    else:
        relation = f"one-to-few (up to {most})"
    use = f", used with {link.source} in {users}" if users else ""
    return f"Embed {link.name}: {relation}{use}."


def _patterns(needs: Iterable[Need]) -> str:
    return listed(dict.fromkeys(need.pattern.name for need in needs))


def _words(paths: Iterable[Path]) -> list[str]:
    return list(dict.fromkeys(map(str, paths)))


def _sorts(sorts: Iterable[Sort]) -> list[str]:
    return [f"-{sort.path}" if sort.descending else str(sort.path) for sort in sorts]
