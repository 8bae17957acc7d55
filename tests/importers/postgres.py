"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

USER, PASSWORD = "owner", "hunter2-of-the-tests"


@dataclass(frozen=True)
class Postgres:
    port: int
    programs: Path
    log: Path

    def url(self, database):
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{database}"

    def run(self, database, statements):
        with psycopg.connect(self.url(database), password=PASSWORD, autocommit=True) as connection:
            connection.execute(statements)

    def dump(self, database, *options):
        command = [self.programs / "pg_dump", *options, self.url(database)]
        environment = os.environ | {"PGPASSWORD": PASSWORD}
        return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


@contextmanager
def running():
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = (debians[-1] if debians else Path(shutil.which("initdb")).resolve()).parent
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as free:
        folder = Path(scratch)
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        options = {"cwd": folder}
        if os.geteuid() == 0:  # The server refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        start = [programs / "initdb", "data", "--no-sync", "--locale=C", "-EUTF8", "-Ascram-sha-256"]
        subprocess.run([*start, "-U", USER, "--pwfile=password"], check=True, capture_output=True, **options)
        free.bind(("127.0.0.1", 0))
        server = Postgres(free.getsockname()[1], programs, folder / "log")
        free.close()
        serve = [
            programs / "postgres",
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            str(server.port),
            "-k",
            "",
        ]
        with (
            server.log.open("w") as log,
            subprocess.Popen([*serve, "-c", "log_statement=all"], stderr=log, **options) as process,
        ):
            try:
                while "ready to accept" not in server.log.read_text():
                    assert process.poll() is None, server.log.read_text()
                    time.sleep(0.05)
                yield server
            finally:
                process.send_signal(signal.SIGINT)
