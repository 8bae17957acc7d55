"""What a local node is told: its cassandra.yaml, its logging and its JVM's options."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.units import GB


class Ports(NamedTuple):
    client: int
    storage: int
    jmx: int


@dataclass(frozen=True)
class Tls:
    """PEM files for encrypting clients' connections."""

    key_and_certificate: Path  # the key in PKCS #8
    client_ca: Path | None = None  # if given, clients must show a certificate that it signed


NODE_BYTES = 1.4 * GB  # of memory: a full heap, and what lies outside it
JMX_USER = "harness"
JMX_PASSWORDS = "jmx.password"

LOGBACK = """\
<configuration>
  <appender name="OUT" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%level %date %msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="OUT"/></root>
</configuration>
"""

_EXPORTS = [
    "java.base/jdk.internal.misc",
    "java.base/java.lang.ref",
    "java.management.rmi/com.sun.jmx.remote.internal.rmi",
    "java.management/com.sun.jmx.remote.security",
    "java.rmi/sun.rmi.registry",
    "java.rmi/sun.rmi.server",
    "java.sql/java.sql",
    "jdk.unsupported/sun.misc",
]
_OPENS = [
    "java.base/java.io",
    "java.base/java.lang",
    "java.base/java.lang.module",
    "java.base/java.lang.reflect",
    "java.base/java.nio",
    "java.base/java.util",
    "java.base/jdk.internal.loader",
    "java.base/jdk.internal.math",
    "java.base/jdk.internal.module",
    "java.base/jdk.internal.ref",
    "java.base/jdk.internal.reflect",
    "java.base/jdk.internal.util.jar",
    "java.base/sun.nio.ch",
    "jdk.management/com.sun.management.internal",
]


def node_address(index: int) -> str:
    return f"127.0.0.{index + 1}"


def node_settings(index: int, nodes: int, ports: Ports, password: bool, tls: Tls | None) -> dict[str, object]:
    address = node_address(index)
    settings: dict[str, object] = {
        "cluster_name": "nosql-harness",
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "endpoint_snitch": "SimpleSnitch",
        "commitlog_sync": "periodic",
        "commitlog_sync_period": "10000ms",
        "seed_provider": [
            {
                "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                "parameters": [{"seeds": f"127.0.0.1:{ports.storage}"}],
            }
        ],
        "listen_address": address,
        "rpc_address": address,
        "storage_port": ports.storage,
        "native_transport_port": ports.client,
        "num_tokens": 1,
        "initial_token": str(2**64 * (2 * index + 1) // (2 * nodes) - 2**63),  # evenly spaced
        "auto_bootstrap": False,
        "auto_snapshot": False,  # or every DROP leaves a copy behind
        "materialized_views_enabled": True,
        "storage_compatibility_mode": "NONE",
        "flush_compression": "table",  # or new SSTables would have LZ4, whatever their table asks for
        "row_cache_size": "64MiB",  # for the tables that ask for it; the default is none
    }
    if password:
        settings["authenticator"] = "PasswordAuthenticator"
    if tls:
        settings["client_encryption_options"] = {
            "enabled": True,
            "optional": False,
            "ssl_context_factory": {"class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"},
            "keystore": str(tls.key_and_certificate),
            "require_client_auth": tls.client_ca is not None,
            "truststore": str(tls.client_ca or tls.key_and_certificate),
        }
    return settings


def jvm_options(jars: Path) -> list[str]:
    """What both the server and nodetool need."""
    return [
        *(f"--add-exports={package}=ALL-UNNAMED" for package in _EXPORTS),
        *(f"--add-opens={package}=ALL-UNNAMED" for package in _OPENS),
        "-XX:-UsePerfData",  # a killed JVM would leave the file behind
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-BytecodeVerificationRemote",  # It takes a third of the start, and changes no code that runs.
        "-Djava.net.preferIPv4Stack=true",
        f"--class-path={jars / '*'}",
    ]


def server_options(jars: Path, folder: Path, jmx_port: int) -> list[str]:
    return [
        f"-javaagent:{next(jars.glob('jamm-*.jar'))}",
        "-Xms512M",  # where it may, Cassandra locks this much into memory, which delays its start
        "-Xmx1G",
        "-XX:+UseG1GC",
        "-XX:+ExitOnOutOfMemoryError",
        "-XX:-UseDynamicNumberOfCompilerThreads",  # so that their CPU time can be told from the rest
        f"-Djava.io.tmpdir={folder}",  # native libraries are unpacked here
        f"-Djna.tmpdir={folder}",
        "-Djdk.attach.allowAttachSelf=true",
        "-Dchronicle.analytics.disable=true",
        "-Dio.netty.tryReflectionSetAccessible=true",
        "-Dio.netty.allocator.useCacheForAllThreads=true",
        "-Dio.netty.allocator.maxOrder=11",
        f"-Dlogback.configurationFile={folder / 'logback.xml'}",
        "-Dcassandra-foreground=yes",
        f"-Dcassandra.config={(folder / 'cassandra.yaml').as_uri()}",
        f"-Dcassandra.storagedir={folder / 'data'}",
        f"-Dcassandra.logdir={folder}",
        f"-Dcassandra.triggers_dir={folder / 'triggers'}",
        f"-Dcassandra.jmx.local.port={jmx_port}",
        # Whoever reaches JMX can run code as this user, and every user of the machine reaches loopback.
        "-Dcom.sun.management.jmxremote.authenticate=true",
        f"-Dcom.sun.management.jmxremote.password.file={folder / JMX_PASSWORDS}",
        "-Dcom.sun.management.jmxremote.password.toHashes=false",  # nodetool reads the same file
        # A node that never restarts need not wait for others or flush its own bookkeeping after each
        # change. None of these touches the path of a read or a write.
        "-Dcassandra.skip_wait_for_gossip_to_settle=0",
        "-Dcassandra.ring_delay_ms=5000",
        "-Dcassandra.superuser_setup_delay_ms=0",
        "-Dcassandra.unsafesystem=true",
        "-Dcassandra.test.flush_local_schema_changes=false",
    ]


def nodetool_options(folder: Path, jmx_port: int) -> list[str]:
    return [
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        f"-Duser.home={folder}",  # where it keeps its history
        f"-Dlogback.configurationFile={folder / 'logback.xml'}",
        "org.apache.cassandra.tools.NodeTool",
        f"--port={jmx_port}",
        f"--username={JMX_USER}",
        f"--password-file={folder / JMX_PASSWORDS}",
    ]
