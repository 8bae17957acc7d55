import io
import json
from functools import cache

from rich.console import Console

from harness.analysis.design import design_of
from harness.analysis.result import Result
from harness.backends.registry import backend_named
from harness.check import CheckResult, Example
from harness.forecast.prices import Prices
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible
from harness.run.measurement import HotKey, LayoutMeasurement
from harness.study import find_study, load_study
from tests.verdict import made

HOSTILE = (
    '=1+1 [/bold][link=x]:smile: "></svg></pre></title><script>alert(1)</script><img src=x onerror=alert(1)> '
    "| **b** _i_ ~~s~~ `c` ![i](http://a.test/i) @team {{ 7 * 7 }} \x1b]0;title\x07\x1b[2J\u202e\n\n# ```"
)


def printed(show, what, width=80):
    file = io.StringIO()
    show(what, Console(file=file, width=width, color_system=None))
    return file.getvalue()


@cache
def designs_of(name, kind):
    study, designs = load_study(find_study(name)), {}
    for layout in study.layouts.values():
        try:
            designs[layout.name] = design_of(
                plan_layout(study, layout, backend_named(kind).rules()), backend_named(kind), Prices()
            )
        except Inexpressible:
            continue
    return designs


def unmeasured():
    failed = LayoutMeasurement(failure="It could not be loaded.")
    return made.result(
        made.CASSANDRA, aborted="Interrupted.", embedded=failed, referenced=LayoutMeasurement()
    )


def hostile(target):
    """A result with hostile text for each name and message. A study would refuse most of these names."""
    wrong = made.layout(check=CheckResult(3, 1, examples=[Example(*[HOSTILE] * 4)]))
    wrong.patterns["get_customer"].errors = {"rejected": 1}
    wrong.patterns["get_customer"].examples = {"rejected": HOSTILE}
    wrong.hottest = {"customers": HotKey(key=HOSTILE, share=0.5, requests=2)}
    text = made.SOURCE.text + "\nthresholds: {charge: 99}"
    layouts = {"embedded": made.layout(), "colocated": made.layout(2, 2), "referenced": wrong}
    result = made.result(target, text=text, skipped={HOSTILE: HOSTILE}, **layouts)
    ddls = [layout.design.ddl for layout in result.layouts.values()]
    content = result.model_dump_json()
    for name in ("embedded", "get_customer", "customers", "addresses", "phone", "Should"):
        content = content.replace(name, json.dumps(HOSTILE + name)[1:-1])
    result = Result.model_validate_json(content)
    for layout, ddl in zip(result.layouts.values(), ddls, strict=True):
        layout.design.ddl = ddl.replace("customers", json.dumps(HOSTILE)[1:-1])
    return result
