"""The user's own classifier as a learner."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any, Self

import joblib
import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from fairsift._arrays import Floats
from fairsift._config.settings import LEARNER_NAMES, Settings
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Table
from fairsift._documents.selection import Recipe
from fairsift._errors import InputError, Notice, quoted
from fairsift._models import estimators
from fairsift._models.candidate import Candidate
from fairsift._models.coding import Coding, Encoder, Form
from fairsift._models.column_settings import Follower, Inputs, drop_signs, tolerate_new_categories
from fairsift._models.learner import Learner, Prediction, UnusableLearner, cutoff_value
from fairsift._models.named import check_classifier, estimator_or_factory, set_params

TRIAL_ROWS = 3_000
# Where `predict` and a cut-off of one half differ on more rows, the model has a rule of its own.
_OWN_RULE_SHARE = 0.03
_REFUSED_IN_NAMES = {"lightgbm": '[]{}":,', "xgboost": "[]<"}
_ENCODERS = ("ColumnTransformer", "Encoder", "Vectorizer", "FunctionTransformer")


@dataclass(frozen=True, eq=False)
class EstimatorLearner(Learner):
    """`source` is an estimator or a factory. `suited_to` settles the fields after `code`.

    Without `own_labels` the estimator sees 1 for the favourable outcome and 0 for the other.
    """

    source: Any
    cutoff: str = "half"
    asked_coding: str = "auto"
    params: Mapping[str, Any] = field(default_factory=dict)
    is_ours: bool = False
    code: str = ""
    coder: Coding = field(default_factory=Coding)
    own_labels: bool = False
    routes_weights: bool = False
    has_own_rule: bool = False
    overrules_seeds: bool = False
    keeps_signs: bool = True
    follower: Follower | None = None
    order: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()

    @property
    def coding(self) -> str:  # type: ignore[override]
        return self.coder.name

    @property
    def identity(self) -> str:
        estimator = self._new(self.order)
        library = estimators.library_of(estimators.final_step(estimator))
        text = (
            f"{type(estimator).__name__} {joblib.hash(estimator)[:12]} "
            f"on scikit-learn {sklearn.__version__}: cut-off {self.cutoff}, {self.coding} coding"
        )
        if library:
            text += f", {library} {__import__(library).__version__}"
        if factory := getattr(self.source, "__code__", None):
            text += f", factory {joblib.hash(factory.co_code)[:8]}"
        return text + f", code {self.code[:8]}" * bool(self.code) + ", own labels" * self.own_labels

    def suited_to(self, problem: Problem, seed: int, *, weighted: bool = False) -> Self:
        """By one trial fit in each way, the most faithful first, until one works."""
        order = problem.current or problem.features.names
        estimator, baseline = self._new(order), problem.baseline_columns
        trial = problem.take(_trial_rows(problem))
        if weighted and trial.weights is None:
            trial = replace(trial, weights=np.ones(trial.n_rows))
        errors: list[Exception] = []
        for way in self._ways(estimator, problem, trial.weights is not None):
            learner = replace(self, order=order, follower=Follower(problem.features.names), **way)
            try:
                with warnings.catch_warnings(action="ignore"):
                    learner._adapted(Candidate(baseline), problem, seed)
                    model = learner.fit(Candidate(baseline), trial, seed)
                    has_own_rule = model.has_own_rule(trial.features)
            except InputError as error:
                errors.insert(0, error)
            except Exception as error:
                errors.append(error)
            else:
                learner = replace(learner, has_own_rule=has_own_rule)
                return replace(learner, notices=tuple(learner._notices(problem, errors)))
        if isinstance(errors[0], InputError):
            raise errors[0]
        raise UnusableLearner(
            f"The learner failed in a trial fit on the columns {quoted(order, 30)}: "
            f"{type(errors[0]).__name__}: {str(errors[0]).strip().rstrip('.')}. Check its "
            "settings, and that it can be fitted on those columns by hand. --coding chooses how it "
            "is given categories, and a function from a list of columns to a model can adapt it."
        ) from errors[0]

    def check(self, settings: Mapping[str, Any]) -> None:
        self._new(self.order, list(settings.items()))

    def unconstrained(self) -> Self:
        return replace(self, keeps_signs=False)

    def reseeded(self) -> Self:
        return replace(self, overrules_seeds=True)

    def fit(self, candidate: Candidate, train: Problem, seed: int) -> "EstimatorModel":
        estimator, encoder, inputs = self._adapted(candidate, train, seed)
        weights, keywords = train.training_weights(candidate.weights), {}
        routes = self.routes_weights and weights is not None
        # The routing switch is per thread, so it is pinned to mean the same on every worker.
        with sklearn.config_context(enable_metadata_routing=routes):
            if routes:
                estimators.route_weights(estimator)
            if weights is not None:
                keywords["sample_weight" if routes else estimators.weight_keyword(estimator)] = (
                    weights
                )
            X, y = inputs.rows()
            estimator.fit(X, y, **keywords)
        labels = train.labels if self.own_labels else (0, 1)
        model = EstimatorModel(estimator, encoder, labels, self.coding, None)
        if self.has_own_rule:
            return model
        return replace(model, cutoff=self._cutoff(model, X, replace(train, weights=weights)))

    def _cutoff(self, model: "EstimatorModel", X: Any, train: Problem) -> float:
        kind = model.score_kind
        if self.cutoff == "half" or kind == "decision":
            return 0.0 if kind == "margin" else 0.5
        if kind == "probability" and not estimators.balances_classes(model.estimator):
            return cutoff_value(self.cutoff, train)
        scores, weights = model.scores(X), train.row_weights
        low, high = (np.average(scores, weights=weights * (train.outcome == o)) for o in (0, 1))
        if kind == "margin":
            return float(low + high) / 2
        # The share of favourable outcomes for which these scores would be calibrated.
        return float(low / (low + 1 - high)) if high - low < 0.99 else 0.5

    def _new(self, columns: Sequence[str], settings: Sequence[tuple[str, Any]] = ()) -> Any:
        made = self.source if estimators.is_estimator(self.source) else self.source(list(columns))
        check_classifier(made)
        estimator = estimators.unfitted_copy(made)
        set_params(estimator, {**self.params, **dict(settings)})
        return estimator

    def _adapted(
        self, candidate: Candidate, train: Problem, seed: int
    ) -> tuple[Any, Encoder, Inputs]:
        """The model's own columns come first, in its own order, and then those that were added."""
        kept = set(candidate.columns)
        columns = [name for name in dict.fromkeys(self.order + candidate.columns) if name in kept]
        estimator, encoder = (
            self._new(columns, candidate.settings),
            Encoder(self.coder, columns, train),
        )
        labels = np.array(train.labels if self.own_labels else (0, 1))
        rows = cache(lambda: (encoder(train.features), labels[train.outcome.astype(np.intp)]))
        inputs = Inputs(encoder.owners, encoder.categorical, rows)
        tolerate_new_categories(estimator)
        if not self.keeps_signs:
            drop_signs(estimator)
        # What a factory makes is for these very columns.
        is_shared = self.follower and estimators.is_estimator(self.source)
        (self.follower if self.follower and is_shared else Follower(columns)).follow(
            estimator, inputs
        )
        estimators.set_seeds(estimator, seed % 2**31, overrule=self.overrules_seeds)
        estimators.keep_to_one_thread(estimator)
        return estimator, encoder, inputs

    def _ways(self, estimator: Any, problem: Problem, weighted: bool) -> Iterator[dict[str, Any]]:
        parts = list(estimators.nested(estimator))
        libraries = {estimators.library_of(each) for each in parts}
        native = _native_forms(estimator, problem)
        forms: list[Form] = ["array"] if self.is_ours else ["frame", "array"]
        if self.asked_coding == "native":
            forms = native or ["values", "categories"]
        elif self.asked_coding == "auto":
            forms = native + forms
        refused = "".join(
            _REFUSED_IN_NAMES.get(name, "") for name in libraries if _takes_frames(estimator)
        )
        codings = [replace(self.coder, form=form, refused=refused) for form in forms]
        takes_labels = not self.is_ours and (
            "xgboost" not in libraries or {*problem.labels} == {0, 1}
        )
        # Only routing takes weights through an ensemble to a pipeline inside it.
        final = estimators.final_step(estimator)
        is_deep = weighted and len(list(estimators.nested(final))) > 1
        for coder, own_labels, routes in product(
            codings, [True, False][not takes_labels :], [True, False][not is_deep :]
        ):
            yield {"coder": coder, "own_labels": own_labels, "routes_weights": routes}

    def _notices(self, problem: Problem, errors: Sequence[Exception]) -> Iterator[Notice]:
        assert self.follower is not None
        if not (self.own_labels or self.is_ours or problem.labels == (0, 1)):
            unfavourable, favourable = problem.labels
            message = (
                f"The model does not take the labels as they are, so it sees 1 for {favourable!r} "
                f"and 0 for {unfavourable!r}. Its class weights and monotone signs refer to those."
            )
            yield Notice("labels_coded", None, message)
        was_native = self.asked_coding == "auto" and _native_forms(self._new(self.order), problem)
        if was_native and self.coding != "native":
            message = f"The model gets the columns one-hot, since it failed on them: {errors[0]}"
            yield Notice("one_hot_coding", None, " ".join(message.split()))
        if unknown := sorted(self.follower.unknown):
            message = f"The model is not given {quoted(unknown)}, since only candidates are inputs."
            yield Notice("not_a_candidate", unknown[0], message)
        if unread := sorted(self.follower.unread):
            message = (
                f"The model's ColumnTransformer drops {quoted(unread)}. To let the search add such "
                "a column, name the others with --current."
            )
            yield Notice("unread_column", unread[0], message)


@dataclass(frozen=True, eq=False)
class EstimatorModel:
    """`labels` are what the estimator calls the unfavourable and the favourable outcome.

    Without a `cutoff`, its own `predict` decides.
    """

    estimator: Any
    encoder: Encoder
    labels: tuple[Any, Any]
    coding: str
    cutoff: float | None

    @property
    def score_kind(self) -> str:
        if hasattr(self.estimator, "predict_proba"):
            return "probability"
        return "margin" if hasattr(self.estimator, "decision_function") else "decision"

    def predict(self, rows: Table) -> Prediction:
        X = self.encoder(rows)
        scores = self.scores(X)
        if not np.isfinite(scores).all():
            raise ValueError("Some of its scores are not numbers.")
        decisions = self._own_decisions(X) if self.cutoff is None else scores > self.cutoff
        return Prediction(scores, decisions, self)

    def scores(self, X: Any) -> Floats:
        estimator, kind = self.estimator, self.score_kind
        if kind == "decision":
            return self._own_decisions(X).astype(np.float64)
        place = [*map(str, self._classes)].index(str(self._favourable))
        if kind == "margin":
            return np.asarray(estimator.decision_function(X), np.float64).ravel() * (2 * place - 1)
        threads = {"thread_count": 1} if estimators.library_of(estimator) == "catboost" else {}
        return np.asarray(estimator.predict_proba(X, **threads), np.float64)[:, place]

    def has_own_rule(self, rows: Table) -> bool:
        X = self.encoder(rows)
        usual = self.scores(X) > (0 if self.score_kind == "margin" else 0.5)
        differs = np.mean(usual != self._own_decisions(X)) > _OWN_RULE_SHARE
        is_tied = np.mean(self.scores(X) == 0.5) > _OWN_RULE_SHARE / 2
        return estimators.has_threshold(self.estimator) or bool(differs and not is_tied)

    def recipe(self) -> Recipe:
        described = estimators.described(self.estimator)
        return Recipe(
            learner=described["class"],
            columns=tuple(dict.fromkeys(self.encoder.owners.values())),
            settings=described["settings"],
            coding=self.coding,
            labels={"unfavourable": self.labels[0], "favourable": self.labels[1]},
            score=self.score_kind,
        )

    @property
    def _classes(self) -> list[Any]:
        return np.asarray(getattr(self.estimator, "classes_", sorted(self.labels))).tolist()

    @property
    def _favourable(self) -> Any:
        """As the estimator spells it: CatBoost turns some labels into text."""
        wanted = self.labels[1]
        return next(each for each in self._classes if each == wanted or str(each) == str(wanted))

    def _own_decisions(self, X: Any) -> Any:
        predicted = np.asarray(self.estimator.predict(X)).ravel()
        return (predicted == self._favourable) | (predicted.astype(str) == str(self._favourable))


def estimator_learner(settings: Settings) -> EstimatorLearner:
    source, code = estimator_or_factory(settings)
    # Without settings of the user's, the names that we define need not see the user's labels.
    is_ours = isinstance(settings.learner, str) and settings.learner in LEARNER_NAMES[1:4]
    learner = EstimatorLearner(
        source,
        settings.cutoff,
        settings.coding,
        settings.params,
        is_ours and not settings.params,
        code,
    )
    tags = estimators.input_tags(learner._new(())) if estimators.is_estimator(source) else None
    accepts = (tags.allow_nan, tags.sparse) if tags else ()
    return replace(learner, coder=Coding("array", settings.coding != "integer", *accepts))


def _native_forms(estimator: Any, problem: Problem) -> list[Form]:
    """How it may take categories and missing values itself. Empty if it does not."""
    parts = list(estimators.nested(estimator))
    if any(type(each).__name__.endswith(_ENCODERS) for each in parts):
        return ["values", "categories", "complete categories"]
    if not _takes_frames(estimator):
        return []
    most_levels = max(len(column.levels) for column in problem.features.columns)
    forms: dict[str, Form] = {"lightgbm": "categories", "xgboost": "categories"}
    forms |= {"catboost": "complete categories", "ForestClassifier": "values"}
    if most_levels < 256:
        forms["HistGradientBoostingClassifier"] = "categories"
    innermost = [each for each in parts if len(list(estimators.nested(each))) == 1]
    found = [forms.get(estimators.library_of(each) or type(each).__name__) for each in innermost]
    return [] if None in found else sorted({form for form in found if form}, key=len)[-1:]


def _takes_frames(estimator: Any) -> bool:
    """Whether the columns reach the classifier itself, and no transformer before it."""
    return not any(
        isinstance(each, Pipeline) and len(each) > 1 for each in estimators.nested(estimator)
    )


def _trial_rows(problem: Problem) -> Any:
    """Evenly spread, and with enough of the rarer outcome."""
    by_outcome = (np.flatnonzero(problem.outcome == outcome) for outcome in (False, True))
    step = -(-problem.n_rows // TRIAL_ROWS)
    return np.sort(np.concatenate([rows[:: min(step, len(rows) // 50 + 1)] for rows in by_outcome]))
