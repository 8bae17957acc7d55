"""Resolves collections that do not have just one row for each record.

Those are bins, roll-ups, sharded counters, capped collections, and keys with several values or none.
"""

from dataclasses import replace

from harness.study.buckets import Bucket
from harness.study.entities import Path
from harness.study.fields import INTEGERS, NUMBERS, Sequence, Type, unit_seconds
from harness.study.formulas import stored_behind
from harness.study.layouts import BinLink, Collection, Grouping, KeyPart
from harness.study.mutability import Mutability
from harness.study.parsing import amounts, formulas, keys
from harness.study.parsing.buckets import bucket_of
from harness.study.parsing.document import Word
from harness.study.parsing.faults import Fault, Placed
from harness.study.parsing.scope import Scope
from harness.study.parsing.specs import CollectionSpec
from harness.study.parsing.totals import tallies
from harness.study.shapes import Constant, Nest, Shape
from harness.study.totals import COUNT, Tally


def reshaped(scope: Scope, stored: Collection, spec: CollectionSpec, changes: Mutability) -> Collection:
    """`stored` has a row for each record."""
    kinds = [f"`{word}`" for word in spec.given("keep", "totals") or spec.given("bin")]
    kinds += ["`shards` in its key"] if stored.slot else []
    for part in stored.partition:
        if isinstance(part.compute, Bucket) and part.path and part.path.field in changes.calculators:
            fault = f"`{changes.calculators[part.path.field]}` works out `{part.path}`"
            raise Fault(spec.at("partition"), f"{fault}, so no read knows its buckets. Use `hash` for it.")
    if stored.fan:
        _check_fan(stored, spec, changes)
    if not kinds:
        return stored
    if kinds[1:] or (spec.keep and spec.bin) or (stored.fan and not spec.keep):
        others = kinds[-1] if kinds[1:] else "`bin`" if spec.keep else f"a key through `{stored.fan[0]}`"
        raise Fault(spec, f"{kinds[0]} does not go with {others}. Keep one, or make two collections.")
    spec.refuse(["with", "in", "from", "unique"], f"a collection with {kinds[0]}")
    if spec.keep:
        return _capped(stored, spec, changes)
    spec.refuse(["index", "composite", "exclude"] if spec.totals else ["composite"], f"one with {kinds[0]}")
    if stored.slot:
        return _sharded(stored, spec, changes)
    return _rolled_up(scope, stored, spec, changes) if spec.totals else _binned(stored, spec, changes)


def _check_fan(stored: Collection, spec: CollectionSpec, changes: Mutability) -> None:
    several = [path for path in stored.fan if path.several]
    spec.refuse(["with", "in", *(["from"] if several else [])], f"a collection keyed by `{stored.fan[0]}`")
    if len({path.way_back or path for path in several}) > 1:
        raise Fault(spec.at("partition"), "a key takes one set or one way back. Make it two collections.")
    for path in several:
        if path.way_back and path.refs != path.way_back:
            child = path.way_back[-1].target
            raise Fault(
                spec.at("partition"), f"`{path}` goes on past {child}. End it at a field or ref of that."
            )
        if path.way_back and (changer := changes.changer(path)):
            raise Fault(
                spec.at("partition"), f"`{changer}` changes `{path}`. Use a path that stays the same."
            )


def _refuse_changes(paths: list[Path], changes: Mutability, at: Placed, why: str) -> None:
    for path in paths:
        if changer := changes.changer(path):
            raise Fault(at, f"`{changer}` changes `{path}`, but {why}.")


def _refuse_all_but_creates(stored: Collection, changes: Mutability, at: Placed, why: str) -> None:
    for entity in (stored.entity, *(path.way_back[-1].target for path in stored.fan if path.way_back)):
        if entity in changes.deleters:
            raise Fault(at, f"`{changes.deleters[entity]}` deletes {entity} records, but {why}.")
    _refuse_changes(list(stored.shape.columns.values()), changes, at, why)


def _capped(stored: Collection, spec: CollectionSpec, changes: Mutability) -> Collection:
    spec.need(spec.order, "`keep`", "order: -sent")
    why = (
        "`keep` cannot bring back a row that it has dropped. Use a `ttl`, or a list with a `limit` in `with`"
    )
    _refuse_all_but_creates(stored, changes, spec.at("keep"), why)
    return replace(stored, keep=spec.keep)


def _sharded(stored: Collection, spec: CollectionSpec, changes: Mutability) -> Collection:
    at, entity = spec.at("partition"), stored.entity
    spec.refuse(["order", "write", "index", "ttl"], "a sharded counter")
    if stored.clustering or stored.hierarchical:
        raise Fault(at, f"`shards` spreads one {entity}, so the rest of the key is its identity. Add that.")
    summed = {
        name: path
        for name, path in stored.shape.columns.items()
        if str(path) in entity.fields and path.field.type.name in NUMBERS and changes.changer(path)
        if (entity, path.attribute) not in changes.setters and path not in keys.plain(stored.partition)
    }
    others = [path for path in stored.shape.columns.values() if path not in summed.values()]
    why = "shards can only be added to, with no `if`. Leave it out of `fields`, and store it elsewhere"
    _refuse_changes(others, changes, at, why)
    if not summed:
        raise Fault(
            at, f"`shards` spreads increments, and no pattern adds to a field of this {entity}. Remove it."
        )
    return replace(stored, summed=tuple(summed))


def _cut(stored: Collection, order: tuple[KeyPart, ...], word: Word) -> KeyPart:
    """The first time in the order or, failing that, the first number."""
    cuttable = [
        (part, part.path) for names in (("date", "timestamp"), NUMBERS) for part in order
        if part.path and part.type.name in names
    ]  # fmt: skip
    if not cuttable:
        raise Fault(word, "a bin is a stretch of the `order`. Put a time or a sequence there.")
    part, path = cuttable[0]
    source = path.field.source
    if not amounts.NUMBER.fullmatch(word):
        bucket = bucket_of(path, word.part(str(path)), word)
    elif isinstance(source, Sequence):
        width = amounts.counted(word) * source.step * unit_seconds(path.field)
        bucket = Bucket(width, "numbers" if part.type.name in NUMBERS else "seconds")
    else:
        fix = "Order by a `sequence`, or give the bin a width such as 1h."
        raise Fault(word, f"a writer cannot tell from `{path}` which bin of {word} records is open. {fix}")
    for other in stored.partition:
        if other.path == path and not (isinstance(other.compute, Bucket) and bucket.divides(other.compute)):
            raise Fault(word, f"a bin of {word} could lie across two partitions. Make it divide the bucket.")
    return replace(part, compute=bucket)


def _key_columns(stored: Collection, clustering: tuple[KeyPart, ...], at: Placed) -> dict[str, Path]:
    paths = keys.plain(stored.partition + clustering)
    for part in stored.partition:
        if part.path and part.path not in paths:
            raise Fault(at, f"the records of one row differ in `{part.path}`. Take it out of `partition`.")
    return {name: path for name, path in stored.shape.columns.items() if path in paths}


def _binned(stored: Collection, spec: CollectionSpec, changes: Mutability) -> Collection:
    assert spec.bin is not None
    _refuse_all_but_creates(stored, changes, spec.bin, "a bin is only ever added to. Give each record a row")
    cut = _cut(stored, stored.clustering[: len(stored.clustering) - len(stored.added)], spec.bin)
    clustering = stored.clustering[: [part.name for part in stored.clustering].index(cut.name) + 1]
    columns, entity = _key_columns(stored, clustering, spec.bin), stored.entity
    shared = [path for path in columns.values() if path != cut.path]
    if {str(path) for path in shared}.issuperset(entity.identity):
        raise Fault(
            spec.bin, f"each bin would hold one {entity}. Partition it by something that several share."
        )
    name = "records"
    while name in stored.shape.columns:
        name += "_"
    link = BinLink(name, entity, entity, back=True, many=True)
    link.inverse, link.leaves = link, tuple(map(str, shared))
    members = Shape(entity, {n: path for n, path in stored.shape.columns.items() if path not in shared})
    nest = Nest(name, link, members)
    return replace(
        stored,
        shape=Shape(entity, columns, {name: nest}),
        clustering=clustering,
        added=(),
        identifier=clustering,
        index=None if stored.index is None else tuple(each for each in stored.index if each in columns),
        excluded=tuple(dict.fromkeys(each if each in columns else name for each in stored.excluded)),
        grouping=Grouping(cut, nest=nest, records=stored),
    )


def _rolled_up(scope: Scope, stored: Collection, spec: CollectionSpec, changes: Mutability) -> Collection:
    assert spec.totals is not None
    spec.refuse(["fields", "serves"], "a roll-up")
    entity, at = stored.entity, spec.at("totals")
    clustering = stored.clustering[: len(stored.clustering) - len(stored.added)]
    cut = None if spec.bin is None else _cut(stored, clustering, spec.bin)
    columns = _key_columns(stored, clustering, at)
    names: dict[Tally, str] = {}
    stated = tallies(scope, entity, spec.totals)
    for name, tally in [*sorted(stated.items(), key=lambda pair: len(pair[1].parts)), ("count", COUNT)]:
        for part in tally.parts:
            names.setdefault(part, name if part == tally else f"{name}_{part.function}")
    if clash := {name.casefold() for name in columns} & {name.casefold() for name in names.values()}:
        raise Fault(at, f"`{min(clash)}` is both a total and a column of the key. Rename the total.")
    used = [*columns.values(), *(tally.path for tally in names if tally.path)]
    used = [each for path in used for each in stored_behind(path)]
    why = "a roll-up follows only the record's own fields. Use a `snapshot`"
    _refuse_changes([path for path in used if path.refs], changes, at, why)
    if any(tally.function in ("min", "max") for tally in names):
        why = "a stored min or max cannot take a value back. Keep to count, sum and avg"
        _refuse_all_but_creates(
            replace(stored, shape=Shape(entity, {str(p): p for p in used})), changes, at, why
        )
    for tally, name in names.items():
        type = tally.path.field.type if tally.path else Type("bigint")
        if tally.function == "sum":  # which may outgrow the type of its terms
            type = Type("bigint" if type.name in INTEGERS else type.name)
        columns[name] = formulas.as_path(entity, tally.path or Constant(1), f"{name} of a roll-up", type)
    return replace(
        stored,
        shape=Shape(entity, columns),
        clustering=clustering,
        added=(),
        identifier=clustering,
        grouping=Grouping(cut, {name: tally for tally, name in names.items()}),
    )
