"""What scikit-learn's protocol, and the boosting libraries beside it, let us read and set."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fairsift._errors import InputError

# For each library, the spellings of a setting, of which the first is the one that we set.
_SEEDS = {
    "lightgbm": ("random_state", "seed", "random_seed"),
    "catboost": ("random_seed", "random_state"),
}
_THREADS = {
    "lightgbm": ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads"),
    "xgboost": ("n_jobs", "nthread"),
    "catboost": ("thread_count",),
}
_QUIET: dict[str, dict[tuple[str, ...], Any]] = {
    "lightgbm": {("verbose", "verbosity"): -1},
    "catboost": {("verbose", "silent", "logging_level"): False, ("allow_writing_files",): False},
}
_BALANCING = (
    *("class_weight", "class_weights", "auto_class_weights", "scale_pos_weight"),
    *("is_unbalance", "unbalance", "sampling_strategy", "priors", "class_prior"),
)


def library_of(estimator: Any) -> str:
    """Of a subclass too."""
    modules = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    return next((name for name in _THREADS if name in modules), "")


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def own_settings(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=False))


def nested(value: Any) -> Iterator[Any]:
    """An estimator and all those inside it, outermost first."""
    if is_estimator(value):
        yield value
        value = own_settings(value)
    for item in value.values() if isinstance(value, dict) else _items(value):
        if not isinstance(item, str | int | float | None):
            yield from nested(item)


def innermost_classifiers(estimator: Any) -> Iterator[Any]:
    """Those that the columns are for. One inside a transformer or a sampler is a tool of it."""
    estimator = final_step(estimator)
    inner = [each for each in same_inputs(estimator) if hasattr(final_step(each), "predict")]
    for each in inner:
        yield from innermost_classifiers(each)
    if not inner:
        yield estimator


def same_inputs(estimator: Any) -> Iterator[Any]:
    """The estimators directly inside one that get its columns."""
    for name in "estimator", "estimators", "transformer_list":
        given = getattr(estimator, name, None)
        named = (part for item in _items(given) for part in (item, *_items(item)))
        yield from filter(is_estimator, (given, *named))


def _items(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else ()


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def unfitted_copy(value: Any) -> Any:
    """As `clone`, which refuses a CatBoost model that has a list among its settings."""
    if not any(library_of(each) == "catboost" for each in nested(value)):
        return clone(value, safe=False)
    if isinstance(value, dict):
        return {name: unfitted_copy(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(unfitted_copy, value))
    return type(value)(**{name: unfitted_copy(each) for name, each in own_settings(value).items()})


def input_tags(estimator: Any) -> Any:
    """None for an estimator that has no tags, as CatBoost's older ones."""
    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else None


def may_take_nan(estimator: Any) -> bool:
    """The tags of a pipeline or an ensemble do not say. Only a trial can be sure."""
    if any("Imputer" in type(each).__name__ for each in nested(estimator)):
        return True
    tags = [input_tags(each) for each in innermost_classifiers(estimator)]
    return all(each is None or each.allow_nan for each in tags)


def set_seeds(estimator: Any, seed: int, *, overrule: bool) -> None:
    """Every seed that the user left open becomes ours, and with `overrule` their own too."""
    for each in nested(estimator):
        settings = own_settings(each)
        spellings = _SEEDS.get(library_of(each), ("random_state",) * ("random_state" in settings))
        given = [name for name in spellings if settings.get(name) is not None]
        if spellings and (overrule or not given):
            each.set_params(**dict.fromkeys(given or spellings[:1], seed))
        splitter: Any = settings.get("cv")
        is_random = hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
        if is_random and (overrule or splitter.random_state is None):
            splitter.random_state = seed


def keep_to_one_thread(estimator: Any) -> None:
    """Our own threads fill the cores. The libraries are told to print and to write nothing too."""
    for each in nested(estimator):
        settings, library = own_settings(each), library_of(each)
        given = [
            name for name in _THREADS.get(library, ("n_jobs",)) if settings.get(name) is not None
        ]
        changes = dict.fromkeys(given or _THREADS.get(library, ())[:1], 1)
        for spellings, value in _QUIET.get(library, {}).items():
            if all(settings.get(name) is None for name in spellings):
                changes[spellings[0]] = value
        if changes:
            each.set_params(**changes)


def balances_classes(estimator: Any) -> bool:
    settings = [own_settings(each) for each in nested(estimator)]
    given = (each.get(name) for each in settings for name in _BALANCING)
    return any(value is not None and value is not False for value in given)


def has_threshold(estimator: Any) -> bool:
    final = final_step(estimator)
    return isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV)


def weight_keyword(estimator: Any) -> str:
    """The keyword of `fit` that takes weights while metadata routing is off."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    kinds = [each.kind for each in inspect.signature(estimator.fit).parameters.values()]
    if inspect.Parameter.VAR_KEYWORD not in kinds:
        raise InputError(
            f"{type(estimator).__name__} takes no sample weights. "
            "Choose another learner, or leave the weights out."
        )
    inner = getattr(estimator, "estimator", None)
    return weight_keyword(inner) if is_estimator(inner) else "sample_weight"


def route_weights(estimator: Any) -> None:
    """With metadata routing on: to every classifier, and to no transformer or scorer."""
    for each in nested(estimator):
        if getattr(each, "final_estimator", False) is None:
            each.final_estimator = LogisticRegression()  # Stacking's default asks for no weights.
        for method, wanted in ("fit", hasattr(each, "predict")), ("score", False):
            request = getattr(each, f"set_{method}_request", None)
            if request and "sample_weight" in inspect.signature(request).parameters:
                request(sample_weight=wanted)
