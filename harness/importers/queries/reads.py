"""Turns a SELECT into a read."""

from harness.importers.modelling.guesses import clustering_order, returned, whole_item, with_
from harness.importers.modelling.layout import nested_in, way_to
from harness.importers.naming import new_name
from harness.importers.outline import Spec, one_or_all
from harness.importers.queries.forms import Mention, ParsedQuery
from harness.importers.queries.joins import FoundColumn, JoinedTable, JoinedTables
from harness.importers.queries.selections import QuerySelection

_EVERYTHING = "*"


def read_of(query: ParsedQuery, tables: JoinedTables) -> Spec:
    wanted = _wanted(query, tables)
    root = _root(query, tables, wanted)
    selection = QuerySelection(query, tables, root)
    spec = {"read": root.entity.name} | selection.spec()
    if query.totals:
        return spec | _totals(query, tables, selection)
    spec |= _order(query, tables, root, selection)
    if query.limit:
        spec["limit"] = query.limit
    if "order" in spec and query.limit and (selection.is_cursor or query.offset):
        spec["page"] = "next" if selection.is_cursor else max(round((query.offset or 0) / query.limit), 1) + 1
    elif query.offset:
        query.losses.append("its offset, which needs an order and a limit")
    return spec | _shape(root, wanted, selection)


def _wanted(query: ParsedQuery, tables: JoinedTables) -> dict[JoinedTable, list[str]]:
    """The columns that are returned of each table. A nested array is returned whole, as a table of its own."""
    wanted: dict[JoinedTable, list[str]] = {}
    for mention in query.returned:
        whole = tables.tables.get(
            mention.source if mention.column == _EVERYTHING else mention.source or mention.column
        )
        if mention == Mention("", _EVERYTHING):
            wanted |= {table: [_EVERYTHING] for table in tables.tables.values() if not table.only_filters}
        elif whole and (
            mention.column == _EVERYTHING or (not mention.source and not whole.column(mention.column))
        ):
            wanted[whole] = [_EVERYTHING]
        elif whole and mention.column in [child.table.nested_as for child in nested_in(whole.entity)]:
            wanted.setdefault(whole, []).append(mention.column)
        elif not any(
            table.store and mention.column in (*table.store.computed, (table.store.marked or [""])[0])
            for table in tables.tables.values()
        ):
            found = tables.find(mention)
            wanted.setdefault(found.table, []).append(found.name)
    return wanted


def _root(query: ParsedQuery, tables: JoinedTables, wanted: dict[JoinedTable, list[str]]) -> JoinedTable:
    """The table whose records the answer is a list of. The others are its ancestors, or are nested in it."""
    ranked = [tables.find(each).table for each in (*(each for each, _ in query.order), *query.grouped)]
    ranked += [tables.find(each.of).table for each in query.totals if each.of]
    shown = [table for table in tables.tables.values() if not table.only_filters]
    # A limit and a total go by the rows of the join, which are those of its last child.
    counted = shown if query.totals else list(wanted) if query.limit else []
    filtered = [tables.tables[each.on.source] for each in query.filters if each.on.source in tables.tables]

    def descents(root: JoinedTable, others: list[JoinedTable]) -> int:
        return sum(step.back for other in others for step in root.ways()[other])

    def unfitness(root: JoinedTable) -> tuple[int, ...]:
        below = [each for each in filtered if each in wanted]
        return descents(root, ranked + counted), descents(root, below), root not in wanted

    return min(shown or [tables.first], key=unfitness)


def _order(query: ParsedQuery, tables: JoinedTables, root: JoinedTable, selection: QuerySelection) -> Spec:
    order = []
    for mention, descends in query.order:
        found = tables.find(mention)
        if found.column and found.column.type == "uuid":
            query.losses.append(f"its order by {found.name}, since databases sort UUIDs differently")
            break
        if found.name not in selection.held.get(found.table, ()):
            order.append(f"{'-' if descends else ''}{selection.path(found)}")
    store = root.store
    if (
        not query.order
        and store
        and store.order
        and query.limit
        and set(store.partition) - store.computed.keys() <= set(selection.held.get(root, ()))
    ):
        order = clustering_order(store, root.entity, selection.held.get(root, []))
    return {"order": one_or_all(order)} if order else {}


def _totals(query: ParsedQuery, tables: JoinedTables, selection: QuerySelection) -> Spec:
    totals: Spec = {}
    for each in query.totals:
        path = selection.path(tables.find(each.of)) if each.of else ""
        name = new_name(f"{each.function}_{path.rpartition('.')[2]}" if path else "count", totals)
        totals[name] = {each.function: path} if path else "count"
    if query.grouped and (query.order or query.limit):
        query.losses.append("the order and the limit of its groups")
    group = list(dict.fromkeys(selection.path(tables.find(each)) for each in query.grouped))
    return ({"group": one_or_all(group)} if group else {}) | {"totals": totals}


def _shape(root: JoinedTable, wanted: dict[JoinedTable, list[str]], selection: QuerySelection) -> Spec:
    fields: list[object] = []
    nests: list[object] = []
    for table, columns in wanted.items():
        way, entity = root.ways()[table], table.entity
        arrays = {child.table.nested_as: way_to(child) for child in nested_in(entity)}
        prefix = "".join(f"{step.name}." for step in way)
        plain = [name for name in columns if name not in arrays]
        inner = whole_item(entity) if _EVERYTHING in columns else [arrays[n] for n in columns if n in arrays]
        if table is root and _EVERYTHING in columns:
            fields[:0] = (
                returned(table.store, entity).get("fields", [_EVERYTHING]) if table.store else [_EVERYTHING]
            )
        elif _EVERYTHING in columns:
            nests.append(prefix.rstrip("."))
        elif any(step.back for step in way):
            nests.append({prefix.rstrip("."): {"fields": entity.paths_of(plain)}})
        else:
            fields += [selection.path(FoundColumn(table, name)) for name in plain]
        nests += [prefix + each for each in inner]
    fields = list(dict.fromkeys(fields)) or list(root.entity.key)
    return ({} if fields == [_EVERYTHING] else {"fields": one_or_all(fields)}) | with_(nests)  # type: ignore[arg-type]
