import pytest

from tests.support.command import run_command
from tests.support.tables import lending_frame


@pytest.fixture
def fairsift():
    return run_command


@pytest.fixture
def loans():
    return lending_frame(400)


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="loans.csv"):
        frame.write_csv(tmp_path / name)
        return tmp_path / name

    return save
