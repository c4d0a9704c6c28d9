import pytest

pytest.register_assert_rewrite("rig", "scenarios")

from rig import Rig  # noqa: E402


@pytest.fixture
def rig(tmp_path, monkeypatch):
    for name in "home", "project":
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "project")
    return Rig(tmp_path)
