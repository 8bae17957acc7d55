"""Workers on other hosts, which are network namespaces here. Nothing leaves this machine."""

import subprocess
import sys

import pytest

from tests.command import COMMAND, result_in

# The master's host is a new namespace, with a cable to each worker's. The simulator listens only on loopback,
# so a relay offers it to the workers.
SCRIPT = r"""
set -eu
ip link set lo up
ip link add switch type bridge
ip addr add 10.77.0.1/24 dev switch
ip link set switch up
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
"$PYTHON" -m harness.local.cosmos --port 8081 >/dev/null &
"$PYTHON" relay.py &
for host in 2 3; do
  unshare --net sleep 300 &
  pid=$!
  while [ "$(readlink /proc/$pid/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.01; done
  ip link add "to$host" type veth peer name eth0 netns $pid
  ip link set "to$host" master switch up
  nsenter -t $pid --net sh -c "ip addr add 10.77.0.$host/24 dev eth0; ip link set eth0 up; ip link set lo up"
  nsenter -t $pid --net "$COMMAND" worker 10.77.0.1 &
  workers+=($!)
done
until (exec 3<>/dev/tcp/127.0.0.1/8081 4<>/dev/tcp/10.77.0.1/8082) 2>/dev/null; do sleep 0.1; done
"$COMMAND" compare customers --target "http://10.77.0.1:8082?tls=false" --yes --out out \
  --layouts embedded,referenced \
  --scale 0.1 --duration 1 --rate 200 --bind 10.77.0.1 --processes 0 --workers 2
for worker in "${workers[@]}"; do wait "$worker"; done
"""
RELAY = """
import socket, threading

def pipe(source, sink):
    while data := source.recv(65536):
        sink.sendall(data)

with socket.create_server(("10.77.0.1", 8082)) as server:
    while True:
        client = server.accept()[0]
        target = socket.create_connection(("127.0.0.1", 8081))
        for end in (client, target):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for ends in ((client, target), (target, client)):
            threading.Thread(target=pipe, args=ends, daemon=True).start()
"""


def test_two_workers_on_other_hosts_load_and_measure(tmp_path, monkeypatch):
    (tmp_path / "relay.py").write_text(RELAY)
    settings = {"PYTHON": sys.executable, "COMMAND": COMMAND, "COSMOS_KEY": "a2V5"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    command = ["unshare", "--map-root-user", "--net", "bash", "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    result = result_in(tmp_path / "out")
    assert (result["settings"]["processes"], result["verdict"]["winner"]) == (2, "embedded")
    for layout in result["layouts"].values():
        assert (layout["mix"]["operations"], layout["mix"]["errors"], layout["check"]["mismatches"]) == (
            200,
            0,
            0,
        )
    assert result["layouts"]["referenced"]["patterns"]["get_customer"]["requests_per_op"] == pytest.approx(3)
