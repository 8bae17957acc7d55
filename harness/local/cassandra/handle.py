"""A started node as any process on this machine can see it: its log, its CPU time and its files."""

import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from harness.errors import TargetFailed

_NODETOOL_S = 300
_NOTED_S = 0.5  # by when a supervisor has noted that its node has ended
_PAUSE_S = 0.004
_MOST_PAUSES = 50
_QUIET = 0.2  # of a core
# Threads by the start of their names, which Linux cuts to 15 characters.
_COMPILER = ("C1 Compiler", "C2 Compiler", "Sweeper thread")
_COLLECTOR = ("GC Thread", "G1 ", "VM Thread")
_COMPACTION = ("CompactionExec", "MemtableFlush", "PerDiskMemtable", "MemtablePost", "MemtableReclaim")


class NodeHandle(BaseModel):
    address: str
    pid: int
    folder: Path
    nodetool: list[str]

    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")

    def cause_of_death(self) -> str | None:
        """None while it runs."""
        ended = self.folder / "ended"  # The supervisor makes it.
        if not ended.is_symlink():
            return None
        code = int(ended.readlink().name)
        if code < 0:
            return f"It was killed by {signal.Signals(-code).name}, perhaps for want of memory."
        return complaint(self.log()) or f"It logged no error, and its exit code was {code}."

    def sstables(self, keyspace: str, table: str) -> list[int]:
        """The bytes of each, with its indexes. Its statistics are left out, since they do not grow."""
        sizes = []
        for data in (self.folder / "data" / "data" / keyspace).glob(f"{table}-*/*-Data.db"):
            parts = data.parent.glob(data.name.removesuffix("Data.db") + "*")
            with suppress(FileNotFoundError):  # A compaction has just replaced it.
                sizes.append(sum(part.stat().st_size for part in parts if "Statistics" not in part.name))
        return sizes


def require_alive(nodes: Sequence[NodeHandle], when: str = "") -> None:
    for node in nodes:
        if cause := node.cause_of_death():
            raise TargetFailed(f"The local Cassandra on {node.address} stopped{when}: {cause}")


def nodetool(nodes: Sequence[NodeHandle], *arguments: str) -> list[str]:
    """On all the nodes at once. Returns what each printed."""
    with ExitStack() as stack:
        tools, outputs = [], []
        for node in nodes:
            command = [*node.nodetool, *arguments]
            tool = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            stack.enter_context(tool)
            stack.callback(tool.kill)
            tools.append(tool)
        for tool in tools:
            try:
                output, errors = tool.communicate(timeout=_NODETOOL_S)
            except subprocess.TimeoutExpired:
                raise TargetFailed(
                    f"The local Cassandra did not {arguments[0]} in {_NODETOOL_S} s."
                ) from None
            if tool.returncode:
                require_alive(nodes)
                cause = complaint(output + errors) or (output + errors).strip()[-500:]
                raise TargetFailed(f"The local Cassandra could not {arguments[0]}: {cause}")
            outputs.append(output)
    return outputs


def complaint(output: str) -> str | None:
    """The last error in a JVM's output, without stack frames."""
    lines = [line for line in output.splitlines() if not line.startswith((" ", "\t", "INFO", "WARN"))]
    errors = [line for line in lines if "error" in line.lower() or "Exception" in line]
    return errors[-1][:500] if errors else None


class CpuTimes(NamedTuple):
    """Seconds, of all nodes together."""

    serving: float  # of all threads but the following, which run at times that have little to do with a turn
    compiling: float
    collecting: float  # garbage
    compacting: float  # and flushing

    def since(self, earlier: "CpuTimes") -> "CpuTimes":
        return CpuTimes(*(now - then for now, then in zip(self, earlier, strict=True)))


class CpuClock:
    """It needs Linux, which tells the time of another process's threads to the nanosecond."""

    def __init__(self, nodes: Sequence[NodeHandle]) -> None:
        self._nodes = nodes
        self._names: dict[Path, str] = {}
        self._seconds: dict[Path, float] = {}  # Threads that have ended keep their last reading.
        self.find_threads()

    def find_threads(self) -> None:
        """Pools start their threads when they first have work."""
        for node in self._nodes:
            for thread in Path(f"/proc/{node.pid}/task").glob("*"):
                with suppress(OSError):
                    name = (thread / "comm").read_text()
                    if name.startswith((*_COMPILER, *_COLLECTOR, *_COMPACTION)):
                        self._names[thread / "schedstat"] = name

    def read(self) -> CpuTimes:
        for file in self._names:
            with suppress(OSError):
                self._seconds[file] = int(file.read_bytes().split()[0]) / 1e9
        # This is the id that `clock_getcpuclockid` gives, which Python lacks.
        try:
            whole = sum(time.clock_gettime(~node.pid << 3 | 2) for node in self._nodes)
        except OSError:
            time.sleep(_NOTED_S)
            require_alive(self._nodes)
            raise
        apart = [
            sum(seconds for file, seconds in self._seconds.items() if self._names[file].startswith(kind))
            for kind in (_COMPILER, _COLLECTOR, _COMPACTION)
        ]
        return CpuTimes(whole - sum(apart), *apart)

    def read_when_quiet(self) -> CpuTimes:
        """The caller has its answer before the last replica, or a view's, has finished."""
        now = self.read()
        for _ in range(_MOST_PAUSES):
            time.sleep(_PAUSE_S)
            before, now = now, self.read()
            if now.serving - before.serving < _QUIET * _PAUSE_S:
                break
        return now
