"""A live SQL database's URL, its credentials, and a connection that can only read."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from harness.backends.cassandra.settings import file_from
from harness.errors import BadInput, TargetFailed
from harness.target import is_loopback

if TYPE_CHECKING:
    from sqlalchemy import Connection

_CONNECT_S = 10
_FORM = (
    "postgresql://[USER@]HOST[:PORT]/DATABASE[?OPTION=VALUE&...], or the same with mysql:// or sqlserver://"
)
_OPTIONS = ("schema", "tls", "ca", "timeout")


class _SqlDriver(NamedTuple):
    module: str
    name: str  # SQLAlchemy's


_DRIVERS = {
    "postgres": _SqlDriver("psycopg", "postgresql+psycopg"),
    "mysql": _SqlDriver("pymysql", "mysql+pymysql"),
    "sqlserver": _SqlDriver("pymssql", "mssql+pymssql"),
}
SQL_SCHEMES = {
    **dict.fromkeys(["postgresql", "postgres"], "postgres"),
    **dict.fromkeys(["mysql", "mariadb"], "mysql"),
    **dict.fromkeys(["sqlserver", "mssql"], "sqlserver"),
}


@dataclass(frozen=True)
class SqlServerUrl:
    dialect: str
    user: str | None
    host: str
    port: int | None
    database: str
    schemas: list[str]  # none means all
    tls: bool
    ca: str | None
    timeout_s: int  # for one statement

    @property
    def place(self) -> str:
        return f"{self.host}{f':{self.port}' if self.port else ''}/{self.database}"


def parse_url(url: str) -> SqlServerUrl:
    """No message repeats the URL, which may hold a password by mistake."""
    if re.search(r"://[^/@]*:.*@|[?&;](password|pwd)=", url, re.IGNORECASE):
        raise BadInput(
            "The URL holds a password, which others can read in the list of processes. "
            "Remove it, and set SQL_PASSWORD or SQL_PASSWORD_FILE."
        )
    try:
        parts = urlsplit(url)
        host, port, database = parts.hostname, parts.port, unquote(parts.path.strip("/"))
    except ValueError:
        raise BadInput(f"The URL has a bad host or port. Its form is {_FORM}.") from None
    if not host or not database:
        raise BadInput(f"The URL needs a host and a database. Its form is {_FORM}.")
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    if options.keys() - _OPTIONS:
        raise BadInput(f"The URL has an unknown option. The options are {', '.join(_OPTIONS)}.")
    tls, timeout = options.get("tls", "false" if is_loopback(host) else "true"), options.get("timeout", "10")
    dialect, ca = SQL_SCHEMES[parts.scheme.partition("+")[0]], options.get("ca")
    if dialect == "sqlserver" and (tls == "true" or ca):
        raise BadInput(
            "The driver for SQL Server cannot verify a certificate, so an impostor could get the password. "
            "Import a script of the schema. Or, on a network that you trust, add ?tls=unverified, with no ca."
        )
    settings = ("unverified" if dialect == "sqlserver" else "true", "false")
    if tls not in settings or not re.fullmatch(r"[1-9]\d{0,3}", timeout):
        raise BadInput(
            f"In the URL, tls must be {' or '.join(settings)}, and timeout a whole number of seconds."
        )
    if not (find_spec("sqlalchemy") and find_spec(_DRIVERS[dialect].module)):
        raise BadInput(f"Reading this database needs an extra. Install 'nosql-harness[{dialect}]'.")
    user = unquote(parts.username or "") or os.environ.get("SQL_USERNAME")
    schemas = list(filter(None, options.get("schema", "").split(",")))
    return SqlServerUrl(
        dialect, user, host, port, database, schemas, tls != "false" or bool(ca), ca, int(timeout)
    )


def _password() -> str | None:
    if file := file_from("SQL_PASSWORD_FILE"):
        return file.read_text("utf-8-sig", errors="replace").rstrip("\n")
    return os.environ.get("SQL_PASSWORD")


def _settings(url: SqlServerUrl) -> tuple[dict[str, Any], list[str]]:
    """The driver's arguments, and the statements that bound the session."""
    if url.dialect == "postgres":
        tls = {"sslmode": "verify-full", "sslrootcert": url.ca or _system_authorities()} if url.tls else {}
        bounds = [f"SET statement_timeout = '{url.timeout_s}s'", "SET default_transaction_read_only = on"]
        return {"connect_timeout": _CONNECT_S, "application_name": "nosql-harness", **tls}, bounds
    if url.dialect == "mysql":
        verified = {
            "ssl_ca": url.ca or _system_authorities(),
            "ssl_verify_cert": True,
            "ssl_verify_identity": True,
        }
        bounds = [
            f"/*!50708 SET SESSION max_execution_time = {1000 * url.timeout_s} */",  # MariaDB skips this one,
            f"/*M! SET SESSION max_statement_time = {url.timeout_s} */",  # and MySQL this one.
            "SET SESSION TRANSACTION READ ONLY",
        ]
        waits = {"connect_timeout": _CONNECT_S, "read_timeout": url.timeout_s + _CONNECT_S}
        return waits | (verified if url.tls else {}), bounds
    waits = {"login_timeout": _CONNECT_S, "timeout": url.timeout_s}
    encryption = {"encryption": "require" if url.tls else "request", "read_only": True}
    return waits | encryption, ["SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"]  # which locks no row


def _system_authorities() -> str:
    import certifi

    return certifi.where()


@contextmanager
def connected(url: SqlServerUrl) -> Iterator["Connection"]:
    import sqlalchemy as sa

    arguments, bounds = _settings(url)
    address = sa.URL.create(
        _DRIVERS[url.dialect].name, url.user, _password(), url.host, url.port, url.database
    )
    engine = sa.create_engine(address, connect_args=arguments, poolclass=sa.NullPool)
    try:
        connection = engine.connect()
    except (sa.exc.DBAPIError, OSError) as error:
        said = str(getattr(error, "orig", error).args[-1])
        cause = said.partition("\n")[0].rpartition("failed: ")[2].rstrip(".")
        if re.search(r"password|denied|login|role .* does not exist", cause, re.IGNORECASE):
            raise BadInput(
                f"{url.place} refused the login: {cause}. Set SQL_USERNAME and SQL_PASSWORD."
            ) from None
        fix = "For a private authority add ?ca=FILE, or ?tls=false on a network that you trust."
        is_verified = url.tls and url.dialect != "sqlserver"
        raise TargetFailed(
            f"Cannot connect to {url.place}: {cause}. Check the address. {fix if is_verified else ''}".strip()
        ) from None
    with connection:
        for statement in bounds:
            connection.exec_driver_sql(statement)
        connection.commit()
        yield connection
