"""Runs `supervisor.py FOLDER COMMAND...` until its input ends, then kills the command and removes the folder.

The system closes the input when the parent dies, however it dies. Only the standard library is imported.
"""

import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path


def supervise(folder: Path, command: list[str]) -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit())
    with (folder / "server.log").open("ab") as log:
        server = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    noting = threading.Thread(target=_note_end, args=(server, folder))
    try:
        noting.start()
        print(server.pid, flush=True)
        sys.stdin.buffer.read(1)
    finally:
        server.kill()  # its data is thrown away, so a graceful stop would only cost time
        noting.join()
        shutil.rmtree(folder)


def _note_end(server: "subprocess.Popen[bytes]", folder: Path) -> None:
    """A link appears whole or not at all, so its target can be read as the exit code at any moment."""
    (folder / "ended").symlink_to(str(server.wait()))


if __name__ == "__main__":
    supervise(Path(sys.argv[1]), sys.argv[2:])
