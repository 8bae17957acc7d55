"""What the planner's candidates cost: the forecast's own figures, at the size of the deployment.

    cost = the charge + the servers' work that it does not show + a little for each request and byte

>>> layout = planned(customers, "referenced", cosmos)
>>> costs, plan = PlanCosts(layout, cosmos.cost_model(layout)), layout.plans["get_customer"]
>>> [round(costs.of_query(plan.pattern, query), 1) for query in plan.queries]
[1.0, 2.9, 1.0]
"""

from functools import cache, partial

from harness.estimate.estimator import TODAY, Estimator
from harness.forecast.cost_model import CostModel, Work
from harness.forecast.layout_loads import layout_loads
from harness.forecast.operations import OperationModel
from harness.forecast.prices import Prices, prices_of
from harness.forecast.sizing import Sizings
from harness.forecast.table_loads import TableTraffic
from harness.plan.steps import Fetch, LayoutPlan, Query
from harness.study.patterns import Pattern
from harness.units import KB

# Charges rise in steps. Of two requests on the same step, these prefer the one that asks less of the server.
_REQUEST_COST = 0.01
_KB_COST = 0.001
_CROSSING = 1.05  # A query across partitions gets dearer as they split, so it must be clearly cheaper today.
_UNSERVABLE = 1e6  # for one that no number of partitions can serve, so that any other plan is cheaper


class PlanCosts:
    def __init__(self, layout: LayoutPlan, cost_model: CostModel, point_read: float = 1) -> None:
        """`point_read` is the charge of a small one, which every cost is a multiple of."""
        self._point_read = point_read
        self._layout = layout
        self._cost_model = cost_model
        self._sizing = Sizings(layout, cost_model).at(TODAY)
        self._operation = cache(partial(OperationModel, sizing=self._sizing))
        self._partitions: dict[str, int] = {}  # by table; at first, only as many as hold the data
        self._overloaded: set[str] = set()  # tables whose partitions cannot serve the queries that cross them
        self._known: dict[tuple[Pattern, tuple[Fetch, ...], int], float] = {}

    def go_by(self, estimator: Estimator) -> None:
        """In place of today's estimates, before any cost is asked for."""
        sizings = Sizings(self._layout, self._cost_model)
        sizings.estimator = estimator
        self._sizing = sizings.at(TODAY)
        self._operation = cache(partial(OperationModel, sizing=self._sizing))

    def of_query(self, pattern: Pattern, query: Query, splits: int = 0) -> float:
        key = (pattern, query.fetches, splits)
        if key not in self._known:
            self._known[key] = self._of_query(pattern, query, splits)
        return self._known[key]

    def _of_query(self, pattern: Pattern, query: Query, splits: int) -> float:
        requests, model = self._operation(pattern).requests(query)
        work = self._cost_model.read(model)
        kilobytes = sum(found.number.mean * found.rows.weight().mean for found in model.found) / KB
        cost = self._cost(query.table, work, crosses=not query.lead.partition)
        cost += work.visit / self._point_read * splits + (0 if query.lead.total else _KB_COST * kilobytes)
        cost += _KB_COST * len(query.lead.place)  # The same row without its nest is less to send.
        # Rounded, so that the last bits of a sum cannot give two machines different plans.
        return float(f"{requests.count * cost:.6g}")

    def per_second(self) -> float:
        return sum(
            self._layout.study.patterns[name].rate * self._cost(step.table, step.work, bool(step.crossings))
            for name, steps in layout_loads(self._layout, self._sizing).items()
            for step in steps
        )

    def resize(self) -> bool:
        layout = self._layout
        queries = [query for plan in layout.plans.values() for query in plan.queries]
        crossed = dict.fromkeys(query.table for query in queries if not query.lead.partition)
        physical = self._cost_model.physical_partitions
        if not (crossed and physical):
            return False
        before = {table: self._physical_partitions(table) for table in crossed}
        loads, prices = layout_loads(self._layout, self._sizing), prices_of(layout.study, None, Prices())
        for table in layout.tables:
            keys = self._sizing.load_keys(layout.collections[table])
            traffic = TableTraffic.of(table, layout, loads, prices, keys)
            self._partitions[table] = self._sized(table, traffic)
            if traffic.demand.is_overloaded_by_visits(physical):
                self._overloaded.add(table)
        self._known.clear()
        has_split = any(self._partitions[table] > count for table, count in before.items())
        return has_split or bool(self._overloaded)

    def _cost(self, table: str, work: Work, crosses: bool) -> float:
        cost = (work.billed + work.surcharge) / self._point_read + _REQUEST_COST * work.requests
        if not crosses:
            return cost
        cost += work.visit / self._point_read * (self._physical_partitions(table) - 1)
        return cost * (_UNSERVABLE if table in self._overloaded else _CROSSING)

    def _physical_partitions(self, table: str) -> int:
        if table not in self._partitions:
            self._partitions[table] = self._sized(table, TableTraffic([]))
        return self._partitions[table]

    def _sized(self, table: str, traffic: TableTraffic) -> int:
        physical = self._cost_model.physical_partitions
        if not physical:
            return 1
        collections = self._layout.tables[table]
        return traffic.physical_partitions(collections[0], self._sizing.billed_bytes(collections), physical)
