"""From what a user gave as the learner to one of ours. Only what it needs is imported."""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairsift._config.declaration import SettingError
from fairsift._config.learner import (
    BOOSTERS,
    FORESTS,
    LEARNER_NAMES,
    WITH_OWN_SIZES,
    LearnerSettings,
)
from fairsift._config.settings import STRATEGIES
from fairsift._data.fingerprint import digest
from fairsift._errors import Notice, suggestion, with_and
from fairsift._models.adapters import ADAPTERS
from fairsift._models.adapters.base import Adapter
from fairsift._models.learner import Learner

_FLAGS = {"n_trees": "--trees", "min_samples_leaf": "--leaf-size"}
# A learner that the user only named gives the same answer however scikit-learn is configured.
_PLAIN_CONFIG = {"transform_output": "default", "enable_metadata_routing": False}


def make_learner(settings: LearnerSettings, loss: str | None = None) -> Learner:
    """Make a learner of decisions or, given a `loss`, of amounts."""
    if settings.model is not None:
        raise SettingError("Only select takes a fitted model. Give a learner here.", "model")
    if settings.is_one_of("forest"):
        from fairsift._models.forest_learner import forest_learner

        return forest_learner(settings)
    import sklearn

    from fairsift._models.input_forms import Coding
    from fairsift._models.introspection import input_tags
    from fairsift._models.probe_fits import AdaptingLearner

    source, code = _estimator_or_factory(settings, loss)
    is_named = settings.is_one_of(*LEARNER_NAMES)
    learner = AdaptingLearner(
        source,
        settings.cutoff,
        settings.coding,
        settings.params,
        of_amounts=loss is not None,
        # Without settings of the user's, the models that we define need not see the user's labels.
        is_ours=is_named and not settings.is_one_of(*BOOSTERS) and not settings.params,
        code=code,
        is_named=is_named,
        config=_PLAIN_CONFIG if is_named else sklearn.get_config(),
        notices=tuple(_size_notices(settings)),
    )
    tags = None if learner.is_factory else input_tags(learner.new(()))
    accepts = (tags.allow_nan, tags.sparse) if tags else ()
    return replace(learner, coder=Coding("array", settings.coding != "integer", *accepts))


def _estimator_or_factory(settings: LearnerSettings, loss: str | None) -> tuple[Any, str]:
    """Return the estimator or factory, and a digest of its code if we loaded that."""
    from fairsift._models.introspection import check_learner, is_estimator

    given, code = settings.learner, ""
    if isinstance(given, str):
        given, code = (
            loaded_from_code(given, "learner") if ":" in given else (_named(settings, loss), "")
        )
    if callable(given) and not is_estimator(given) and code:
        needs = [p for p in inspect.signature(given).parameters.values() if p.default is p.empty]
        takes_columns = not isinstance(given, type) and any("VAR" not in p.kind.name for p in needs)
        try:
            given = given if takes_columns else given()
        except Exception as error:
            fault = f"{settings.learner} failed to make a model: {type(error).__name__}: {error}."
            raise SettingError(f"{fault} Check that Python can call it.", "learner") from error
    if isinstance(given, type) or not callable(given) or is_estimator(given):
        check_learner(given, of_amounts=loss is not None)
    return given, code


def _named(settings: LearnerSettings, loss: str | None) -> Any:
    from sklearn import ensemble
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from fairsift._models.introspection import set_params

    name, kind = settings.learner, "Regressor" if loss else "Classifier"
    if name == "sklearn-forest":
        forest = getattr(ensemble, f"RandomForest{kind}")
        return forest(settings.n_trees, min_samples_leaf=settings.min_samples_leaf)
    if name == "logistic":
        return make_pipeline(StandardScaler(with_mean=False), LogisticRegression(max_iter=1000))
    adapter, given = _adapter_for(settings), _given_sizes(settings)
    if name == "boosting":
        model = getattr(ensemble, f"HistGradientBoosting{kind}")()
    else:
        model = _booster(name, adapter.regressor if loss else adapter.classifier)
    set_params(model, adapter.loss_settings(loss) if loss else {})
    if "min_samples_leaf" in given:
        given["min_samples_leaf"], _ = adapter.leaf_size(given["min_samples_leaf"])
    words = dict(zip(_FLAGS, adapter.sizes, strict=True))
    set_params(model, {words[size]: value for size, value in given.items()})
    return model


def _adapter_for(settings: LearnerSettings) -> Adapter:
    """Return the adapter of a learner that the user named."""
    return ADAPTERS[settings.learner if settings.is_one_of(*BOOSTERS) else "sklearn"]


def for_influence(settings: LearnerSettings) -> LearnerSettings:
    """Give a named learner the settings with which each of its splits belongs to one column."""
    return replace(settings, params={**_adapter_for(settings).separable, **settings.params})


def _booster(name: str, class_name: str) -> Any:
    try:
        library = importlib.import_module(name)
    except ImportError:
        fix = (
            f'Run `pip install {name}`, or install fairsift with its extra, as "fairsift[{name}]".'
        )
        raise SettingError(f"The learner {name!r} is not installed. {fix}", "learner") from None
    return getattr(library, class_name)()


def _given_sizes(settings: LearnerSettings) -> dict[str, Any]:
    """Return the sizes that the user gave, and not those that a strategy sets for its forest."""
    given = {}
    for name in _FLAGS:
        value, usual = getattr(settings, name), getattr(LearnerSettings, name)
        defaults = {entry.defaults.get(name, usual) for entry in STRATEGIES.values()}
        if value and (settings.is_one_of(*WITH_OWN_SIZES) or value not in defaults):
            given[name] = value
    return given


def _size_notices(settings: LearnerSettings) -> Iterator[Notice]:
    given = _given_sizes(settings)
    if rows := given.get("min_samples_leaf"):
        yield from filter(None, [_adapter_for(settings).leaf_size(rows)[1]])
    if given and not settings.is_one_of(*FORESTS, *WITH_OWN_SIZES):
        flags = with_and([_FLAGS[name] for name in given])
        message = (
            f"This learner does not use {flags}. Give its own settings with --param (params=)."
        )
        yield Notice("unused_setting", None, message)


def loaded_from_code(reference: str, setting: str) -> tuple[Any, str]:
    """Load FILE.py:NAME or MODULE:NAME, with a digest of its code that ignores comments."""
    place, _, name = reference.rpartition(":")
    try:
        path = Path(place if place.endswith(".py") else f"{place}.py")
        is_file = place.endswith(".py") or path.is_file()
        module = _run_file(path) if is_file else importlib.import_module(place)
        code = digest([ast.dump(ast.parse(path.read_bytes())) if is_file else reference])
    except Exception as error:
        fault = f"{place} cannot be loaded: {type(error).__name__}: {error}."
        raise SettingError(f"{fault} Check that Python can run it.", setting) from error
    if not hasattr(module, name):
        names = [each for each in vars(module) if not each.startswith("_")]
        raise SettingError(f"{place} has no {name!r}. {suggestion(name, names)}", setting)
    return getattr(module, name), code


def _run_file(path: Path) -> Any:
    """Run a file as a module of its own name, so that a saved model finds its classes again."""
    import cloudpickle  # type: ignore[import-untyped]

    source, name = path.read_bytes(), path.stem
    if name in sys.modules and not hasattr(sys.modules[name], "_is_a_learner"):
        name = f"{name}_learner"
    module: Any = type(sys)(name)
    module.__file__, module._is_a_learner = str(path), True
    sys.modules[name] = module
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    exec(compile(source, path, "exec"), vars(module))
    # Dask's workers then need no copy of the file.
    cloudpickle.register_pickle_by_value(module)
    return module
