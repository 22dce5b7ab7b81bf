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
from fairsift._strategies.strategy import Subset
from fairsift._metrics.measures import gmean
from fairsift._models.learner import make_learner
from fairsift._models.settings import LearnerSettings


def _fit_and_predict(model: Any, train: Any, outcome: Any, test: Any) -> Any:
    return model.fit(train, outcome).predict(test)


def _peer_work(peer: str, fold: Any, subset: Subset, outcome: Any) -> Any:
    """The dense matrices are built outside the clock, which favours the peer."""
    train, test = (np.ascontiguousarray(m, np.float32) for m in fold.matrices(subset))
    return partial(_fit_and_predict, PEERS[peer](*train.shape), train, outcome.astype(int), test)


def time_subsets(
    engine: str, name: str, data_dir: Path, subsets: list[Subset], give_up_after: float
) -> dict[str, Any]:
    """To be run in a process of its own, so that the peak memory is this engine's."""
    warnings.simplefilter("ignore")
    train, test = inner_fold(name, data_dir)
    learner = make_learner(
        "forest" if engine == "fairsift" else "sklearn-forest", LearnerSettings()
    )
    fold = learner.prepare(train, test.features, 0)
    times, scores = [], []
    try:
        works = (
            partial(fold.decisions, subset)
            if engine == "fairsift"
            else _peer_work(engine, fold, subset, train.outcome)
            for subset in subsets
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
    fold: Any = make_learner("sklearn-forest", LearnerSettings()).prepare(train, test.features, 0)
    theirs = _peer_work(
        "scikit-learn", fold, tuple(range(len(test.features.columns))), train.outcome
    )
    _fit_and_predict(ForestClassifier(1), *theirs.args[1:])
    ours = partial(_fit_and_predict, ForestClassifier(random_state=0), *theirs.args[1:])
    return {"fairsift": timed(ours)[0], "scikit-learn": timed(theirs)[0]}
