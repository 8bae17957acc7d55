import json
import os
import random
import subprocess
import sys
from datetime import UTC, datetime

import time_machine

from harness.study.fake import samples
from harness.study.fields import Fake

PROVIDERS = [("date_time_this_year", "en_US"), ("unix_time", "en_US"), ("city", "it_IT"), ("name", "ja_JP")]


def fake(provider, locale="en_US", **arguments):
    return Fake(provider, (), arguments, locale)


def test_values_are_the_same_in_another_process_zone_and_year():
    script = (
        "import json\n"
        "from harness.study.fake import Fake, samples\n"
        f"print(json.dumps([samples(Fake(name, (), {{}}, locale), 5, 3) for name, locale in {PROVIDERS}]))"
    )
    environment = os.environ | {"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"}
    theirs = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    with time_machine.travel(datetime(2040, 2, 2, tzinfo=UTC)):
        assert [samples(fake(*provider), 5, 3) for provider in PROVIDERS] == json.loads(theirs.stdout)


def test_the_seed_decides_and_the_process_keeps_its_own_random_numbers():
    before = random.getstate()
    assert samples(fake("passport_gender"), 30, 1) == samples(fake("passport_gender"), 30, 1)
    assert samples(fake("name"), 3, 1) != samples(fake("name"), 3, 2)
    assert random.getstate() == before


def test_values_are_plain():
    moment = datetime(2026, 3, 1, 12)
    assert samples(fake("date_time_between", start_date=moment, end_date=moment), 1, 0) == [
        "2026-03-01T12:00:00.000Z"
    ]
    for provider in (fake("profile"), fake("binary", length=4), fake("time_object"), fake("latlng")):
        values = samples(provider, 2, 0)
        assert json.loads(json.dumps(values)) == values
