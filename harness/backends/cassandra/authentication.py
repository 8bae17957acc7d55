"""Logging in, with a password or with SigV4, and only to nodes that may be sent the credentials."""

import re
from typing import Any

from cassandra.auth import AuthProvider, PlainTextAuthProvider

from harness.backends.cassandra.settings import (
    CassandraSettings,
    Service,
    check_credentials,
    login,
    refuse_unencrypted_login,
)
from harness.errors import BadInput

_REGION = re.compile(r"cassandra(?:-fips)?\.([\w-]+)\.(?:vpce\.)?(?:amazonaws\.com|api\.aws)")
_WHICH_PASSWORD: dict[Service, str] = {
    "keyspaces": " Amazon Keyspaces takes service-specific credentials, or auth=sigv4 in the URL.",
    "cosmos": " They are the account's name and its key.",
    "astra": " They are `token` and an application token.",
}


class GuardedAuthProvider(AuthProvider):  # type: ignore[misc]
    """The driver asks it before each connection, also to nodes that it has only heard of from another."""

    def __init__(self, provider: Any, settings: CassandraSettings) -> None:
        self.refusal: BadInput | None = None  # kept, since the driver only logs what is raised here
        self._provider = provider
        self._settings = settings

    def new_authenticator(self, host: str) -> Any:
        try:
            refuse_unencrypted_login(self._settings, host)
        except BadInput as refusal:
            self.refusal = refusal
            raise
        return self._provider.new_authenticator(host)


def auth_provider(settings: CassandraSettings) -> GuardedAuthProvider | None:
    check_credentials(settings)
    if settings.auth == "sigv4":
        return GuardedAuthProvider(_sigv4(settings), settings)
    credentials = login()
    if not credentials:
        return None
    return GuardedAuthProvider(PlainTextAuthProvider(credentials.username, credentials.password), settings)


def _sigv4(settings: CassandraSettings) -> Any:
    from botocore.exceptions import BotoCoreError, ClientError
    from cassandra_sigv4.auth import SigV4AuthProvider

    try:
        provider = SigV4AuthProvider(region_name=signing_region(settings))
        credentials = provider.session.get_credentials()
        if credentials:
            credentials.get_frozen_credentials()  # A role or a sign-on is resolved only when it is used.
    except (BotoCoreError, ClientError) as error:
        raise BadInput(
            f"auth=sigv4 could not get AWS credentials: {str(error).rstrip('.')}. Check AWS_PROFILE, or "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from None
    if not credentials:
        raise BadInput(
            "auth=sigv4 found no AWS credentials. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY."
        )
    if not provider.session.region_name:
        raise BadInput("auth=sigv4 needs the region to sign for. Add region=REGION to the target's URL.")
    return provider


def signing_region(settings: CassandraSettings) -> str | None:
    """None leaves it to AWS's own configuration."""
    named = _REGION.search(f"{settings.hosts[0][0]} {settings.tls_name}")
    return settings.region or (named[1] if named else None)


def login_refused(settings: CassandraSettings, *, sent: bool) -> BadInput:
    if settings.auth == "sigv4":
        return BadInput(
            f"Cassandra at {settings.place} refused the SigV4 signature. Check that the AWS credentials are "
            "current, that the region is the endpoint's, and this machine's clock."
        )
    fault = "refused the user name or the password" if sent else "asks for a password"
    return BadInput(
        f"Cassandra at {settings.place} {fault}. Set CASSANDRA_USERNAME, and CASSANDRA_PASSWORD or "
        f"CASSANDRA_PASSWORD_FILE.{_WHICH_PASSWORD.get(settings.service, '')}"
    )
