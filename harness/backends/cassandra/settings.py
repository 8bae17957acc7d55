"""Where a CQL target is and how to log in: the URL and the environment. No driver is imported."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl

from harness.errors import BadInput
from harness.target import is_loopback

Service = Literal["cassandra", "keyspaces", "astra", "cosmos", "scylla"]

DEFAULT_RU_PER_S = 400  # what Cosmos DB gives a table that CQL creates, which is also its minimum

_FORM = "cassandra://HOST[:PORT][,HOST[:PORT]...][?OPTION=VALUE&...]"
_URL = re.compile(r"cassandra://(?P<hosts>[^/?#]+)/?(\?(?P<options>[^#]*))?")
_HOST = re.compile(
    r"(\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w-]{1,63}(\.[\w-]{1,63})*\.?))(:(?P<port>[0-9]{1,5}))?"
)
_MANAGED: dict[Service, tuple[str, int]] = {  # a pattern for the host's name, and the port
    "keyspaces": (r"(.+\.)?cassandra(-fips)?\.[\w-]+\.((vpce\.)?amazonaws\.com(\.cn)?|api\.aws)", 9142),
    "cosmos": (r".+\.cassandra\.cosmos(db)?\.azure\.(com|us|cn)", 10350),
    "astra": ("astra", 9042),  # the real address is in the bundle
}


@dataclass(frozen=True)
class CassandraSettings:
    hosts: tuple[tuple[str, int], ...]  # contact points: name and port
    service: Service = "cassandra"  # as far as the name shows
    datacenter: str | None = None
    replication: int | dict[str, int] | None = None  # in the local datacenter, or in each one named
    tls: bool = False
    tls_name: str | None = None  # the name in every node's certificate, if not the node's own
    timeout: float = 12.0  # seconds; past the server's own limits, whose errors say more
    keyspace: str | None = None  # an existing one to run in; otherwise a run makes its own
    auth: Literal["password", "sigv4"] = "password"
    region: str | None = None  # that SigV4 signs for, if no host name tells it
    password_without_tls: bool = False
    throughput: int | None = None  # RU/s for each table on Cosmos DB
    consistency: Literal["eventual"] | None = None  # for a Cosmos DB account that refuses quorum reads

    @property
    def place(self) -> str:
        return ", ".join(f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts)


@dataclass(frozen=True)
class Login:
    username: str
    password: str = field(repr=False)


def parse(url: str) -> CassandraSettings:
    """Messages never repeat the URL or an option's value, which may be a misplaced secret."""
    if "@" in url or re.search(r"[?&;](user(name)?|pass(word|wd)?|pwd|token|secret)=", url, re.IGNORECASE):
        raise BadInput(
            "The target's URL holds credentials, which others can read in the list of processes. "
            "Remove them, and set CASSANDRA_USERNAME and CASSANDRA_PASSWORD or CASSANDRA_PASSWORD_FILE."
        )
    parts = _URL.fullmatch(url)
    if not parts:
        raise BadInput(f"The target's URL is not of the form {_FORM}.")
    hosts = [_host(text) for text in parts["hosts"].lower().split(",")]
    first = hosts[0][0]
    service = service_named(first)
    default_port = _MANAGED[service][1] if service in _MANAGED else 9042
    # A managed service's nodes are found by address, yet their certificates carry the service's name.
    defaults: dict[str, Any] = {} if service == "cassandra" else {"tls": True, "tls_name": first}
    options = defaults | _options(parts["options"] or "")
    if "tls_name" in options and not options.get("tls"):
        raise BadInput(
            "The target's URL turns TLS off where a certificate's name is to be checked. Use tls=true."
        )
    if "region" in options and options.get("auth") != "sigv4":
        raise BadInput("In the target's URL, region is only for auth=sigv4. Add that, or remove region.")
    return CassandraSettings(tuple((name, port or default_port) for name, port in hosts), service, **options)


def service_named(host: str) -> Service:
    for service, (pattern, _) in _MANAGED.items():
        if re.fullmatch(pattern, host.lower()):
            return service
    return "cassandra"


def _host(text: str) -> tuple[str, int | None]:
    host = _HOST.fullmatch(text)
    if not host or (host["port"] and not 0 < int(host["port"]) < 65536):
        raise BadInput(f"The target's URL has a bad host or port. Its form is {_FORM}.")
    return host["ipv6"] or host["name"], int(host["port"]) if host["port"] else None


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def _replication(text: str) -> int | dict[str, int]:
    if ":" not in text:
        return _positive(text)
    return {name: _positive(copies) for name, copies in (part.split(":") for part in text.split(","))}


def _seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def _name(text: str) -> str:
    if not text:
        raise ValueError
    return text


def _keyspace(text: str) -> str:
    if not re.fullmatch(r"\w{1,48}", text, re.ASCII):
        raise ValueError
    return text


def _throughput(text: str) -> int:
    if int(text) < DEFAULT_RU_PER_S or int(text) % 100:
        raise ValueError
    return int(text)


def _one_of(*words: str) -> Callable[[str], str]:
    return {word: word for word in words}.__getitem__


_switch = {"true": True, "false": False}.__getitem__
_OPTIONS: dict[str, tuple[Callable[[str], object], str]] = {
    "datacenter": (_name, "the name of the local datacenter"),
    "replication": (_replication, "a number of copies, such as 3 or east:3,west:2"),
    "tls": (_switch, "true or false"),
    "tls_name": (_name, "the name in the nodes' certificates"),
    "timeout": (_seconds, "a number of seconds above 0"),
    "keyspace": (_keyspace, "the name of an existing keyspace: up to 48 letters, digits and underscores"),
    "auth": (_one_of("password", "sigv4"), "password or sigv4"),
    "region": (_name, "an AWS region, such as us-east-1"),
    "password_without_tls": (_switch, "true or false"),
    "throughput": (_throughput, f"RU/s for each table, from {DEFAULT_RU_PER_S} in steps of 100"),
    "consistency": (_one_of("eventual"), "eventual"),
}


def _options(query: str) -> dict[str, Any]:
    options = {}
    for name, text in parse_qsl(query, keep_blank_values=True):
        if name not in _OPTIONS:
            raise BadInput(f"The target's URL has an unknown option. The options are {', '.join(_OPTIONS)}.")
        if name in options:
            raise BadInput(f"The target's URL gives {name} twice. Keep one.")
        convert, expected = _OPTIONS[name]
        try:
            options[name] = convert(text)
        except (ValueError, KeyError):
            raise BadInput(f"In the target's URL, {name} must be {expected}.") from None
    return options


def file_from(variable: str) -> Path | None:
    """The file that an environment variable names, if it is set."""
    if not (name := os.environ.get(variable)):
        return None
    path = Path(name)
    if not os.access(path, os.R_OK) or path.is_dir():
        raise BadInput(f"{variable} does not name a file that can be read. Set it to the file's path.")
    return path


def check_credentials(settings: CassandraSettings) -> None:
    """Refuses what is wrong with them as far as that shows before anything is connected."""
    if settings.auth == "sigv4":
        if not find_spec("cassandra_sigv4"):
            raise BadInput("--target: auth=sigv4 needs an extra. Install 'nosql-harness[sigv4]'.")
    elif not login():
        return
    for host, _ in settings.hosts:
        refuse_unencrypted_login(settings, host)


def refuse_unencrypted_login(settings: CassandraSettings, host: str) -> None:
    if settings.tls or settings.password_without_tls or is_loopback(host):
        return
    named = any(host == name for name, _ in settings.hosts)
    node = host if named else f"{host}, another node of the cluster,"
    raise BadInput(
        f"The credentials would go to {node} unencrypted, so they were not sent there. Add tls=true to the "
        "target's URL, or password_without_tls=true if you trust the network."
    )


def login() -> Login | None:
    username, password = os.environ.get("CASSANDRA_USERNAME"), os.environ.get("CASSANDRA_PASSWORD")
    if path := file_from("CASSANDRA_PASSWORD_FILE"):
        if password:
            raise BadInput("Both CASSANDRA_PASSWORD and CASSANDRA_PASSWORD_FILE are set. Keep one.")
        try:
            password = path.read_text(encoding="utf-8-sig").rstrip("\n")
        except UnicodeDecodeError:
            raise BadInput("CASSANDRA_PASSWORD_FILE is not UTF-8 text. Save it as UTF-8.") from None
    if username and password:
        return Login(username, password)
    if username or password:
        raise BadInput(
            "Set both CASSANDRA_USERNAME and CASSANDRA_PASSWORD (or CASSANDRA_PASSWORD_FILE), or neither."
        )
    return None
