"""One subset on one fold and one thread, and `ForestClassifier` on all columns."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.speed.cases import inner_fold, parts
from benchmarks.speed.measuring import peak_mebibytes, timed
from benchmarks.speed.peers import PEERS
from fairsift._data.problem import Problem
from fairsift._metrics.measures import gmean
from fairsift._models.candidate import Candidate
from fairsift._models.forest_learner import ForestLearner
from fairsift._search.strategy import Subset

N_TREES = 100


def candidate_of(problem: Problem, subset: Subset) -> Candidate:
    return Candidate(tuple(problem.features.names[column] for column in subset))


def dense_matrices(candidate: Candidate, train: Problem, test: Problem) -> list[Any]:
    """The training and test rows as the peers take them."""
    # Imported late, to keep scikit-learn out of our own peak memory.
    from sklearn.naive_bayes import GaussianNB

    from fairsift._models.estimator_learner import EstimatorLearner

    coded = EstimatorLearner(GaussianNB()).fit(candidate, train, 0)
    return [
        np.ascontiguousarray(coded.encoder(part.features), np.float32) for part in (train, test)
    ]


def _fit_and_predict(model: Any, train: Any, outcome: Any, test: Any) -> Any:
    return model.fit(train, outcome).predict(test)


def _peer_work(peer: str, candidate: Candidate, train: Problem, test: Problem) -> Any:
    """The dense matrices are built outside the clock, which favours the peer."""
    known, new = dense_matrices(candidate, train, test)
    model = PEERS[peer](*known.shape, 1, N_TREES)
    return partial(_fit_and_predict, model, known, train.outcome.astype(int), new)


def time_subsets(
    engine: str, name: str, data_dir: Path, subsets: list[Subset], give_up_after: float
) -> dict[str, Any]:
    """To be run in a process of its own, so that the peak memory is this engine's."""
    warnings.simplefilter("ignore")
    train, test = inner_fold(name, data_dir)
    fold = ForestLearner().prepare(train, test.features, 0) if engine == "fairsift" else None
    times, scores = [], []
    try:
        works = (
            partial(fold.decisions, candidate)
            if fold
            else _peer_work(engine, candidate, train, test)
            for candidate in (candidate_of(train, subset) for subset in subsets)
        )
        with threadpool_limits(1):
            for work in works:
                if not times and timed(work, 1e-9)[0] > give_up_after:  # This run is the warm-up.
                    return {"left_out": "slower than scikit-learn"}
                seconds, decisions = timed(work)
                times.append(seconds)
                scores.append(gmean(test.outcome, np.asarray(decisions) > 0))
                if sum(times) > give_up_after:
                    return {"left_out": "slower than scikit-learn"}
    except ImportError:
        return {"left_out": "not installed"}
    return {
        "seconds": float(np.mean(times)),
        "each": times,
        "gmean": float(np.mean(scores)),
        "peak_mib": peak_mebibytes(),
    }


def time_classifier(name: str, data_dir: Path) -> dict[str, float]:
    from fairsift import ForestClassifier

    train, test = parts(name, data_dir)
    theirs = _peer_work("scikit-learn", Candidate(train.features.names), train, test)
    _fit_and_predict(ForestClassifier(1), *theirs.args[1:])
    ours = partial(_fit_and_predict, ForestClassifier(random_state=0), *theirs.args[1:])
    return {"fairsift": timed(ours)[0], "scikit-learn": timed(theirs)[0]}
