"""The evidence from the held-out rows, about a search that has ended."""

from dataclasses import dataclass, replace
from functools import partial

from fairsift._config.settings import RunSettings, learner_of
from fairsift._data.holdout import Parts
from fairsift._data.problem import Problem
from fairsift._errors import Notice
from fairsift._evaluation.comparison import Comparisons, Predictions, compare_all
from fairsift._evaluation.effects import ColumnEffect, column_effects
from fairsift._evaluation.predicting import predict
from fairsift._evaluation.proxies import ProxyAudit, audit_proxies
from fairsift._evaluation.streams import Purpose, model_seeds, stream
from fairsift._evaluation.verdict import Verdict, judge
from fairsift._evaluation.workers import Workers
from fairsift._metrics.measures import Measures
from fairsift._search.result import SearchResult

SEEDS = 8
# After Ctrl-C, and for column effects, which take a fit for each column.
FEWEST_SEEDS = 2
MOST_EFFECTS = 30


@dataclass(frozen=True)
class Judged:
    comparisons: Comparisons
    verdict: Verdict
    notices: tuple[Notice, ...] = ()


def judge_holdout(
    parts: Parts, found: SearchResult, settings: RunSettings, workers: Workers, n_seeds: int = SEEDS
) -> Judged:
    models = found.best, tuple(range(len(found.names)))
    seeds = model_seeds(settings.seed, n_seeds)
    learner = learner_of(settings)
    predictions = predict(learner, parts.train, parts.test.features, models, seeds, workers)
    return judge_predictions(parts.test, predictions, settings, kept_everything=not found.dropped)


def judge_predictions(
    problem: Problem, predictions: Predictions, settings: RunSettings, kept_everything: bool
) -> Judged:
    measures = Measures(problem, scale_neighbours=settings.scale_neighbours, seed=settings.seed)
    rng = stream(settings.seed, Purpose.COMPARISON)
    compared = compare_all(problem, predictions, measures.neighbours, rng, settings.approval_rate)
    verdict = judge(compared, settings.search.preferences.accuracy_tolerance, kept_everything)
    notices = (
        replace(notice, message=f"On the held-out rows: {notice.message}")
        for notice in measures.notices
    )
    return Judged(compared, verdict, tuple(notices))


def proxies_of(
    parts: Parts, found: SearchResult, settings: RunSettings, workers: Workers
) -> tuple[ProxyAudit, ...]:
    rng = stream(settings.seed, Purpose.PROXIES)
    return audit_proxies(parts.train, parts.test, found.best, learner_of(settings), rng, workers)


def effects_of(
    parts: Parts, found: SearchResult, settings: RunSettings, workers: Workers
) -> tuple[ColumnEffect, ...]:
    """Of a wide table: columns that were warned of, then kept ones, then dropped ones."""
    warned = {notice.column for notice in parts.notices if notice.code in ("leak", "proxy")}
    kept = set(found.best)
    by_interest = sorted(
        range(len(found.names)), key=lambda c: (found.names[c] not in warned, c not in kept)
    )
    columns = sorted(by_interest[:MOST_EFFECTS])
    predicted = partial(
        predict,
        learner_of(settings),
        parts.train,
        parts.test.features,
        seeds=model_seeds(settings.seed, FEWEST_SEEDS),
        workers=workers,
    )
    rng = stream(settings.seed, Purpose.EFFECTS)
    return column_effects(parts.test, found.best, columns, predicted, settings.approval_rate, rng)
