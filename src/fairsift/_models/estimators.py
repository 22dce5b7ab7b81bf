"""What scikit-learn's protocol, and the boosting libraries beside it, let us read and set."""

import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache, partial
from types import CodeType
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fairsift._config.declaration import SettingError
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
_CATBOOST_THRESHOLD = "binclass_probability_threshold"
# A name that ends in an underscore is one that `fit` sets.
_THRESHOLD = re.compile(r"\w*(?:thresh|cut_?off)\w*(?<!_)")
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def library_of(estimator: Any) -> str:
    """Of a subclass too."""
    return _library_of_class(type(estimator))  # type: ignore[arg-type]


@cache
def _library_of_class(kind: type) -> str:
    modules = {each.__module__.partition(".")[0] for each in kind.__mro__}
    return next((name for name in _THREADS if name in modules), "")


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def own_settings(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=False))


def nested(value: Any) -> Iterator[Any]:
    """An estimator and all those inside it, outermost first."""
    if is_estimator(value):
        yield value
        # A booster holds no other, and is slow to list its settings.
        value = () if library_of(value) else own_settings(value)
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
        usual = ("random_state",) if "random_state" in settings else ()
        spellings = _SEEDS.get(library_of(each), usual)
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


def later_thresholds(estimator: Any) -> dict[str, float]:
    """Those that were set on the finished object, and that a copy therefore lacks."""
    final = final_step(estimator)
    if library_of(final) == "catboost":
        threshold = final.get_probability_threshold() if final.is_fitted() else 0.5
        return {} if threshold == 0.5 else {_CATBOOST_THRESHOLD: threshold}
    fresh = vars(unfitted_copy(final))
    return {
        name: float(value)
        for name, value in vars(final).items()
        if _THRESHOLD.fullmatch(name) and isinstance(value, float) and value != fresh.get(name)
    }


def set_thresholds(fitted: Any, thresholds: Mapping[str, float]) -> None:
    for name, value in thresholds.items():
        if name == _CATBOOST_THRESHOLD:
            final_step(fitted).set_probability_threshold(value)
        else:
            setattr(final_step(fitted), name, value)


def has_raw_objective(estimator: Any) -> bool:
    """Its `predict_proba` then gives margins, and its `predict` does not know that."""
    final = final_step(getattr(estimator, "best_estimator_", estimator))
    objective = getattr(final, "objective", None)
    if library_of(final) == "lightgbm":
        return callable(objective)
    return library_of(final) == "xgboost" and objective == "binary:logitraw"


def weight_keyword(estimator: Any) -> str:
    """The keyword of `fit` that takes weights while metadata routing is off."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    loss = estimator.objective if library_of(estimator) == "lightgbm" else None
    if callable(loss) and len(inspect.signature(loss).parameters) < 3:
        raise InputError(
            "LightGBM leaves the weights to your own objective, which takes none. Give it a "
            "third argument for them, or leave the weights out."
        )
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
    """With metadata routing on: to every classifier, and to no transformer."""
    for each in nested(estimator):
        if getattr(each, "final_estimator", False) is None:
            each.final_estimator = LogisticRegression()  # Stacking's default asks for no weights.
        is_tuner = isinstance(each, TunedThresholdClassifierCV | RFECV)
        if is_tuner and isinstance(each.scoring, str | None):
            scorer = get_scorer(each.scoring or "accuracy")
            each.scoring = scorer.set_score_request(sample_weight=True)
        for method, wanted in ("fit", hasattr(each, "predict")), ("score", False):
            request = getattr(each, f"set_{method}_request", None)
            if request and "sample_weight" in inspect.signature(request).parameters:
                request(sample_weight=wanted)


def check_classifier(estimator: Any) -> None:
    has_tags = is_estimator(estimator) and hasattr(estimator, "__sklearn_tags__")
    if not (is_classifier(estimator) if has_tags else library_of(estimator) == "catboost"):
        raise SettingError(
            "The estimator must be a scikit-learn classifier, such as LogisticRegression(), a "
            f"function from a list of columns to one, or a learner's name, not {estimator!r}.",
            "learner",
        )
    if any(type(each).__name__ == "FrozenEstimator" for each in nested(estimator)):
        raise SettingError(
            "A FrozenEstimator cannot be fitted on other columns. Give the estimator inside it, "
            "and the frozen model's scores as --current-score (current_score=).",
            "learner",
        )


def described(value: Any) -> Any:
    """In JSON's types. An estimator becomes its class and its settings, but for NaN."""
    if is_estimator(value):
        given = {k: described(v) for k, v in own_settings(value).items() if not _is_nan(v)}
        if library_of(value) == "xgboost" and isinstance(given.get("monotone_constraints"), list):
            # It takes no list, and JSON has no tuple.
            given["monotone_constraints"] = f"({','.join(map(str, given['monotone_constraints']))})"
        output = getattr(value, "_sklearn_output_config", {}).get("transform")
        whole = {"class": _full_name(type(value)), "settings": given}
        return whole | {"output": output} if output else whole
    if _is_distribution(value):
        return f"scipy.stats.{value.dist.name}{(*value.args, *value.kwds.items())}"
    if isinstance(value, dict):
        return {str(key): described(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | range | np.ndarray):
        return [*map(described, sorted(value) if isinstance(value, set) else value)]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and np.isinf(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type) and issubclass(value, np.generic | int | float):
        return value.__name__
    # A function's own repr holds its address, which differs from run to run.
    return _full_name(value) if hasattr(value, "__name__") else repr(value).partition(" at 0x")[0]


def forget_draws(value: Any) -> None:
    """A SciPy distribution among the settings holds NumPy's global state, which no search uses."""
    if _is_distribution(value):
        value.random_state = 0
    elif is_estimator(value):
        value = own_settings(value)
    for item in value.values() if isinstance(value, dict) else _items(value):
        forget_draws(item)


def _is_distribution(value: Any) -> bool:
    return type(value).__module__.startswith("scipy.stats") and hasattr(value, "dist")


def own_code(*things: Any) -> list[str]:
    """The code of the user's classes and functions in these, which a pickle only names."""
    parts = [*things, *nested(things)]
    parts += [value for each in nested(things) for value in own_settings(each).values()]
    functions = (function for part in parts for function in _functions(part))
    return [
        f"{_text(each.__code__)} {described([each.__defaults__, *_enclosed(each)])}"
        for each in functions
        if _is_users(each.__module__)
    ]


def _enclosed(function: Any) -> list[Any]:
    """Only values that cannot change while the function is in use."""
    values = (cell.cell_contents for cell in function.__closure__ or ())
    return [value for value in values if isinstance(value, str | int | float | tuple)]


def _functions(value: Any) -> Iterator[Any]:
    if isinstance(value, partial):
        yield from _functions(value.func)
    elif inspect.isfunction(value):
        yield value
    elif is_estimator(value):
        for kind in type(value).__mro__:
            yield from filter(inspect.isfunction, vars(kind).values())


def _is_users(module: str) -> bool:
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    return not (path.startswith(_INSTALLED) or str(module).startswith("fairsift."))


def _text(value: Any) -> str:
    """Without line numbers, so that comments and layout do not count."""
    if isinstance(value, CodeType):
        return f"{value.co_code.hex()} {value.co_names} {[*map(_text, value.co_consts)]}"
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def _full_name(value: Any) -> str:
    name = getattr(value, "__qualname__", value.__name__)
    return f"{getattr(value, '__module__', None) or type(value).__module__}.{name}"


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and np.isnan(value)
