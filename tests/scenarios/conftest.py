import pytest

from tests.scenarios.support import FLAT_OUT


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def flat_out(tmp_path):
    file = tmp_path / "eager.py"
    file.write_text(FLAT_OUT)
    return file
