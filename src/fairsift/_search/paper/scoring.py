"""The paper's five scores of some subsets of columns."""

from collections.abc import Iterable

from fairsift._measures import Scores
from fairsift._models.space import Space, Subset
from fairsift._search.strategy import Evaluate


def scores_of(space: Space, evaluate: Evaluate, subsets: Iterable[Subset]) -> list[Scores]:
    """Score each subset in full, on the first set of folds."""
    return [trial.scores for trial in evaluate([*map(space.candidate, subsets)])]
