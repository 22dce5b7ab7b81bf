"""A model from a file or a library, on the command line, and what a run leaves behind."""

import json
import os
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fairsift import InputError
from tests.models.lending import fitted, loans, select
from tests.support.internals import run
from tests.support.loopback import LoopbackCluster

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

SELECT = ["select", "loans.csv", "--target", "default", "--favourable", "0", "--sensitive", "sex"]
SELECT += ["--seed", "0", "--jobs", "1", "--population", "2", "--generations", "1", "--folds", "2"]
SCRIPT = """
import os
from lightgbm import LGBMClassifier

class Noisy(LGBMClassifier):
    def fit(self, X, y):
        print("from Python")
        os.write(1, b"from C")
        return super().fit(X, y)

model = Noisy(n_estimators=3, monotone_constraints=[0, -1, 1, 0, 0])
"""
WITHOUT_PANDAS = """
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name == "pandas" else find(name, *more)

from fairsift._cli.main import main

main()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans(400).to_csv("loans.csv", index=False)


def ask(capsys, *words):
    assert run([*SELECT, *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_model_in_a_file_is_known_again_until_it_changes(capsys):
    Path("lender.py").write_text(SCRIPT)
    words = ["--learner", "lender.py:model", "--param", "num_leaves=4", "--out", "run"]
    # Another process, which has no pandas, and hashes texts in another way.
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_PANDAS, *SELECT, *words, "--json"],
        capture_output=True,
        env=os.environ | {"PYTHONHASHSEED": "1"},
        check=True,
    )
    first = json.loads(done.stdout)
    assert b"from C" in done.stderr
    assert first["model"]["learner"] == "lender.Noisy"
    assert (first["model"]["coding"], first["model"]["settings"]["num_leaves"]) == ("native", 4)
    assert "--learner lender.py:model --param num_leaves=4" in first["origin"]["command"]

    Path("lender.py").write_text(f"# A comment.\n{SCRIPT}")
    assert ask(capsys, *words)["holdout"] == first["holdout"]
    Path("lender.py").write_text(SCRIPT.replace("fit(X, y)", "fit(X[1:], y[1:])"))
    assert run([*SELECT, *words]) == 2
    assert "learner or its version" in " ".join(capsys.readouterr().err.split())


def test_workers_need_no_copy_of_the_file(capsys, tmp_path):
    Path("lender.py").write_text(SCRIPT)
    alone = ask(capsys, "--learner", "lender.py:model")
    (tmp_path / "cluster").mkdir()
    with LoopbackCluster(tmp_path / "cluster") as cluster:
        cluster.wait_for(cluster.start_worker())
        shared = ask(capsys, "--learner", "lender.py:model", "--dask", cluster.address)
    assert (shared["search"], shared["model"]) == (alone["search"], alone["model"])


def test_a_changed_function_or_factory_is_refused_on_an_old_checkpoint():
    table = loans(300).drop(columns=["purpose", "region"])

    def scaled(by):
        return make_pipeline(FunctionTransformer(lambda X: X / by), LogisticRegression())

    def factory(column_aucs):
        return lambda columns: LogisticRegression(C=column_aucs["area" in columns])

    for name, make, old, new in ("a", scaled, 500, 900), ("b", factory, [1, 1], [1, 2]):
        for _ in range(2):
            fitted(table, make(old), checkpoint=name, current=["debt"])
        with pytest.raises(InputError, match="learner or its version"):
            fitted(table, make(new), checkpoint=name, current=["debt"])


@pytest.mark.parametrize(
    ("learner", "param"),
    [
        ("xgboost", "n_estimators=2"),
        ("catboost", "iterations=2"),
        ("sklearn.tree:DecisionTreeClassifier", "max_depth=2"),
    ],
)
def test_a_named_model_is_saved_and_reads_raw_rows(capsys, learner, param):
    table = loans(400)
    table.loc[::5, ["debt", "region"]] = -999, "unknown"
    table.to_csv("loans.csv", index=False)
    words = [
        "--missing",
        "-999",
        "--missing",
        "unknown",
        "--require",
        "debt",
        "--require",
        "region",
    ]
    document = ask(capsys, "--learner", learner, "--param", param, *words, "--save-model", "a/m")
    assert document["model"]["settings"][param[:-2]] == 2
    model, blank = joblib.load("a/m"), table.mask(table.isin([-999, "unknown"]))
    assert_allclose(model.predict_proba(table), model.predict_proba(blank))
    assert sorted(os.listdir()) == ["a", "loans.csv"]


def test_a_frame_has_codes_for_missing_values_too():
    table = loans(400)
    table.loc[::5, "debt"] = -999
    result = select(table, "logistic", missing=["-999"], require="debt")
    rows = result.holdout_scores()
    scores = result.model.predict_proba(table.loc[rows["row"]])[:, 0]
    assert_allclose(scores, rows["selected_score"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--learner lightgbm --param num_leafs=4", "Did you mean 'num_leaf'"),
        ("--learner nowhere.py:model", "nowhere.py cannot be loaded"),
        ("--learner broken.py:modle", "Did you mean 'model'"),
        ("--learner broken.py:model", "failed to make a model: ZeroDivisionError"),
        ("--learner broken.py:nameless --save-model m", "use no lambda"),
        ("--save-model loans.csv/m", "no folder that you may write to"),
        ("--save-model m --alternative 5", "at most 5"),
    ],
)
def test_what_cannot_work_is_refused_before_the_search(capsys, words, message):
    Path("broken.py").write_text(
        "from sklearn.neighbors import KNeighborsClassifier\n"
        "nameless = KNeighborsClassifier(weights=lambda distances: 1 / (1 + distances))\n"
        "def model(): 1 / 0\n"
    )
    assert run([*SELECT, *words.split(), "--out", "run"]) == 2
    assert message in " ".join(capsys.readouterr().err.split())
    assert not Path("run/result.json").exists()


def test_dummies_are_noticed_and_move_together(capsys):
    pd.get_dummies(loans(400), columns=["region", "purpose"]).to_csv("loans.csv", index=False)
    regions = ["region_east", "region_north", "region_west"]
    Path("regions.txt").write_text("\n".join(regions))
    words = ["--together", "@regions.txt", "--require", "region_west", "--max-features", "4"]
    document = ask(capsys, "--learner", "logistic", *words)
    assert set(regions) <= set(document["selected"])
    assert len(document["selected"]) <= 4
    (advice,) = (each["message"] for each in document["warnings"] if each["code"] == "dummies")
    assert "--together 'purpose_car,purpose_home,purpose_study'" in advice
