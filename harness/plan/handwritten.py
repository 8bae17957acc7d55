"""Operations that a user writes in Python, in place of the plan of one pattern under one layout.

>>> @handwritten(layout="embedded", pattern="get_customer")
... def get_customer(sdk, operation):
...     return []
>>> get_customer.serves
[('embedded', 'get_customer')]
"""

import runpy
import traceback
from collections.abc import Callable
from inspect import isfunction
from pathlib import Path
from typing import Any

from harness.data.operation import Operation
from harness.errors import BadInput
from harness.study.model import Study
from harness.study.shapes import Row

# Takes the driver's objects and the operation. A read returns its rows; a write returns nothing.
Handwritten = Callable[[Any, Operation], list[Row] | None]


def handwritten(*, layout: str, pattern: str) -> Callable[[Handwritten], Handwritten]:
    """Marks a function as the way that `pattern` is served under `layout`."""

    def mark(function: Handwritten) -> Handwritten:
        vars(function).setdefault("serves", []).append((layout, pattern))
        return function

    return mark


def load(path: str | Path, study: Study) -> dict[str, dict[str, Handwritten]]:
    """The marked functions of a module, by layout and pattern."""
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f"{path}:{lines[-1]}" if lines else path
        raise BadInput(
            f"{place}: {type(error).__name__}: {error}. Mend the module so that it runs."
        ) from None
    found: dict[str, dict[str, Handwritten]] = {}
    for name, function in names.items():
        for layout, pattern in getattr(function, "serves", []) if isfunction(function) else []:
            for kind, wanted, known in (
                ("layout", layout, study.layouts),
                ("pattern", pattern, study.patterns),
            ):
                if wanted not in known:
                    choices = ", ".join(known)
                    raise BadInput(
                        f"{path}: `{name}` names the unknown {kind} `{wanted}`. Use one of: {choices}."
                    )
            found.setdefault(layout, {})[pattern] = function
    if not found:
        raise BadInput(f"{path}: no function is marked. Put @handwritten(layout=..., pattern=...) on one.")
    return found
