"""What the public functions make of a MultiIndex, a code for missing, and uneven weights."""

import numpy as np
import pandas as pd
import pytest

import fairsift

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
SHORT = {"population_size": 4, "generations": 1}
ROLES = {"target": "y", "sensitive": "sex"}
NAMES = [("loan", "a"), ("loan", "b"), ("person", "sex"), ("y", "")]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 300))
    return pd.DataFrame({"a": a, "b": b, "sex": rng.choice(["F", "M"], 300), "y": a > noise})


def select(frame, **roles):
    return fairsift.select(frame, favourable=True, seed=0, **SHORT, **ROLES | roles)


def warned(result):
    return [(one["code"], one["column"]) for one in result.to_dict()["warnings"]]


def test_a_multiindex_on_the_rows(frame):
    indexed = frame.set_index([frame.index % 7, frame.index // 7])
    assert select(indexed).selected == select(frame).selected


def test_a_multiindex_on_the_columns(frame):
    frame.columns = pd.MultiIndex.from_tuples(NAMES)
    result = select(frame, target=NAMES[3], sensitive=NAMES[2], exclude=NAMES[1])
    assert list(result.selected) == [str(NAMES[0])]
    selector = fairsift.FairFeatureSelector(sensitive=NAMES[2], strategy="forward", random_state=0)
    kept = list(selector.fit_transform(frame[NAMES[:3]], frame[NAMES[3]]))
    assert NAMES[0] in kept
    assert NAMES[2] not in kept


def test_a_multiindex_as_the_groups(frame):
    groups = pd.MultiIndex.from_arrays([frame["sex"], frame.index % 2])
    X, selector = frame[["a", "b"]], fairsift.FairFeatureSelector(random_state=0, **SHORT)
    expected = selector.fit_transform(X, frame["y"], sensitive_features=list(map(str, groups)))
    assert selector.fit_transform(X, frame["y"], sensitive_features=groups).equals(expected)


def test_a_code_for_missing_is_warned_of_once_and_recorded(frame):
    frame.loc[:29, "b"] = -999
    with pytest.warns(fairsift.FairsiftWarning) as caught:
        result = select(frame)
    assert sum("-999" in str(one.message) for one in caught) == 1
    assert ("sentinel", "b") in warned(result)


@pytest.mark.parametrize(("heavy", "is_warned"), [(1000, True), (5, False)])
def test_a_few_rows_that_carry_the_weight_are_warned_of(frame, heavy, is_warned):
    frame["w"] = np.where(frame.index % 30, 1, heavy)
    assert (("concentrated_weights", "w") in warned(select(frame, weight="w"))) == is_warned
