"""The selection and all features, trained on the training rows and scored on the others."""

from fairsift._arrays import Subset
from fairsift._errors import Notice
from fairsift._metrics.measures import Measures
from fairsift._problem.seeds import Stream, child_seed
from fairsift._run.parts import Parts
from fairsift._run.result import Comparison
from fairsift._run.settings import RunSettings, learner_of
from fairsift._scoring.scorer import decide


def score_holdout(
    parts: Parts, subset: Subset, settings: RunSettings
) -> tuple[Comparison, tuple[Notice, ...]]:
    train, test = parts.train, parts.test
    seed = child_seed(settings.seed, Stream.FINAL_LEARNER)
    fold = learner_of(settings).prepare(train, test.features, seed)
    measures = Measures(test, scale_neighbours=settings.scale_neighbours, seed=settings.seed)
    selected, all_features = (
        measures.scores(decide(fold, columns, train, settings.approval_rate, test.weights))
        for columns in (subset, tuple(range(len(train.features.columns))))
    )
    notices = (Notice(n.code, n.column, f"On the held-out rows: {n.message}") for n in measures.notices)
    return Comparison(selected, all_features), tuple(notices)
