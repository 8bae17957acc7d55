import functools
import ipaddress
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from harness.errors import BadInput, TargetFailed
from harness.local.cassandra import VERSION, running
from harness.local.cassandra.config import jvm_options
from harness.local.cassandra.install import find_jars
from harness.local.cassandra.ports import free_ports

PARENT = """
import sys, time
from harness.local.cassandra import running
assert not {"gevent", "cassandra", "jgo"} & set(sys.modules)
with running(int(sys.argv[1])) as server:
    server.flush()
    print(server.url, server.nodes[0].process.pid, server.nodes[0].folder, flush=True)
    time.sleep(100)
"""


def test_the_server_stays_on_loopback_and_goes_when_its_parent_is_killed():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-c", PARENT, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as parent:
        try:
            url, pid, folder = parent.stdout.readline().split()
            server = psutil.Process(int(pid))
            assert url == f"cassandra://127.0.0.1:{port}"
            assert list(Path(folder).glob("data/data/system/local-*/*-Data.db"))
            assert {ipaddress.ip_address(c.laddr.ip).is_loopback for c in server.net_connections()} == {True}
            assert os.getsid(server.pid) != os.getsid(parent.pid)  # so Ctrl-C does not reach it
        finally:
            os.killpg(parent.pid, signal.SIGKILL)
    deadline = time.monotonic() + 20
    while Path(folder).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not Path(folder).exists()
    assert not server.is_running()


def test_jmx_takes_only_the_password_that_its_owner_can_read():
    with running() as server:
        passwords = server.nodes[0].folder / "jmx.password"
        assert passwords.stat().st_mode & 0o077 == 0
        arguments = server.nodes[0].process.cmdline()
        assert passwords.read_text().split()[1] not in " ".join(arguments)
        [port] = [each.partition("=")[2] for each in arguments if "jmx.local.port" in each]
        nodetool = [
            arguments[0],
            *jvm_options(find_jars(print)),
            f"-Duser.home={server.nodes[0].folder}",
            "org.apache.cassandra.tools.NodeTool",
            f"--port={port}",
        ]
        refused = subprocess.run([*nodetool, "version"], capture_output=True, text=True)
        assert refused.returncode != 0
        assert "Credentials required" in refused.stdout + refused.stderr
        server.flush()


def test_a_failed_start_gives_the_reason_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with (
        pytest.raises(TargetFailed, match=r"stopped while starting: .*no_such"),
        running(overrides={"no_such": 1}),
    ):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(BadInput, match=f"cannot listen on port {port}"), running(port):
            pass


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "has no java"),
        ("echo 'openjdk version \"21.0.2\" 2024-01-16' >&2", r"is version 21\.0\.2"),
        ("exit 1", "does not run"),
    ],
)
def test_missing_or_wrong_java(tmp_path, monkeypatch, script, message):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    if script:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/java").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin/java").chmod(0o755)
    with pytest.raises(TargetFailed, match=f"needs Java 17, and .*{message}.*Install Java 17"), running():
        pass


@pytest.fixture
def maven(tmp_path, monkeypatch):
    """A Maven repository on loopback, where Cassandra has one dependency."""

    def publish(group, name, version, dependency=""):
        folder = tmp_path.joinpath("maven", *group.split("."), name, version)
        folder.mkdir(parents=True)
        coordinates = f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        pom = f"<project>{coordinates}<dependencies>{dependency}</dependencies></project>"
        (folder / f"{name}-{version}.pom").write_text(pom)
        (folder / f"{name}-{version}.jar").write_text(name)
        return f"<dependency>{coordinates}</dependency>"

    publish("org.apache.cassandra", "cassandra-all", VERSION, publish("org.example", "part", "1"))
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "maven")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("MAVEN_MIRROR_URL", f"http://127.0.0.1:{server.server_port}")
        yield tmp_path / "maven"
        server.shutdown()


def test_fetching_is_all_or_nothing_and_happens_once(tmp_path, monkeypatch, maven):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    messages = []
    jar = maven / "org/example/part/1/part-1.jar"
    jar.rename(tmp_path / "aside")
    with pytest.raises(TargetFailed, match="Could not fetch"):
        find_jars(messages.append)
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]

    (tmp_path / "aside").rename(jar)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(find_jars, [messages.append] * 2)
    assert first == second
    assert sorted(path.name for path in first.iterdir()) == [f"cassandra-all-{VERSION}.jar", "part-1.jar"]
    assert sum(message.endswith("2 of 2 jars") for message in messages) == 1


def test_a_port_that_is_taken_on_a_further_node_s_address_is_refused():
    with socket.create_server(("127.0.0.2", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(BadInput, match=f"cannot listen on port {port}"), running(port, nodes=2):
            pass


def test_the_nodes_get_ports_that_the_system_gives_to_no_connection_meanwhile():
    ports = free_ports(50, ["127.0.0.1", "127.0.0.2"])
    assert len(set(ports)) == 50 and max(ports) < 32768  # where Linux starts; macOS starts higher
