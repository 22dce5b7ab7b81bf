"""The settings that choose the learner, and the default search spaces of its hyperparameters."""

from ast import literal_eval
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypeAlias

from fairsift._config.declaration import Count, SettingError, listed, setting, texts
from fairsift._errors import suggestion

FORESTS = ("forest", "sklearn-forest")
BOOSTERS = ("lightgbm", "xgboost", "catboost")
# These learners keep their library's number of trees and leaf size, unless the user gives one.
WITH_OWN_SIZES = ("boosting", *BOOSTERS)
LEARNER_NAMES = (*FORESTS, "logistic", *WITH_OWN_SIZES)
# `--vary settings` searches these small grids by default. No measurement of the choice is recorded.
_FOREST_SPACE = {"min_samples_leaf": (1, 5, 20, 50), "max_depth": (6, 12)}
_LEAVES, _RATES = (7, 15, 31, 63), (0.03, 0.1)
DEFAULT_SPACES: dict[str, dict[str, tuple[Any, ...]]] = {
    "forest": _FOREST_SPACE,
    "sklearn-forest": _FOREST_SPACE,
    "logistic": {"C": (0.003, 0.03, 0.3, 3.0)},
    "boosting": {"max_leaf_nodes": _LEAVES, "learning_rate": _RATES, "min_samples_leaf": (20, 100)},
    "lightgbm": {"num_leaves": _LEAVES, "learning_rate": _RATES, "min_child_samples": (20, 100)},
    "xgboost": {"max_depth": (2, 4, 6), "learning_rate": _RATES, "min_child_weight": (1, 20)},
    # Setting l2_leaf_reg would switch off CatBoost's own choice of a learning rate.
    "catboost": {"depth": (3, 6, 8), "random_strength": (1, 10)},
}
# These are the other names under which a user may have fixed a hyperparameter of those spaces.
_ALIASES = {
    "C": ("logisticregression__C",),
    "depth": ("max_depth",),
    "learning_rate": ("eta", "shrinkage_rate"),
    "num_leaves": ("num_leaf", "max_leaves", "max_leaf", "max_leaf_nodes"),
    "min_child_samples": ("min_data_in_leaf", "min_data_per_leaf", "min_data", "min_samples_leaf"),
}
Cutoff: TypeAlias = Annotated[str | float, "half, prior or a probability"]


def _cutoff(given: Any) -> str | float:
    value = _value(given) if isinstance(given, str) else given
    if value in ("half", "prior") or (isinstance(value, float) and 0 < value < 1):
        return value
    fix = "Give half, prior, or a probability between 0 and 1, such as 0.8."
    if isinstance(value, str) and "mean" in (guess := suggestion(value, ("half", "prior"))):
        fix = f"{guess} {fix}"
    raise SettingError(f"There is no cutoff {given!r}. {fix}", "cutoff")


def _learner(given: Any) -> Any:
    if isinstance(given, str) and given not in LEARNER_NAMES and ":" not in given:
        fix = suggestion(given, LEARNER_NAMES)
        if given.endswith(".py"):
            fix = f"Name the model in that file too, as {given}:NAME."
        raise SettingError(f"There is no learner {given!r}. {fix}", "learner")
    return given


def _value(text: str) -> Any:
    """Parse a Python literal, or return the text unchanged if it is none."""
    words = {"true": True, "false": False, "none": None, "null": None}
    try:
        return words[text.lower()] if text.lower() in words else literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _value_text(value: Any) -> str:
    return value if isinstance(value, str) and _value(value) == value else repr(value)


def _pairs(name: str, given: Any, read: Callable[[str], Any]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    pairs = [text.partition("=") for text in texts(given)]
    for key, sign, _ in pairs:
        if not (key and sign):
            raise SettingError(f"Write --{name} KEY=VALUE, and not {key!r}.", name)
    return {key.strip(): read(value.strip()) for key, _, value in pairs}


def parse_space(given: Any) -> dict[str, tuple[Any, ...]]:
    def values(text: str) -> list[Any]:
        whole = _value(f"[{text}]")
        return whole if isinstance(whole, list) else [_value(w.strip()) for w in text.split(",")]

    space = {
        key: tuple(map(_plain, listed(v))) for key, v in _pairs("space", given, values).items()
    }
    for key, choices in space.items():
        if not choices:
            fault = f"The space gives {key!r} no value. Name some, or leave it out."
            raise SettingError(fault, "space")
    return space


def _plain(value: Any) -> Any:
    """Convert a hyperparameter's value to plain data, because candidates are hashed and logged."""
    value = value.item() if type(value).__module__ == "numpy" and value.ndim == 0 else value
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if not isinstance(value, str | int | float | None):
        fault = f"The space takes numbers, texts, None and lists of those, and not {value!r}."
        raise SettingError(fault, "space")
    return value


_model = partial(setting, panel="Learner")


@dataclass(frozen=True)
class LearnerSettings:
    """The learner and its settings. The defaults are those of the LGAFFS paper.

    A strategy or a booster may replace them with its own.
    """

    learner: Any = _model(
        "forest",
        "NAME",
        f"The model to fit: {', '.join(LEARNER_NAMES)}, FILE.py:NAME or MODULE:NAME.",
        aliases=("estimator",),
        parse=_learner,
    )
    model: Any = _model(
        None,
        "FILE",
        "The fitted model in use, which is never fitted again: a joblib or pickle file, LightGBM's "
        "text, XGBoost's JSON or UBJ, CatBoost's .cbm, or FILE.py:NAME.",
    )
    params: Mapping[str, Any] = _model(
        {},
        "KEY=VALUE",
        "A setting of the learner, under its own name.",
        "--param",
        aliases=("param",),
        parse=lambda given: _pairs("param", given, _value),
        write=_value_text,
    )
    n_trees: Count = _model(
        100, "N", "Trees in a forest.", "--trees", aliases=("trees", "n_estimators")
    )
    min_samples_leaf: Count = _model(
        1, "N", "The fewest rows in a leaf.", "--leaf-size", aliases=("leaf_size",)
    )
    cutoff: Cutoff = _model(
        "half",
        "NAME",
        "Approve above 0.5 (half), the share of favourable outcomes (prior), or a probability.",
        parse=_cutoff,
    )
    coding: Literal["auto", "one-hot", "integer", "native"] = _model(
        "auto", "NAME", "How the learner is given categories; auto is native if it can, or one-hot."
    )

    def __post_init__(self) -> None:
        is_named = isinstance(self.learner, str) and self.learner == "forest"
        if self.model is not None and not (is_named and not self.params and self.coding == "auto"):
            raise SettingError(
                "--model is never fitted again, so it takes no --learner, --param or --coding. "
                "Give either the fitted model or a learner.",
                "model",
            )

    def is_one_of(self, *names: str) -> bool:
        return self.model is None and isinstance(self.learner, str) and self.learner in names

    @property
    def default_space(self) -> dict[str, tuple[Any, ...]]:
        """Return the learner's default search space, without the settings that the user fixed."""
        space = DEFAULT_SPACES[self.learner] if self.is_one_of(*LEARNER_NAMES) else {}
        fixed = set(self.params)
        if self.is_one_of(*WITH_OWN_SIZES) and self.min_samples_leaf:
            fixed |= {"min_samples_leaf", "min_child_weight"}
        return {n: v for n, v in space.items() if fixed.isdisjoint([n, *_ALIASES.get(n, ())])}
