"""The only module that uses parts of azure-cosmos that are not public.

An item request gets the SDK's headers, signature, session token, choice of region and retry policies, and
skips its general-purpose HTTP pipeline, where most of the CPU goes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import azure.cosmos
from azure.core.pipeline import PipelineContext, PipelineRequest
from azure.cosmos import _base, _retry_utility
from azure.cosmos._auth_policy import CosmosBearerTokenCredentialPolicy
from azure.cosmos._constants import _Constants
from azure.cosmos._request_object import RequestObject
from azure.cosmos.exceptions import CosmosHttpResponseError

from harness.backends.cosmos.failures import failure_of
from harness.backends.cosmos.transport import HttpReply, SdkResponse, Transport

# Up to this many physical partitions, sending every partition's session token is cheaper than hashing the key
# in Python to pick one. The gateway accepts both.
_FEW_RANGES = 8
_PREFIXES_KEPT = 10_000  # The SDK's hash is slow.

_with_retries: Callable[..., HttpReply] = _retry_utility.Execute
_HttpError: Callable[..., CosmosHttpResponseError] = CosmosHttpResponseError


def relax_to_session(sdk: azure.cosmos.CosmosClient) -> None:
    connection: Any = sdk.client_connection
    connection._set_client_consistency_level(None, "Session")


def prefer_regions(sdk: azure.cosmos.CosmosClient, regions: list[str]) -> None:
    connection: Any = sdk.client_connection
    connection.connection_policy.PreferredLocations = regions
    connection._global_endpoint_manager.update_location_cache()


@dataclass(slots=True)
class _SdkRequest:
    """What the SDK's retry and token policies look at."""

    method: str
    url: str
    path: str
    headers: dict[str, Any]
    body: bytes
    repeatable: bool


class Documents:
    """Sends requests for the items of one container."""

    def __init__(self, sdk: azure.cosmos.CosmosClient, proxy: azure.cosmos.ContainerProxy) -> None:
        client: Any = sdk.client_connection
        pipeline = client.pipeline_client._pipeline
        self._client = client
        self._regions = client._global_endpoint_manager
        self._transport: Transport = pipeline._transport
        self._token_policy: Any = next(
            (p for p in pipeline._impl_policies if isinstance(p, CosmosBearerTokenCredentialPolicy)), None
        )
        self._headers = {**client.default_headers, "User-Agent": client._user_agent}
        self._link = proxy.container_link
        self._path = f"/{quote(self._link)}/docs/"
        properties = proxy.read()
        self._rid = properties["_rid"]
        paths = properties["partitionKey"]["paths"]
        self.levels = len(paths)  # of the partition key
        hierarchy: Any = azure.cosmos.PartitionKey(paths)
        self._hashes_under = lru_cache(_PREFIXES_KEPT)(hierarchy._get_epk_range_for_prefix_partition_key)
        self._few_ranges = len(list(proxy.read_feed_ranges())) <= _FEW_RANGES
        self._last_token: str | None = None
        if client.session:
            self._introduce_to_session()

    def route_of_prefix(self, prefix: Any) -> dict[str, str] | None:
        """The headers that the SDK sends for a prefix of the key. None if it spans physical partitions."""
        hashes = self._hashes_under(prefix)
        ranges = self._client._routing_map_provider.get_overlapping_ranges(
            self._link, [hashes], {_Constants.ContainerRID: self._rid}
        )
        if len(ranges) != 1:
            return None
        return {
            "x-ms-documentdb-partitionkeyrangeid": ranges[0]["id"],
            "x-ms-start-epk": hashes.min,
            "x-ms-end-epk": hashes.max,
            "x-ms-read-key-type": "EffectivePartitionKeyRange",
        }

    def send(
        self,
        method: str,
        operation: str,
        key: Any,
        item_id: str | None,
        extra_headers: dict[str, str],
        body: bytes = b"",
        repeatable: bool = True,
    ) -> HttpReply:
        """`operation` is the SDK's name for it. With no `key`, headers route it. Raises the SDK's errors."""
        client = self._client
        if item_id is None:
            link, path = self._link, self._path
        else:
            link, path = f"{self._link}/docs/{item_id}", f"{self._path}{quote(item_id)}/"
        options = {_Constants.ContainerRID: self._rid} | ({} if key is None else {"partitionKey": key})
        headers = _base.GetHeaders(
            client, self._headers | extra_headers, method.lower(), path, link, "docs", operation, options
        )
        route = RequestObject("docs", operation, headers, key)
        if _base._is_session_token_request(client, headers, route):
            token = self._session_token(key, extra_headers.get("x-ms-documentdb-partitionkeyrangeid"))
            if token:
                headers["x-ms-session-token"] = token
        request = _SdkRequest(method, client.url_connection, path, headers, body, repeatable)
        reply = _with_retries(client, self._regions, self._attempt, route, None, None, request)
        self._keep_session_token(reply)
        return reply

    def _attempt(
        self, regions: Any, route: RequestObject, _: None, __: None, request: _SdkRequest
    ) -> HttpReply:
        """One try. The SDK's retry loop fixes this signature."""
        regions.refresh_endpoint_list(None)
        # The loop has chosen a region for this try, unless it has just cleared its choice.
        endpoint = route.location_endpoint_to_route or regions.resolve_service_endpoint_for_partition(
            route, None
        )
        if self._token_policy:
            self._token_policy.on_request(PipelineRequest(request, PipelineContext(None)))
        reply = self._transport.exchange(
            endpoint, request.method, request.path, request.headers, request.body
        )
        if reply.status < 400:
            return reply
        error = _HttpError(message=reply.body.decode(errors="replace"), response=SdkResponse(request, reply))
        if reply.status == 503 and not request.repeatable:
            raise failure_of(error)  # the SDK would repeat it, though it may have been applied
        raise error

    def _session_token(self, key: Any, range_id: str | None) -> str:
        client = self._client
        token: str = client.session.get_session_token(
            self._link,
            None if self._few_ranges else key,
            client._container_properties_cache,
            client._routing_map_provider,
            None if self._few_ranges else range_id,
            {_Constants.ContainerRID: self._rid},
        )
        return token

    def _keep_session_token(self, reply: HttpReply) -> None:
        token = reply.headers.get("x-ms-session-token")
        if token and token != self._last_token and self._client.session:
            self._last_token = token
            self._introduce_to_session()  # again: the SDK forgets a container when a replica lags
            headers = {"x-ms-alt-content-path": self._link, "x-ms-session-token": token}
            self._client.session.update_session(None, {}, headers)

    def _introduce_to_session(self) -> None:
        """The SDK learns a container's id from response bodies, which writes here do not ask for.

        Without the id it would file the tokens of all containers together.
        """
        self._client.session.session_container.collection_name_to_rid[self._link] = self._rid
