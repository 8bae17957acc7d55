"""Checks random studies against the reference on a real target.

python -m tests.plan.agreement URL EXAMPLES SEED
"""

from gevent import monkey

monkey.patch_all()

import json  # noqa: E402
import secrets  # noqa: E402
import sys  # noqa: E402
from collections import Counter  # noqa: E402

import hypothesis  # noqa: E402
from hypothesis import strategies  # noqa: E402

from harness.backends import connect  # noqa: E402
from harness.check import check  # noqa: E402
from harness.data import Dataset, Workload  # noqa: E402
from harness.errors import BadInput  # noqa: E402
from harness.plan.executor import Executor  # noqa: E402
from harness.plan.planner import plan_layout  # noqa: E402
from harness.plan.rules import Inexpressible  # noqa: E402
from harness.study import load_study  # noqa: E402
from tests.plan.random_studies import Author, source  # noqa: E402


def check_layouts(database, study, seed, tally, cases=120):
    """The check's result for each layout that the database can store and serve."""
    run = secrets.token_hex(3)
    dataset = Dataset(study, seed)
    workload = Workload(dataset)
    subjects = {}
    try:
        for layout in study.layouts.values():
            try:
                plan = plan_layout(study, layout, database.rules)
            except (Inexpressible, BadInput):
                tally["refused"] += 1
                continue
            database.create(plan, run)
            storage = database.open(plan, run)
            for collection in plan.collections.values():
                if not collection.base:
                    storage.load(collection, dataset.rows(collection, 0, dataset.count(collection.entity)))
            subjects[layout.name] = Executor(plan, storage, workload.bounds)
        return check(dataset, workload, subjects, lambda done, total: None, cases=cases) if subjects else {}
    finally:
        for owned in database.owned():
            if owned.run == run:
                database.drop(owned)


def main(url, examples, seed):
    database, tally = connect(url), Counter()

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],  # shrinking against a server takes too long
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.randoms(use_true_random=True))
    def agrees(random):
        document = Author(random).study()
        hypothesis.note(json.dumps(document, ensure_ascii=False))
        for name, result in check_layouts(database, load_study(source(document)), seed, tally).items():
            assert result.mismatches == 0, (name, result.examples)
            tally.update(layouts=1, cases=result.cases)

    agrees()
    print(json.dumps(tally))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
