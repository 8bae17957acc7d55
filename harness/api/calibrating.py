"""Measures a cost model's constants on the user's own account, and writes them as a file of prices."""

import secrets
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from harness.api import consent
from harness.api.observer import Observer, checked
from harness.api.options import CalibrateOptions
from harness.api.preparation import read_prices
from harness.api.targets import ChosenTarget
from harness.backends.base import RunOutline
from harness.backends.calibration import CALIBRATION_CAP, Calibration
from harness.errors import BadInput, HarnessError, TargetFailed
from harness.files import write_whole
from harness.forecast.prices import Prices
from harness.run import children, launch, liveness
from harness.run.conversation import CLEAN_ADVICE, Conversation
from harness.target import Traits

_CLOSE = 0.10  # how far the calibrated model may be from a measured charge without a warning


class Calibrated(NamedTuple):
    calibration: Calibration
    file: Path  # for `--prices`


def calibrate(*, observer: Observer | None = None, **options: Any) -> Calibrated:
    """Takes `target`, `out`, `max_charge` and `yes`, as the command does."""
    given, observer = CalibrateOptions.of(options), checked(observer)
    target, cap = ChosenTarget.of(given.target), given.max_charge or CALIBRATION_CAP
    if not target.url:
        raise BadInput(
            f"--target: a local {given.target} has no charges of its own to measure. "
            "Give the URL of your account."
        )
    _check_free(given.out)
    _approve(target, cap, observer, yes=given.yes)

    run = secrets.token_hex(3)
    request = {"url": given.target, "calibrate": run, "cap": cap}
    with liveness.going(run, target.url.place):
        child = Conversation(children.ADMIN)
        try:
            with observer.progress() as hear:
                answer = child.hold(
                    request, lambda event: "progress" in event and hear("calibrate", *event["progress"])
                )
            calibration = Calibration.model_validate(answer)
            file = _save(calibration, target, given.out)
        finally:
            if len(child.signals) < 2:  # Whoever has asked twice will not wait, and is told what to run.
                _remove_data(given.target, run, observer)
    _warn_of_misfits(calibration, observer)
    return Calibrated(calibration, file)


def _check_free(file: Path) -> None:
    if file.exists():
        raise BadInput(f"--out: {file} is there already, and is not overwritten. Remove it, or name another.")
    try:
        write_whole(file, "")
        file.unlink()
    except OSError as error:
        raise BadInput(f"--out: {file} cannot be written ({error.strerror}). Name another file.") from None


def _approve(target: ChosenTarget, cap: float, observer: Observer, *, yes: bool) -> None:
    """A remote target is not connected to without consent. One on loopback may be a tunnel to a service."""
    assert target.url

    def disclosure(traits: Traits) -> list[str]:
        return target.backend.disclose_calibration(RunOutline(target.given, traits, [], cap, Prices()))

    sentences = disclosure(target.backend.expected_traits(target.given))
    if not target.is_remote:
        with observer.waiting("Connecting"):
            traits = launch.inspect(target.given).traits
        if not traits.billed_by:
            return
        sentences = disclosure(traits)
    opening = f"This will measure charges on {target.url.place}, in under five minutes."
    observer.warn(" ".join([opening, *sentences]))
    consent.obtain(observer, "Go ahead?", yes=yes)


def _remove_data(url: str, run: str, observer: Observer) -> None:
    """The child has done so, unless it was killed or the target refused."""
    try:
        ours = [each for each in launch.leftovers(url) if each.run == run]
        left = launch.clean(url, ours) if ours else []
    except HarnessError as error:
        # The failure that is on its way to the user, if there is one, must not be replaced by this.
        observer.warn(f"Could not check that the data of run {run} is gone ({error}) {CLEAN_ADVICE}")
        return
    if left:
        raise TargetFailed("\n".join(["NOT REMOVED, and may still be billed:", *left, CLEAN_ADVICE]))


def _save(calibration: Calibration, target: ChosenTarget, file: Path) -> Path:
    assert target.url
    lines = [
        f"# Measured on {target.url.place} ({calibration.product}), {date.today()}.",
        f"{target.backend.tariff.price_list.section}:",
        "  charges:",
        *(f"    {each.name}: {each.measured:g}" for each in calibration.constants),
    ]
    text = "\n".join(lines) + "\n"
    try:
        _check_free(file)
        write_whole(file, text)
        read_prices(file)
    except (BadInput, OSError) as error:
        # They have been paid for, so they are not lost with the file.
        raise TargetFailed(f"The constants could not be saved for use: {error}\n{text}") from None
    return file


def _warn_of_misfits(calibration: Calibration, observer: Observer) -> None:
    for each in calibration.requests:
        if abs(each.calibrated / each.measured - 1) > _CLOSE:
            observer.warn(
                f"Even calibrated, the model gives {each.calibrated:,.2f} {calibration.unit} for "
                f"`{each.name}`, which cost {each.measured:,.2f}. Confirm such requests with `compare`."
            )
