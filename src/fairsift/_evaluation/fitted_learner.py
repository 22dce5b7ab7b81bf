"""How the refit of a learner that came fitted differs from that fitted model."""

from contextlib import suppress
from typing import Any

from fairsift._documents.selection import FittedLearner
from fairsift._evaluation.holdout import Holdout
from fairsift._evaluation.judging import Validation


def fitted_learner(holdout: Holdout, validation: Validation) -> dict[str, Any]:
    """Count the held-out rows that the two decide differently, at the refit's cut-off."""
    fitted, baseline = holdout.trainer.learner.fitted_source, validation.search.baseline
    if fitted is None:
        return {}
    from fairsift._models.introspection import stopped_at

    refit, changed = holdout.trainer.predict([baseline])[baseline], None
    assert refit.model is not None
    # It may have been fitted on other columns or labels, and then raises an error of its own.
    with suppress(Exception):
        own = refit.model.with_estimator(fitted).predict(holdout.test.features)
        changed = int((own.decisions != refit.decisions).sum())
    trees = next(iter(stopped_at(fitted).values()), None)
    return {"fitted_learner": FittedLearner(changed, trees)}
