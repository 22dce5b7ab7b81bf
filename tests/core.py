"""The private constructors that tests need, each called in one place."""

from tests.support.internals import (
    FAIRNESS_MEASURES,
    Candidate,
    Controls,
    Details,
    Search,
    Space,
    Trial,
    make_learner,
    settings_from,
)


def paper_settings(**given):
    return settings_from(**{"strategy": "lgaffs"} | given)


def learner_of(choice, **given):
    return make_learner(paper_settings(learner=choice, **given).model)


def candidate(*columns):
    return Candidate(columns)


def space_of(width, required=(), max_features=None, **more):
    names = tuple(f"x{place}" for place in range(width))
    genes = tuple((name,) for name in names)
    return Space(names, genes, tuple(range(width)), required, max_features, **more)


def search(problem, settings, controls=None, learner=None, seed=0):
    return Search(problem, settings, seed, learner).run(controls or Controls())


def made_up_trial(candidate, budget, scores):
    """Two candidates decide differently on about a twentieth of the rows for each column."""
    distances = {key: 1 - getattr(scores, key) for key in FAIRNESS_MEASURES}
    sketch = [0.2 * (f"x{place}" in candidate.columns) for place in range(300)]
    details = Details({"gmean": scores.gmean, "approval_rate": 0.5}, [distances], sketch)
    return Trial(candidate, budget, scores, details=details)
