"""The guided search beside each of the other features."""

import json

import numpy as np
import pytest
from sklearn.model_selection import ShuffleSplit
from sklearn.svm import LinearSVC

import fairsift
from tests.support.command import run_command
from tests.workflow.test_influence import COLUMNS, applicants, records, select

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning"),
]

ALL = "columns,influence,weights"
EXTRA = ["w", "person", "day", "p_f", "p_m", "score", "town"]


@pytest.fixture(scope="module")
def table():
    table, rng = applicants(1_200), np.random.default_rng(1)
    women = np.where(table["sex"] == "F", 0.9, 0.1)
    return table.assign(
        w=rng.uniform(0, 2, 1_200).round(),
        person=np.arange(1_200) // 2,
        day=np.arange(1_200),
        p_f=women,
        p_m=1 - women,
        score=2 * table["skill"] + table["area"],
        town=np.where(table["area"] < -2, "T0", rng.choice([f"T{n}" for n in range(40)], 1_200)),
    )


@pytest.mark.parametrize(
    "given",
    [
        {"weight": "w"},
        {"person": "person"},
        {"split_by": "day"},
        {"sensitive": (), "sensitive_probabilities": {"s": {"F": "p_f", "M": "p_m"}}},
        {"sensitive": ["sex", "town"]},
        {"current": ["area", "skill"]},
        {"current_score": "score", "approved": ">0"},
        {"approval_rate": 0.9},
        {"max_features": 2},
        {"vary": f"{ALL},settings", "population": 4, "generations": 3},
        {"accuracy": "auc", "objective": "impact-ratio"},
        {"priority": ["fnr_balance"]},
        {"learner": LinearSVC()},
        {"outer_folds": 2, "placebos": 1},
        {"max_evaluations": 8},
    ],
    ids=lambda given: " ".join(given),
)
def test_some_model_narrows_the_gap_on_the_training_rows(table, given):
    unused = [name for name in [*EXTRA, "sex"] if f"'{name}'" not in str(given)]
    unused = [name for name in unused if name != "sex" or given.get("sensitive") == ()]
    result = select(
        table,
        **{"vary": ALL, "person": False, "exclude": unused, "accuracy_tolerance": 0.05} | given,
    )
    found = result.to_dict()
    assert any(each["influence"] or each["training_weights"] for each in records(result))
    assert found["evaluations"] <= given.get("max_evaluations", 40)
    assert not found["evidence"]["failures"]
    assert len(result.selected) <= given.get("max_features", 4)
    after, before = (
        found["search"][model]["discrimination_score"] for model in ("selected", "baseline")
    )
    assert after >= before


@pytest.mark.parametrize(
    "given",
    [{"require": COLUMNS, "vary": "columns,influence"}, {"time_limit": 0}],
    ids=["nothing may change", "no time"],
)
def test_the_baseline_is_the_answer_when_nothing_can_be_tried(table, given):
    (record,) = records(select(table, **{"vary": ALL, "exclude": EXTRA} | given))
    assert [record[key] for key in ("removed", "influence", "training_weights")] == [[], {}, []]


def test_rows_with_no_outcome_count_in_the_rates_and_are_never_weighted(table):
    table = table.assign(hired=table["hired"].where(table["score"] > -3))
    result = select(table, vary=ALL, exclude=EXTRA, count_unlabelled=True, accuracy_tolerance=0.05)
    assert any(each["training_weights"] for each in records(result))


@pytest.mark.parametrize("has_groups", [True, False])
def test_the_classifier_searches_on_the_users_own_folds(table, has_groups):
    folds = ShuffleSplit(3, test_size=0.5, random_state=0)
    search = fairsift.AlternativeSearchCV(
        "logistic", vary=ALL, pos_label="yes", cv=folds, accuracy_tolerance=0.05, random_state=0
    )
    search.fit(
        table[COLUMNS], table["hired"], sensitive_features=table["sex"] if has_groups else None
    )
    unchanged = {"columns": COLUMNS, "influence": {}, "weights": [], "settings": {}}
    assert (search.best_params_ != unchanged) == has_groups


def test_a_study_judges_the_factors_that_it_selected(table, tmp_path):

    table[[*COLUMNS, "sex", "hired"]].to_csv(tmp_path / "hires.csv", index=False)
    (tmp_path / "s.toml").write_text("""
        outer_folds = 2
        [methods.all-features]
        learner = "logistic"
        [methods.less]
        strategy = "surrogate"
        learner = "logistic"
        cutoff = "half"
        vary = "influence"
        accuracy_tolerance = 0.05
        [datasets.hires]
        file = "hires.csv"
        target = "hired"
        favourable = "yes"
        sensitive = "sex"
    """)
    run_command("study", tmp_path / "s.toml", "--out", tmp_path / "out", "--jobs", "1")
    (pair,) = json.loads((tmp_path / "out" / "study.json").read_text())["pairs"]
    parity = {name: each["mean"]["discrimination_score"] for name, each in pair["methods"].items()}
    assert parity["less"] > parity["all-features"] + 0.03
    assert pair["methods"]["less"]["fitted"] == 2 * 3
