from dataclasses import dataclass

import numpy as np
import pytest

from tests.core import made_up_trial, paper_settings
from tests.support.internals import FULL, Iteration, Scores, make_strategy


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
    """Search on made-up scores, and keep all that was asked for, by positions of columns."""

    def search(name, space, score=None, seed=0, **settings):
        small = {"population_size": 12, "generations": 6}
        strategy = make_strategy(paper_settings(strategy=name, **small | settings))
        batches, scored = [], {}

        def evaluate(candidates, budget=FULL):
            subsets, repeat = [*map(space.subset, candidates)], budget.repeat
            assert [*map(space.candidate, subsets)] == list(candidates)
            batches.append(list(subsets))
            for subset in subsets:
                scored[subset, repeat] = score(subset) if score else noise(subset, repeat)
            return [
                made_up_trial(each, budget, scored[space.subset(each), repeat])
                for each in candidates
            ]

        steps = [
            Iteration(
                space.subset(step.best),
                step.scores,
                pareto_front=tuple((space.subset(c), scores) for c, scores in step.pareto_front),
            )
            for step in strategy.search(space, evaluate, np.random.default_rng(seed))
        ]
        return Run(
            steps,
            batches,
            scored,
            strategy.most_iterations(space),
            strategy.most_evaluations(space),
        )

    return search
