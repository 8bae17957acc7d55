"""Checks layouts against the reference on a real target. Studies come as a JSON list on standard input.

python -m tests.suggest.checked URL CASES
"""

from tests.plan.agreement import check_layouts  # isort: skip  # first, since it patches for gevent

import json
import sys
from collections import Counter

from harness.backends.registry import connect
from harness.study import StudySource, load_study

database, found = connect(sys.argv[1]), {}
for source in json.load(sys.stdin):
    results = check_layouts(database, load_study(StudySource(**source)), 0, Counter(), int(sys.argv[2]))
    found[source["name"]] = {name: [each.cases, each.mismatches] for name, each in results.items()}
print(json.dumps(found))
