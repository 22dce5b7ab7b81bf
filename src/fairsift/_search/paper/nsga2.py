"""Pareto search: pymoo's NSGA-II, with the same start and breeding as LGAFFS."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2, binary_tournament
from pymoo.config import Config
from pymoo.core.duplicate import DefaultDuplicateElimination
from pymoo.core.infill import InfillCriterion
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.problems.static import StaticProblem

from fairsift._config.settings import Settings
from fairsift._measures import Scores
from fairsift._models.space import Space, Subset
from fairsift._search.paper.operators import breed, draw_entrants, ramped_start, subsets_of
from fairsift._search.paper.ranking import Ranking, pareto_front, score_matrix
from fairsift._search.paper.scoring import scores_of
from fairsift._search.strategy import Evaluate, Iteration

# Rounds of breeding to replace children that repeat an individual.
BREEDING_ROUNDS = 10

# Where pymoo lacks its compiled parts it says so on stdout, which may hold a JSON document.
Config.warnings["not_compiled"] = False


@dataclass(frozen=True)
class Nsga2:
    """An iteration is a generation: the front of all subsets scored so far, and the best on it."""

    settings: Settings

    def most_iterations(self, space: Space) -> int:
        return self.settings.search.generations

    def most_evaluations(self, space: Space) -> int:
        return space.count(self.settings.search.population_size * self.settings.search.generations)

    def search(
        self, space: Space, evaluate: Evaluate, rng: np.random.Generator
    ) -> Iterator[Iteration]:
        ranking = Ranking.lexicographic(self.settings)
        objectives = ("gmean", *self.settings.goal.measures)
        columns = [Scores._fields.index(name) for name in objectives]
        problem = Problem(n_var=space.n_features, n_obj=len(objectives), vtype=bool)
        algorithm = NSGA2(
            pop_size=self.settings.search.population_size,
            sampling=ramped_start(space, self.settings, rng),
            mating=_Mating(space, self.settings, rng),
        ).setup(problem, termination=NoTermination(), seed=int(rng.integers(2**32)))

        front: dict[Subset, Scores] = {}
        for _ in range(self.settings.search.generations):
            children = algorithm.ask()
            if children is None:  # Breeding finds nothing new.
                return
            subsets = subsets_of(children.get("X"))
            scores = scores_of(space, evaluate, subsets)
            losses = -score_matrix(scores)[:, columns]
            algorithm.evaluator.eval(StaticProblem(problem, F=losses), children)
            algorithm.tell(infills=children)

            front.update(zip(subsets, scores, strict=True))
            known = sorted(front.items(), key=lambda item: item[0])
            members = [known[i] for i in pareto_front((s for _, s in known), objectives)]
            front = dict(members)
            best = ranking.best(score_matrix(front.values()), list(front))
            named = tuple((space.candidate(subset), found) for subset, found in members)
            yield Iteration(*named[best], pareto_front=named)


class _Mating(InfillCriterion):
    def __init__(self, space: Space, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(
            eliminate_duplicates=DefaultDuplicateElimination(), n_max_iterations=BREEDING_ROUNDS
        )
        self._space, self._settings, self._rng = space, settings, rng

    def _do(self, problem: Any, pop: Any, n_offsprings: int, **context: Any) -> Any:
        parents = np.zeros(n_offsprings + n_offsprings % 2, dtype=np.intp)
        if len(pop) > 1:
            entrants = draw_entrants(len(pop), len(parents), 2, self._rng)
            parents = binary_tournament(pop, entrants, context["algorithm"]).ravel()
        children = breed(pop.get("X")[parents], self._space, self._settings, self._rng)
        return Population.new(X=children)
