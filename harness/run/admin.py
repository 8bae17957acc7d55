"""A child process that looks at a target, calibrates on it, or removes what runs have left on it."""

import os
import time
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from harness.backends.base import Database
from harness.backends.registry import backend_for, connect
from harness.budget import Budget, CapReached
from harness.errors import HarnessError, Interrupted, TargetFailed
from harness.meter import Meter, current_meter
from harness.run import children
from harness.run.parent import Parent
from harness.target import Inspection, Owned

_CALIBRATING_S = 240  # which leaves a minute of five to connect and to clean up


def drop_all(database: Database, owned: list[Owned]) -> list[str]:
    """Tries every one. Returns those that could not be removed, each with the cause."""
    left = []
    for each in owned:
        try:
            database.drop(each)
        except HarnessError as error:
            left.append(f"{each.name}: {error}")
    return left


class Admin:
    def __init__(self) -> None:
        self._creates = False
        self._stopped: str | None = None
        self.parent = Parent(on_stop=self._stop)

    def _stop(self, reason: str) -> None:
        """What has been created must be removed first, even if the parent has gone."""
        if not self._creates:
            os._exit(1)
        self._stopped = reason

    def serve(self) -> Any:
        request = self.parent.receive()
        with closing(connect(request["url"])) as database:
            if "inspect" in request:
                return TypeAdapter(Inspection).dump_python(database.inspect(), mode="json")
            if "drop" in request:
                return drop_all(database, [Owned(**each) for each in request["drop"]])
            if "calibrate" in request:
                return self._calibrate(database, request["url"], request["calibrate"], request["cap"])
            return [asdict(each) for each in database.owned()]

    def _calibrate(self, database: Database, url: str, run: str, cap: float) -> Any:
        deadline = time.monotonic() + _CALIBRATING_S

        def progress(done: int, total: int) -> None:
            if self._stopped:
                raise Interrupted(self._stopped)
            if time.monotonic() > deadline:
                raise TargetFailed(
                    f"Calibrating was stopped after {_CALIBRATING_S} s. Give the target more throughput."
                )
            self.parent.send(progress=[done, total])

        self._creates = True
        capped = current_meter.set(Meter(budget=Budget(cap)))
        try:
            return backend_for(url).calibrate(database, run, progress).model_dump()
        except CapReached:
            raise TargetFailed(
                f"Calibrating was stopped at its cap of {cap:,.0f}. Raise --max-charge."
            ) from None
        finally:
            current_meter.reset(capped)  # The cap must not keep anything from being removed.
            with suppress(HarnessError):  # The parent looks again, and reports what is left.
                drop_all(database, [each for each in database.owned() if each.run == run])


if __name__ == "__main__":
    children.settle()
    admin = Admin()
    admin.parent.finish(admin.serve)
