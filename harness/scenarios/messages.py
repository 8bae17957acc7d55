"""The messages of a test under plain Locust, beside those of `dispatch.py`.

A worker says `Hello`, and measures nothing until it has its `Admission`. When the test stops, the master
sends `FinishTest`, and waits for `Left`, which the worker sends after its last report.
"""

from pydantic import BaseModel

from harness.scenarios.loads import LoadRecord

LAST_OPERATION_S = 60  # for an operation that is under way when its user is stopped


class Admission(BaseModel):
    target: str
    load: LoadRecord | None
    capped: bool  # then the worker must ask for what it spends


class ChargeWanted(BaseModel):
    least: float


class ChargeGranted(BaseModel):
    charge: float  # 0 if the cap has too little left


class OutOfCharge(BaseModel):
    pass


class FinishTest(BaseModel):
    pass


class Left(BaseModel):
    charge: float  # that it spent in this test, if that is capped
    dearest: float
