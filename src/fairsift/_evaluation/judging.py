"""The stage of the evidence on which the verdict rests."""

from dataclasses import dataclass, field, replace
from typing import Any

from fairsift._data.seeds import Purpose
from fairsift._documents.figures import Verdict
from fairsift._documents.selection import Evidence, FrontierEntry, ModelScores, Refit
from fairsift._errors import Notice
from fairsift._evaluation.circumstances import circumstances_of
from fairsift._evaluation.holdout import HeldOutModels, Holdout
from fairsift._evaluation.trials import frontier
from fairsift._measures import Scores
from fairsift._models.fitted_model import FittedModel
from fairsift._search.result import SearchResult
from fairsift._stats.calibration import calibration_notices
from fairsift._verdict.judge import UNJUDGED, compare_models, judge


@dataclass(eq=False)
class Validation:
    """The evidence so far. `search` gains its notices, and says whether it was stopped."""

    search: SearchResult
    evidence: Evidence
    searched_baseline: Scores
    verdict: Verdict = UNJUDGED
    models: HeldOutModels | None = None
    frontier: list[FittedModel] = field(default_factory=list)

    def add(self, **parts: Any) -> None:
        self.evidence = replace(self.evidence, **parts)

    def with_sample(self, part: str, n_used: int, n_rows: int) -> dict[str, int]:
        """Return the evidence's `sampled_rows`, with this part if it used only some of the rows."""
        return self.evidence.sampled_rows | ({part: n_used} if n_used < n_rows else {})

    def note(self, *notices: Notice) -> None:
        once = dict.fromkeys((*self.search.notices, *notices))
        self.search = replace(self.search, notices=tuple(once))


def judged(
    holdout: Holdout, validation: Validation, at_random: bool, levers: tuple[str, ...]
) -> Validation:
    """Give the verdict. The models, cut-offs and tested gap are fixed on the training rows."""
    found = validation.search
    in_haste, has_incumbent = found.stopped == "interrupt", holdout.train.incumbent is not None
    others = () if in_haste else frontier(found)
    found, models, fitted = holdout.held_out_models(found, others)
    validation.search, others = found, tuple(each for each in others if each != found.best)
    unchanged, measures = found.best == found.baseline and not has_incumbent, holdout.measures()
    test, goal, gap, earlier, refit = holdout.test, holdout.goal, None, None, None
    if not (in_haste or unchanged):
        gap = holdout.fixed_gap(found)
        earlier = holdout.out_of_fold(models.baseline) if at_random else None
    if has_incumbent and (plain := fitted[found.baseline]).final:
        refit = compare_models(
            test,
            models._replace(selected=plain).scored,
            goal,
            measures.neighbours,
            holdout.rng(Purpose.COMPARISON),
        )
        validation.add(refit=Refit(plain.final.record(found.seed), refit))
    assert models.selected.final is not None
    record = models.selected.final.record(found.seed)
    circumstances = circumstances_of(holdout.train, found, record, levers, refit)
    rng = holdout.rng(Purpose.COMPARISON)
    compared, validation.verdict = judge(
        test, models.scored, goal, measures.neighbours, rng, circumstances, gap=gap, earlier=earlier
    )
    validation.models = models
    detectable = tuple(each.measurable_in(compared) for each in validation.evidence.detectable)
    validation.add(holdout=compared, detectable=detectable)
    validation.note(*holdout.notices(models), *calibration_notices(compared.calibration))
    validation.note(*holdout.trainer.learner.notices_about(found.best))

    rivals = [compared.delivered.scores_of(name)._asdict() for name in ("baseline", "all_features")]
    entries, offered = [], [fitted[each] for each in others if each in fitted]
    for each, figures in zip(offered, holdout.summaries(offered, models.baseline), strict=True):
        assert each.final is not None
        validation.frontier = [*validation.frontier, each.final]
        scores = ModelScores(measures.scores(each.decisions).where_defined(rivals[0]), *rivals)
        entries.append(FrontierEntry(each.final.record(found.seed), scores, figures))
    validation.add(frontier=tuple(entries))
    return validation
