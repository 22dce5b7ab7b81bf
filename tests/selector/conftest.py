from functools import partial

import pandas as pd
import pytest

from fairsift import FairFeatureSelector
from tests.support.tables import lending_frame


@pytest.fixture
def make():
    return partial(
        FairFeatureSelector, population_size=6, generations=2, n_estimators=5, random_state=0
    )


@pytest.fixture
def loans():
    return pd.DataFrame(lending_frame(240).to_dict(as_series=False))


@pytest.fixture
def X(loans):
    return loans.drop(columns=["repaid", "group"])


@pytest.fixture
def y(loans):
    return (loans["repaid"] == "yes").astype(int)


@pytest.fixture
def sex(loans):
    return loans["group"]
