"""Awkward tables, models of them, and services in which fairsift cannot be imported."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from tests.support.internals import (
    Candidate,
    LearnerSettings,
    ReadOptions,
    Roles,
    SelectedModel,
    Sigmoid,
    build_problem,
    export_of,
    json_text,
    load,
    make_learner,
    state_of,
)

DEBT, HOME = 'debt: "a" [b] {{c}}\\', "=home'); import os #é"
NUMBERS = ["score", DEBT, "ratio"]

_SERVE = """
import pickle, runpy, sys
from pathlib import Path
sys.modules["fairsift"] = sys.modules["tests"] = None
for folder in map(Path, sys.argv[1:]):
    try:
        script = runpy.run_path(str(folder / "score.py"))
        frames = pickle.loads((folder / "frames").read_bytes())
        found = script["check"](), [*map(script["score"], frames)]
    except Exception:
        found = __import__("traceback").format_exc(), []
    (folder / "found").write_bytes(pickle.dumps(found))
"""


def applicants(rows, seed, is_later=False):
    """Later rows have a new category, and gaps in columns that had none."""
    rng = np.random.default_rng(seed)
    score, debt, ratio, age, noise = rng.normal(size=(5, rows))
    homes = rng.choice(["own", "rent", "été", *(["boat"] if is_later else [])], rows)
    branch, insured = rng.choice(["007", "012", "100"], rows), rng.random(rows) < 0.5
    risk = debt - score + ratio + age + (homes == "rent") + (branch == "007") - insured + noise
    table = pd.DataFrame(
        {
            "score": (680 + 50 * score).round().astype(int),
            DEBT: np.where(rng.random(rows) < 0.1, np.nan, (3000 + 800 * debt).round(1)),
            "ratio": ratio.round(2).astype(np.float32),
            HOME: pd.Series(homes).mask(rng.random(rows) < 0.1),
            "branch": pd.Categorical(branch, ["100", "012", "007"]),
            "insured": insured,
            "opened": pd.Timestamp("2015-06-01") + pd.to_timedelta((age * 9000).round(), "h"),
            "sex": rng.choice(["F", "M"], rows),
            "outcome": np.where(risk > 0.5, "refused", "accepted"),
        }
    )
    if is_later:
        for name in "score", "branch", "opened":
            table[name] = table[name].mask(rng.random(rows) < 0.1)
    return table


def model_of(
    data,
    learner,
    columns=None,
    favourable="accepted",
    missing=(),
    more=(),
    calibration=None,
    **levers,
):
    """The model of one candidate, with no search."""
    table = load(data, ReadOptions(missing=missing)).table
    table = table if columns is None else table.select([*columns, "sex", "outcome"])
    train = build_problem(table, Roles("outcome", favourable, ("sex",))).problem
    suited = make_learner(LearnerSettings(learner=learner, **dict(more)))
    suited = suited.suited_to(train, 0, [*levers.keys() & {"weights"}])
    candidate = Candidate(train.features.names, **levers)
    fitted = suited.for_delivery().fit(candidate, train, 0)
    fitted = replace(fitted, train=train, calibration=calibration and Sigmoid(*calibration))
    return SelectedModel.of(state_of(fitted, missing, table.names), fitted)


def write(model, folder):
    """An export without its check, which costs a process."""
    folder.mkdir()
    files, document, _ = export_of(model)
    for name, content in (files | {"model.json": json_text(document).encode()}).items():
        (folder / name).write_bytes(content)
    return folder


def served(frames_by_folder):
    """For each folder: what its check found wrong, and the results of its frames."""
    for folder, frames in frames_by_folder.items():
        (folder / "frames").write_bytes(pickle.dumps(frames))
    subprocess.run([sys.executable, "-I", "-c", _SERVE, *frames_by_folder], check=True)
    return {folder: pickle.loads((folder / "found").read_bytes()) for folder in frames_by_folder}
