"""Audits within strata, against statsmodels, a simulation and the Berkeley admissions."""

import warnings

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

import fairsift
from tests.support.command import run_command
from tests.support.internals import Attribute, Problem, Strata, Table, adjusted_ratios

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

# Bickel, Hammel and O'Connell (1975): women admitted and rejected, and then men.
BERKELEY = {
    "A": [[89, 19], [512, 313]],
    "B": [[17, 8], [353, 207]],
    "C": [[202, 391], [120, 205]],
    "D": [[131, 244], [138, 279]],
    "E": [[94, 299], [53, 138]],
    "F": [[24, 317], [22, 351]],
}


def from_counts(tables):
    rows = [
        (job, sex, hired)
        for job, table in tables.items()
        for sex, counts in zip("FM", table, strict=True)
        for hired, count in zip((1, 0), counts, strict=True)
        for _ in range(count)
    ]
    return pl.DataFrame(rows, ["job", "sex", "hired"], orient="row")


def applicants(n_rows=600, n_jobs=8, seed=0):
    rng = np.random.default_rng(seed)
    job = rng.integers(n_jobs, size=n_rows)
    columns = {
        "job": job,
        "site": rng.choice(["Leeds", "York"], n_rows),
        "sex": np.where(rng.random(n_rows) < 0.3 + 0.4 * job / n_jobs, "F", "M"),
        "race": rng.choice(["A", "B", "C"], n_rows),
        "mark": rng.normal(size=n_rows),
        "hired": (rng.random(n_rows) < 0.7 - 0.5 * job / n_jobs) * 1,
    }
    return pl.DataFrame(columns)


def audit(frame, **settings):
    usual = {"sensitive": "sex", "prediction": "hired", "approved": 1, "within": "job"}
    return fairsift.audit(frame, **usual | settings)


def within(review, group="F"):
    return next(g["within"] for g in review.to_dict()["groups"] if g["group"] == group)


def oracle(frame, column, group, reference, by):
    tables = [
        [
            [part.filter(pl.col(column) == name, hired=hired).height for hired in (1, 0)]
            for name in (group, reference)
        ]
        for part in frame.filter(pl.col(column).is_in([group, reference])).partition_by(by)
        if part.height > 1
    ]
    with warnings.catch_warnings(action="ignore"):
        found = StratifiedTable(np.array(tables, float).transpose(1, 2, 0))
        return found.riskratio_pooled, found.test_null_odds(correction=False).pvalue


def test_berkeley(tmp_path):
    frame = from_counts(BERKELEY)
    review = audit(frame, out=tmp_path)
    found, document = within(review), review.to_dict()
    assert (found["ratio"], found["p_value"]) == pytest.approx(
        oracle(frame, "sex", "F", "M", "job")
    )
    (a, b), (c, d) = np.array([*BERKELEY.values()]).transpose(1, 2, 0)
    women, men, size = a + b, c + d, a + b + c + d
    variance = ((women * men * (a + c) - a * c * size) / size**2).sum()
    variance /= (a * men / size).sum() * (c * women / size).sum()
    ends = found["ratio"] * np.exp(np.array([-1, 1]) * 1.959964 * variance**0.5)
    assert [found["low"], found["high"]] == pytest.approx(ends)
    assert within(review, "M") == {"ratio": 1, "low": 1, "high": 1, "p_value": None}
    assert [each["stratum"] for each in document["strata"]] == [*"ABCDEF"]
    first = document["strata"][0]
    assert (first["rows"], first["groups"][0]["approved"]) == (933, 89)
    assert first["groups"][1]["impact_ratio"] == pytest.approx((512 / 825) / (89 / 108))
    assert all(words in review.text for words in ("0.682", "disagree", "'M' in 'A' (0.753)"))
    assert fairsift.load_result(tmp_path).to_html() == review.to_html()


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"a": [[120, 80], [180, 20]], "b": [[20, 80], [30, 70]]}, None),
        ({"a": [[240, 160], [90, 10]], "b": [[10, 90], [160, 240]]}, "pooling them hides"),
        ({"a": [[90, 10], [280, 120]], "b": [[120, 280], [10, 90]]}, "reverses the gap"),
    ],
)
def test_it_says_when_the_answers_disagree(tables, words):
    text = audit(from_counts(tables)).text
    assert words in text if words else "disagree" not in text


def test_several_columns_a_merge_a_reference_and_blanks():
    frame = applicants().with_columns(site=pl.when(pl.col("mark") < 1).then("site"))
    review = audit(
        frame,
        sensitive=["race", "sex"],
        within=["job", "site"],
        merge={"race": {"BC": ["B", "C"]}},
        reference={"race": "A"},
    )
    merged = frame.with_columns(pl.col("race").replace({"B": "BC", "C": "BC"}))
    found, document = within(review, "BC"), review.to_dict()
    expected = oracle(merged, "race", "BC", "A", ["job", "site"])
    assert (found["ratio"], found["p_value"]) == pytest.approx(expected)
    assert sum(each["rows"] for each in document["strata"]) == frame.height
    assert document["strata"][2]["stratum"] == "0 & (blank)"
    assert "blank_stratum" in {each["code"] for each in document["warnings"]}
    assert all(group["within"] for group in document["intersections"])


def test_weights_people_and_sure_probabilities_add_no_evidence():
    frame, men = applicants(), {"reference": {"sex": "M"}}
    plain = within(audit(frame, **men))
    assert within(audit(frame.with_columns(w=7.0), weight="w", **men)) == pytest.approx(plain)
    twice = pl.concat([frame.with_row_index("id")] * 2)
    assert within(audit(twice, person="id", **men)) == pytest.approx(plain, rel=0.02)
    sure = frame.with_columns(f=(pl.col("sex") == "F") * 1.0, m=(pl.col("sex") == "M") * 1.0)
    estimated = {"sensitive": (), "sensitive_probabilities": {"sex": {"F": "f", "M": "m"}}}
    assert within(audit(sure.drop("sex"), **estimated, **men)) == pytest.approx(plain)
    weighted = frame.with_columns(w=1 + (pl.col("mark") > 0))
    repeated = pl.concat([frame, frame.filter(pl.col("mark") > 0)])
    ratio = within(audit(weighted, weight="w", **men))["ratio"]
    assert ratio == pytest.approx(oracle(repeated, "sex", "F", "M", "job")[0])


def test_an_approval_rate_is_over_all_the_rows_used():
    frame = applicants().with_columns(pl.col("mark") - pl.col("job") / 4)
    by_rate = audit(frame, prediction="mark", approved=None, approval_rate=0.5)
    by_median = audit(frame, prediction="mark", approved=">median")
    assert by_rate.to_dict()["strata"] == by_median.to_dict()["strata"]


@pytest.mark.parametrize("kind", ["few", "sparse", "weights", "people", "probabilities"])
def test_the_interval_covers_the_true_ratio(kind):
    rng, n_rows, covered = np.random.default_rng(0), 1200, []
    n_strata, truth = (300 if kind == "sparse" else 6), (1 if kind == "probabilities" else 0.7)
    for _ in range(400):
        codes = np.arange(n_rows) % n_strata
        chance = rng.beta(1 + 2 * codes / n_strata, 2)
        is_woman = rng.random(n_rows) < chance
        rates = (0.8 - 0.5 * codes / n_strata) * np.where(is_woman, truth, 1)
        decisions = (rng.random(n_rows) < rates) * 1.0
        probabilities = np.column_stack([chance, 1 - chance]) if kind == "probabilities" else None
        sex = Attribute("sex", ("F", "M"), 1 - is_woman, probabilities=probabilities)
        weights = rng.lognormal(0, 0.7, n_rows) if kind == "weights" else None
        problem = Problem(Table(()), decisions > 0, (sex,), None, None, weights, np.arange(n_rows))
        rows = np.repeat(np.arange(n_rows), rng.integers(1, 4, n_rows) if kind == "people" else 1)
        problem, strata = problem.take(rows), Strata((), codes[rows])
        found = adjusted_ratios(problem, problem.attributes[0], "M", decisions[rows], strata)[0]
        covered.append(found.low < truth < found.high)
    assert 0.915 < np.mean(covered) < 0.985


def test_a_thousand_tiny_strata_fold_away(tmp_path):
    frame = applicants(4000, 1000).with_columns(job="<b>" + pl.col("job").cast(pl.String))
    frame.write_csv(path := tmp_path / "jobs.csv")
    flags = "--sensitive", "sex", "--prediction", "hired", "--approved", 1, "--within", "job"
    printed = run_command("audit", path, *flags, "--out", tmp_path / "run").printed
    assert len(printed.splitlines()) < 70
    review = fairsift.load_result(tmp_path / "run")
    found = within(review)
    assert (found["ratio"], found["p_value"]) == pytest.approx(
        oracle(frame, "sex", "F", "M", "job")
    )
    assert "The adjusted ratios leave out" in review.text
    assert "--within job" in review.to_dict()["origin"]["command"]
    page = review.to_html()
    assert "the 12 largest of" in page
    assert "<bdi><b>" not in page


def test_strata_that_compare_nothing():
    frame = applicants()
    review = audit(frame, within="sex")
    assert set(within(review).values()) == {None}
    assert "has no adjusted ratio" in review.text
    assert "undefined" in review.to_html()
    nobody = audit(frame.with_columns(hired=pl.col("hired") * (pl.col("sex") == "M")))
    assert within(nobody)["ratio"] == 0
    assert within(nobody)["p_value"] < 0.001
    assert "is 0.000 (p < 0.001)" in nobody.to_html().replace("&lt;", "<")
    with pytest.raises(fairsift.InputError, match="holds the decisions"):
        audit(frame, within="hired")
