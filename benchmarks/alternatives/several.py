"""One problem with several attributes, of which one has five groups."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fairsift
from benchmarks.alternatives.methods import LIGHTGBM

ATTRIBUTES = ["race", "sex", "Age<=25"]


def measure_several(vary: str, data_dir: Path) -> dict[str, Any]:
    """Each attribute's mean gap and the G-mean, before and after, at equal approval rates."""
    table = pd.read_csv(data_dir / "adult.csv").sample(20_000, random_state=0)
    roles = {"target": "Income", "favourable": ">50K", "sensitive": ATTRIBUTES}
    learner = {"learner": "lightgbm", "params": LIGHTGBM}
    result = fairsift.select(table, **roles, **learner, vary=vary, seed=0, jobs=1)
    matched = result.to_dict()["evidence"]["holdout"]["matched_rate"]

    def both(figures: list[Any]) -> list[float]:
        models = "baseline", "selected"
        return [round(np.mean([each[model]["value"] for each in figures]), 5) for model in models]

    gaps = {
        each["attribute"]: both([*each["gaps_without_tiny"].values()])
        for each in matched["tables"]
        if not each["intersection"]
    }
    return {"gaps": gaps, "gmean": both([matched["scores"]["gmean"]]), "outcome": result.outcome}
