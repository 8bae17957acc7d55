import os

import pytest

from harness.garbage import collect_seldom
from harness.quick_start import lower_overhead

lower_overhead()
# The tests' servers end long before the optimizing compiler would have paid for its time.
os.environ["JDK_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=1"


def pytest_collection_finish():
    collect_seldom()


@pytest.fixture(scope="session")
def cosmos_url():
    from harness.local import cosmos

    with cosmos.running(consistency="Strong") as url:
        yield url


@pytest.fixture(scope="session")
def local_cassandra():
    from harness.local import cassandra

    with cassandra.running() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def cassandra_url(local_cassandra):
    return local_cassandra.url


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skipped test is a failure: {report.longrepr}"
    return report
