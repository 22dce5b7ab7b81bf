import pytest

from tests.support.tables import lending_frame


@pytest.fixture(autouse=True)
def _beside_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lending_frame(200).write_csv("loans.csv")
