"""Loading the fitted model that a user gives, and writing its replacement in the same format."""

import io
import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import joblib

from fairsift._config.declaration import SettingError
from fairsift._errors import FairsiftError
from fairsift._models.adapters import ADAPTERS, adapter_of
from fairsift._models.adapters.base import users_own
from fairsift._models.learner import unsavable
from fairsift._models.named import loaded_from_code
from fairsift._models.pipelines import is_sklearns

PICKLE = "pickle"


@dataclass(frozen=True, eq=False)
class GivenModel:
    """A private copy of the user's fitted model, as an estimator with scikit-learn's interface.

    `name` is what a report calls it. `file_format` is that of the library's own file which it came
    from or stands for, or else `PICKLE`.
    """

    estimator: Any
    name: str
    file_format: str = PICKLE

    def file_content(self, estimator: Any) -> bytes:
        """Return a changed copy of this model as a file of the same format."""
        if self.file_format != PICKLE:
            return adapter_of(estimator).file_content(estimator, self.file_format)
        # Both `pickle.load` and `joblib.load` read a plain pickle.
        with unsavable():
            return pickle.dumps(users_own(estimator))


def load_model(given: Any) -> GivenModel:
    """Load a model from an object, from a file, or from FILE.py:NAME."""
    if not isinstance(given, str | os.PathLike):
        return _from_object(given, type(given).__name__, is_shared=True)
    text = os.fspath(given)
    if ".py:" in text and not os.path.exists(text):
        found = loaded_from_code(text, "model")[0]
        is_function = callable(found) and not hasattr(found, "predict")
        return _from_object(found() if is_function else found, os.path.basename(text))
    if text.endswith(".py"):
        raise SettingError(f"Name the model in that file too, as {text}:NAME.", "model")
    try:
        return _from_file(Path(text))
    except FairsiftError:
        raise
    except OSError as error:
        raise SettingError(f"Cannot read {text}: {error.strerror}.", "model") from None
    except Exception as error:  # Each library has errors of its own.
        cause = " ".join(str(error).partition("Stack trace")[0].split())[:300].rstrip(".")
        raise SettingError(
            f"{text} cannot be loaded as a model ({type(error).__name__}: {cause}). Give a joblib "
            "or pickle file, LightGBM's text, XGBoost's JSON or UBJ, or CatBoost's .cbm, and "
            "install the library that wrote it.",
            "model",
        ) from error


def _from_file(path: Path) -> GivenModel:
    content = path.read_bytes()
    for adapter in ADAPTERS.values():
        if file_format := adapter.format_of(content):
            return GivenModel(adapter.from_file(content), path.name, file_format)
    # A pickle may name classes from a module that lies beside it.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    found = _from_object(joblib.load(io.BytesIO(content)), path.name)
    return GivenModel(found.estimator, path.name)


def _from_object(model: Any, name: str, is_shared: bool = False) -> GivenModel:
    if is_sklearns(model, "FrozenEstimator"):
        model = model.estimator
    if is_shared:
        # `deepcopy` would lose a LightGBM booster's best iteration.
        with unsavable():
            model = pickle.loads(cloudpickle.dumps(model))
    adapter = adapter_of(model)
    if (estimator := adapter.from_booster(model)) is not None:
        return GivenModel(estimator, name, adapter.file_formats[0])
    return GivenModel(model, name)
