"""The folders that ship with the harness, and the writing of its own files."""

import os
from pathlib import Path
from typing import Literal


def write_whole(file: Path, text: str) -> None:
    """A reader finds the old file or the new one, even if the disk fills up or the process is killed."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def shipped(folder: Literal["datasets", "locustfiles", "grafana"]) -> Path:
    """Inside the package when it is installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parent
    bundled = package / "bundled"
    return (bundled if bundled.is_dir() else package.parent) / folder
