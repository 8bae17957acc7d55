"""Whether a layout gives the right answers, judged by code that shares nothing with the planner."""

from harness.check.cases import check
from harness.check.drift import audit
from harness.check.subject import CheckResult, Example, Subject

__all__ = ["CheckResult", "Example", "Subject", "audit", "check"]
