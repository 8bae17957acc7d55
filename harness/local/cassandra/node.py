"""One Cassandra process under its supervisor."""

import json
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import psutil

from harness.local.cassandra import config
from harness.local.cassandra.handle import NodeHandle


class CassandraNode:
    def __init__(self, java: str, jars: Path, settings: Mapping[str, object], jmx_port: int) -> None:
        self.address = str(settings["listen_address"])
        self.folder = Path(tempfile.mkdtemp(prefix="nosql-harness-cassandra-"))
        jvm = [java, *config.jvm_options(jars)]
        (self.folder / "cassandra.yaml").write_text(json.dumps(settings))  # JSON is YAML
        (self.folder / "logback.xml").write_text(config.LOGBACK)
        (self.folder / "triggers").mkdir()
        passwords = self.folder / config.JMX_PASSWORDS
        passwords.touch(mode=0o600)
        passwords.write_text(f"{config.JMX_USER} {secrets.token_hex(16)}\n")
        options = config.server_options(jars, self.folder, jmx_port)
        server = [*jvm, *options, "org.apache.cassandra.service.CassandraDaemon"]
        self._supervisor = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("supervisor.py"), self.folder, *server],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C, so that clean-up has a server
        )
        assert self._supervisor.stdout
        pid = int(self._supervisor.stdout.readline())
        nodetool = [*jvm, *config.nodetool_options(self.folder, jmx_port)]
        self.handle = NodeHandle(address=self.address, pid=pid, folder=self.folder, nodetool=nodetool)

    @cached_property
    def process(self) -> psutil.Process:
        return psutil.Process(self.handle.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.communicate(b"stop")

    def has_logged(self, message: str) -> bool:
        return message in self.handle.log()
