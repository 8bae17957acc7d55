"""Fixtures for the patched child. They import late, because the unpatched parent also loads this file."""

from contextlib import closing

import pytest


@pytest.fixture
def container(cosmos_url):
    from tests.cosmos.support import new_container

    with new_container(cosmos_url) as (_, container):
        yield container


@pytest.fixture
def client(cosmos_url):
    from harness.backends.cosmos.client import CosmosClient

    with closing(CosmosClient(cosmos_url)) as client:
        yield client


@pytest.fixture
def gateway(cosmos_url):
    from tests.cosmos.support import Gateway

    with closing(Gateway(cosmos_url)) as gateway:
        yield gateway
