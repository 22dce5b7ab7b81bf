"""Groups go by name, however a test table writes them, and whichever it has."""

import numpy as np
import pandas as pd
import pytest

import fairsift

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

SMALL = {"learner": "logistic", "population": 6, "generations": 1, "seed": 0, "jobs": 1, "folds": 2}


def loans(*groups):
    rng = np.random.default_rng(0)
    place, merit = rng.integers(len(groups), size=900), rng.normal(size=900)
    area = 2 * place + rng.normal(size=900)
    repaid = 2 * merit - 2 * place + rng.normal(size=900) > -1
    table = pd.DataFrame({"score": merit, "area": area, "group": np.array(groups)[place]})
    table = table.assign(repaid=repaid * 1)
    return table[:600], table[600:]


def answer(train, test, **settings):
    roles = {"target": "repaid", "favourable": 1, "sensitive": "group"}
    weighing = {"vary": "weights", "objective": "impact-ratio", "accuracy_tolerance": 0.2}
    result = fairsift.select(train, test=test, **roles | SMALL | weighing | settings)
    return result.to_dict(), result.holdout_scores()


@pytest.mark.parametrize(
    ("groups", "written", "settings"),
    [
        (("b", "C", "d"), (" B", "c", "D."), {}),
        ((1, 2, 10), ("1", "2.0", "10"), {}),
        (("01", "02", "10"), (1, 2, 10), {}),
        ((False, True), (0, 1), {}),
        ((0, 1), (False, True), {}),
        (("Z", "B", "C"), ("A", "B", "C"), {"merge": {"group": {"A": ["Z"]}}}),
    ],
)
def test_other_spellings_change_nothing(groups, written, settings):
    train, test = loans(*groups)
    plain, rows = answer(train, test, **settings)
    other, other_rows = answer(train, loans(*written)[1], **settings)
    assert plain["model"]["training_weights"]
    assert (other["model"], other["holdout"]) == (plain["model"], plain["holdout"])
    pd.testing.assert_frame_equal(other_rows, rows)


@pytest.mark.parametrize("replaced", [{"B": "A"}, {"B": "D"}, {"C": "0"}])
def test_groups_that_it_lacks_or_adds_leave_the_model_alone(replaced):
    train, test = loans("B", "C", "D")
    plain, rows = answer(train, test)
    changed = test.replace({"group": replaced})
    other, other_rows = answer(train, changed)
    assert other["model"] == plain["model"]
    assert other_rows["selected_score"].equals(rows["selected_score"])
    assert list(other_rows["group"]) == list(changed["group"])


def test_probabilities_may_be_percentages_in_one_table():
    train, test = (
        part.drop(columns="group").assign(a=0.1 + 0.8 * part["group"], b=0.9 - 0.8 * part["group"])
        for part in loans(0, 1)
    )
    groups = {"sensitive": (), "sensitive_probabilities": {"race": {"A": "a", "B": "b"}}}
    plain, _ = answer(train, test, **groups)
    other, _ = answer(train, test.assign(a=100 * test["a"], b=100 * test["b"]), **groups)
    assert other["holdout"]["selected"] == pytest.approx(plain["holdout"]["selected"])
