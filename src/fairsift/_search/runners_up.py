"""The candidates that may take the place of an answer that cannot be delivered."""

import numpy as np

from fairsift._config.settings import Settings
from fairsift._models.candidate import Candidate
from fairsift._search.objective import Objective
from fairsift._search.result import SearchResult
from fairsift._search.strategy import MOST_ALTERNATIVES, Space

# A runner-up must have this share of the answer's gain, which was more than chance.
_SHARE_OF_GAIN = 0.5


def runners_up(found: SearchResult, settings: Settings, space: Space) -> tuple[Candidate, ...]:
    """Those scored as fully as the answer, within the tolerance, and at last the baseline.

    The paper's strategies have none, since their answers are exact.
    """
    if not settings.search.entry.has_details or found.best == found.baseline or found.stopped:
        return ()
    last = (found.baseline,) * space.allows(space.baseline)
    budgets = {trial.budget for trial in found.trials_of(found.best)}
    trials = {t.candidate: t for t in found.trials if t.budget in budgets and t.details}
    if not {found.best, found.baseline} <= trials.keys():
        return last
    objective = Objective.of(settings, trials[found.baseline].details, space.has_focus)
    candidates = list(trials)
    outcomes = objective.outcomes([(each.scores, each.details) for each in trials.values()])
    levels = outcomes[candidates.index(found.baseline)]
    changes = outcomes - levels
    gain, loss = -objective.disparity(changes, levels, np.zeros(1)), -changes[:, 0]
    least = max(0, _SHARE_OF_GAIN * gain[candidates.index(found.best)])
    others = [
        candidates[place]
        for place in objective.cost(-gain, loss).argsort()
        if gain[place] > least and loss[place] <= objective.tolerance
        if candidates[place] != found.best and space.allows(space.subset(candidates[place]))
    ]
    return (*others[:MOST_ALTERNATIVES], *last)
