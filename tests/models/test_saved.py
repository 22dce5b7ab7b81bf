"""Saved models are stored data: each release's load, and give the scores that they gave."""

import copy
import json
import pickle
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import fairsift
from tests.models import saved

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

SAMPLES = Path(__file__).parents[1] / "samples" / "models"
FILES = sorted(SAMPLES.glob("*/*.joblib"))


def expected(path):
    stored = json.loads((path.parent / "answers.json").read_text())
    if any(version(name) != then for name, then in stored["versions"].items()):
        pytest.skip("A pickle needs the versions of the packages that wrote it.")
    return stored["models"][path.stem]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_answers_as_it_did(path):
    wanted, model = expected(path), joblib.load(path)
    for each in model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        found = saved.answers(each)
        assert_allclose(found.pop("scores", 0), wanted.get("scores", 0), atol=1e-12)
        assert found.items() <= wanted.items()
    assert type(clone(model)) is type(model)


def test_a_fresh_process_needs_no_import_of_ours():
    for path in FILES:
        expected(path)
    code = "import sys, joblib; [joblib.load(path) for path in sys.argv[1:]]"
    subprocess.run([sys.executable, "-c", code, *FILES], check=True)


@pytest.fixture(scope="module")
def pickles():
    return {name: pickle.dumps(model) for name, model in saved.models()}


def test_what_is_saved_names_one_module_and_holds_no_row(pickles):
    debts = saved.loans()["debt"].dropna().to_numpy()
    for name, content in pickles.items():
        assert set(re.findall(rb"fairsift\.[a-z_.]+", content)) == {b"fairsift._pickles"}, name
        # A median is a row's value too.
        assert sum(np.float64(debt).tobytes() in content for debt in debts) <= 1, name


def test_a_later_format_is_refused(pickles):
    function, (number, state) = pickle.loads(pickles["logistic"]).__reduce__()
    with pytest.raises(fairsift.InputError, match="later version"):
        function(number + 1, state)


class OwnSelector(fairsift.FairFeatureSelector):
    pass


def test_a_subclass_stays_one():
    twin = pickle.loads(pickle.dumps(OwnSelector(generations=3)))
    assert (type(twin), twin.generations) == (OwnSelector, 3)
