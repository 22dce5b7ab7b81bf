"""What each column adds to accuracy and to the gaps, estimated from models that are already fitted.

The held-out rows are scored with and without the column's contribution. That takes no refit, so it
overstates what dropping the column would change wherever other columns could take its place.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from fairsift._arrays import Floats
from fairsift._checks.association import sample_rows
from fairsift._data.problem import Problem
from fairsift._data.seeds import Purpose
from fairsift._documents.explanation import RATIO_OF
from fairsift._documents.figures import Estimate
from fairsift._documents.selection import ColumnEffect
from fairsift._evaluation.holdout import Holdout
from fairsift._evaluation.judging import Validation
from fairsift._measures import GROUP_MEASURES
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import at_rate
from fairsift._models.fitted_model import FittedModel
from fairsift._models.learner import blaming_the_learner
from fairsift._stats.gaps import gap_change
from fairsift._stats.groups import GroupDraws, judged_rates
from fairsift._stats.overall import auc_figure, gmean_figure
from fairsift._stats.resampling import FEW_DRAWS, Resampler

# The page has room for this many columns, and their effects are measured on at most this many rows.
MOST_EFFECTS, MOST_ROWS = 30, 15_000


def column_effects(
    holdout: Holdout, validation: Validation, warned: Collection[str | None]
) -> dict[str, Any]:
    """Measure a kept column in the answer, and any other in the model of all columns.

    Of a wide table, the columns that were `warned` of come first, and then the kept ones.
    """
    models = validation.models
    assert models is not None
    test = holdout.test.take(np.sort(sample_rows(holdout.test.n_rows, MOST_ROWS)))
    selected, everything = models.selected.final, (models.all_features or models.baseline).final
    assert selected is not None
    kept, sets = set(selected.candidate.columns), {c: each for each in test.together for c in each}
    genes = list(dict.fromkeys(sets.get(name, (name,)) for name in test.features.names))
    ranked = sorted(genes, key=lambda gene: (gene[0] not in warned, gene[0] not in kept))
    shown = [gene for gene in genes if gene in ranked[:MOST_EFFECTS] and set(gene) != kept]
    rate = float(np.average(models.selected.decisions, weights=holdout.test.weights))
    resampler = Resampler(test, 1, holdout.rng(Purpose.EFFECTS), most_draws=FEW_DRAWS)
    learner, train, sample = holdout.trainer.learner, holdout.train.with_outcome(), None
    if learner.fewest_draws and train.n_rows > 2 * MOST_ROWS:
        # Opening so large a forest of ours takes far longer than growing a smaller one.
        sample = train.take(np.sort(sample_rows(train.n_rows, MOST_ROWS)))
    effects: dict[Sequence[str], ColumnEffect] = {}
    for model, is_kept in (selected, True), (everything, False):
        columns = model.candidate.columns if model else ()
        own = [gene for gene in shown if (gene[0] in kept) == is_kept and gene[0] in columns]
        if model and own:
            if sample is not None:
                model = learner.fit(model.candidate, sample, holdout.trainer.seed)
            for gene, scores in zip(own, _with_and_without(model, test, own), strict=True):
                figures = _figures(holdout, test, scores, rate, resampler)
                effects[gene] = ColumnEffect(" + ".join(gene), is_kept, *figures)
    return {
        "column_effects": tuple(effects[gene] for gene in shown if gene in effects),
        "effect_draws": sample and sample.n_rows,
        "estimates": (*validation.evidence.estimates, "column_effects"),
        "sampled_rows": validation.with_sample("column_effects", test.n_rows, holdout.test.n_rows),
    }


def _with_and_without(
    model: FittedModel, test: Problem, genes: Sequence[Sequence[str]]
) -> Iterator[Floats]:
    """Yield, for each set of columns, the scores with its contribution and without it."""
    with blaming_the_learner(model.candidate):
        found = model.column_parts(test.features, [name for gene in genes for name in gene])
    # Rounding keeps tied rows tied, although their parts were added up in different orders.
    for gene in genes:
        part = found.parts[:, np.isin(found.columns, gene)].sum(axis=1)
        yield np.array([[found.scores], [found.scores - part]]).round(10)


def _figures(
    holdout: Holdout, test: Problem, scores: Floats, rate: float, resampler: Resampler
) -> tuple[Estimate, dict[str, Estimate], Estimate | None, Estimate | None]:
    """Return the changes in G-mean, the gaps, the AUC and the ratio, at equal approval rates."""
    goal = holdout.goal
    decisions = np.array([[at_rate(each, rate, test.weights)] for (each,) in scores])
    gmean = gmean_figure(resampler.shares(decisions, Cells(test)))
    draws = [GroupDraws(test, each, decisions, resampler) for each in test.attributes]
    gaps = {measure: gap_change(judged_rates(draws, measure)) for measure in GROUP_MEASURES}
    auc = auc_figure(test, scores, resampler).change if goal.accuracy == "auc" else None
    ratio = RATIO_OF.get(goal.objective)
    return gmean.change, gaps, auc, gap_change(judged_rates(draws, ratio)) if ratio else None
