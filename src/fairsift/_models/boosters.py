"""What LightGBM, XGBoost and CatBoost do beyond scikit-learn's protocol."""

import inspect
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from sklearn.pipeline import Pipeline

from fairsift._arrays import Floats
from fairsift._config.declaration import SettingError
from fairsift._errors import Notice, suggestion
from fairsift._models.estimators import final_step, library_of, nested, own_settings, unfitted_copy

_XGBOOST_ALIASES = (
    ("learning_rate", "eta"),
    ("reg_lambda", "lambda"),
    ("reg_alpha", "alpha"),
    ("gamma", "min_split_loss"),
    ("n_estimators", "num_boost_round", "num_round"),
)
# A setting that does nothing alone, the one that switches it on, and a value for that.
_SWITCHES = {
    "lightgbm": ("subsample", "subsample_freq", 1),
    "catboost": ("min_data_in_leaf", "grow_policy", "Depthwise"),
}
_ENDS_AUTOMATIC_RATE = ("l2_leaf_reg", "leaf_estimation_iterations", "leaf_estimation_method")
_STOPPING = {
    "lightgbm": ("early_stopping_round",),
    "xgboost": ("early_stopping_rounds",),
    "catboost": ("early_stopping_rounds", "od_type", "od_pval", "use_best_model"),
}


def set_params(estimator: Any, params: dict[str, Any]) -> None:
    """Of any estimator. A name without a step is that of a pipeline's last step."""
    for path, value in params.items():
        steps, _, name = path.rpartition("__")
        parts = estimator.get_params()
        owner = parts.get(steps) if steps else estimator if name in parts else final_step(estimator)
        if not hasattr(owner, "get_params"):
            owner, name = estimator, path
        known = _known_settings(owner)
        # XGBoost takes more settings than its class lists, and says so if it uses one not.
        if name not in known and library_of(owner) != "xgboost":
            fault = f"{type(owner).__name__} has no setting {name!r}. {suggestion(name, known)}"
            raise SettingError(fault, "params")
        # Under another of its names, the setting could lose to one that is there already.
        owner.set_params(**dict.fromkeys(_spellings(owner, name) or [name], value))
        if switch := _idle_switch(owner, name):
            set_params(owner, switch)


def setting_notices(estimator: Any) -> Iterator[Notice]:
    """For settings that do nothing, or more than they say."""
    for booster in filter(library_of, nested(estimator)):
        kind, settings = type(booster).__name__, own_settings(booster)
        for name, value in settings.items():
            if value is not None and (switch := _idle_switch(booster, name)):
                ((needed, example),) = switch.items()
                message = (
                    f"{kind} ignores {name} until {needed} is set too, such as to {example!r}."
                )
                yield Notice("unused_setting", None, message)
            main = _main_name(booster, name)
            if library_of(booster) == "lightgbm" and settings.get(main, value) != value:
                message = f"{kind} ignores {name}, since {main} is {settings[main]!r}. Set that."
                yield Notice("unused_setting", None, message)
        given = [name for name in _ENDS_AUTOMATIC_RATE if _value_of(booster, name) is not None]
        if library_of(booster) == "catboost" and given and not _value_of(booster, "learning_rate"):
            message = (
                f"Setting {given[0]} switches off CatBoost's own choice of a learning rate, which "
                "is then 0.03. Set learning_rate too."
            )
            yield Notice("changed_default", None, message)


def stops_early(estimator: Any) -> bool:
    """Whether it waits for rows to stop by. A subclass with its own `fit` finds them itself."""
    booster = final_step(estimator)
    library = library_of(booster)
    if not library:
        return False
    fitting = next(kind for kind in type(booster).__mro__ if "fit" in vars(kind))
    if not fitting.__module__.startswith(library):
        return False
    given = {_main_name(booster, name) for name, value in own_settings(booster).items() if value}
    is_set = any(_main_name(booster, name) in given for name in _STOPPING[library])
    return is_set and "eval_fraction" not in given


def stopping_keywords(
    estimator: Any, fitted_on: tuple[Any, Any], watched: tuple[Any, Any], weights: Floats | None
) -> dict[str, Any]:
    """What `fit` needs to stop by the `watched` rows and labels, which have these weights."""
    (X, y), library = watched, library_of(estimator)
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        before = unfitted_copy(estimator).set_params(**{name: "passthrough"}).fit(*fitted_on)
        fitted_on, watched = (
            (before.transform(fitted_on[0]), fitted_on[1]),
            (before.transform(X), y),
        )
        keywords = stopping_keywords(last, fitted_on, watched, weights)
        return {f"{name}__{key}": value for key, value in keywords.items()}
    listed = None if weights is None else [weights]
    if library == "xgboost":
        return {"eval_set": [watched], "sample_weight_eval_set": listed, "verbose": False}
    if library == "catboost":
        kinds = {n: own_settings(estimator).get(n) for n in ("cat_features", "text_features")}
        return {"eval_set": sys.modules[library].Pool(X, y, weight=weights, **kinds)}
    if "eval_X" in inspect.signature(estimator.fit).parameters:  # From LightGBM 4.7 on.
        return {"eval_X": (X,), "eval_y": (y,), "eval_sample_weight": listed}
    return {"eval_set": [watched], "eval_sample_weight": listed}


def _known_settings(estimator: Any) -> list[str]:
    if library_of(estimator) == "catboost":
        return list(inspect.signature(type(estimator)).parameters)
    aliases = _lightgbm_aliases() if library_of(estimator) == "lightgbm" else {}
    return [*estimator.get_params(), *aliases]


@cache
def _lightgbm_aliases() -> dict[str, str]:
    """It ignores a setting that it lacks, and only this table has all that it takes."""
    table = sys.modules["lightgbm.basic"]._ConfigAliases._get_all_param_aliases()
    return {alias: main for main, aliases in table.items() for alias in aliases}


def _main_name(estimator: Any, name: str) -> str:
    library = library_of(estimator)
    if library == "lightgbm":
        return _lightgbm_aliases().get(name, name)
    if library == "catboost":
        probe = {name: 1}
        sys.modules["catboost.core"]._process_synonyms_groups(probe)
        return next(iter(probe))
    groups = _XGBOOST_ALIASES if library else ()
    return next((group[0] for group in groups if name in group), name)


def _spellings(estimator: Any, name: str) -> list[str]:
    """Those of this setting's names that the estimator has."""
    main = _main_name(estimator, name)
    return [each for each in own_settings(estimator) if _main_name(estimator, each) == main]


def _value_of(estimator: Any, name: str) -> Any:
    settings = own_settings(estimator)
    values = [settings[each] for each in _spellings(estimator, name)]
    return next((value for value in reversed(values) if value is not None), None)


def _idle_switch(estimator: Any, name: str) -> dict[str, Any]:
    """What must be set too, if this setting has a value that would otherwise do nothing."""
    if library_of(estimator) not in _SWITCHES:
        return {}
    setting, switch, value = _SWITCHES[library_of(estimator)]
    if _main_name(estimator, name) != _main_name(estimator, setting):
        return {}
    is_idle = _value_of(estimator, setting) not in (None, 1) and not _value_of(estimator, switch)
    is_sampled_anyway = own_settings(estimator).get("boosting_type") == "goss"
    return {switch: value} if is_idle and not is_sampled_anyway else {}
