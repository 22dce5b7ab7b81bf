"""The stage of the evidence on which the verdict rests."""

from dataclasses import dataclass, field, replace
from typing import Any

from fairsift._data.problem import Problem
from fairsift._documents.figures import Comparisons, Verdict
from fairsift._documents.selection import Evidence, FrontierEntry, ModelScores, Refit
from fairsift._errors import Notice
from fairsift._measures import Scores
from fairsift._models.candidate import Candidate
from fairsift._models.learner import FinalModel
from fairsift._search.result import SearchResult
from fairsift._stats.calibration import calibration_notices
from fairsift._validation.holdout import FEWEST_SEEDS, MOST_SAMPLED_ROWS, Contenders, Holdout
from fairsift._validation.proxies import kept_proxies
from fairsift._validation.trials import frontier
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.verdict import UNJUDGED, judge


@dataclass(eq=False)
class Validation:
    """`search` has the notices of the held-out rows too, and says if the evidence was stopped."""

    search: SearchResult
    evidence: Evidence
    searched_baseline: Scores
    verdict: Verdict = UNJUDGED
    models: Contenders | None = None
    frontier: list[FinalModel] = field(default_factory=list)
    is_steady: bool = False

    def add(self, **parts: Any) -> None:
        self.evidence = replace(self.evidence, **parts)

    def note(self, *notices: Notice) -> None:
        self.search = replace(self.search, notices=(*self.search.notices, *notices))


def judged(
    holdout: Holdout, validation: Validation, at_random: bool, levers: tuple[str, ...]
) -> Validation:
    """Every model, seed and cut-off is fixed before a held-out outcome is read."""
    found = validation.search
    in_haste, has_incumbent = found.stopped == "interrupt", holdout.train.incumbent is not None
    others = () if in_haste else frontier(found)
    models, fitted = holdout.contenders(found, others)
    unchanged, measures = found.best == found.baseline and not has_incumbent, holdout.measures()
    reseeded = earlier = refit = None
    if not (in_haste or unchanged):
        reseeded = holdout.reseeded(models)
        earlier = holdout.baseline_elsewhere(models.baseline) if at_random else None
        validation.is_steady = reseeded is None
    elif not in_haste and holdout.train.n_rows <= MOST_SAMPLED_ROWS:
        validation.is_steady = holdout.reseeded(models, FEWEST_SEEDS) is None
    compared = holdout.compare(models, measures, reseeded, earlier)
    if has_incumbent and (plain := fitted[found.baseline]).final:
        refit = holdout.compare(models._replace(selected=plain), measures)
        validation.add(refit=Refit(plain.final.record(found.seed), refit))
    circumstances = _circumstances(holdout.train, found.best, levers, refit)
    validation.verdict = judge(compared, holdout.goal, circumstances, unchanged=unchanged)
    validation.models = models
    validation.add(holdout=compared)
    validation.note(*holdout.notices(models), *calibration_notices(compared.calibration))
    validation.note(*holdout.trainer.learner.notices_about(found.best))

    rivals = [compared.delivered.scores_of(name)._asdict() for name in ("baseline", "all_features")]
    entries, offered = [], [fitted[each] for each in others if each in fitted]
    for each, figures in zip(offered, holdout.summaries(offered, models.baseline), strict=True):
        assert each.final is not None
        validation.frontier = [*validation.frontier, each.final]
        scores = ModelScores(measures.scores(each.decisions)._asdict(), *rivals)
        entries.append(FrontierEntry(each.final.record(found.seed), scores, figures))
    validation.add(frontier=tuple(entries))
    return validation


def _circumstances(
    train: Problem, best: Candidate, levers: tuple[str, ...], refit: Comparisons | None
) -> Circumstances:
    sensitive = {attribute.column for attribute in train.attributes}
    weighted = [
        cell.attribute for cell in best.weights if {cell.unfavourable, cell.favourable} != {1}
    ]
    return Circumstances(
        rows="held-out rows",
        levers=levers,
        sensitive=tuple(name for name in best.columns if name in sensitive),
        proxies=kept_proxies(train, best.columns),
        weighted=tuple(dict.fromkeys(weighted)),
        refit=refit,
    )
