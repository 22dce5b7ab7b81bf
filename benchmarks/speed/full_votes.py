"""One subset with every row's full vote, as the default search scores it.

All times are CPU time on one thread. It resumes from its results file.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.pages import DATA_DIR, RESULTS, WORK, fill_page, read_results, write_results
from benchmarks.speed.cases import LARGE_ROWS, LARGE_SETS, SETS, inner_fold
from benchmarks.speed.measuring import machine, timed
from benchmarks.speed.page import leads
from benchmarks.speed.peers import PEERS
from benchmarks.speed.subsets import N_TREES, candidate_of, dense_matrices
from fairsift._data.problem import Problem
from fairsift._metrics.measures import gmean
from fairsift._models.candidate import Candidate
from fairsift._models.forest_learner import ForestLearner

LEAF = 5
SHARES_OF_COLUMNS = (0.25, 0.5, 0.75, 1.0)
TRIAL_TREES = 3
# A peer whose trial on all columns takes this many times scikit-learn's is not run in full.
HOPELESS = 2

_cpu_timed = partial(timed, patience=0.1, clock=process_time)


def _candidates(problem: Problem) -> list[Candidate]:
    rng, width = np.random.default_rng(0), len(problem.features.names)
    sizes = (round(share * width) for share in SHARES_OF_COLUMNS)
    return [candidate_of(problem, tuple(sorted(rng.permutation(width)[:n]))) for n in sizes]


def _peer_votes(peer: str, leaf: int, trees: int, outcome: Any, known: Any, new: Any) -> Any:
    model = PEERS[peer](*known.shape, leaf, trees)
    model.fit(known, outcome.astype(int))
    return model.predict_proba(new)[:, 1]


def _hopeful_peers(leaf: int, outcome: Any, matrices: list[Any]) -> list[str]:
    trials = {}
    for peer in PEERS:
        try:
            _peer_votes(peer, leaf, 1, outcome, *matrices)
        except ImportError:
            continue
        trial = partial(_peer_votes, peer, leaf, TRIAL_TREES, outcome, *matrices)
        trials[peer] = _cpu_timed(trial)[0]
    return [peer for peer in trials if trials[peer] < HOPELESS * trials["scikit-learn"]]


def time_full_votes(name: str, leaf: int, data_dir: Path, rows: int, trees: int) -> dict[str, Any]:
    """The engines take turns on each subset, so that a busy spell slows them all."""
    train, test = inner_fold(name, data_dir, rows)
    candidates, learner = _candidates(train), ForestLearner(trees, leaf)
    set_up, fold = _cpu_timed(partial(learner.prepare, train, test.features, 0))
    fold.predict(candidates[0])
    peers = _hopeful_peers(leaf, train.outcome, dense_matrices(candidates[-1], train, test))
    times: dict[str, list[float]] = {}
    gmeans: dict[str, list[float]] = {}
    for candidate in candidates:
        inputs = leaf, trees, train.outcome, *dense_matrices(candidate, train, test)
        works = {"fairsift": lambda c=candidate: fold.predict(c).scores}
        for engine, work in (works | {p: partial(_peer_votes, p, *inputs) for p in peers}).items():
            seconds, votes = _cpu_timed(work)
            times.setdefault(engine, []).append(seconds)
            gmeans.setdefault(engine, []).append(gmean(test.outcome, votes > train.outcome.mean()))
    engines = {
        engine: {"seconds": np.mean(each), "each": each, "gmean": np.mean(gmeans[engine])}
        for engine, each in times.items()
    }
    return {"rows": train.n_rows, "set_up_seconds": set_up, "engines": engines}


def _summary(results: dict[str, Any]) -> str:
    found = (leads(results[f"votes/{name}/{LEAF}"]["engines"]) for name in LARGE_SETS | SETS)
    over_scikit_learn, over_peer = zip(*found, strict=True)
    return (
        f"Our lead is then {min(over_scikit_learn):.0f} to {max(over_scikit_learn):.0f} times "
        f"over scikit-learn, and {min(over_peer):.0f} to {max(over_peer):.0f} times over the "
        "fastest peer."
    )


def _jobs(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], Any]]]:
    sizes = options.data_dir, options.rows, options.trees
    for name in SETS | LARGE_SETS:
        yield f"votes/{name}/{LEAF}", partial(time_full_votes, name, LEAF, *sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--only", nargs="+", default=[""], help="parts, such as votes/adult")
    parser.add_argument("--rows", type=int, default=LARGE_ROWS, help="of each large table")
    parser.add_argument("--trees", type=int, default=N_TREES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    path = WORK / f"full_votes_{options.rows}_{options.trees}.json"
    results, jobs = {"machine": machine()} | read_results(path), dict(_jobs(options))
    for key, job in jobs.items():
        if key not in results and any(part in key for part in options.only):
            print(key, file=sys.stderr)
            with threadpool_limits(1):
                results[key] = job()
            write_results(path, results)
    if results.keys() >= jobs.keys():
        print(summary := _summary(results))
        if (options.rows, options.trees) == (LARGE_ROWS, N_TREES):
            write_results(RESULTS / "full_votes.json", results)
            fill_page("speed.md", {"full-votes": summary})


if __name__ == "__main__":
    main()
