"""Made-up loans, and runs on them."""

import numpy as np
import pandas as pd

import fairsift

COLUMNS = ["income", "debt", "area", "purpose"]
ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "group", "exclude": ["id", "old"]}
FLAGS = ["--target", "repaid", "--favourable", "yes", "--sensitive", "group"]
FLAGS += ["--exclude", "id", "--exclude", "old", "--seed", 0, "--jobs", 1]


def loans(rows=600, seed=0, richer=0.0):
    rng = np.random.default_rng(seed)
    is_b, merit = rng.random(rows) < 0.4, rng.normal(size=(3, rows))
    purpose = rng.choice(["home", "car", "study"], rows)
    odds = 1 + 1.2 * merit[0] - merit[1] + 0.8 * merit[2] - (purpose == "car")
    return pd.DataFrame(
        {
            "id": [f"{n:05}" for n in range(rows)],
            "income": 50 + 10 * merit[0] + richer,
            "debt": np.where(rng.random(rows) < 0.05, np.nan, 30 + 8 * merit[1]),
            "area": merit[2] - 2.0 * is_b,
            "purpose": purpose,
            "old": odds - is_b + rng.normal(size=rows),
            "group": np.where(is_b, "B", "A"),
            "repaid": np.where(rng.random(rows) < 1 / (1 + np.exp(-odds)), "yes", "no"),
        }
    )


def selected(table=None, **settings):
    small = {"learner": "logistic", "seed": 0, "jobs": 1, "generations": 1, "population": 4}
    return fairsift.select(loans() if table is None else table, **(ROLES | small | settings))


def whole_model(table=None, **settings):
    """A run that has nothing to search."""
    return selected(table, require=COLUMNS, **settings)
