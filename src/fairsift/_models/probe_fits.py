"""Trial fits, which find how an estimator takes its columns, labels and weights."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from fairsift._arrays import Floats, Ints
from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models import classifier, introspection
from fairsift._models.adapters import ADAPTERS, adapter_of
from fairsift._models.candidate import Candidate
from fairsift._models.column_settings import ParameterRemapper, lists_categories
from fairsift._models.encoder import Encoder
from fairsift._models.estimator_learner import WATCHED_SHARE, EstimatorLearner, usual_cutoff
from fairsift._models.fitted_model import FittedModel
from fairsift._models.input_forms import NATIVE_FORMS, Coding, Form
from fairsift._models.learner import UnusableLearner
from fairsift._models.levers import training_for
from fairsift._models.pipelines import final_step
from fairsift._models.scorecards import is_scorecard
from fairsift._scoring import fold

TRIAL_ROWS = 3_000
# A mean probability this far from the share of favourable outcomes means reweighted classes.
_MOST_DRIFT = 0.08
_FACTORY = "Give a factory as the learner: a function from a list of columns to a model for them."
_ENCODERS = ("ColumnTransformer", "Encoder", "Vectorizer", "FunctionTransformer", "SMOTENC")


class AdaptingLearner(EstimatorLearner):
    def suited_to(self, problem: Problem, seed: int, levers: Collection[str] = ()) -> Any:
        with warnings.catch_warnings(record=True, action="always") as said, threadpool_limits(1):
            try:
                learner = _suited(self, problem, seed, levers)
            except UnusableLearner as error:
                if "weights" in levers or problem.weights is not None:
                    _blame_weights(self, problem, seed, error)
                raise
        texts = sorted({str(each.message) for each in said})
        notices = (each.notice_of_warning(text) for each in ADAPTERS.values() for text in texts)
        return replace(learner, notices=(*learner.notices, *dict.fromkeys(filter(None, notices))))


def _blame_weights(
    learner: EstimatorLearner, problem: Problem, seed: int, error: UnusableLearner
) -> None:
    """Raise an error about the weights if the learner works without them."""
    with suppress(UnusableLearner):
        _suited(learner, replace(problem, weights=None), seed, levers=())
        raise InputError(
            "The weights cannot reach the innermost model, which works without them: "
            f"{str(error.__cause__).strip().rstrip('.')}. Choose another learner, or leave the "
            "weights out."
        ) from error


def _suited(
    given: EstimatorLearner, problem: Problem, seed: int, levers: Collection[str]
) -> EstimatorLearner:
    """Try ways of passing the columns, labels and weights, the most faithful first."""
    given = replace(given, order=problem.current or problem.features.names)
    if given.is_named and problem.weights is not None:
        given = replace(given, weight_unit=float(problem.weights.mean()))
    trial = problem.take(trial_rows(problem))
    if "weights" in levers and trial.weights is None:
        trial = replace(trial, weights=np.ones(trial.n_rows))
    try:
        original = given.source(list(given.order)) if given.is_factory else given.source
        given = replace(given, params={**introspection.stopped_at(original), **given.params})
        estimator = given.new(given.order)
        given = replace(given, thresholds=introspection.later_thresholds(original))
    except InputError:
        raise
    except Exception as error:
        raise _unusable(given, error) from error
    typed, errors = _codings(given, estimator, problem), list[Exception]()
    codings = _as_given(given, estimator, problem, typed) + typed
    labels, routes = _label_ways(given, estimator, problem), _routing_ways(estimator, trial)
    for coder, label_way, routing in product(codings, labels, routes):
        learner = replace(given, coder=coder, labels=label_way, routes_weights=routing)
        try:
            learner, model, scores = _tried(learner, problem, trial, seed)
        except Exception as error:
            if not coder.as_given:
                errors.append(error)
            continue
        learner = replace(learner, can_drop=model.check_levers(levers, trial.features))
        notices = [*_notices_of_way(learner, problem, typed[0], errors)]
        notices += _notices_of_fits(learner, estimator, scores, problem, seed)
        if len(given.order) < len(problem.features.names):
            later = codings[codings.index(coder) :]
            learner = _for_all_columns(learner, later, scores, problem, trial, seed)
        notices += [*_notices_of_columns(learner), *_notices_of_spellings(learner, problem)]
        notices += [*_notices_of_subsets(learner, estimator, trial, seed), *learner.notices]
        return replace(learner, notices=tuple(notices), cells=_cells_digest(learner, problem))
    # Our own complaint about the first way is the cause; one about a later way is not.
    raise errors[0] if isinstance(errors[0], InputError) else _unusable(given, errors[0])


def _tried(
    learner: EstimatorLearner, problem: Problem, trial: Problem, seed: int
) -> tuple[EstimatorLearner, FittedModel, Floats]:
    learner = replace(learner, remapper=ParameterRemapper(problem.features.names))
    baseline = training_for(Candidate(problem.baseline_columns), problem)
    with sklearn.config_context(**learner.config):
        learner.adapted(baseline, seed)  # The remapper must see every category.
    # Without a cut-off, nothing is scored before the kind of score is known.
    model = replace(learner, has_own_rule=True).train(replace(baseline, rows=trial), seed)
    if learner.of_amounts:
        return learner, model, model.predict(trial.features).scores
    kind = classifier.score_kind_of(model.estimator, model.encoder(trial.features), model.config)
    gives_margins = kind == "margin" and hasattr(model.estimator, "predict_proba")
    model = replace(model, score_kind=kind, rule=DecisionRule(usual_cutoff(kind)))
    if not isinstance(learner.cutoff, str) and model.score_kind != "probability":
        raise InputError(
            f"--cutoff {learner.cutoff} is a probability, and this model gives only "
            f"{model.score_kind}s. Wrap it in CalibratedClassifierCV, or give --approval-rate."
        )
    scores = model.predict(trial.features).scores
    drift = np.average(scores - trial.outcome, weights=trial.weights)
    is_shifted = model.score_kind == "probability" and abs(drift) > _MOST_DRIFT
    is_own_rule = has_own_rule(model, trial.features)
    # Trees score the rows that they were fitted on near 0 or 1, where no threshold shows.
    with suppress(Exception):  # A model may refuse rows that cannot occur.
        is_own_rule |= has_own_rule(model, _shuffled(trial.features))
    is_balanced = bool(is_shifted) and not learner.is_ours
    learner = replace(
        learner, has_own_rule=is_own_rule, is_balanced=is_balanced, gives_margins=gives_margins
    )
    return learner, model, scores


def has_own_rule(model: FittedModel, rows: Table) -> bool:
    """Return whether its `predict` does anything but apply the usual cut-off to its scores."""
    if introspection.has_threshold(model.estimator):
        return True
    if classifier.gives_margins(model.estimator):
        return False
    if getattr(final_step(model.estimator), "probability", None) is True:
        return False  # An SVM's probabilities are fitted apart from its decisions.
    X = model.encoder(rows)
    margins = model.own_scores(X) - usual_cutoff(model.score_kind)
    return bool((((margins > 0) != model.own_decisions(X)) & (np.abs(margins) > 1e-6)).any())


def _for_all_columns(
    first: EstimatorLearner,
    codings: Sequence[Coding],
    scores: Floats,
    problem: Problem,
    trial: Problem,
    seed: int,
) -> EstimatorLearner:
    """Find a coding that suits the added columns too, and leaves the baseline's scores alone."""
    for coder in codings:
        try:
            learner, found = first, scores
            if coder != first.coder:
                learner, _, found = _tried(replace(first, coder=coder), problem, trial, seed)
            if np.allclose(found, scores):
                learner.fit(Candidate(problem.features.names), trial, seed)
                return learner
        except Exception:
            continue  # The search records each candidate that fails, with its message.
    added = [name for name in problem.features.names if name not in first.order]
    message = f"The model fails when it is given {quoted(added)} too, so some cannot be added."
    notice = Notice(
        "needs_factory", added[0], message if first.is_factory else f"{message} {_FACTORY}"
    )
    return replace(first, notices=(*first.notices, notice))


def _codings(learner: EstimatorLearner, estimator: Any, problem: Problem) -> list[Coding]:
    coder, asked = learner.coder, learner.asked_coding
    adapters = introspection.adapters_in(estimator)
    if any(each.reads_sparse_zero_as_missing for each in adapters):
        coder = replace(coder, allows_sparse=False)  # New rows come in a dense matrix.
    if _reaches_classifier(estimator):
        coder = replace(
            coder,
            refused="".join(each.refused_in_names for each in adapters),
            ascii_levels=any(each.needs_ascii_levels for each in adapters),
            is_bare=not any(map(_may_name_columns, introspection.nested(estimator))),
        )
    forms = _native_forms(estimator, problem)
    if asked == "native":
        forms = forms or ["values", "categories"]
    native = [replace(coder, form=form) for form in forms]
    if "values" in forms:
        native.append(replace(coder, form="values", as_polars=True))
    if _aborts_on_polars_text(estimator):
        native = [each for each in native if each.container != "polars"]
        classifiers = introspection.innermost_classifiers(estimator)
        takes_codes = all(adapter_of(each).takes_category_codes for each in classifiers)
        if not native and (asked == "native" or (forms and takes_codes)):
            native = [replace(coder, form="codes")]
        originals = (column.original for column in problem.features.select(learner.order).columns)
        has_categories = any(each and each.is_category for each in originals)
        if forms == ["categories"] and lists_categories(estimator) and not has_categories:
            # A column of the categorical type would overrule the user's own list.
            native = [replace(coder, form="codes")]
    if asked == "native":
        return native
    with_nan = [coder.allows_nan]
    has_gaps = any(c.missing.any() for c in problem.features.columns if not c.is_categorical)
    if has_gaps and not learner.is_ours:
        with_nan = [True, False] if introspection.may_take_nan(estimator) else with_nan
    numeric: list[Form] = ["array"] if learner.is_ours else ["frame", "array"]
    coded = [replace(coder, form=f, allows_nan=nan) for nan, f in product(with_nan, numeric)]
    return native + coded if asked == "auto" else coded


def _as_given(
    learner: EstimatorLearner, estimator: Any, problem: Problem, typed: Sequence[Coding]
) -> list[Coding]:
    """Return the same codings, changed to pass the model's own columns as the user had them."""
    if learner.is_named or learner.asked_coding not in ("auto", "native"):
        return []
    own = problem.features.select(learner.order).columns
    as_polars = any(c.original and c.original.suits == "any" and c.original.is_polars for c in own)
    if as_polars and _aborts_on_polars_text(estimator):
        originals = [column.original for column in problem.features.columns]
        if not all(
            each and each.holds in ("numbers", "booleans") and "decimal" not in each.dtype_name
            for each in originals
        ):
            return []
    has_gaps = any(column.missing.any() for column in own)
    takes_new = all(each.takes_new_categories for each in introspection.adapters_in(estimator))
    codings = []
    for coder in (each for each in typed if each.form != "array"):
        coder = replace(coder, as_given=True, allows_new_categories=takes_new)
        coder = replace(coder, as_polars=coder.as_polars or as_polars)
        if coder.form == "frame" and (has_gaps or introspection.may_take_nan(estimator)):
            codings.append(replace(coder, allows_nan=True))
        if coder.form != "frame" or not has_gaps:
            codings.append(coder)
    return [coder for coder in dict.fromkeys(codings) if any(map(coder.passes, own))]


def _aborts_on_polars_text(estimator: Any) -> bool:
    """Return whether text or categories in a Polars frame would make it abort the process."""
    parts = list(introspection.nested(estimator))
    is_at_risk = not all(adapter_of(part).takes_polars_text for part in parts)
    return is_at_risk and not any(isinstance(part, ColumnTransformer) for part in parts)


def _cells_digest(learner: EstimatorLearner, problem: Problem) -> str:
    """Hash the columns in which the estimator sees more than our typed ones hold, if any."""
    coder, parts = learner.coder, []
    if not (coder.as_given or coder.form in NATIVE_FORMS):
        return ""
    bare = replace(problem, features=problem.features.without_originals())
    added = learner.added_among(problem.features.names)
    for name in (column.name for column in problem.features.columns if column.original):
        seen, typed = (
            _frame_digest(Encoder.fitted(coder, [name], rows, added)(rows.features))
            for rows in (problem, bare)
        )
        if seen != typed:
            parts.append([name, seen])
    return digest(parts) if parts else ""


def _frame_digest(frame: Any) -> str:
    if not hasattr(frame, "columns"):
        return ""  # Sparse dummies, which only typed columns make.
    parts: list[Any] = []
    for cells in (frame[name] for name in frame.columns):
        if str(cells.dtype).lower() in ("float64", "int64"):
            parts.append(cells.to_numpy())
        else:
            order = str(cells.dtype) == "category" and (*cells.cat.categories, cells.cat.ordered)
            parts.append(repr([str(cells.dtype), order, cells.to_list()]))
    return digest(parts)


def _native_forms(estimator: Any, problem: Problem) -> list[Form]:
    """Return the forms in which it may take categories and missing values itself, if any."""
    if any(map(_may_encode, introspection.nested(estimator))):
        return ["values", "categories", "complete categories"]
    if not _reaches_classifier(estimator):
        return []
    most = max(len(column.levels) for column in problem.features.columns)
    classifiers = introspection.innermost_classifiers(estimator)
    found = [adapter_of(each).native_form(each, most) for each in classifiers]
    return [] if None in found else sorted({form for form in found if form}, key=len)[-1:]


def _may_encode(estimator: Any) -> bool:
    """Return whether it may encode columns, as an encoder or a user's own transformer may."""
    library = type(estimator).__module__.partition(".")[0]
    is_own = hasattr(estimator, "transform") and library not in ("sklearn", "imblearn")
    return is_own or type(estimator).__name__.endswith(_ENCODERS)


def _reaches_classifier(estimator: Any) -> bool:
    """Return whether the columns reach the final model with no transformer before it."""
    pipelines = (each for each in introspection.nested(estimator) if isinstance(each, Pipeline))
    return not any(hasattr(step, "transform") for p in pipelines for _, step in p.steps[:-1])


def _label_ways(learner: EstimatorLearner, estimator: Any, problem: Problem) -> list[Any]:
    if learner.is_ours or learner.of_amounts:
        return ["favourable"]
    takes_any = all(each.takes_any_labels for each in introspection.adapters_in(estimator))
    # Where a library takes only 0 and 1, its users number their labels in sorted order.
    return ["own", "favourable"] if takes_any or {*problem.labels} == {0, 1} else ["sorted"]


def _routing_ways(estimator: Any, trial: Problem) -> list[bool]:
    """List whether to try metadata routing, which alone takes weights into a nested pipeline."""
    if trial.weights is None:
        return [False]
    classifiers = list(introspection.innermost_classifiers(estimator))
    for each in classifiers:
        introspection.weight_keyword(each)  # Refuses one that an ensemble would fit unweighted.
    inside = introspection.nested(final_step(estimator))
    is_deep = any(isinstance(each, Pipeline) for each in inside)
    can_route = all(hasattr(each, "set_fit_request") for each in classifiers)
    # Without routing, a calibrator keeps to itself the weights that its model's `fit` lacks.
    is_lost = any(
        isinstance(each, CalibratedClassifierCV)
        and each.estimator is not None
        and not has_fit_parameter(each.estimator, "sample_weight")
        for each in introspection.nested(final_step(estimator))
    )
    if is_lost and not can_route:
        raise InputError(
            "The weights would reach the calibrator, and not the model inside it. Put the "
            "calibrator last in the pipeline, or leave the weights out."
        )
    if is_lost:
        return [True]
    if not can_route:
        return [False]
    return [True, False] if is_deep else [False, True]


def _notices_of_way(
    learner: EstimatorLearner, problem: Problem, wanted: Coding, errors: Sequence[Exception]
) -> Iterator[Notice]:
    seen = learner.labels_for(problem)
    if seen != problem.labels and not (learner.is_ours or learner.of_amounts):
        zero, one = problem.labels if seen == (0, 1) else problem.labels[::-1]
        message = (
            f"The model does not take the labels as they are, so it sees 1 for {one!r} and 0 for "
            f"{zero!r}. Its class weights and monotone signs refer to those."
        )
        yield Notice("labels_coded", None, message)
    if errors and wanted.name == "native" != learner.coding:
        message = f"The model gets the columns one-hot, since it failed on them: {errors[0]}"
        yield Notice("one_hot_coding", None, " ".join(message.split()))


def _notices_of_fits(
    learner: EstimatorLearner, estimator: Any, scores: Floats, problem: Problem, seed: int
) -> Iterator[Notice]:
    yield from introspection.setting_notices(estimator)
    if introspection.stops_early(estimator):
        message = (
            f"The model stops early, so each fit sets {WATCHED_SHARE:.0%} of its training rows "
            "aside to stop by. No held-out row is among them."
        )
        yield Notice("early_stopping", None, message)
    if np.ptp(scores) == 0 and len(scores) < problem.n_rows:  # It may only need more rows.
        model = learner.fit(Candidate(problem.baseline_columns), problem, seed)
        scores = model.predict(problem.features).scores
    if np.ptp(scores) == 0:
        message = (
            "The model gives every row the same score, so it has learnt nothing, and its gaps "
            "mean nothing. Check the size of its leaves, its penalties and the weights."
        )
        yield Notice("constant_score", None, message)


def _notices_of_subsets(
    learner: EstimatorLearner, estimator: Any, trial: Problem, seed: int
) -> Iterator[Notice]:
    """Warn if the model fails without some columns, by leaving out each half of them once."""
    if learner.is_factory or not any(map(_may_name_columns, introspection.nested(estimator))):
        return
    required = [trial.features.names[place] for place in trial.required]
    free = [name for name in learner.order if name not in required]
    for dropped in free[::2], free[1::2]:
        kept = tuple(name for name in trial.baseline_columns if name not in dropped)
        try:
            if dropped and kept:
                learner.fit(Candidate(kept), trial, seed)
        except Exception as error:
            message = (
                f"The model fails without {quoted(dropped)}, so the search may be unable to drop "
                f"columns: {type(error).__name__}: {str(error).strip().rstrip('.')}. {_FACTORY}"
            )
            yield Notice("needs_factory", dropped[0], " ".join(message.split()))
            return


def _may_name_columns(estimator: Any) -> bool:
    library = type(estimator).__module__.partition(".")[0]
    is_foreign = library == "optbinning" or library not in ("imblearn", *ADAPTERS)
    return is_foreign or type(estimator).__name__ == "FunctionTransformer"


def _notices_of_columns(learner: EstimatorLearner) -> Iterator[Notice]:
    assert learner.remapper is not None
    if unknown := sorted(learner.remapper.unknown):
        message = f"The model is not given {quoted(unknown)}, since only candidates are inputs."
        yield Notice("not_a_candidate", unknown[0], message)
    if unread := sorted(learner.remapper.unread):
        fix = "To let the search add such a column, name the others with --current."
        if learner.is_factory:
            fix = "Let your function give a transformer to every column in its list."
        is_card = is_scorecard(final_step(learner.new(learner.order)))
        part = "BinningProcess" if is_card else "ColumnTransformer"
        message = f"The model's {part} drops {quoted(unread)}. {fix}"
        yield Notice("unread_column", unread[0], message)


def _notices_of_spellings(learner: EstimatorLearner, problem: Problem) -> Iterator[Notice]:
    for column in problem.features.select(learner.order).columns:
        if not (column.original and column.original.suits == "encoder"):
            continue
        alike: dict[str, list[str]] = {}
        if learner.coder.passes(column):
            for text in sorted(set(column.original.objects[~column.missing]), key=str):
                alike.setdefault(fold(str(text)), []).append(text)
        if spellings := max((s for s in alike.values() if len(s) > 1), key=len, default=None):
            message = (
                f"{column.name!r} has spellings that differ only in case or spaces, such as "
                f"{quoted(spellings, 3)}. Your model gets them as they are written, and so as "
                "different values. If they mean the same, make them the same in the data."
            )
            yield Notice("similar_spellings", column.name, message)


def _unusable(learner: EstimatorLearner, error: Exception) -> UnusableLearner:
    fault = UnusableLearner(
        f"The learner failed in a trial fit on the columns {quoted(learner.order, 30)}: "
        f"{type(error).__name__}: {str(error).strip().rstrip('.')}. Check its settings, and that "
        "it can be fitted on those columns by hand. --coding chooses how it is given categories, "
        "and a function from a list of columns to a model can adapt it."
    )
    fault.__cause__ = error
    return fault


def trial_rows(problem: Problem) -> Ints:
    """Pick evenly spread rows, with enough of the rarer outcome and each column's missing value."""
    by_outcome = (np.flatnonzero(problem.outcome == outcome) for outcome in (False, True))
    step = -(-problem.n_rows // TRIAL_ROWS)
    spread = [rows[:: min(step, len(rows) // 50 + 1)] for rows in by_outcome]
    gaps = [np.flatnonzero(column.missing)[:1] for column in problem.features.columns]
    for column in problem.features.columns:
        if column.original and column.missing.any():
            # What we count as missing may be an infinity or a word, which the model then meets.
            rows = np.flatnonzero(column.missing)
            gaps.append(rows[np.not_equal(column.original.take(rows).objects, None)][:1])  # type: ignore[call-overload]
    return np.unique(np.concatenate(spread + gaps))


def _shuffled(rows: Table) -> Table:
    rng = np.random.default_rng(0)
    return Table(tuple(column.take(rng.permutation(rows.n_rows)) for column in rows.columns))
