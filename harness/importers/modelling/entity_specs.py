"""Writes the `entities` of a study."""

import math

from harness.importers.catalog import SourceColumn
from harness.importers.measuring import INTEGER_TYPES
from harness.importers.modelling.categories import is_category
from harness.importers.modelling.entities import ImportedEntity, ImportedRef
from harness.importers.modelling.fields import FieldUse, distribution, field_of, optional_share
from harness.importers.modelling.sizes import EntitySize, Sizes, fan_out_of
from harness.importers.outline import Noted, Spec, one_or_all
from harness.importers.statistics import Frequencies
from harness.wording import brief, listed, percent


def entity_specs(sizes: Sizes) -> Spec:
    return {entity.name: _entity(entity, size) for entity, size in sizes.items()}


def _entity(entity: ImportedEntity, size: EntitySize) -> Noted:
    spec: Spec = {}
    if not size.owner:
        spec["count"] = round(size.count)
        spec["production"] = Noted(size.production, beside="guess" if size.is_guess else _how_known(entity))
    spec["key"] = one_or_all(entity.key)
    if entity.unique:
        spec["unique"] = entity.unique
    if entity.refs:
        spec["refs"] = Noted({name: _ref(ref, size) for name, ref in entity.refs.items()}, block=True)
    if entity.fields:
        spec["fields"] = Noted({name: _field(entity, name, size) for name in entity.fields}, block=True)
    remarks = list(entity.remarks)
    if entity.is_link:
        remarks.insert(0, f"Many-to-many: {listed(entity.refs[name].parent.name for name in entity.key)}.")
    beside = f"{entity.table.rows:,} rows, {_how_known(entity)}" if size.owner and entity.table.rows else ""
    return Noted(spec, remarks, beside, block=True, spaced=True)


def _how_known(entity: ImportedEntity) -> str:
    return "estimated from a sample" if entity.table.estimated else "measured"


def _ref(ref: ImportedRef, size: EntitySize) -> Noted:
    spec: Spec = {"to": ref.parent.name} if ref.parent.name != ref.name else {}
    spec["as"] = ref.back
    notes, guesses = [], [f"the ref, {ref.key.guess}"] if ref.key.guess else []
    if ref is size.owner and size.each and size.each_in_run:
        run, production = distribution(size.each_in_run), distribution(size.each)
        # A list of at most one would be taken for a single record, which a create could not add to.
        if not ref.is_single and size.each.largest == 1:
            run = production = "0..2" if size.each.smallest == 0 else {"min": 1, "p99": 1, "max": 2}
        spec["each"] = production if run == production else {"run": run, "production": production}
        guesses += ["each"] if size.is_guess else []
    else:
        if measured := fan_out_of(ref):
            spec |= {"pick": "zipf"} if _has_long_tail(measured) else {}
            notes.append(_in_words(measured, ref))
        if (
            ref.name not in ref.child.required
            and not ref.child.is_identifying(ref.name)
            and ref.null_share != 0
        ):
            spec["optional"] = optional_share(ref.null_share)
            guesses += ["nulls"] if ref.null_share is None else []
    return Noted(spec, beside="; ".join([*notes, *([f"guess: {', '.join(guesses)}"] if guesses else [])]))


def _has_long_tail(sizes: Frequencies) -> bool:
    """Whether the largest parent is nearer to what Zipf's law gives it than to an even share."""
    by_chance = sizes.mean + 5 * math.sqrt(sizes.mean) + 2
    by_zipf = sizes.mean * sizes.total / (math.log(max(sizes.total, 1)) + 0.58)
    return sizes.largest > max(by_chance, math.sqrt(by_zipf * sizes.mean))


def _in_words(sizes: Frequencies, ref: ImportedRef) -> str:
    top = percent(sizes.largest / (sizes.mean * sizes.total))
    return (
        f"for each {ref.parent.name}: p50 {sizes.percentile(0.5):,}, p99 {sizes.percentile(0.99):,}, "
        f"max {brief(sizes.largest)} ({top} of all)"
    )


def _has_values_to_spare(column: SourceColumn, size: EntitySize) -> bool:
    """A line's `sku` must differ only within its order, and so can keep to the values that were seen."""
    profile = column.telling_profile
    return bool(
        profile and size.each and column.type == "text" and profile.distinct(None) >= size.each.largest
    )


def _field(entity: ImportedEntity, name: str, size: EntitySize) -> Noted:
    column, sets = entity.fields[name], [each for each in (entity.key, *entity.unique) if name in each]

    def keeps_apart(names: list[str]) -> bool:
        """One field of each identifying set must be free to take any number of values."""
        fields = [each for each in names if each in entity.fields]
        return name == next(
            (each for each in reversed(fields) if not is_category(entity.fields[each])), fields[-1]
        )

    numbers_own = bool(size.owner) and all(size.owner and size.owner.name in each for each in sets)
    is_open = any(map(keeps_apart, sets)) and not (numbers_own and _has_values_to_spare(column, size))
    # A sequence starts again in each owner, so it identifies only along with that.
    numbers_all = not size.owner and column.type in INTEGER_TYPES and sets == [[name]] == [entity.key]
    use = FieldUse(
        entity.name,
        size.production,
        is_open=is_open or (bool(sets) and column.type in ("uuid", "timeuuid")),
        counts_up=is_open and (numbers_all or numbers_own),
        is_required=bool(sets) or name in entity.required,
        is_looked_up=name in entity.looked_up,
        constants=entity.constants.get(name, ()),
    )
    noted = field_of(column, use)
    if name != column.name:
        noted.beside = "; ".join(filter(None, [f"`{column.name}` in the source", noted.beside]))
    return noted
