"""The model in use as the baseline, and a learner that fails on some candidates."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

from fairsift import InputError
from tests.models.lending import codes, loans, select

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")


def scored(rows, seed):
    table = loans(rows, seed)
    risk = (table["debt"] - 30) / 8 - (table["score"] - 680) / 50 - table["area"]
    return table.assign(pd=1 / (1 + np.exp(2 - risk)))


@pytest.mark.parametrize(
    "cutoff", [{"approved": "<0.3"}, {"approval_rate": 0.6, "lower_is_better": True}]
)
def test_its_scores_are_the_baseline(cutoff):
    table, later = scored(500, 0), scored(300, 1)
    result = select(table, GaussianNB(), current_score="pd", test=later, outer_folds=2, **cutoff)
    rows, document = result.holdout_scores(), result.to_dict()
    limit = 0.3 if "approved" in cutoff else table["pd"].quantile(0.6)
    assert_allclose(rows["baseline_score"], -later["pd"])
    assert (rows["baseline_decision"] == (later["pd"] < limit)).mean() > 0.995
    assert rows["selected_decision"].mean() == pytest.approx((table["pd"] < limit).mean(), abs=0.08)
    assert "pd" in document["excluded"]
    assert document["evidence"]["refit"]["model"]["removed"] == []
    assert document["evidence"]["outer"]["folds"] == 2
    assert "in_sample_score" not in codes(result)
    assert "in_sample_score" in codes(select(table, GaussianNB(), current_score="pd", **cutoff))


def test_a_sensitive_column_is_an_input_only_on_request():
    table, asked = pl.from_pandas(loans(400)), {"current": ["sex", "debt"], "require": "sex"}
    with pytest.raises(InputError, match="--keep-sensitive"):
        select(table, GaussianNB(), **asked)
    result = select(table, GaussianNB(), **asked, keep_sensitive=True)
    assert result.to_dict()["model"]["sensitive"] == ["sex"]
    rows = result.holdout_scores()
    assert_array_equal(result.model.predict(table[rows["row"]]), 1 - rows["selected_decision"])
    with pytest.raises(InputError, match="lack the column 'sex'"):
        result.model.predict(table.drop("sex"))


class Fussy(GaussianNB):
    """It needs debt, cannot bear area, and will not learn to tell the groups apart."""

    def fit(self, X, y):
        if "debt" not in X or "area" in X or y.mean() > 0.4:
            raise RuntimeError("not like this")
        return super().fit(X, y)


def test_candidates_that_fail_are_passed_over():
    more = {"population": 8, "generations": 2, "outer_folds": 2, "placebos": 1}
    result = select(
        loans(500),
        Fussy(),
        current=["debt", "score"],
        sensitive="debt>30",
        keep_sensitive=True,
        screening=False,
        **more,
    )
    evidence = result.to_dict()["evidence"]
    assert "debt" in result.selected
    assert "area" not in result.selected
    assert "not like this" in codes(result)["failed_candidates"]["message"]
    assert all("debt" not in f["columns"] or "area" in f["columns"] for f in evidence["failures"])
    # The model of all columns cannot be fitted, so only the kept columns have an effect.
    assert {each["name"] for each in evidence["column_effects"]} == set(result.selected)
    assert (evidence["outer"]["folds"], len(evidence["placebo"]["shuffled"])) == (2, 1)


def test_a_failure_in_a_repeated_search_leaves_the_verdict():
    class NeedsRows(GaussianNB):
        def fit(self, X, y):
            if len(y) < 150:
                raise RuntimeError("too few rows")
            return super().fit(X, y)

    result = select(loans(500), NeedsRows(), outer_folds=2)
    assert "too few rows" in codes(result)["incomplete_evidence"]["message"]
    assert result.to_dict()["evidence"]["holdout"]["rows"] == 150
