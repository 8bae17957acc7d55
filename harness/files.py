"""The folders that ship with the harness."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["datasets", "locustfiles", "grafana"]) -> Path:
    """Inside the package when it is installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent
    bundled = package / "bundled"
    return (bundled if bundled.is_dir() else package.parent) / folder
