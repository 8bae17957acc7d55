"""Whether a layout gives the right answers, judged by code that shares nothing with the planner."""

from harness.check.cases import check
from harness.check.drift import audit
from harness.check.lost_updates import Books, balances
from harness.check.subject import CheckResult, Example, Subject

__all__ = ["Books", "CheckResult", "Example", "Subject", "audit", "balances", "check"]
