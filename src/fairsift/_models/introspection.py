"""Reading and setting an estimator and all those inside it."""

import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fairsift._arrays import Floats
from fairsift._config.declaration import SettingError
from fairsift._errors import InputError, Notice, suggestion
from fairsift._models.adapters import adapter_of
from fairsift._models.adapters.base import Adapter, own_settings
from fairsift._models.pipelines import class_names, final_step, is_sklearns, unwrapped
from fairsift._models.scorecards import is_scorecard

_BALANCING = (
    *("class_weight", "class_weights", "auto_class_weights", "scale_pos_weight"),
    *("is_unbalance", "unbalance", "sampling_strategy", "priors", "class_prior"),
)
# The key of a threshold that a library keeps inside its fitted model.
_OWN_THRESHOLD = "binclass_probability_threshold"
# A name that ends in an underscore is one that `fit` sets.
_THRESHOLD = re.compile(r"\w*(?:thresh|cut_?off)\w*(?<!_)")
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def nested(value: Any) -> Iterator[Any]:
    """Yield an estimator and all those inside it, outermost first."""
    if is_estimator(value):
        yield value
        # A booster holds no other, and is slow to list its settings.
        value = () if adapter_of(value).is_booster else own_settings(value)
    for item in value.values() if isinstance(value, dict) else _items(value):
        if not isinstance(item, str | int | float | None):
            yield from nested(item)


def adapters_in(estimator: Any) -> list[Adapter]:
    """Return the adapters of an estimator and of all inside it, sorted by library."""
    return sorted({*map(adapter_of, nested(estimator))}, key=lambda adapter: adapter.library)


def innermost_classifiers(estimator: Any) -> Iterator[Any]:
    """Yield the models that get the columns, leaving out any inside a transformer or a sampler."""
    estimator = final_step(estimator)
    inner = [each for each in same_inputs(estimator) if hasattr(final_step(each), "predict")]
    for each in inner:
        yield from innermost_classifiers(each)
    if not inner:
        yield estimator


def same_inputs(estimator: Any) -> Iterator[Any]:
    """Yield the estimators directly inside one that get its columns."""
    for name in "estimator", "estimators", "transformer_list":
        given = getattr(estimator, name, None)
        named = (part for item in _items(given) for part in (item, *_items(item)))
        yield from filter(is_estimator, (given, *named))


def _items(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else ()


def unfitted_copy(value: Any) -> Any:
    """Copy an estimator as `clone` does, also one that `clone` refuses."""
    if all(adapter.can_be_cloned for adapter in adapters_in(value)):
        return clone(value, safe=False)
    if isinstance(value, dict):
        return {name: unfitted_copy(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(unfitted_copy, value))
    return type(value)(**{name: unfitted_copy(each) for name, each in own_settings(value).items()})


def input_tags(estimator: Any) -> Any:
    """None for an estimator that has no tags."""
    return get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else None


def may_take_nan(estimator: Any) -> bool:
    """Guess from the tags whether it takes missing values. Only a trial fit can be sure."""
    if any("Imputer" in type(each).__name__ for each in nested(estimator)):
        return True
    tags = [input_tags(each) for each in innermost_classifiers(estimator)]
    return all(each is None or each.allow_nan for each in tags)


def set_params(estimator: Any, params: Mapping[str, Any]) -> None:
    """Set the settings of any estimator. A name without a step is that of a pipeline's last."""
    for path, value in params.items():
        steps, _, name = path.rpartition("__")
        parts = estimator.get_params()
        owner = parts.get(steps) if steps else estimator if name in parts else final_step(estimator)
        if not hasattr(owner, "get_params"):
            owner, name = estimator, path
        adapter = adapter_of(owner)
        if name not in (known := adapter.known_settings(owner)) and not adapter.takes_any_setting:
            fault = f"{type(owner).__name__} has no setting {name!r}. {suggestion(name, known)}"
            raise SettingError(fault, "params")
        # Under another of its names, the setting could lose to one that is there already.
        owner.set_params(**dict.fromkeys(adapter.spellings(owner, name) or [name], value))
        if switch := adapter.idle_switch(owner, name):
            set_params(owner, switch)


def setting_notices(estimator: Any) -> Iterator[Notice]:
    for each in nested(estimator):
        yield from adapter_of(each).setting_notices(each)


def stops_early(estimator: Any) -> bool:
    final = final_step(estimator)
    return adapter_of(final).stops_early(final)


def stopping_keywords(
    estimator: Any, fitted_on: tuple[Any, Any], watched: tuple[Any, Any], weights: Floats | None
) -> dict[str, Any]:
    """Return the keywords that make `fit` stop early by the `watched` rows and labels."""
    if not isinstance(estimator, Pipeline):
        return adapter_of(estimator).stopping_keywords(estimator, *watched, weights)
    name, last = estimator.steps[-1]
    before = unfitted_copy(estimator).set_params(**{name: "passthrough"}).fit(*fitted_on)
    fitted_on, watched = ((before.transform(X), y) for X, y in (fitted_on, watched))
    keywords = stopping_keywords(last, fitted_on, watched, weights)
    return {f"{name}__{key}": value for key, value in keywords.items()}


def set_seeds(estimator: Any, seed: int, *, overrule: bool = False) -> None:
    """Set every seed that the user left open and, with `overrule`, those that the user set too."""
    for each in nested(estimator):
        settings = own_settings(each)
        adapter = adapter_of(each)
        spellings = adapter.seeds if adapter.is_booster or "random_state" in settings else ()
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
        settings, adapter = own_settings(each), adapter_of(each)
        given = [name for name in adapter.threads if settings.get(name) is not None]
        changes = dict.fromkeys(given or adapter.threads[: adapter.is_booster], 1)
        for spellings, value in adapter.quiet.items():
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
    """Return the thresholds that were set after fitting, and that a copy therefore lacks."""
    final = final_step(estimator)
    if (threshold := adapter_of(final).own_threshold(final)) is not None:
        return {_OWN_THRESHOLD: threshold}
    fresh = vars(unfitted_copy(final))
    return {
        name: float(value)
        for name, value in vars(final).items()
        if _THRESHOLD.fullmatch(name) and isinstance(value, float) and value != fresh.get(name)
    }


def set_thresholds(fitted: Any, thresholds: Mapping[str, float]) -> None:
    final = final_step(fitted)
    for name, value in thresholds.items():
        if name == _OWN_THRESHOLD:
            adapter_of(final).set_threshold(final, value)
        else:
            setattr(final, name, value)


def weight_keyword(estimator: Any) -> str:
    """Return the keyword of `fit` that takes weights while metadata routing is off."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    adapter_of(estimator).check_weights(estimator)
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
    """Ask metadata routing to pass the weights to every classifier, and to no transformer."""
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


def is_fitted(estimator: Any) -> bool:
    final = final_step(estimator)
    if is_scorecard(final):
        return final.estimator_ is not None
    if hasattr(final, "is_fitted"):  # CatBoost's own method.
        return bool(final.is_fitted())
    if is_sklearns(final, "FixedThresholdClassifier") and not hasattr(final, "estimator_"):
        return is_fitted(final.estimator)
    try:
        check_is_fitted(final)
    except (NotFittedError, TypeError):
        return False
    return True


def stopped_at(estimator: Any) -> dict[str, Any]:
    """Return the settings that keep a fitted booster's number of trees, if it stopped early."""
    final = final_step(estimator)
    return adapter_of(final).stopped_at(final) if is_estimator(final) else {}


def input_names(estimator: Any) -> list[str] | None:
    """Return the columns that a fitted model reads, or None if they had no names."""
    first = _first_step(estimator)
    names = adapter_of(first).input_names(first)
    if names is None or not isinstance(first, ColumnTransformer):
        return names
    # A column that a ColumnTransformer drops need not be given to it.
    read = {
        place
        for name, step, _ in first.transformers_
        if step != "drop"
        for place in first._transformer_to_input_indices[name]
    }
    return [name for place, name in enumerate(names) if place in read]


def input_count(estimator: Any) -> int | None:
    """Return the number of columns that a fitted model was given, if it records that."""
    first = _first_step(estimator)
    return (
        getattr(first, "n_features_in_", None) or len(getattr(first, "feature_names_", ())) or None
    )


def _first_step(estimator: Any) -> Any:
    steps, model = unwrapped(estimator)
    return steps[0] if steps else model


def check_fitted_model(estimator: Any, of_amounts: bool) -> None:
    """Refuse, for --model, anything but a fitted classifier or, for amounts, a regressor."""
    if not _suits_task(estimator, of_amounts, "model"):
        raise SettingError(
            f"--model takes a fitted {'regressor' if of_amounts else 'classifier'}, a pipeline "
            "that ends in one, or a booster of LightGBM, XGBoost or CatBoost, and not "
            f"{type(estimator).__name__}.",
            "model",
        )
    if not is_fitted(estimator):
        raise SettingError(
            "The model has not been fitted. Give it as --learner (learner=), or fit it first.",
            "model",
        )


def check_learner(estimator: Any, of_amounts: bool = False) -> None:
    """Refuse, for --learner, anything but a classifier or, for amounts, a regressor."""
    if not _suits_task(estimator, of_amounts, "learner"):
        kind = (
            "regressor, such as Ridge" if of_amounts else "classifier, such as LogisticRegression"
        )
        raise SettingError(
            f"The estimator must be a scikit-learn {kind}(), a function from a list of columns to "
            f"one, or a learner's name, not {estimator!r}.",
            "learner",
        )
    if any(type(each).__name__ == "FrozenEstimator" for each in nested(estimator)):
        raise SettingError(
            "A FrozenEstimator cannot be fitted again. Give it as --model (model=), or give the "
            "estimator inside it as the learner.",
            "learner",
        )


def _suits_task(estimator: Any, of_amounts: bool, setting: str) -> bool:
    """Return whether it is an estimator for this task. One for the other task is an error."""
    kind, name = _estimator_type(estimator), type(final_step(estimator)).__name__
    if kind == "regressor" and not of_amounts:
        raise SettingError(
            f"{name} predicts amounts, and a decision needs a classifier. To search a model of "
            "amounts, give select --amount (amount=True) in place of --favourable.",
            setting,
        )
    if kind == "classifier" and of_amounts:
        fix = "Give a regressor, or give --favourable in place of --amount."
        raise SettingError(f"{name} is a classifier, and predicts no amount. {fix}", setting)
    return kind in ("classifier", "regressor")


def _estimator_type(estimator: Any) -> str | None:
    if is_scorecard(final := final_step(estimator)):
        estimator = final.estimator
    if is_estimator(estimator) and hasattr(estimator, "__sklearn_tags__"):
        return get_tags(estimator).estimator_type
    adapter, names = adapter_of(estimator), class_names(estimator)
    kinds = {"classifier": adapter.classifier, "regressor": adapter.regressor}
    return next((kind for kind in kinds if (adapter.library, kinds[kind]) in names), None)


def tweedie_power(regressor: Any) -> float:
    """Return the power of the Tweedie loss of the model at the end of a pipeline."""
    final = final_step(regressor)
    return adapter_of(final).tweedie_power(final)


def described(value: Any) -> Any:
    """Convert a value to JSON's types. An estimator becomes its class and its settings."""
    if is_estimator(value):
        given = {k: described(v) for k, v in own_settings(value).items() if not _is_nan(v)}
        given = adapter_of(value).recorded(given)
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
    """Fix the random state of any SciPy distribution in the settings, so that they hash alike."""
    if _is_distribution(value):
        value.random_state = 0
    elif is_estimator(value):
        value = own_settings(value)
    for item in value.values() if isinstance(value, dict) else _items(value):
        forget_draws(item)


def _is_distribution(value: Any) -> bool:
    return type(value).__module__.startswith("scipy.stats") and hasattr(value, "dist")


def own_code(*things: Any) -> list[str]:
    """Return the code of the user's classes and functions in these, which a pickle only names."""
    parts = [*things, *nested(things)]
    parts += [value for each in nested(things) for value in own_settings(each).values()]
    functions = (function for part in parts for function in _functions(part))
    return [
        f"{_text(each.__code__)} {described([each.__defaults__, *_enclosed(each)])}"
        for each in functions
        if _is_users(each.__module__)
    ]


def _enclosed(function: Any) -> list[Any]:
    """Return the values in a function's closure that cannot change while it is in use."""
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
    """Write code as text without line numbers, so that comments and layout do not count."""
    if isinstance(value, CodeType):
        return f"{value.co_code.hex()} {value.co_names} {[*map(_text, value.co_consts)]}"
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def _full_name(value: Any) -> str:
    name = getattr(value, "__qualname__", value.__name__)
    return f"{getattr(value, '__module__', None) or type(value).__module__}.{name}"


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and np.isnan(value)
