"""One Cassandra process under its supervisor."""

import json
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import psutil

from harness.errors import TargetFailed
from harness.local.cassandra import config

_START_S = 180
_FLUSH_S = 300


class CassandraNode:
    def __init__(self, java: str, jars: Path, settings: Mapping[str, object], jmx_port: int) -> None:
        self.address = str(settings["listen_address"])
        self.folder = Path(tempfile.mkdtemp(prefix="nosql-harness-cassandra-"))
        self._java = [java, *config.jvm_options(jars)]
        self._jmx_port = jmx_port
        (self.folder / "cassandra.yaml").write_text(json.dumps(settings))  # JSON is YAML
        (self.folder / "logback.xml").write_text(config.LOGBACK)
        (self.folder / "triggers").mkdir()
        passwords = self.folder / config.JMX_PASSWORDS
        passwords.touch(mode=0o600)
        passwords.write_text(f"{config.JMX_USER} {secrets.token_hex(16)}\n")
        options = config.server_options(jars, self.folder, jmx_port)
        server = [*self._java, *options, "org.apache.cassandra.service.CassandraDaemon"]
        self._supervisor = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("supervisor.py"), self.folder, *server],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C, so that clean-up has a server
        )
        assert self._supervisor.stdout
        self.process = psutil.Process(int(self._supervisor.stdout.readline()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.communicate(b"stop")

    def wait_for(self, message: str) -> None:
        """Wait until the starting server logs this."""
        deadline = time.monotonic() + _START_S
        while message not in self._log():
            if self.process.status() == psutil.STATUS_ZOMBIE:
                raise TargetFailed(f"The local Cassandra stopped while starting: {_complaint(self._log())}")
            if time.monotonic() > deadline:
                raise TargetFailed(
                    f"The local Cassandra did not start in {_START_S} s: {_complaint(self._log())}"
                )
            time.sleep(0.05)

    def flush(self) -> None:
        nodetool = [
            *self._java,
            "-XX:TieredStopAtLevel=1",
            f"-Duser.home={self.folder}",  # where it keeps its history
            f"-Dlogback.configurationFile={self.folder / 'logback.xml'}",
            "org.apache.cassandra.tools.NodeTool",
            f"--port={self._jmx_port}",
            f"--username={config.JMX_USER}",
            f"--password-file={self.folder / config.JMX_PASSWORDS}",
        ]
        try:
            subprocess.run([*nodetool, "flush"], capture_output=True, text=True, check=True, timeout=_FLUSH_S)
        except subprocess.TimeoutExpired:
            raise TargetFailed(f"The local Cassandra did not finish flushing in {_FLUSH_S} s.") from None
        except subprocess.CalledProcessError as error:
            output = error.stdout + error.stderr
            raise TargetFailed(f"The local Cassandra could not flush: {_complaint(output)}") from None

    def _log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")


def _complaint(output: str) -> str:
    """The last error in a JVM's output, or else its last line, without stack frames."""
    lines = [line for line in output.splitlines() if line and not line[0].isspace()]
    errors = [line for line in lines if line.startswith("ERROR") or "Exception" in line]
    return (errors or lines or ["it said nothing"])[-1][:500]
