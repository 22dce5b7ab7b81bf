from dataclasses import dataclass

import numpy as np
import pytest

from fairsift._scores import Scores
from fairsift._search.settings import SearchSettings
from fairsift._strategies.strategy import make_strategy


def noise(subset, repeat=0):
    return Scores(*(0.7 + 0.04 * np.random.default_rng([repeat, 1, *subset]).random(5)).tolist())


@dataclass
class Run:
    steps: list
    batches: list
    scored: dict
    most_steps: int
    most_evaluations: int


@pytest.fixture
def run():
    """Search on made-up scores, and keep all that was asked for."""

    def search(name, space, score=None, seed=0, **settings):
        small = {"population_size": 12, "generations": 6}
        strategy = make_strategy(name, SearchSettings(**small | settings))
        batches, scored = [], {}

        def evaluate(subsets, repeat=0):
            batches.append(list(subsets))
            for subset in subsets:
                scored[subset, repeat] = score(subset) if score else noise(subset, repeat)
            return [scored[subset, repeat] for subset in subsets]

        steps = list(strategy.search(space, evaluate, np.random.default_rng(seed)))
        return Run(
            steps, batches, scored, strategy.most_steps(space), strategy.most_evaluations(space)
        )

    return search
