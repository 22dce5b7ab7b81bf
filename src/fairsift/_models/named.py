"""From what a user gave as the learner to something that makes estimators."""

import ast
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline

from fairsift._config.declaration import SettingError
from fairsift._config.learner import LearnerSettings
from fairsift._data.fingerprint import digest
from fairsift._errors import suggestion
from fairsift._models.estimators import final_step, is_estimator, library_of, nested

# Each library's class, and its own words for the number of trees and the size of a leaf.
_BOOSTERS = {
    "lightgbm": ("LGBMClassifier", "n_estimators", "min_child_samples"),
    "xgboost": ("XGBClassifier", "n_estimators", "min_child_weight"),
    "catboost": ("CatBoostClassifier", "iterations", "min_data_in_leaf"),
}


def estimator_or_factory(settings: LearnerSettings) -> tuple[Any, str]:
    """Beside it, a digest of the code that it came from, if we loaded that."""
    given, code = settings.learner, ""
    if isinstance(given, str):
        given, code = _loaded(given) if ":" in given else (_named(settings), "")
    if callable(given) and not is_estimator(given) and code:
        needs = [p for p in inspect.signature(given).parameters.values() if p.default is p.empty]
        takes_columns = not isinstance(given, type) and any("VAR" not in p.kind.name for p in needs)
        try:
            given = given if takes_columns else given()
        except Exception as error:
            fault = f"{settings.learner} failed to make a model: {type(error).__name__}: {error}."
            raise SettingError(f"{fault} Check that Python can call it.", "learner") from error
    if isinstance(given, type) or not callable(given) or is_estimator(given):
        check_classifier(given)
    return given, code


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


def set_params(estimator: Any, params: Mapping[str, Any]) -> None:
    """A name without a step is that of a pipeline's last step."""
    for name, value in params.items():
        owner = (
            estimator if name in estimator.get_params() or "__" in name else final_step(estimator)
        )
        known = list(owner.get_params())
        if library_of(owner) == "catboost":
            known = list(inspect.signature(type(owner)).parameters)
        elif library_of(owner) == "lightgbm":
            # It ignores a setting that it lacks, and only this table has all that it takes.
            aliases = sys.modules["lightgbm.basic"]._ConfigAliases._get_all_param_aliases()
            known += [alias for each in aliases.values() for alias in each]
        elif library_of(final_step(owner)):
            known.append(name)  # These libraries take more settings than their classes list.
        if name not in known:
            fault = f"{type(owner).__name__} has no setting {name!r}. {suggestion(name, known)}"
            raise SettingError(fault, "params")
        owner.set_params(**{name: value})


def _named(settings: LearnerSettings) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    name = settings.learner
    if name == "sklearn-forest":
        return RandomForestClassifier(settings.n_trees, min_samples_leaf=settings.min_samples_leaf)
    if name == "logistic":
        return make_pipeline(StandardScaler(with_mean=False), LogisticRegression(max_iter=1000))
    if name == "boosting":
        return HistGradientBoostingClassifier()
    try:
        library = importlib.import_module(name)
    except ImportError:
        fix = (
            f'Run `pip install {name}`, or install fairsift with its extra, as "fairsift[{name}]".'
        )
        raise SettingError(f"The learner {name!r} is not installed. {fix}", "learner") from None
    kind, trees, leaf_size = _BOOSTERS[name]
    given = {trees: settings.n_trees, leaf_size: settings.min_samples_leaf}
    return getattr(library, kind)(**{key: value for key, value in given.items() if value})


def _loaded(reference: str) -> tuple[Any, str]:
    """From FILE.py:NAME or MODULE:NAME. A change of comments or layout is no change of code."""
    place, _, name = reference.rpartition(":")
    try:
        path = Path(place if place.endswith(".py") else f"{place}.py")
        is_file = place.endswith(".py") or path.is_file()
        module = _run_file(path) if is_file else importlib.import_module(place)
        code = digest([ast.dump(ast.parse(path.read_bytes())) if is_file else reference])
    except Exception as error:
        fault = f"{place} cannot be loaded: {type(error).__name__}: {error}."
        raise SettingError(f"{fault} Check that Python can run it.", "learner") from error
    if not hasattr(module, name):
        names = [each for each in vars(module) if not each.startswith("_")]
        raise SettingError(f"{place} has no {name!r}. {suggestion(name, names)}", "learner")
    return getattr(module, name), code


def _run_file(path: Path) -> Any:
    """As a module of its own name, so that a saved model finds its classes there again."""
    source, name = path.read_bytes(), path.stem
    if name in sys.modules and not hasattr(sys.modules[name], "_is_a_learner"):
        name = f"{name}_learner"
    module: Any = type(sys)(name)
    module.__file__, module._is_a_learner = str(path), True
    sys.modules[name] = module
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    exec(compile(source, path, "exec"), vars(module))
    if importlib.util.find_spec("cloudpickle"):
        # Dask's workers then need no copy of the file.
        importlib.import_module("cloudpickle").register_pickle_by_value(module)
    return module
