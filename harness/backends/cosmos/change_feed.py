"""What the change feed processor is charged. It keeps a lease for each physical partition that it follows."""

from harness.backends.cosmos.request_units import ChargeFormula

_POLL_S, _RENEW_S, _PAGE_ITEMS = 5, 17, 100  # its defaults


def item_charge(formula: ChargeFormula, size: float) -> float:
    """An item's part of a full page of the feed, and of the checkpoint after it."""
    return (formula.query(_PAGE_ITEMS, size, predicates=0) + _lease_write(formula)) / _PAGE_ITEMS


def lease_charge_per_s(formula: ChargeFormula) -> float:
    """However few the changes, each lease is polled for, checkpointed and renewed."""
    poll, write = formula.query(0, 0, predicates=0), _lease_write(formula)
    return (poll + write) / _POLL_S + write / _RENEW_S


def _lease_write(formula: ChargeFormula) -> float:
    return formula.replace(0, 0, changed=1)
