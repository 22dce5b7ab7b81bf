"""What the rounds' scores say about any candidate, by one regression for each objective."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._models.candidate import Candidate
from fairsift._models.levers.base import Proposal
from fairsift._models.space import Space
from fairsift._search.objective import Objective
from fairsift._search.selector import FARTHEST, Selector
from fairsift._search.strategy import Trial
from fairsift._search.surrogate.gaussian_process import GaussianProcess
from fairsift._search.surrogate.genomes import Genomes, different

# A loss of accuracy beyond the tolerance counts as at most this, or it would drown the small ones.
_LARGEST_LOSS = 0.08
# Fresh folds cannot show that a drop only suits these very rows. On generated tables, k drops from
# p columns flattered the accuracy and the disparity by these multiples of k / sqrt(p) times their
# noise. Each drop is charged for both.
_BIAS_IN_ACCURACY, _BIAS_IN_DISPARITY = 1.35, 0.25
# The size of the small genetic algorithm that optimises the posterior.
_N_PARENTS, _FEWEST_CHILDREN, _N_GENERATIONS = 16, 200, 3
# The losses of accuracy, in tolerances, at which candidates are proposed.
_LEVELS = (0, 0.2, 0.4, 0.6, 0.8, 1, 1.3, 1.6, 2, 2.5, 4, FARTHEST)
# A change stays in a proposal only if undoing it raises the cost by the first number of standard
# deviations. Dropping a column that is unrelated to the groups can only add accuracy, and noise
# often seems to do that, so it must reach the second.
_LEAST_Z, _LEAST_Z_IF_UNRELATED = 0.5, 3.0


class Posterior:
    """Predicts each genome's changes against the `incumbent`. A failed trial says nothing.

    The incumbent is the baseline or, where a limit rules that out, the most accurate so far.
    """

    def __init__(
        self,
        genomes: Genomes,
        tried: Ints,
        trials: Sequence[Trial],
        space: Space,
        objective: Objective,
    ) -> None:
        self._genomes, self._space, self._objective = genomes, space, objective
        details = [trial.details for trial in trials if trial.details]
        vectors = objective.vectors(details) if details else np.zeros((len(trials), 2))
        if details:
            tried = tried[[trial.details is not None for trial in trials]]
            trials = [trial for trial in trials if trial.details]
        self._tried, is_baseline = different(tried), (tried == genomes.unchanged).all(axis=1)
        if is_baseline.any():
            least = vectors[is_baseline, 0].mean() - objective.tolerance - _LARGEST_LOSS
            vectors[:, 0] = np.fmax(vectors[:, 0], least)
        features, repeats = genomes.features(tried), np.array([t.budget.repeat for t in trials])
        self._models = [
            GaussianProcess(features, repeats, each, genomes.feature_shares()) for each in vectors.T
        ]
        most_accurate = tried[self._models[0].mean(features).argmax()]
        self.incumbent = genomes.unchanged if space.allows(space.baseline) else most_accurate
        self._levels = self._means(self.incumbent[None])[0]
        # The selection bias in all the rows is smaller than the noise of a sample of them.
        sampled = space.screening.rows if space.screening else None
        share = min(1, sampled / space.noise.n_rows) if sampled else 1
        self._noises = np.array([model.noise for model in self._models]) * np.sqrt(share)
        self.noise = float(np.linalg.norm(self._noises[1:])) / len(self._noises[1:])
        of_accuracy = _BIAS_IN_ACCURACY * self._noises[0] * objective.price / 0.75
        self._charge = (_BIAS_IN_DISPARITY * self.noise + of_accuracy) / np.sqrt(space.n_features)

    def cost(self, genomes: Ints, tolerances: float = 1.0, changes: Floats | None = None) -> Floats:
        """Return the cost of the genomes' expected changes, or of these `changes`."""
        changes = self._changes(genomes) if changes is None else changes
        return self._objective.cost(self._disparity(genomes, changes), -changes[:, 0], tolerances)

    def best(self) -> Ints:
        """Return the genome with the lowest expected cost, of those that were tried."""
        return self._tried[self.cost(self._tried).argmin()]

    def selector(self) -> Selector:
        """Return the selector of the genomes that were tried, for a search that stops early."""
        pool = different(np.vstack([self.incumbent, self._tried]))
        errors = self._cost_errors(pool, self.incumbent) + self.noise / 2
        errors[0] = 0
        between = np.hypot(errors[:, None], errors) * (1 - np.eye(len(pool)))
        candidates, vectors = self._genomes.candidates(pool), self._means(pool)
        gap_errors = 2 * self._noises[1:]
        return Selector(self._space, self._objective, candidates, vectors, between, gap_errors)

    def proposals(self, rng: Generator) -> tuple[Candidate, list[Proposal]]:
        """Return the incumbent, and the best genome at each level of loss, after pruning.

        The way back from the best within the tolerance is proposed too, one change at a time, in
        case the real model loses more accuracy than the rounds showed.
        """
        pool = different(np.vstack([self._tried, self._optimised(rng, 1.0, _FEWEST_CHILDREN)]))
        changes = self._changes(pool)
        disparity = self._disparity(pool, changes)
        best = different(
            pool[[self._objective.cheapest(disparity, -changes[:, 0], n) for n in _LEVELS]]
        )
        best = np.array([*map(self._without_idle_changes, best)])
        way_back = [each for each, _ in self._eliminations(best[self.cost(best).argmin()])]
        best = different(np.vstack([best, *way_back]))
        pairs = zip(self._genomes.candidates(best), self._changes(best).tolist(), strict=True)
        (incumbent,) = self._genomes.candidates(self.incumbent[None])
        return incumbent, [Proposal(*pair) for pair in pairs]

    def next_round(self, leader: Ints, size: int, rng: Generator) -> Ints:
        """Return the incumbent, the best so far, and new genomes by Thompson sampling.

        A fifth of the new ones are to give up more accuracy than the answer may, for the frontier.
        """
        ranked = []
        for tolerances in 1.0, rng.choice(_LEVELS[-4:]):
            pool = self._optimised(rng, tolerances, max(_FEWEST_CHILDREN, 6 * size))
            changes = self._changes(pool)
            drawn = changes + self._stds(pool, self.incumbent) * rng.standard_normal(changes.shape)
            ranked.append(pool[np.argsort(self.cost(pool, tolerances, drawn), kind="stable")])
        near, far = ranked
        return different(np.vstack([self.incumbent, leader, far[: size // 5], near]))[:size]

    def _optimised(self, rng: Generator, tolerances: float, n_children: int) -> Ints:
        """Return the cheapest genomes after a few generations of breeding, and their children."""
        pool = self._tried
        for _ in range(_N_GENERATIONS):
            parents = pool[np.argsort(self.cost(pool, tolerances), kind="stable")[:_N_PARENTS]]
            pool = different(np.vstack([parents, self._genomes.children(parents, n_children, rng)]))
        return pool

    def _without_idle_changes(self, genome: Ints) -> Ints:
        return next(each for each, is_significant in self._eliminations(genome) if is_significant)

    def _eliminations(self, genome: Ints) -> Iterator[tuple[Ints, bool]]:
        """Undo the least useful change, again and again, as in backward elimination.

        Yield each genome on the way, and whether every change that it has left is significant.
        """
        least, space = np.full(len(genome), _LEAST_Z), self._space
        unrelated = [gene for gene in space.baseline if not space.is_related(space.genes[gene])]
        least[unrelated] = _LEAST_Z_IF_UNRELATED
        while len(changed := np.flatnonzero(genome != self.incumbent)):
            variants = np.tile(genome, (len(changed), 1))
            variants[np.arange(len(changed)), changed] = self.incumbent[changed]
            margins = self._z_statistics(genome, variants) - least[changed]
            yield genome, bool(margins.min() >= 0)
            if np.isinf(margins.min()):
                return
            genome = variants[margins.argmin()]
        yield genome, True

    def _z_statistics(self, genome: Ints, variants: Ints) -> Floats:
        """Return each variant's rise in cost over its standard deviation, if it is allowed."""
        changes = self._changes(np.vstack([genome, variants]))
        disparity = self._objective.disparity(changes, self._levels, self._noises[1:] / 2)
        costs = disparity - self._objective.price * changes[:, 0]
        z = (costs[1:] - costs[0]) / np.maximum(self._cost_errors(variants, genome), 1e-12)
        subsets = map(self._space.subset, self._genomes.candidates(variants))
        return np.where([*map(self._space.allows, subsets)], z, np.inf)

    def _disparity(self, genomes: Ints, changes: Floats) -> Floats:
        count = self._genomes.changed_columns
        charges = self._charge * (count(genomes) - count(self.incumbent[None]))
        return self._objective.disparity(changes, self._levels, self._noises[1:] / 2) + charges

    def _changes(self, genomes: Ints) -> Floats:
        return self._means(genomes) - self._levels

    def _means(self, genomes: Ints) -> Floats:
        features = self._genomes.features(genomes)
        return np.column_stack([model.mean(features) for model in self._models])

    def _stds(self, genomes: Ints, origin: Ints) -> Floats:
        """Return the standard deviation of each objective's difference from that of `origin`."""
        features, (zero,) = self._genomes.features(genomes), self._genomes.features(origin[None])
        return np.column_stack([model.std(features, zero) for model in self._models])

    def _cost_errors(self, genomes: Ints, origin: Ints) -> Floats:
        stds = self._stds(genomes, origin)
        return np.array([self._objective.cost_error(each[1:], each[0]) for each in stds])
