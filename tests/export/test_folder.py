"""Writing an export, and refusing to."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import fairsift
from fairsift import ForestClassifier, InputError
from tests.export.services import applicants, model_of, served, write
from tests.support.internals import export_model

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
SAMPLES = Path(__file__).parents[1] / "samples"


def small(learner, **options):
    return model_of(applicants(120, 0), learner, ["score", "ratio"], **options)


def exported(model, folder):
    return export_model(model, folder, {})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def forest():
    return small("forest", more={"n_trees": 3})


@pytest.mark.parametrize("sample", ["export-v1.json", "export-v2.json"])
def test_an_export_replaces_an_earlier_one_and_checks_itself(sample, forest, tmp_path):
    folder, earlier = tmp_path, (SAMPLES / sample).read_bytes()
    for name in "Dockerfile", *json.loads(earlier)["files"]:
        (folder / name).write_bytes(earlier)
    exported(forest, folder)
    ours = {
        "score.py",
        "scoring.py",
        "requirements.txt",
        "model.json",
        "model.onnx",
        "made_up_rows.json",
        *("README.md", "MLmodel", "mlflow_loader.py", "python_env.yaml", "conda.yaml"),
    }
    assert contents(folder).keys() == ours | {"Dockerfile"}

    cases = json.loads((folder / "made_up_rows.json").read_text())
    cases[4]["expected"]["score"] += 0.001
    (folder / "made_up_rows.json").write_text(json.dumps(cases))
    done = subprocess.run([sys.executable, folder / "score.py", "--check"], capture_output=True)
    assert done.returncode == 1
    assert b"Made-up row 5 gives" in done.stderr


class Erratic(GaussianNB):
    def predict_proba(self, X):
        return np.random.default_rng().dirichlet([1, 1], len(X))


def test_a_disagreement_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match=r"Made-up row \d+ gives .* Nothing was written"):
        exported(small(Erratic()), tmp_path / "new" / "service")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "mine", "other files than an export"),
        ("model.json", '{"format_version": 1}', "other files than an export"),
        ("model.json", '{"format_version": 3, "written_by": "fairsift export"}', "has format 3"),
    ],
)
def test_another_folder_is_left_alone(name, text, message, forest, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        exported(forest, tmp_path)
    with pytest.raises(InputError, match="Choose another place"):
        exported(forest, tmp_path / name)
    assert contents(tmp_path) == {name: text.encode()}


def test_a_file_that_the_user_added_is_not_replaced(forest, tmp_path):
    exported(small("logistic"), folder := tmp_path / "service")
    (folder / "model.onnx").write_text("mine")
    before = contents(folder)
    with pytest.raises(InputError, match=r"your own 'model\.onnx'"):
        exported(forest, folder)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (KNeighborsClassifier(), "keeps rows"),
        (VotingClassifier([("a", ForestClassifier(2))], voting="soft"), "last step of a pipeline"),
    ],
)
def test_a_model_that_cannot_leave_is_refused(learner, message, tmp_path):
    with pytest.raises(InputError, match=message):
        exported(small(learner), tmp_path / "service")
    assert not any(tmp_path.iterdir())


def test_a_missing_extra_is_named(forest, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"pip install onnxruntime`.*fairsift\[export\]"):
        exported(forest, tmp_path)


def test_a_learner_s_file_need_not_be_copied(tmp_path):
    (tmp_path / "shy_parts.py").write_text("def halved(X):\n    return X / 2\n")
    (tmp_path / "shy.py").write_text(
        "import fairsift, shy_parts\n"
        "from sklearn.naive_bayes import GaussianNB\n"
        "class Shy(GaussianNB):\n"
        "    def predict_proba(self, X):\n"
        "        return super().predict_proba(shy_parts.halved(X))\n"
    )
    exported(small(f"{tmp_path / 'shy.py'}:Shy"), tmp_path / "service")
    assert "cloudpickle==" in (tmp_path / "service" / "requirements.txt").read_text()


def test_a_search_s_held_out_rows_get_their_decisions_again(tmp_path):
    table = applicants(300, 0, is_later=True)
    roles = {"target": "outcome", "favourable": "accepted", "sensitive": "sex"}
    brief = {"population": 4, "generations": 1, "folds": 2, "seed": 0, "jobs": 1}
    result = fairsift.select(table, learner="logistic", approval_rate=0.7, **roles, **brief)
    rows, folder = result.holdout_scores(), write(result.model, tmp_path / "service")
    fault, [found] = served({folder: [table.iloc[rows["row"]]]})[folder]
    assert fault is None
    assert (found["decision"] == "accepted").tolist() == (rows["selected_decision"] == 1).tolist()
