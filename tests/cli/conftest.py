import json
from typing import NamedTuple

import pytest

from fairsift._cli.main import run
from tests.support.tables import lending_frame


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def document(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def fairsift(capsys):
    def call(*arguments):
        return Outcome(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return call


@pytest.fixture
def loans():
    return lending_frame(400)


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="loans.csv"):
        frame.write_csv(tmp_path / name)
        return tmp_path / name

    return save
