"""A run's folder keeps its models, and they belong to its result."""

import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import fairsift
from tests.production.loans import loans, selected, whole_model
from tests.support.command import run_command
from tests.support.internals import archive

SAMPLES = Path(__file__).parents[1] / "samples"


def members(folder):
    with zipfile.ZipFile(Path(folder) / "models.zip") as stored:
        return {name: stored.read(name) for name in stored.namelist()}


def rewrite(folder, files):
    with zipfile.ZipFile(Path(folder) / "models.zip", "w") as stored:
        for name, content in files.items():
            stored.writestr(name, content)


def test_the_stored_models_make_the_decisions_that_were_judged(run):
    result = fairsift.load_result(run)
    held_out = result.holdout_scores()
    rows = loans(1500).iloc[held_out["row"]]
    assert_allclose(result.model.predict_proba(rows)[:, 1], held_out["selected_score"])
    assert_array_equal(result.model.predict(rows) == "yes", held_out["selected_decision"])
    frontier = result.to_dict()["evidence"]["frontier"]
    assert len(frontier) > 1
    for place, entry in enumerate(frontier):
        approved = (result.frontier_model(place).predict(rows) == "yes").mean()
        assert approved == pytest.approx(entry["figures"]["approval_rate"]["selected"]["value"])


def test_the_folder_holds_nobodys_values(run):
    content = b"".join(members(run).values())
    for income in loans(1500)["income"]:
        assert np.float64(income).tobytes() not in content
        assert repr(income).encode() not in content


class Telltale:
    def __reduce__(self):
        return Path.touch, (Path("loaded"),)


def test_only_the_use_of_a_model_loads_code(run):
    copy = shutil.copytree(run, "copy")
    files = members(copy)
    rewrite(copy, files | {n: pickle.dumps(Telltale()) for n in files if n.endswith(".pickle")})
    for more in (), ("--json",), ("--alternative", 0):
        assert run_command("report", copy, *more).status == 0
    result = fairsift.load_result(copy)
    assert all([result.to_dict(), result.to_html(), repr(result), len(result.holdout_scores())])
    assert not Path("loaded").exists()
    assert result.model is None
    assert Path("loaded").exists()


def test_a_folder_without_models_gets_them_from_the_same_command(run, command, later):
    copy = Path(shutil.copytree(run, "copy"))
    (copy / "models.zip").unlink()
    for words in ("predict", copy, "later.csv", "--out", "o.csv"), ("check", copy, "later.csv"):
        ran = run_command(*words)
        assert (ran.status, "same select command again" in ran.err) == (2, True)
    assert run_command(*command, "--out", copy).status == 0
    assert not (copy / "earlier").exists()
    wanted = fairsift.load_result(run).model.predict_proba(later)
    assert_array_equal(fairsift.load_result(copy).model.predict_proba(later), wanted)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("result", "another result"), ("version", "newer fairsift"), ("cut", "is damaged")],
)
def test_models_that_do_not_fit_are_refused(run, fault, message):
    copy = Path(shutil.copytree(run, "copy"))
    if fault == "result":
        stored = json.loads((copy / "result.json").read_text())
        (copy / "result.json").write_text(json.dumps(stored | {"seed": 1}))
    elif fault == "version":
        rewrite(copy, {"manifest.json": json.dumps({"format_version": 3})})
    else:
        (copy / "models.zip").write_bytes((run / "models.zip").read_bytes()[:2000])
    result = fairsift.load_result(copy)
    with pytest.raises(fairsift.InputError, match=message):
        result.frontier_model(0)


def test_each_result_keeps_its_own_models():
    first = selected(out="run")
    before = members("run")
    opened = fairsift.load_result("run")
    selected(out="run", generations=50, time_limit=0)
    assert members("run") == before
    assert fairsift.load_result("run/stopped").model.calibration_ is None
    selected(out="run", calibrate=True)
    assert members("run/earlier/1") == before
    assert fairsift.load_result("run/earlier/1").model.cutoff_ == first.model.cutoff_
    assert fairsift.load_result("run").model.calibration_
    with pytest.raises(fairsift.InputError, match="another result"):
        opened.frontier_model(0)


@pytest.mark.parametrize(
    "learner",
    [
        KNeighborsClassifier(),
        SVC(),
        GaussianProcessClassifier(optimizer=None),
        make_pipeline(KNNImputer(), LogisticRegression(max_iter=500)),
    ],
    ids=["neighbours", "svc", "process", "imputer"],
)
def test_a_model_that_keeps_rows_is_not_stored_unasked(learner):
    with pytest.warns(fairsift.FairsiftWarning, match="keeps rows"):
        whole_model(loans(150), learner=learner, out="run")
    assert list(members("run")) == ["manifest.json"]
    with pytest.raises(fairsift.InputError, match="--store-models"):
        fairsift.load_result("run").check(loans(150, seed=1))


def test_a_model_that_keeps_rows_is_stored_on_request_and_never_exported():
    table = loans(150)
    result = whole_model(table, learner=KNeighborsClassifier(), out="run", store_models=True)
    stored = fairsift.load_result("run")
    assert_array_equal(stored.model.predict(table), result.model.predict(table))
    with pytest.raises(fairsift.InputError, match="rows"):
        stored.export("service")
    assert not Path("service").exists()


def test_a_sampler_leaves_its_rows_behind():
    table, steps = loans(150), (SMOTE(), LogisticRegression(max_iter=500))
    held_out = whole_model(
        table, learner=make_sampling_pipeline(*steps), out="run"
    ).holdout_scores()
    found = fairsift.load_result("run").model.predict_proba(table.iloc[held_out["row"]])
    assert_allclose(found[:, 1], held_out["selected_score"])
    content = b"".join(members("run").values())
    assert not any(np.float64(income).tobytes() in content for income in table["income"])


def test_a_model_that_cannot_be_pickled_costs_only_a_warning():
    learner = make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression(max_iter=500))
    with pytest.warns(fairsift.FairsiftWarning, match="cannot be pickled"):
        result = whole_model(loans(150), learner=learner, out="run")
    assert fairsift.load_result("run").to_dict() == result.to_dict()
    assert len(result.check(loans(150, seed=1)).to_dict()["comparisons"]) == 1


def test_a_large_frontier_is_stored_one_entry_at_a_time(run, command, monkeypatch):
    monkeypatch.setattr(archive, "_MOST_BYTES", 0)
    copy = Path(shutil.copytree(run, "copy"))
    (copy / "models.zip").unlink()
    assert run_command(*command, "--out", copy).status == 0
    assert sorted(members(copy)) == [
        "answer.pickle",
        "baseline.pickle",
        "manifest.json",
        "rows-0.hashes",
    ]
    place = min(json.loads(members(copy)["manifest.json"])["left_out"])[-1]
    with pytest.raises(fairsift.InputError, match=f"--store-models --alternative {place}"):
        fairsift.load_result(copy).frontier_model(int(place))
    for more in ("--store-models", "--alternative", place), ():
        assert run_command(*command, "--out", copy, *more).status == 0
        assert f"frontier-{place}.pickle" in members(copy)


def test_an_entry_has_a_page_of_its_own(run):
    copy = Path(shutil.copytree(run, "copy"))
    entry = run_command("report", copy, "--alternative", 1, "--json").document
    assert entry == fairsift.load_result(run).to_dict()["evidence"]["frontier"][1]
    assert (copy / "report.html").read_bytes() == (run / "report.html").read_bytes()
    ratio = f"{entry['figures']['impact_ratio']['selected']['value']:.3f}"
    assert ratio in (copy / "alternative-1.html").read_text(encoding="utf-8")
    assert ratio in run_command("report", copy, "--alternative", 1).printed
    assert "no alternative 99" in run_command("report", copy, "--alternative", 99).err


@pytest.mark.parametrize("version", [1, 2])
def test_the_sample_of_the_format_still_opens(later, version):
    """Its models are our own forests, so no other package's version matters."""
    result, path = (
        fairsift.load_result(SAMPLES / f"models-v{version}"),
        SAMPLES / f"check-v{version}.json",
    )
    stored, found = json.loads(path.read_text()), result.check("later.csv").to_dict()
    assert found["score_psi"] == pytest.approx(stored["score_psi"])
    for side in "selected", "baseline":
        rates = (each["summary"]["approval_rate"][side]["value"] for each in (found, stored))
        assert next(rates) == pytest.approx(next(rates))
    assert result.model.reasons(later)["reason_1"].notna().any()
    assert "population stability" in fairsift.load_result(path).to_html()
    assert fairsift.load_result(path).text == stored["text"]
