"""Made-up tables of amounts with a model in use, and alternatives whose truth is known."""

from functools import cache

import numpy as np
import polars as pl

import fairsift

COVERED = ("explained", "standardised_gap", "mean_ratio", "outcome_ratio")


def pay(n_rows, rng):
    """Pay with normal errors. `proxy` marks group B down, and says little about the outcome."""
    is_b = rng.random(n_rows) < 0.3
    skill, proxy = rng.normal(-0.15 * is_b), rng.normal(-1.2 * is_b)
    current = 100 + 10 * skill + 2.5 * proxy
    columns = {
        "group": np.where(is_b, "B", "A"),
        "outcome": current - 1.25 * proxy + rng.normal(0, 10, n_rows),
        "current": current,
        "better": 100 + 10 * skill + 2.5 * proxy.mean(),
    }
    return pl.DataFrame(columns)


def claims(n_rows, rng):
    """Claim costs: one policy in twenty has a claim, whose size is lognormal with sigma 1.5."""
    is_b, years = rng.random(n_rows) < 0.2, rng.uniform(0.2, 1.0, n_rows)
    risk, proxy = rng.normal(0.15 * is_b), rng.normal(1.2 * is_b)
    frequency = 0.06 * np.exp(0.7 * risk + 0.1 * proxy)
    counts = rng.poisson(frequency * years)
    sizes = 1_000 * rng.lognormal(-(1.5**2) / 2, 1.5, counts.sum())
    current, better = 60 * np.exp(0.7 * risk + 0.2 * proxy), np.exp(0.7 * risk)
    columns = {
        "group": np.where(is_b, "B", "A"),
        "years": years,
        "outcome": np.bincount(np.repeat(np.arange(n_rows), counts), sizes, n_rows),
        "current": current,
        "better": better * (current @ years) / (better @ years),
    }
    return pl.DataFrame(columns)


# Each design's table, its number of rows, and its settings.
DESIGNS = {
    "pay": (pay, 3_000, {}),
    "claims": (claims, 8_000, {"exposure": "years", "loss": "tweedie", "lower_is_better": True}),
}


def shrunk(table, rng):
    current = table["current"].to_numpy()
    return (current + current.mean()) / 2


def noisy(size):
    """Multiply by lognormal noise of mean 1, which adds about `size` standard deviations."""

    def alternative(table, rng):
        current = table["current"].to_numpy()
        sigma = np.sqrt(np.log1p(size**2 * current.var() / np.mean(current**2)))
        return current * rng.lognormal(-(sigma**2) / 2, sigma, len(current))

    return alternative


FALSE_CASES = {
    "amounts drawn halfway to the mean": shrunk,
    "noise of 0.4 standard deviations": noisy(0.4),
    "noise of 1 standard deviation": noisy(1.0),
}
TRUE_CASE = "a proxy is dropped"
CASES = FALSE_CASES | {TRUE_CASE: lambda table, rng: table["better"].to_numpy()}


def compared(table, **settings):
    roles = {"target": "outcome", "sensitive": "group", "current_score": "current"}
    settings = roles | {"alternative_score": "new"} | settings
    return fairsift.compare(table, amount=True, **settings)


@cache
def truth(design):
    """The figures of the model in use, from a million rows and without fairsift."""
    from sklearn.metrics import d2_tweedie_score

    make, _, settings = DESIGNS[design]
    table = make(1_000_000, np.random.default_rng(2**40))
    years = table["years"].to_numpy() if "years" in table.columns else np.ones(table.height)
    rates, outcome = table["current"].to_numpy(), table["outcome"].to_numpy()
    is_b = (table["group"] == "B").to_numpy()
    a, b = (np.average(rates, weights=years * rows) for rows in (~is_b, is_b))
    power = 1.5 if settings else 0
    return {
        "explained": d2_tweedie_score(outcome / years, rates, sample_weight=years, power=power),
        "standardised_gap": abs(a - b) / np.sqrt(np.cov(rates, aweights=years)),
        "mean_ratio": b / a,
        "outcome_ratio": outcome[is_b].sum() / (rates * years)[is_b].sum(),
    }


def one_run(design, case, seed):
    """Return whether a gain was claimed, and which of the baseline's intervals held the truth."""
    make, n_rows, settings = DESIGNS[design]
    rng = np.random.default_rng([seed, list(CASES).index(case)])
    table = make(n_rows, rng)
    table = table.with_columns(new=CASES[case](table, rng))
    (found,) = compared(table, reference="group=A", **settings).to_dict()["comparisons"]
    figures = found["evidence"]["summary"] | found["evidence"]["tables"][0]["groups"][1]
    ends = {key: figures[key]["baseline"] for key in COVERED}
    held = {key: bool(e["low"] <= truth(design)[key] <= e["high"]) for key, e in ends.items()}
    return {"gain": found["verdict"]["outcome"] in ("improved", "trade_off"), **held}
