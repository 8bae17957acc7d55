"""Whose data `clean` spares."""

import time

from harness.run import liveness
from harness.target import Owned


def test_a_load_that_another_machine_has_gone_on_with_is_live(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    began = time.time()
    with liveness.going("abc123", "somewhere"):
        assert liveness.live_runs([Owned("data", "abc123")]) == {"abc123"}
    assert liveness.live_runs([Owned("data", "abc123", seen_at=began)]) == set()
    assert liveness.live_runs([Owned("data", "abc123", seen_at=began + 30)]) == {"abc123"}
