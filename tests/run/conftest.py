import pytest

from tests.run.support import own_simulator


@pytest.fixture
def simulator():
    """One that the test may break, and whose counts are the test's alone."""
    with own_simulator() as running:
        yield running
