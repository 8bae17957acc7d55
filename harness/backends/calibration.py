"""What `calibrate` finds out, whichever database it is."""

from pydantic import BaseModel

CALIBRATION_CAP = 100_000  # on its charge, unless the user sets another


class CalibratedConstant(BaseModel):
    name: str
    modelled: float  # the default
    measured: float


class CalibratedRequest(BaseModel):
    name: str
    modelled: float  # by the default constants
    measured: float
    calibrated: float  # by the measured constants


class Calibration(BaseModel):
    product: str
    unit: str
    constants: list[CalibratedConstant]
    requests: list[CalibratedRequest]
    charge: float  # of calibrating
