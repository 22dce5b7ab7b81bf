import numpy as np
import polars as pl
import pytest

from tests.support.command import run_command
from tests.support.internals import (
    Attribute,
    Column,
    Detectable,
    Problem,
    Table,
    detectable_gaps,
    with_shuffled_groups,
)

N = 600
RNG = np.random.default_rng(0)
OUTCOME = RNG.random(N) < 0.7
SEX = RNG.choice(["f", "m"], N)
NOISE = RNG.standard_normal(N)


def warnings_of(file, *flags):
    return run_command("inspect", file, *flags, "--json").document["warnings"]


@pytest.fixture
def saved(tmp_path):
    def save(columns):
        pl.DataFrame(columns, nan_to_null=True).write_csv(tmp_path / "table.csv")
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("x", np.arange(N), ["identifier"]),
        ("x", RNG.permutation(N) + 5_000, ["identifier"]),
        ("x", [f"C-{k}" for k in range(N)], ["identifier"]),
        ("CustomerID", RNG.choice(10**9, N, replace=False), ["identifier"]),
        ("account no", RNG.choice(10**9, N, replace=False), ["identifier"]),
        ("amount paid", RNG.choice(10**9, N, replace=False), []),
        ("region_id", RNG.integers(9, size=N), []),
        ("x", NOISE, []),
        ("x", [f"level {k}" for k in RNG.integers(200, size=N)], []),
        ("x", [f"rang about the bill of week {k}" for k in range(N)], ["free_text"]),
        ("x", np.ones(N), ["constant"]),
        ("x", [None] * N, ["constant"]),
        ("x", np.where(NOISE > 0, 1, np.nan), []),
        ("x", NOISE + 9 * OUTCOME, ["leak"]),
        ("x", np.where(OUTCOME, NOISE, 50 * np.sign(NOISE) + NOISE), ["leak"]),
        ("x", np.where(OUTCOME, "closed", "written off"), ["leak"]),
        ("x", np.where(OUTCOME, np.nan, NOISE), ["leak"]),
        ("x", np.where(~OUTCOME & (NOISE > 0.5), NOISE, np.nan), ["leak"]),
        ("x", NOISE + OUTCOME, []),
        ("x", NOISE + 2 * (SEX == "f"), ["proxy"]),
        ("x", np.where(SEX == "f", np.nan, NOISE), ["proxy"]),
    ],
)
@pytest.mark.parametrize("favourable", [("--favourable", 1), ()])
def test_columns_are_warned_of_rightly(saved, name, values, expected, favourable):
    file = saved({"y": OUTCOME.astype(int), "sex": SEX, name: values})
    found = warnings_of(file, "--target", "y", *favourable, "--sensitive", "sex")
    assert [each["code"] for each in found if each["column"] == name] == expected


def test_small_groups_and_undefined_rates(saved):
    race = np.where(np.arange(N) < 300, "a", "b")
    race[np.flatnonzero(OUTCOME)[:4]] = "c"
    file = saved({"y": OUTCOME, "race": race})
    found = warnings_of(file, "--target", "y", "--favourable", "true", "--sensitive", "race")
    assert [each["code"] for each in found] == ["small_group", "undefined_rate"]
    assert all("'c'" in each["message"] for each in found)


@pytest.mark.parametrize(
    ("file", "target", "expected"),
    [
        ("german.csv", "CreditStatus", set()),
        ("compas.csv", "two_year_recid", set()),
        ("credit.csv", "default", {("identifier", "ID")}),
        ("raw/telco.csv", "Churn", {("identifier", "customerID")}),
        ("raw/ricci.csv", "Class", {("leak", "Combine")}),
    ],
)
def test_public_data(data_dir, file, target, expected):
    found = warnings_of(data_dir / file, "--target", target)
    assert {(each["code"], each["column"]) for each in found} == expected


def test_a_detectable_gap_is_found_four_times_in_five():
    groups = Attribute("g", ("a", "b"), np.repeat([0, 1], [200, 800]))
    problem = Problem(Table(()), np.arange(1_000) % 2 == 0, (groups,))
    size = detectable_gaps(problem)[0].selection_rate
    rng = np.random.default_rng(0)
    seen = rng.binomial(200, 0.5 + size, 4_000) / 200 - rng.binomial(800, 0.5, 4_000) / 800
    assert np.mean(seen > 1.96 * np.sqrt(0.25 / 200 + 0.25 / 800)) == pytest.approx(0.8, abs=0.03)


def test_shuffling_keeps_each_person_in_one_group():
    people = np.repeat(np.arange(100), 3)
    groups = Attribute("g", ("a", "b"), (people < 30).astype(int))
    features = Table((Column("x", "numeric", people * 1.0),))
    problem = Problem(features, people % 2 == 0, (groups,), clusters=people)
    shuffled = with_shuffled_groups(problem, np.random.default_rng(0)).attributes[0].codes
    assert (np.ptp(shuffled.reshape(100, 3), axis=1) == 0).all()
    assert shuffled.sum() == 90
    assert (shuffled != groups.codes).any()


@pytest.mark.parametrize(
    ("sizes", "ending"),
    [
        ((0.2, 0.3, 0.4), "rate, 0.30 in false positive rate and 0.40 in false negative rate."),
        (
            (0.2, 0.3, 1.4),
            "false positive rate. They cannot detect one in the false negative rate.",
        ),
        ((1.2, np.inf, np.nan), "rows are too few to detect any gap."),
    ],
)
def test_gaps_that_cannot_be_detected_are_said_plainly(sizes, ending):
    assert Detectable("sex", 9, *sizes).text.endswith(ending)
