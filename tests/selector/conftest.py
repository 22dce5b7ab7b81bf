import pandas as pd
import pytest

from fairsift import FairFeatureSelector
from tests.support.tables import lending_frame


@pytest.fixture
def make():
    def selector(estimator=None, **settings):
        usual = {"population_size": 6, "generations": 2, "random_state": 0}
        if estimator is None:
            usual["n_estimators"] = 5
        return FairFeatureSelector(estimator, **usual | settings)

    return selector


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
