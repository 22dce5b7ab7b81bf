import _thread
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from fairsift import FairFeatureSelector, FairsiftWarning, InputError

pytestmark = pytest.mark.filterwarnings(
    "error::fairsift.FairsiftWarning", "ignore:.* can stand in for :fairsift.FairsiftWarning"
)


def results(selector):
    return {name: list(column) for name, column in selector.cv_results_.items()}


def test_every_way_to_give_the_groups_and_the_table_agrees(make, loans, X, y, sex):
    expected = results(make().fit(X, y, sex))
    assert len(set(map(len, expected.values()))) == 1
    for groups in sex.astype("category"), sex.to_numpy(), list(sex), sex.to_frame(), pl.Series(sex):
        assert results(make().fit(X, y, groups)) == expected
    with_group = loans.drop(columns="repaid")
    assert results(make().fit(with_group, y, sex)) == expected
    for table in with_group, pl.from_pandas(with_group), pl.from_pandas(with_group).lazy():
        assert results(make(sensitive="group=B").fit(table, y)) == expected
    kept = make(sensitive=["group"], keep_sensitive=True).fit(with_group, y)
    assert "group" in kept.cv_results_["features"][0]


def test_several_attributes_score_as_the_worst(make, X, y, sex):
    older = (X["months_at_address"] > 100).rename("older")

    def of_all_features(groups):
        return make().fit(X, y, groups).cv_results_["discrimination_score"][0]

    both = pd.concat([sex, older], axis=1)
    worst = min(of_all_features(sex), of_all_features(older))
    assert of_all_features(both) == of_all_features(both.to_numpy()) == worst


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_missing_groups_are_counted_and_are_no_group(make, X, y, sex, dtype):
    groups = sex.astype(dtype).mask(np.arange(240) < 7)
    with pytest.warns(FairsiftWarning, match="7 rows have no group"):
        make().fit(X, y, groups)


def test_a_group_of_one_row_is_reported(make, X, y, sex):
    with pytest.warns(FairsiftWarning, match="lone"):
        selector = make().fit(X, y, sex.mask(np.arange(240) == 0, "lone"))
    assert np.isfinite(selector.cv_results_["fpr_balance"]).all()


def test_no_groups_at_all_is_a_warning(make, X, y):
    with pytest.warns(FairsiftWarning, match="No groups"):
        assert np.isnan(make().fit(X, y).cv_results_["fpr_balance"]).all()


@pytest.mark.parametrize(("bad", "good"), [("good", "bad"), (2, 1), (1, -1), (-1, 1), (1.0, 2.0)])
def test_other_labels_need_pos_label_and_then_follow_it(make, X, y, sex, bad, good):
    labels = np.where(y, good, bad)
    with pytest.raises(InputError, match="Set pos_label"):
        make().fit(X, labels, sex)
    assert results(make(pos_label=good).fit(X, labels, sex)) == results(make().fit(X, y, sex))
    with pytest.raises(InputError, match="does not occur"):
        make(pos_label=7).fit(X, labels, sex)


def test_booleans_a_favourable_zero_and_a_rule(make, X, y, sex):
    expected = results(make().fit(X, y, sex))
    marks = y * 10 + np.arange(240) % 5
    for labels, pos_label in (y > 0, None), (y == 0, False), (1 - y, 0), (marks, ">=10"):
        assert results(make(pos_label=pos_label).fit(X, labels, sex)) == expected


def test_rows_are_matched_by_position_and_a_clashing_index_is_said(make, X, y, sex):
    expected = results(make().fit(X, y, sex))
    shuffled = np.random.default_rng(0).permutation(240)
    X, y = X.set_axis(shuffled), y.set_axis(shuffled)
    assert results(make().fit(X, y, sex.set_axis(shuffled))) == expected
    with pytest.warns(FairsiftWarning, match="sensitive_features have different indexes"):
        assert results(make().fit(X, y, sex)) == expected


@pytest.mark.parametrize("short", ["y", "sensitive_features", "sample_weight", "groups"])
def test_different_lengths_are_refused(make, X, y, short):
    with pytest.raises(InputError, match=f"240 rows and {short} has 239"):
        make().fit(X, **{"y": y, short: y[1:]})


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_awkward_columns_are_searched_and_come_back_unchanged(make, y, sex, estimator):
    X = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 3] * 80, dtype="Int64"),
            "flag": pd.array([True, False, None] * 80, dtype="boolean"),
            "day": pd.date_range("2024-01-01", periods=240, tz="UTC"),
            "mixed": [1, "a", None, 2.5] * 60,
            "infinite": np.array([np.inf, -np.inf, np.nan, 1, 2] * 48, dtype="float32"),
            "band": pd.Categorical(["low", "high"] * 120, ["low", "high", "none"], ordered=True),
            "y": y,
        }
    )
    with pytest.warns(FairsiftWarning, match="infinite in 96|'y' alone predicts") as caught:
        selector = make(estimator=estimator, fixed_features=list(X)).fit(X, y, sex)
    assert len(caught.list) == 2
    pd.testing.assert_frame_equal(selector.transform(X), X)
    assert len(selector.cv_results_["gmean"]) == 1
    assert selector.cv_results_["gmean"][0] > 0.6


def test_sample_weight_reaches_the_learner_and_the_measures(make, X, y, sex):
    seen = []

    class Unweighted(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            seen.append(sample_weight)
            return super().fit(X, y)

    weights = np.arange(1.0, 241)
    weighted = make(estimator=Unweighted(), n_jobs=1).fit(X, y, sex, sample_weight=weights)
    assert sorted(np.concatenate(seen[-3:])) == sorted([*weights, *weights])
    plain = make(estimator=Unweighted()).fit(X, y, sex)
    for measure in "gmean", "discrimination_score", "consistency", "fpr_balance", "fnr_balance":
        assert weighted.cv_results_[measure][0] != plain.cv_results_[measure][0]


def test_groups_stop_a_forest_from_recognising_people(make, sex):
    rng = np.random.default_rng(0)
    people = np.arange(240) // 4
    X, y = rng.random((60, 2))[people], rng.integers(2, size=60)[people]

    def gmean(cv, **groups):
        return make(cv=cv).fit(X, y, sex, **groups).cv_results_["gmean"][0]

    assert gmean(3) > 0.85
    assert gmean(3, groups=people) < 0.65
    assert gmean(StratifiedGroupKFold(3), groups=people) < 0.65
    with pytest.raises(InputError, match="both sides"):
        gmean(list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)), groups=people)


def test_cv_as_a_splitter_a_list_or_a_generator(make, X, y, sex):
    splitter = StratifiedKFold(4)
    expected = results(make(cv=splitter).fit(X, y, sex))
    assert results(make(cv=list(splitter.split(X, y))).fit(X, y, sex)) == expected
    once = make(cv=splitter.split(X, y))
    assert results(once.fit(X, y, sex)) == results(once.fit(X, y, sex)) == expected
    with pytest.raises(InputError, match="no folds"):
        make(cv=once.cv).fit(X, y, sex)


def test_given_folds_skip_rows_without_an_outcome(make, X, y, sex):
    folds = [(np.arange(10, 160), np.arange(160, 240))]
    with pytest.warns(FairsiftWarning, match="10 rows have no value"):
        gappy = make(cv=folds).fit(X, y.mask(y.index < 10), sex)
    assert results(gappy) == results(make(cv=folds).fit(X, y, sex))


def test_transform_needs_only_the_kept_columns(make, loans, y):
    X = loans.drop(columns="repaid")
    selector = make(sensitive="group", fixed_features=["income", "purpose"]).fit(X, y)
    kept = list(selector.get_feature_names_out())
    for frame in X, X[kept], X[kept[::-1]], X.drop(columns="group"), loans:
        assert selector.transform(frame).equals(X[kept])
        assert selector.transform(pl.from_pandas(frame)).equals(pl.from_pandas(X[kept]))
    assert (selector.transform(X.to_numpy()) == X[kept].to_numpy()).all()
    with pytest.raises(InputError, match="lacks the kept column 'income'"):
        selector.transform(X.drop(columns="income"))


def test_the_smallest_searches(make, X, y, sex):
    assert make(max_features=1).fit(X, y, sex).get_support().sum() == 1
    assert make().fit(X[["income"]], y, sex).get_support().tolist() == [True]
    with pytest.raises(InputError, match="max_features"):
        make(max_features=0).fit(X, y, sex)
    assert make(fixed_features=range(9)).fit(X, y, sex).get_support().all()


def test_sorted_rows_with_two_percent_positives(make):
    rng = np.random.default_rng(0)
    y = np.arange(600) >= 588
    X = np.column_stack([rng.random(600), y + 0.1 * rng.random(600)])
    with pytest.warns(FairsiftWarning, match="'x1' alone predicts the outcome"):
        selector = make().fit(X, y, rng.integers(2, size=600))
    assert selector.get_support()[1]
    assert selector.cv_results_["gmean"].max() > 0.9


def test_a_learners_error_names_the_subset(make, X, y, sex):
    class Fussy(GaussianNB):
        def fit(self, X, y):
            if X.shape[1] == 1 and np.asarray(X).max() < 1:
                raise RuntimeError("too small")
            return super().fit(X, y)

    selector = make(estimator=Fussy(), strategy="forward")
    with pytest.warns(FairsiftWarning, match="columns 'debt_ratio': RuntimeError: too small"):
        selector.fit(X, y, sex)
    assert list(selector.get_feature_names_out()) != ["debt_ratio"]


def test_a_callback_can_stop_and_a_checkpoint_carries_on(make, X, y, sex, tmp_path):
    steps = []

    def stop_at_two(progress):
        steps.append((progress.step, progress.most_steps))
        return progress.step == 2

    selector = make(generations=5, random_state=None, checkpoint=tmp_path, callback=stop_at_two)
    seed = selector.fit(X, y, sex).seed_
    assert (steps, selector.interrupted_) == ([(1, 5), (2, 5)], True)
    selector.set_params(callback=None).fit(X, y, sex)
    assert results(selector) == results(make(generations=5, random_state=seed).fit(X, y, sex))
    assert not selector.interrupted_
    with pytest.raises(InputError, match="different problem"):
        selector.fit(X[1:], y[1:], sex[1:])


def test_ctrl_c_is_raised_and_leaves_the_best_so_far(make, X, y, sex):
    selector = make(generations=5, callback=lambda _: _thread.interrupt_main())
    with pytest.raises(KeyboardInterrupt):
        selector.fit(X, y, sex)
    assert selector.interrupted_
    assert selector.get_support().any()


@pytest.mark.parametrize(("choices", "n_steps"), [({}, 50), ({"strategy": "surrogate"}, 12)])
def test_a_size_that_is_left_alone_is_the_strategys_own(X, y, sex, choices, n_steps):
    seen = []
    selector = FairFeatureSelector(
        n_estimators=2, callback=lambda step: seen.append(step) or True, **choices
    )
    selector.fit(X, y, sex)
    assert seen[0].most_steps == n_steps


def test_cv_results_count_the_repeats_of_each_subset(make, X, y):
    make = partial(make, strategy="surrogate", estimator=GaussianNB(), generations=4)
    tried = pd.DataFrame(make().fit(X, y, X["credit_score"].to_numpy() > 640).cv_results_)
    assert tried["features"].is_unique
    # A finalist's scores are those of its one full trial.
    assert set(tried["n_repeats"][~tried["screened"]]) == {1}
    assert 1 < tried["n_repeats"][tried["screened"]].max() <= 4


def test_cv_results_tell_screened_subsets_from_finalists(make, X, y, sex):
    selector = make(strategy="surrogate", generations=4).fit(
        X, y, X["credit_score"].to_numpy() > 640
    )
    tried = pd.DataFrame(selector.cv_results_)
    finalists = tried["features"][~tried["screened"]].tolist()
    assert {tuple(X.columns), tuple(selector.get_feature_names_out())} <= set(finalists)
    assert len(finalists) < len(tried)
