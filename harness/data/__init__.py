"""Records and operations, as pure functions of the seed."""

from harness.data.dataset import Dataset
from harness.data.operation import Operation
from harness.data.workload import Workload

__all__ = ["Dataset", "Operation", "Workload"]
