"""A fitted model as a learner. It is never fitted again, and gives the same model for any rows."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import sklearn

from fairsift._arrays import Floats
from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._errors import InputError, Notice, quoted
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import auc
from fairsift._models import classifier, introspection
from fairsift._models.adapters import adapter_of
from fairsift._models.column_codings import coding_of, listed_category
from fairsift._models.encoder import Encoder
from fairsift._models.estimator_learner import recipe_of, usual_cutoff
from fairsift._models.fitted_model import FittedModel
from fairsift._models.input_forms import Coding, Form
from fairsift._models.learner import Learner, cutoff_value, labels_of_amounts
from fairsift._models.levers import Training
from fairsift._models.personal import known_levels
from fairsift._models.pipelines import final_step
from fairsift._models.probe_fits import has_own_rule, trial_rows
from fairsift._models.scorecards import is_scorecard
from fairsift._scoring import is_label

# The rows settle which outcome a model predicts if its AUC is this many standard errors from 1/2.
_SETTLING_Z = 3.0


@dataclass(frozen=True, eq=False)
class FrozenLearner(Learner):
    """`inputs` maps each of the model's columns, in its order, to its own name for that column.

    `categories` has the levels of those columns for which the model keeps a list of its own. With
    `lower_is_better`, the user has said that its second class is the unfavourable one. `suited_to`
    settles the fields from `coder` on, by scoring some rows.
    """

    estimator: Any
    inputs: Mapping[str, str | None]
    categories: Mapping[str, Sequence[Any]]
    cutoff: str | float
    lower_is_better: bool = False
    config: Mapping[str, Any] = field(default_factory=dict)
    coder: Coding = field(default_factory=Coding)
    labels: tuple[Any, Any] = (0, 1)
    score_kind: str = "probability"
    rule: DecisionRule = field(default_factory=DecisionRule)
    scores_digest: str = ""
    notices: tuple[Notice, ...] = ()
    can_drop: bool = True
    delivers: bool = False
    is_frozen = True

    @property
    def coding(self) -> str:  # type: ignore[override]
        return self.coder.name

    @property
    def identity(self) -> str:
        name = type(self.estimator).__name__
        return f"fitted {name} {self.scores_digest[:12]}: cut-off {self.rule.cutoff}"

    def for_delivery(self) -> Self:
        return replace(self, delivers=True)

    def train(self, training: Training, seed: int) -> FittedModel:
        train, learnt = training.rows, []
        for name, own_name in self.inputs.items():
            column = train.features.column(name)
            if name in self.categories:
                each = listed_category(column, self.categories[name])
            else:
                known = known_levels(column, train.clusters) if self.delivers else None
                each = coding_of(self.coder, column, known, is_added=False, is_code=False)
            learnt.append(each._replace(spec=replace(each.spec, inputs=(own_name or name,))))
        return FittedModel(
            lambda: self.estimator,
            Encoder(self.coder, learnt),
            train,
            partial(recipe_of, None),
            self.labels,
            self.score_kind,
            self.rule,
            self.config,
        )

    def suited_to(self, problem: Problem, seed: int, levers: Collection[str] = ()) -> Self:
        """Find how the model takes its columns, which outcome it predicts, and its cut-off."""
        rows, errors = problem.take(trial_rows(problem)), []
        classes = labels_of_amounts(problem) if problem.amounts else self._classes()
        learner = replace(self, labels=classes, config=sklearn.get_config())
        for coder in self._codings(problem):
            try:
                with warnings.catch_warnings(action="ignore"):
                    learner, scores = replace(learner, coder=coder)._probed(rows)
                break
            except Exception as error:  # The user's model may raise anything.
                errors.append(error)
        else:
            cause = " ".join(str(errors[0]).split())[:400].rstrip(".")
            raise InputError(
                f"The model cannot score these rows: {type(errors[0]).__name__}: {cause}. Give "
                f"the columns {quoted([*self.inputs], 30)} as they were when it was fitted."
            ) from errors[0]
        if problem.amounts:
            learner = replace(learner, rule=DecisionRule())
        else:
            learner = learner._with_labels(rows, scores)._with_rule(problem, rows)
        model = learner.train(Training(rows), seed)
        can_drop = model.check_levers(levers, rows.features)
        return replace(learner, scores_digest=digest([scores.round(6)]), can_drop=can_drop)

    def _classes(self) -> tuple[Any, Any]:
        final = final_step(self.estimator)
        labelled = final.estimator_ if is_scorecard(final) else self.estimator
        classes = tuple(np.asarray(labelled.classes_).tolist())
        if len(classes) != 2:
            raise InputError(f"The model has {len(classes)} classes, and must have two.")
        return classes

    def _codings(self, problem: Problem) -> Iterator[Coding]:
        """Yield the ways to pass the columns on that leave every value as it is."""
        columns = problem.features.select(self.inputs).columns
        if None in self.inputs.values() and not any(each.is_categorical for each in columns):
            yield Coding("array", allows_nan=True)
        adapters = introspection.adapters_in(self.estimator)
        takes_new = all(each.takes_new_categories for each in adapters)
        own = adapter_of(self.estimator).native_form(self.estimator, 0)
        forms: list[Form] = [own] if own else ["values", "categories", "complete categories"]
        frames = [False, True] if all(each.takes_polars_text for each in adapters) else [False]
        for as_polars in frames:
            for form in forms:
                for as_given in True, False:
                    yield Coding(
                        form,
                        as_polars=as_polars,
                        as_given=as_given,
                        allows_new_categories=takes_new,
                    )

    def _probed(self, rows: Problem) -> tuple[Self, Floats]:
        """Return the learner with its kind of score, and the rows' scores for the second class."""
        model = self.train(Training(rows), 0)
        kind = classifier.score_kind_of(self.estimator, model.encoder(rows.features), self.config)
        learner = replace(self, score_kind=kind, rule=DecisionRule(usual_cutoff(kind)))
        return learner, learner.train(Training(rows), 0).predict(rows.features).scores

    def _with_labels(self, rows: Problem, scores: Floats) -> Self:
        """Settle which class is favourable: by the rows, the user's word, or else the labels."""
        first, second = self.labels
        ranking = auc(rows.outcome, scores, rows.weights)
        error = np.sqrt((1 / np.bincount(rows.outcome, minlength=2).clip(1)).sum() / 12)
        by_rows = bool(ranking > 0.5) if abs(ranking - 0.5) > _SETTLING_Z * error else None
        by_labels = None
        if all(is_label(self.labels, each).any() for each in rows.labels):
            by_labels = bool(is_label([second], rows.labels[1])[0])
        if self.lower_is_better and by_rows:
            raise InputError(
                "--lower-is-better says that the model predicts the unfavourable outcome, but its "
                f"scores rise with the favourable one, with an AUC of {ranking:.2f}. Leave it out."
            )
        claims = by_rows, False if self.lower_is_better else None, by_labels
        rises = next((each for each in claims if each is not None), None)
        if rises is None:
            raise InputError(
                "The model does not say which outcome it predicts, and these rows cannot tell: its "
                f"AUC for the favourable one is {ranking:.2f}. Check --target and the columns. If "
                "it predicts the unfavourable outcome, add --lower-is-better. Otherwise give it "
                "as a classifier that was fitted on the target's own labels."
            )
        labels, notices = (first, second) if rises else (second, first), self.notices
        if rises != by_labels:
            message = (
                f"The model's class {labels[1]!r} is taken to be the favourable outcome. Its "
                f"probability has an AUC of {ranking if rises else 1 - ranking:.2f} for that."
            )
            notices += (Notice("labels_coded", None, message),)
        return replace(self, labels=labels, notices=notices)

    def _with_rule(self, problem: Problem, rows: Problem) -> Self:
        """Fix the cut-off: the user's, or else the rule of the model's own `predict`."""
        if self.cutoff == "half":
            model = self.train(Training(rows), 0)
            has_threshold = introspection.later_thresholds(self.estimator)
            if has_threshold or has_own_rule(model, rows.features):
                return replace(self, rule=DecisionRule())
            return self
        if self.score_kind != "probability":
            raise InputError(
                f"--cutoff {self.cutoff} is a probability, and this model gives only "
                f"{self.score_kind}s. Leave it out, or give --approval-rate."
            )
        return replace(self, rule=DecisionRule(cutoff_value(self.cutoff, problem)))
