"""Does the 95% interval of a change cover the truth?

    python -m benchmarks.intervals [--samples 200]

docs/reliability.md has the method.
"""

import argparse
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from benchmarks.pages import RESULTS, fill_page, write_results
from fairsift._config.settings import settings_from
from fairsift._data.problem import Attribute, Problem
from fairsift._data.roles import build_problem
from fairsift._data.synthetic import LENDING_ROLES, PROXY, lending_table
from fairsift._documents.figures import Estimate
from fairsift._metrics.measures import Measures, auc
from fairsift._metrics.neighbours import find_neighbours
from fairsift._metrics.rates import GroupRates
from fairsift._models.candidate import Candidate
from fairsift._models.named import make_learner
from fairsift._models.trainer import Trainer
from fairsift._stats.comparison import Predictions, compare
from fairsift._stats.overall import auc_figure
from fairsift._stats.resampling import Resampler
from tests.support.searches import NOISE, Record

# As many as a table of 20,000 rows holds out. Neighbours cost more, so consistency takes fewer.
SAMPLE_ROWS, CONSISTENCY_ROWS = 6_000, 1_000


class Population:
    """Forests trained once, whose true scores are known from very many new rows."""

    def __init__(self, n_train: int = 3_000, n_rows: int = 100_000) -> None:
        problem = build_problem(lending_table(n_train + n_rows, 0), LENDING_ROLES).problem
        train = problem.take(np.arange(n_train))
        self.rows = problem.take(np.arange(n_train, problem.n_rows))
        names = problem.features.names
        candidates = [
            Candidate(tuple(name for name in names if name != dropped))
            for dropped in (PROXY, NOISE, None)
        ]
        settings = settings_from()
        with ThreadPoolExecutor(1) as thread:
            trainer = Trainer(train, make_learner(settings.model), 0, 3, thread)
            found = trainer.predict(candidates, self.rows.features)
        self._probabilities, self._decisions = (
            np.array([[found[each][part]] for each in candidates], np.float64) for part in (0, 1)
        )

    def scenarios(self) -> Iterator[tuple[str, Problem, list[int]]]:
        """Each with its rows, and the positions of its two models."""
        rng, real = np.random.default_rng(0), self.rows.attributes[0]
        halves = Attribute("halves", ("a", "b"), rng.integers(2, size=self.rows.n_rows))
        quarters = Attribute("quarters", tuple("abcd"), 2 * real.codes + halves.codes)
        yield "gap closes", self.rows, [0, 2]
        yield "gap stays", self.rows, [1, 2]
        yield "four groups", replace(self.rows, attributes=(quarters,)), [0, 2]
        yield "no gap in either model", replace(self.rows, attributes=(halves,)), [0, 2]

    def coverage(self, problem: Problem, models: list[int], n_samples: int, n_rows: int) -> Record:
        """For each quantity, the share of samples whose interval holds the true change."""
        rng = np.random.default_rng(1)
        everything = Predictions(self._probabilities[models], self._decisions[models])
        samples = [_sampled_changes(problem, everything, n_rows, rng) for _ in range(n_samples)]
        truth = _true_changes(problem, everything)
        # Neighbours are found within each sample, so the truth is the mean over samples.
        truth["consistency"] = float(np.mean([each["consistency"].value for each in samples]))
        return {
            name: float(np.mean([each[name].low <= true <= each[name].high for each in samples]))
            for name, true in truth.items()
        }


def _sampled_changes(
    problem: Problem, everything: Predictions, n_rows: int, rng: np.random.Generator
) -> dict[str, Estimate]:
    rows = rng.integers(problem.n_rows, size=n_rows)
    drawn = Predictions(*(whole[..., rows] for whole in everything))
    sample = problem.take(rows)
    resampler = Resampler(sample, 1, rng)
    few = sample.features.take(np.arange(min(n_rows, CONSISTENCY_ROWS)))
    found = compare(sample, drawn, find_neighbours(few), resampler)
    return {
        **{name: score.change for name, score in found.scores.items()},
        "auc": auc_figure(sample, drawn.scores, resampler).change,
        "one group's approval rate": found.tables[0].groups[0].selection_rate.change,
    }


def _true_changes(problem: Problem, everything: Predictions) -> dict[str, float]:
    measures = Measures(problem, neighbours=find_neighbours(problem.features.take(np.arange(9))))
    selected, all_features = (
        measures.scores(shares)._asdict()
        | {
            "auc": np.mean([auc(problem.outcome, each) for each in probabilities]),
            "one group's approval rate": GroupRates(problem, problem.attributes[0]).of(shares)[
                "discrimination_score"
            ][0],
        }
        for shares, probabilities in zip(
            everything.decisions.mean(axis=1), everything.scores, strict=True
        )
    )
    return {name: float(selected[name] - all_features[name]) for name in selected}


def coverage(n_samples: int) -> Record:
    population = Population()
    return {
        name: population.coverage(problem, models, n_samples, n_rows=SAMPLE_ROWS)
        for name, problem, models in population.scenarios()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    n_samples = parser.parse_args().samples
    covered = coverage(n_samples)
    write_results(RESULTS / "intervals.json", {"samples": n_samples, "coverage": covered})
    shares = [share for each in covered.values() for share in each.values()]
    summary = (
        f"Over {len(shares)} combinations of a case and a figure, with {n_samples} samples each, "
        f"it did so {np.mean(shares):.1%} of the time, and {min(shares):.1%} in the worst."
    )
    fill_page("reliability.md", {"coverage": summary})
    print(json.dumps(covered, indent=1), summary, sep="\n")


if __name__ == "__main__":
    main()
