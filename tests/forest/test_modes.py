"""The kernels give the same votes with the JIT off and with bounds checks on."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.forest.tables import KINDS, random_fold, votes_of
from tests.support.internals import ForestLearner


def votes():
    cases = [(500, KINDS, 1), (500, KINDS, 4), (900, KINDS[:1], 1), (70, KINDS[7:], 1)]
    return [
        votes_of(ForestLearner(2, leaf), *random_fold(0, n, n // 2, kinds), 0).tolist()
        for n, kinds, leaf in cases
    ]


@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_same_votes(switch):
    code = "import json, tests.forest.test_modes as t; print(json.dumps(t.votes()))"
    ran = subprocess.run(
        [sys.executable, "-W", "ignore::RuntimeWarning", "-c", code],
        env={**os.environ, switch: "1"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == votes()


def test_votes_are_those_of_this_engine_version():
    """If this fails after a change to the forest, raise ENGINE_VERSION and pin the new sums."""
    sums = [round(float(np.dot(v, np.arange(len(v)))), 3) for v in votes()]
    assert (ForestLearner().identity.split(":")[0], sums) == (
        "forest 1",
        [20102.5, 19624.353, 64617.5, 418.5],
    )
