"""A Cosmos DB target's URL and environment as checked settings. Imports no driver."""

import base64
import os
import re
import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import SplitResult, parse_qsl, urlsplit

from harness.errors import BadInput
from harness.target import is_loopback

# Published by Microsoft and the same in every emulator.
EMULATOR_KEY = "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw=="

_OPTIONS = ("auth", "ca", "containers", "region", "throughput", "timeout", "tls")
_KEY_VARIABLES = ("COSMOS_KEY", "COSMOS_KEY_FILE", "COSMOS_CONNECTION_STRING")
_WHERE_KEYS_GO = "COSMOS_KEY, COSMOS_KEY_FILE or COSMOS_CONNECTION_STRING"
_AZURE_HOST = re.compile(r"\.(documents|cosmos)\.azure\.(com|cn|us)$")


@dataclass(frozen=True)
class Throughput:
    """What is bought for each container, or for a database whose containers share it."""

    kind: Literal["serverless", "manual", "autoscale"]
    ru_per_s: int | None = None  # the maximum, for autoscale

    def __str__(self) -> str:
        return (
            self.kind if self.ru_per_s is None else f"{self.kind} {self.ru_per_s:,} RU/s for each container"
        )


@dataclass(frozen=True)
class CosmosSettings:
    endpoint: str  # without options, and safe to show
    key: str | None = field(repr=False)  # None with Entra ID
    azure: bool  # the service itself, not an emulator
    loopback: bool
    throughput: Throughput | None  # None buys nothing, or leaves it to an emulator's default
    existing_containers: bool  # nothing is created or dropped
    region: str | None
    ca_file: Path | None
    timeout_s: float
    plain_http: bool  # whether requests may go to another host without TLS

    def on_azure(self) -> "CosmosSettings":
        """For a target that is Azure, whatever its name. Any container there has throughput, and bills."""
        if self.throughput or self.existing_containers:
            return self
        return replace(self, throughput=Throughput("manual", 1000))


def parse(url: str) -> CosmosSettings:
    """No message repeats the URL, which may hold a key by mistake."""
    parts = _split(url)
    options = _options(parts.query)
    azure = is_azure_host(parts.hostname)
    entra = _choice(options, "auth", "key", "entra") == "entra"
    existing = _choice(options, "containers", "existing" if entra else "create", "existing") == "existing"
    if parts.scheme == "http" and (azure or entra or "ca" in options):
        raise BadInput("--target: an Azure account, auth=entra and ca= all need TLS. Start with https://.")
    if existing and "throughput" in options:
        raise BadInput("--target: existing containers keep their own throughput. Remove throughput=.")
    throughput = options.get("throughput")
    key = None if entra else _key(parts)
    settings = CosmosSettings(
        endpoint=f"{parts.scheme}://{parts.netloc.lower()}/",
        key=key,
        azure=azure,
        loopback=is_loopback(parts.hostname),
        throughput=_throughput(throughput) if throughput else None,
        existing_containers=existing,
        region=options.get("region"),
        ca_file=_ca_file(options["ca"]) if "ca" in options else None,
        timeout_s=_timeout(options.get("timeout", "10")),
        plain_http=_allows_plain_http(parts, options, key),
    )
    return settings.on_azure() if azure else settings


def _allows_plain_http(target: SplitResult, options: dict[str, str], key: str | None) -> bool:
    """The key itself is never sent, but whoever sees a signed request can send it again for a while."""
    by_name = _choice(options, "tls", "true", "false") == "false"
    if "tls" in options and by_name != (target.scheme == "http"):
        raise BadInput("--target: tls=false goes with http://, and tls=true with https://.")
    allowed = target.scheme == "http" and (by_name or key == EMULATOR_KEY)
    if target.scheme == "http" and not (allowed or is_loopback(target.hostname)):
        raise BadInput(
            f"--target: requests signed with your key would go to {target.hostname} without TLS. "
            "Start with https://, or add ?tls=false to allow that."
        )
    return allowed


def host_of(url: str) -> str | None:
    return _split(url).hostname


def is_azure_host(host: str | None) -> bool:
    return bool(_AZURE_HOST.search(host or ""))


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        _, host, _ = _address(parts)
    except ValueError:
        parts, host = urlsplit(""), ""
    if "@" in parts.netloc or re.search(r"(key|password|secret|token|sig)=", url, re.IGNORECASE):
        raise BadInput(f"--target: the URL holds a secret. Remove it, and set {_WHERE_KEYS_GO}.")
    well_formed = parts.scheme in ("http", "https") and re.fullmatch(r"[a-z0-9_.:-]+", host)
    if not well_formed or parts.path not in ("", "/") or parts.fragment:
        raise BadInput("--target: write a Cosmos DB target as https://HOST[:PORT][?OPTION=VALUE&...].")
    return parts


def _address(parts: SplitResult) -> tuple[str, str, int]:
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def _options(query: str) -> dict[str, str]:
    options: dict[str, str] = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        if name not in _OPTIONS:
            shown = f" '{name}'" if re.fullmatch(r"[a-z_-]{1,20}", name) else ""
            raise BadInput(f"--target: unknown option{shown}. The options are {', '.join(_OPTIONS)}.")
        if name in options or not value:
            raise BadInput(f"--target: give the option '{name}' exactly one value.")
        options[name] = value
    return options


def _choice(options: dict[str, str], name: str, default: str, other: str) -> str:
    value = options.get(name, default)
    if value not in (default, other):
        raise BadInput(f"--target: '{name}' must be {' or '.join(dict.fromkeys((default, other)))}.")
    return value


def _throughput(text: str) -> Throughput:
    if text == "serverless":
        return Throughput("serverless")
    if match := re.fullmatch(r"(manual|autoscale):([0-9]{1,7})", text):
        ru = int(match[2])
        if match[1] == "manual" and ru >= 400 and ru % 100 == 0:
            return Throughput("manual", ru)
        if match[1] == "autoscale" and ru >= 1000 and ru % 1000 == 0:
            return Throughput("autoscale", ru)
    raise BadInput(
        "--target: 'throughput' must be serverless, manual:N (from 400, in steps of 100) "
        "or autoscale:N (from 1000, in steps of 1000)."
    )


def _timeout(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not 0 < float(text) <= 600:
        raise BadInput("--target: 'timeout' must be a number of seconds, above 0 and at most 600.")
    return float(text)


def _ca_file(text: str) -> Path:
    path = Path(text).expanduser().absolute()
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise BadInput(f"--target: ca={path} is not a readable PEM certificate ({error.strerror}).") from None
    return path


def _key(target: SplitResult) -> str:
    given = {name: value for name in _KEY_VARIABLES if (value := os.environ.get(name, "").strip())}
    if len(given) > 1:
        raise BadInput(f"{' and '.join(given)} are set together. Keep one.")
    if not given:
        if is_loopback(target.hostname):
            return EMULATOR_KEY
        raise BadInput(f"No key for {target.hostname}. Set {_WHERE_KEYS_GO}, or add ?auth=entra to the URL.")
    [(name, key)] = given.items()
    if name == "COSMOS_KEY_FILE":
        key = _key_from_file(key)
    elif name == "COSMOS_CONNECTION_STRING":
        key = _key_from_connection_string(key, target)
    try:
        base64.b64decode(key, validate=True)
    except ValueError:
        key = ""
    if not key:
        raise BadInput(
            f"{name} does not hold an account key (Base64). Copy it again from the account's Keys."
        )
    return key


def _key_from_file(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:  # the path is not shown: it may be the key itself
        raise BadInput(f"COSMOS_KEY_FILE must name a readable file ({error.strerror}).") from None


def _key_from_connection_string(text: str, target: SplitResult) -> str:
    fields = {name.strip().lower(): value.strip() for name, value in re.findall(r"([^;=]+)=([^;]*)", text)}
    try:
        endpoint, key = urlsplit(fields["accountendpoint"]), str(fields["accountkey"])
        matches = _address(endpoint) == _address(target)
    except (KeyError, ValueError):
        raise BadInput("COSMOS_CONNECTION_STRING must read AccountEndpoint=URL;AccountKey=KEY;") from None
    if matches:
        return key
    if is_loopback(target.hostname) and not is_loopback(endpoint.hostname):
        return EMULATOR_KEY  # an account's string left in the shell does not stop a local run
    raise BadInput(
        f"COSMOS_CONNECTION_STRING is for another endpoint than {target.scheme}://{target.netloc}. "
        "Give its AccountEndpoint as --target, or unset it."
    )
