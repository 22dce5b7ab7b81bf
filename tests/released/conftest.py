import shutil

import pytest

from tests.released.cases import FOLDER


@pytest.fixture(autouse=True)
def _beside_copies_of_the_tables(tmp_path, monkeypatch):
    for path in *FOLDER.glob("*.csv"), *FOLDER.glob("*.toml"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def copied(tmp_path):
    """Opening a folder changes it, so only a copy is ever opened."""
    return lambda name: shutil.copytree(FOLDER / name, tmp_path / "old")
