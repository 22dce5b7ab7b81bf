import re
import warnings

import numpy as np
import polars as pl
import pytest

import fairsift


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fairsift.FairsiftWarning)
        yield


@pytest.fixture(scope="session")
def policies():
    """Policies with exposures, weights, three regions, and a tenth of the outcomes unknown."""
    rng, n = np.random.default_rng(0), 2_000
    sex, region = rng.choice(["F", "M"], n), rng.choice(["<b>east</b>", "north", "west"], n)
    risk, years = rng.normal(size=n), rng.uniform(0.2, 1.5, n)
    premium = np.exp(0.5 * risk + 0.3 * (sex == "M") + 0.1 * (region == "west"))
    cost = np.where(rng.random(n) < 0.1, np.nan, rng.gamma(2, premium * years / 2))
    columns = {"sex": sex, "region": region, "risk": risk, "years": years, "premium": premium}
    columns |= {"cost": cost, "weight": rng.uniform(0.5, 2, n), "other": np.exp(0.5 * risk)}
    return pl.DataFrame(columns, nan_to_null=True)


@pytest.fixture(scope="session")
def words_of_decisions():
    return re.compile("approv|refus|cut-?off", re.IGNORECASE).findall
