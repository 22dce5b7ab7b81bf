"""Whether our held-out results lie within the spread of scikit-learn's own seeds."""

from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.cases import parts
from fairsift._config.learner import LearnerSettings
from fairsift._metrics.measures import gmean
from fairsift._metrics.rates import GroupRates
from fairsift._models.candidate import Candidate
from fairsift._models.named import make_learner

N_SEEDS = 8


def compare_accuracy(name: str, data_dir: Path) -> dict[str, Any]:
    train, test = parts(name, data_dir)
    everything = Candidate(test.features.names)

    def decisions(engine: str) -> list[Any]:
        learner = make_learner(LearnerSettings(learner=engine))
        return [
            learner.prepare(train, test.features, seed).decisions(everything)
            for seed in range(N_SEEDS)
        ]

    def figures(decided: Any) -> list[float]:
        rates = GroupRates(test, test.attributes[0]).of(decided)
        return [gmean(test.outcome, decided), *np.concatenate([*rates.values()])]

    ours, theirs = decisions("forest"), decisions("sklearn-forest")
    our_means = np.mean([figures(decided) for decided in ours], axis=0)
    their_figures = np.array([figures(decided) for decided in theirs])
    groups = test.attributes[0].groups
    names = ["gmean", *(f"{rate} of {g}" for rate in ("selection", "fpr", "fnr") for g in groups)]
    return {
        "agreement_with_scikit_learn": np.mean([a == b for a, b in product(ours, theirs)]),
        "agreement_of_its_seeds": np.mean([a == b for a, b in combinations(theirs, 2)]),
        "figures": {
            figure: {"ours": mean, "lowest": column.min(), "highest": column.max()}
            for figure, mean, column in zip(names, our_means, their_figures.T, strict=True)
        },
    }
