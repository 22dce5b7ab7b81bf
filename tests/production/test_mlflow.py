"""An export as an MLflow model, in a process where fairsift cannot be imported."""

import json
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fairsift
from tests.export.services import write
from tests.production.loans import COLUMNS, loans, whole_model

_LOAD = """
import os, pickle, sys
sys.modules["fairsift"], os.environ["MLFLOW_DISABLE_TELEMETRY"] = None, "true"
import mlflow.pyfunc

frames = pickle.load(open("frames", "rb"))
models = [mlflow.pyfunc.load_model(folder) for folder in sys.argv[1:]]
signature = models[0].metadata.signature
found = [[model.predict(frame) for frame in frames] for model in models]
names = signature.inputs.input_names(), signature.outputs.input_names()
pickle.dump((names, found), open("found", "wb"))
"""


@pytest.mark.skipif(find_spec("mlflow") is None, reason="It needs MLflow.")
def test_mlflow_loads_two_exports_and_scores_raw_rows():
    result, rows = whole_model(), loans(60, seed=1).round({"income": 0})
    result.export("signed")
    write(result.model_at(approval_rate=0.2), Path("strict"))
    rows.loc[3, "purpose"] = None
    frames = rows, rows.astype({"income": int, "purpose": "category"}), rows.astype(str)
    Path("frames").write_bytes(pickle.dumps(frames))
    subprocess.run([sys.executable, "-I", "-c", _LOAD, "signed", "strict"], check=True)

    (inputs, outputs), found = pickle.loads(Path("found").read_bytes())
    assert inputs == COLUMNS
    for model, results in zip(
        (result.model, result.model_at(approval_rate=0.2)), found, strict=True
    ):
        for each in results:
            assert list(each) == outputs
            assert_allclose(each["score"], model.predict_proba(rows)[:, 1])
            assert_array_equal(each["decision"], model.predict(rows))
            assert_array_equal(
                each["reason_1"].fillna(""), model.reasons(rows)["reason_1"].fillna("")
            )


def test_a_users_own_readme_and_mlmodel_stay():
    earlier = (Path(__file__).parents[1] / "samples" / "export-v1.json").read_text()
    folder = Path("service")
    folder.mkdir()
    (folder / "model.json").write_text(earlier)
    for name in "README.md", "MLmodel":
        (folder / name).write_text("mine")
    with pytest.warns(fairsift.FairsiftWarning, match="has your own 'MLmodel'"):
        whole_model().export(folder)
    assert (folder / "README.md").read_text() == (folder / "MLmodel").read_text() == "mine"
    assert {"README.md", "MLmodel", "conda.yaml"}.isdisjoint(
        json.loads((folder / "model.json").read_text())["files"]
    )
