"""The public tables as a user holds them: a frame, and the roles of its columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairsift._study.spec import load_study

LARGE = {"coverage": ("ACSPublicCoverage", "PUBCOV"), "mobility": ("ACSMobility", "MIG")}
_CODED_CATEGORIES = ("MAR", "ESP", "CIT", "MIL", "ANC", "ESR", "RELP", "COW", "MIG", "RAC1P")


@dataclass(frozen=True)
class Case:
    """`frame` has the inputs, `group` (1 for the protected one) and `y` (1 if favourable)."""

    frame: pd.DataFrame

    def split(self, seed: int, rows: int | None, *, test_on_rest: bool = False) -> tuple[Any, Any]:
        """70% of at most `rows` rows to train on, and the others of them, or all others."""
        shuffled = self.frame.sample(frac=1, random_state=seed, ignore_index=True)
        used = min(len(shuffled), rows or len(shuffled))
        cut = round(0.7 * used)
        return shuffled[:cut], shuffled[cut : None if test_on_rest else used]


ROLES = {"target": "y", "favourable": 1, "sensitive": "group"}


def inputs(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns=["y", "group"])


def public_case(dataset: str, attribute: str, data_dir: Path) -> Case:
    """The sensitive column is no input."""
    if dataset in LARGE:
        stem, target = LARGE[dataset]
        files = [data_dir / "large" / f"{stem}.{part}.parquet" for part in ("test", "validation")]
        frame = pd.concat(map(pd.read_parquet, files), ignore_index=True)
        frame = frame.drop(columns="index", errors="ignore")
        y, group = frame.pop(target) == 1, frame.pop("DIS") == 1
        coded = [name for name in frame if name in _CODED_CATEGORIES]
        frame[coded] = ("c" + frame[coded].astype(int).astype(str)).astype("category")
    else:
        from fairsift._study.pairs import load_pairs

        problem = load_pairs(load_study("paper"), dataset, data_dir)[attribute].problem
        (sensitive,) = problem.attributes
        columns = [each for each in problem.features.columns if each.name != sensitive.column]
        frame = pd.DataFrame(
            {
                c.name: pd.Categorical.from_codes(c.values, c.levels) if c.levels else c.values
                for c in columns
            }
        )
        y, group = problem.outcome, sensitive.codes == 0
    return Case(frame.assign(group=group * 1, y=y * 1))


def generated_case(n_rows: int, n_columns: int = 40, seed: int = 0) -> Case:
    """Half of the columns measure four hidden traits, a fifth differ by group, and a quarter are
    categories. The numbers have up to about a thousand values each."""
    rng = np.random.default_rng(seed)
    group = rng.random(n_rows) < 0.3
    traits = rng.standard_normal((4, n_rows)) - 0.2 * group
    columns: dict[str, Any] = {}
    for place in range(n_columns):
        values = rng.standard_normal(n_rows) + (place % 2 == 0) * traits[place // 2 % 4]
        values -= (place % 5 == 0) * 0.7 * group
        bands = pd.Categorical.from_codes(np.digitize(values, [-1, -0.3, 0.3, 1]), list("abcde"))
        columns[f"x{place}"] = bands if place % 4 == 3 else values.round(2)
    y = [0.9, 0.7, 0.5, 0.3] @ traits + rng.logistic(size=n_rows) > -0.5
    return Case(pd.DataFrame(columns).assign(group=group * 1, y=y * 1))


def rare_outcome_case(n_rows: int, seed: int = 0) -> Case:
    """Ten columns, wide gaps, and 11% unfavourable outcomes. Each seed gives another table.

    Eight columns measure three hidden traits. Four columns also differ by group, so dropping one of
    them may cost some accuracy.
    """
    rng = np.random.default_rng([seed, 1])
    loadings, shifts = rng.uniform(0.4, 1.3, 10), rng.uniform(0.5, 1.3, 10)
    loadings[8:], shifts[[1, 2, 3, 5, 6, 9]] = 0, 0
    group = rng.random(n_rows) < 0.3
    traits = rng.standard_normal((3, n_rows)) - 0.45 * group
    columns: dict[str, Any] = {}
    for place in range(10):
        values = loadings[place] * traits[place % 3] + rng.standard_normal(n_rows)
        values -= shifts[place] * group
        bands = pd.Categorical.from_codes(np.digitize(values, [-1, -0.3, 0.3, 1]), list("abcde"))
        columns[f"x{place}"] = bands if place % 4 == 3 else values.round(1)
    merit = [1.1, 0.8, 0.6] @ traits + rng.logistic(size=n_rows)
    y = merit > np.quantile(merit, 0.11)
    return Case(pd.DataFrame(columns).assign(group=group * 1, y=y * 1))


def gap_and_gmean(test: pd.DataFrame, decisions: Any) -> list[float]:
    """The mean of the gaps in approval, false positive and false negative rate."""
    y, group, approved = (
        test["y"].to_numpy(),
        test["group"].to_numpy(),
        np.asarray(decisions, float),
    )
    gaps = [
        abs(approved[rows & (group == 0)].mean() - approved[rows & (group == 1)].mean())
        for rows in (y >= 0, y == 0, y == 1)
    ]
    gmean = np.sqrt(approved[y == 1].mean() * (1 - approved[y == 0].mean()))
    return [round(float(np.mean(gaps)), 5), round(float(gmean), 5)]
