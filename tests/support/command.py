"""The `fairsift` command, run in this process."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple

from tests.support.internals import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def printed(self):
        assert self.status == 0, self.err
        return self.out

    @property
    def document(self):
        return json.loads(self.printed)


def run_command(*arguments):
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        status = run([str(argument) for argument in arguments])
    return Ran(status, out.getvalue(), err.getvalue())
