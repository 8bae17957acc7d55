"""Turns an INSERT, an UPDATE or a DELETE into a write."""

from harness.importers.measuring import NUMBER_TYPES
from harness.importers.modelling.categories import constant, is_category
from harness.importers.modelling.pattern_parts import created_along, if_any, is_inseparable
from harness.importers.modelling.sizes import Sizes
from harness.importers.naming import words
from harness.importers.outline import Spec, one_or_all
from harness.importers.queries.forms import Mention, ParsedQuery, Unsupported
from harness.importers.queries.joins import JoinedTable, JoinedTables
from harness.importers.queries.selections import QuerySelection


def write_of(query: ParsedQuery, tables: JoinedTables, sizes: Sizes) -> Spec:
    entity = tables.first.entity
    if query.verb == "upsert":
        query.guesses.append("how many are new")
        return {"upsert": entity.name} | if_any("set", _changes(query, tables, None))
    if query.verb == "create":
        while (owner := sizes[entity].owner) and is_inseparable(owner, sizes):
            entity = owner.parent
        spec = {"create": entity.name} | if_any("with", created_along(entity, sizes))
        if not query.only_if_absent:
            return spec
        unique = _unique_values(query, tables.first) if entity is tables.first.entity else []
        return spec | {"if": {"absent": one_or_all(unique)} if unique else "absent"}

    own = [each for each in query.changes if each.column not in entity.nests]
    if not own and [each.how for each in query.changes] == ["add"]:  # an entry of a map
        verb = "delete" if str(query.changes[0].value).startswith("-") else "create"
        return {verb: entity.nests[query.changes[0].column].child.name}

    selection = QuerySelection(query, tables, tables.first)
    changed = {tables.find(Mention("", each.column)).name for each in own}
    held = selection.held.get(tables.first, [])
    is_single = any(set(each) <= set(entity.paths_of(held)) for each in (entity.key, *entity.unique))
    # What is compared and then set, as a version is, makes the write conditional.
    compared = [
        name
        for name in held
        if is_single and (name in changed or words(name)[-1:] in (["version"], ["etag"]))
    ]
    selection.held[tables.first] = [name for name in held if name not in compared]
    spec = {query.verb: entity.name} | selection.spec()
    if query.verb == "update":
        if not (changes := _changes(query, tables, selection if is_single else None)):
            raise Unsupported("it sets only what a study never changes: a key, or a copy of a parent's value")
        spec["set"] = one_or_all(changes)
    if not is_single and not {"where", "range"} & spec.keys():
        spec["where"] = {}  # all the children of the record that `by` names
    if is_single and "where" in spec:
        spec["if"] = spec.pop("where")
    elif compared:
        spec["if"] = "unchanged"
    if query.verb == "delete" and any(not ref.key.cascades for ref in entity.backs.values()):
        query.guesses.append("that its children go too, as they always do in a study")
    return spec


def _unique_values(query: ParsedQuery, table: JoinedTable) -> list[str]:
    """Those that an insert must not find, which by default are its table's key. None for the identity."""
    named = query.conflict_columns or (table.store.partition if table.store else ())
    paths = table.entity.paths_of(filter(None, map(table.column, named)))
    return next((each for each in table.entity.unique if set(each) == set(paths)), [])


def _changes(query: ParsedQuery, tables: JoinedTables, selection: QuerySelection | None) -> list[object]:
    """Without the `selection` of one record, a formula gives way to a fresh value."""
    entity, changes = tables.first.entity, list[object]()
    for each in query.changes:
        if each.column in entity.nests:
            changes.append(entity.nests[each.column].back)
            continue
        found = tables.find(Mention("", each.column))
        column, name = found.column, entity.paths_of([found.name.partition(".")[0]])[0]
        is_fixed = name in entity.key or any(name in names and len(names) > 1 for names in entity.unique)
        if is_fixed or (name not in entity.fields and name not in entity.refs):
            query.losses.append(f"its change to {found.name}")
        elif each.how == "add" and column.type in NUMBER_TYPES and name in entity.fields:
            entity.require(name)
            entity.added_to.add(name)
            changes.append({name: {"add": str(each.value).replace("--", "")}})
        elif (
            isinstance(each.value, str)
            and is_category(column)
            and name in entity.fields
            and not entity.is_identifying(name)
        ):
            entity.name_constants(name, [each.value])
            changes.append({name: constant(each.value, column)})
        elif each.formula and selection and column.type in NUMBER_TYPES and name in entity.fields:
            for part in (tables.find(part) for part in each.formula if isinstance(part, Mention)):
                entity.require(selection.path(part))
            changes.append({name: {"formula": selection.formula(each.formula)}})
        elif name not in changes:
            changes.append(name)
    return changes
