"""Measures the formula's constants on a connected account."""

import time
from collections.abc import Callable
from functools import partial

from azure.core.exceptions import AzureError

from harness.backends.calibration import CalibratedConstant, CalibratedRequest, Calibration
from harness.backends.cosmos.calibration_requests import (
    CONSTANTS,
    CONTAINER,
    CalibrationRequest,
    PointRead,
    calibration_requests,
)
from harness.backends.cosmos.client import CROSS_PARTITION, Container, CosmosClient, Upsert
from harness.backends.cosmos.failures import AccessRefused, OverThroughputLimit, failure_of
from harness.backends.cosmos.fitting import MeasuredCharge, fit
from harness.backends.cosmos.marks import marked_name
from harness.backends.cosmos.request_units import PUBLISHED
from harness.errors import BadInput, TargetFailed
from harness.meter import Meter, current_meter
from harness.retry import with_retries

_ITEMS_IN_BATCH = 20  # so that one batch fits in a second of the least throughput
_TRIES = 4
_PAUSE_S = 1  # times the tries so far


def calibrate(client: CosmosClient, run: str, progress: Callable[[int, int], None]) -> Calibration:
    meter, container = current_meter.get(), _create(client, run)
    requests, charges = calibration_requests(), []
    for done, request in enumerate(requests):
        for start in range(0, len(request.load), _ITEMS_IN_BATCH):
            progress(done, len(requests))
            items = request.load[start : start + _ITEMS_IN_BATCH]
            with_retries(partial(container.write, items[0]["pk"], [Upsert(item) for item in items]))
        progress(done, len(requests))
        charges.append(MeasuredCharge(request.modelled, _measure(container, request, meter)))

    defaults = {name: getattr(PUBLISHED, name) for name in CONSTANTS}
    constants = {name: float(f"{round(value, 6):.4g}") for name, value in fit(charges, defaults).items()}
    formula = PUBLISHED.model_copy(update=constants)
    return Calibration(
        product=client.info.product,
        unit=client.info.unit,
        constants=[
            CalibratedConstant(name=name, modelled=defaults[name], measured=value)
            for name, value in constants.items()
        ],
        requests=[
            CalibratedRequest(
                name=request.name,
                modelled=request.modelled(PUBLISHED),
                measured=measured.charge,
                calibrated=request.modelled(formula),
            )
            for request, measured in zip(requests, charges, strict=True)
        ],
        charge=meter.charge,
    )


def _create(client: CosmosClient, run: str) -> Container:
    database, name = marked_name("nh_calibration", run), marked_name(CONTAINER["id"], run)
    try:
        client.create_database(database, run, [CONTAINER | {"id": name}])
    except OverThroughputLimit as refusal:
        raise BadInput(
            f"--target: the account's limit of {refusal.limit:,} RU/s leaves no room for the container. "
            "Add ?throughput=manual:400, or raise the limit."
        ) from None
    except AccessRefused as refusal:
        raise BadInput(str(refusal)) from None
    container = client.container(database, name)
    client.probe_charge(container)
    if client.info.charge == "unknown":
        raise BadInput(
            f"--target: {client.settings.endpoint} reports a flat charge or none, as most emulators do, so "
            "there is nothing to measure. Give an Azure account, as https://ACCOUNT.documents.azure.com."
        )
    try:
        partitions = len(list(container.sdk.read_feed_ranges()))
    except AzureError as error:
        raise failure_of(error) from error
    if partitions > 1:
        raise BadInput(
            f"--target: the container got {partitions} physical partitions, and calibrating needs one. "
            "Ask for less throughput, as with ?throughput=manual:1000."
        )
    return container


def _measure(container: Container, request: CalibrationRequest, meter: Meter) -> float:
    """A throttled or repeated request may be charged as well, so only an undisturbed one counts."""
    for tries in range(1, _TRIES + 1):
        charge, disturbances = meter.charge, meter.throttled + meter.faults
        _send(container, request)
        if meter.throttled + meter.faults == disturbances:
            if meter.charge <= charge:
                raise BadInput(f"--target: it reports no charge to {request.name}. Give an Azure account.")
            return round(meter.charge - charge, 2)
        if request.key and request.undo:
            container.write(request.key, request.undo)
        time.sleep(_PAUSE_S * tries)
    raise TargetFailed(
        f"The request to {request.name} was throttled or failed {_TRIES} times, so its charge is unknown. "
        "Try again, with more throughput: ?throughput=manual:2000."
    )


def _send(container: Container, request: CalibrationRequest) -> None:
    if isinstance(request.send, str):
        container.query(request.send, {}, request.key or CROSS_PARTITION)
        return
    assert request.key
    if isinstance(request.send, PointRead):
        container.read(request.send.id, request.key)
    else:
        container.write(request.key, request.send)
