"""The interface of an adapter. Its defaults suit any estimator with scikit-learn's API."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._errors import Notice
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.input_forms import Form
from fairsift._models.pipelines import class_names


class ModelFile(NamedTuple):
    """A fitted model in its library's own file format, for an export.

    The source of `load` is copied into score.py, so it must import what it needs itself. It takes
    the file's bytes, the `facts` and the scoring module, and returns a dict of functions of the
    model's inputs. "scores" gives the score of the second class, or of the facts' "scored_class",
    or a regressor's amount.
    If the library supports them, "contributions" gives the Shapley values for the second class, and
    "labels" the model's own predictions.
    """

    format: str
    name: str
    content: bytes
    facts: dict[str, Any]
    load: Callable[[bytes, Any, Any], dict[str, Any]]
    package: str


def own_settings(estimator: Any) -> dict[str, Any]:
    """Return the estimator's parameters, without those of the estimators nested in it."""
    return dict(estimator.get_params(deep=False))


def as_wrapper(estimator: Any) -> Any:
    """Mark an estimator that only wraps a library's own booster, which is what the user gave."""
    estimator.wraps_users_booster = True
    return estimator


def users_own(estimator: Any) -> Any:
    """Return the estimator as the class that the user gave."""
    if not getattr(estimator, "wraps_users_booster", False):
        return estimator
    return estimator.get_booster() if hasattr(estimator, "get_booster") else estimator.booster_


class Adapter:
    """Describes one library: its settings, how to fit and call it, its trees, and its file."""

    library: ClassVar[str]
    is_booster: ClassVar[bool] = False
    # The names of its two estimators, and of the settings for the number of trees and leaf size.
    classifier: ClassVar[str] = ""
    regressor: ClassVar[str] = ""
    sizes: ClassVar[tuple[str, ...]] = ()
    # The aliases of the settings for the seed and the threads. We set the first of each.
    seeds: ClassVar[tuple[str, ...]] = ("random_state",)
    threads: ClassVar[tuple[str, ...]] = ("n_jobs",)
    # The aliases of each setting that silences the library, and the value that does so.
    quiet: ClassVar[Mapping[tuple[str, ...], Any]] = {}
    # The settings that switch on early stopping.
    stopping: ClassVar[tuple[str, ...]] = ()
    # (a setting that has no effect alone, the setting that enables it, a value for the latter)
    switch: ClassVar[tuple[str, str, Any] | None] = None
    # Settings that make every split depend on a single column.
    separable: ClassVar[Mapping[str, Any]] = {}
    # The `TreeModel` that reads each of the library's classes, by class name.
    readers: ClassVar[Mapping[str, type[TreeModel]]] = {}

    # The names of its own file formats. A booster that the user gives is saved in the first.
    file_formats: ClassVar[tuple[str, ...]] = ()

    # The characters that the library refuses in a column's name.
    refused_in_names: ClassVar[str] = ""
    takes_any_setting: ClassVar[bool] = False
    takes_any_labels: ClassVar[bool] = True
    takes_new_categories: ClassVar[bool] = True
    # Whether it can treat a column of integer codes as categorical.
    takes_category_codes: ClassVar[bool] = False
    takes_polars_text: ClassVar[bool] = True
    needs_ascii_levels: ClassVar[bool] = False
    reads_sparse_zero_as_missing: ClassVar[bool] = False
    can_be_cloned: ClassVar[bool] = True
    # The floating-point type of its probabilities.
    precision: ClassVar[type] = np.float64

    # Settings

    def known_settings(self, estimator: Any) -> list[str]:
        """Return the names of all the settings that the estimator accepts."""
        return [*estimator.get_params()]

    def main_name(self, setting: str) -> str:
        """Return the canonical name of a setting, which may be given by an alias."""
        return setting

    def spellings(self, estimator: Any, setting: str) -> list[str]:
        """Return the aliases of this setting that are among the estimator's parameters."""
        main = self.main_name(setting)
        return [each for each in own_settings(estimator) if self.main_name(each) == main]

    def value_of(self, estimator: Any, setting: str) -> Any:
        """Return a setting's value under any of its aliases, or None if it is not set."""
        settings = own_settings(estimator)
        values = [settings[each] for each in self.spellings(estimator, setting)]
        return next((value for value in reversed(values) if value is not None), None)

    def idle_switch(self, estimator: Any, setting: str) -> dict[str, Any]:
        """Return the further setting without which this one's value has no effect, or {}."""
        if self.switch is None:
            return {}
        idle, switch, value = self.switch
        if self.main_name(setting) != self.main_name(idle) or self.value_of(estimator, switch):
            return {}
        return {} if self.value_of(estimator, idle) in (None, 1) else {switch: value}

    def setting_notices(self, estimator: Any) -> Iterator[Notice]:
        """Warn of settings that have no effect, or that have a side effect."""
        for name, value in own_settings(estimator).items() if self.switch else ():
            if value is not None and (switch := self.idle_switch(estimator, name)):
                ((needed, example),) = switch.items()
                message = (
                    f"{type(estimator).__name__} ignores {name} until {needed} is set too, such "
                    f"as to {example!r}."
                )
                yield Notice("unused_setting", None, message)

    def notice_of_warning(self, text: str) -> Notice | None:
        """Turn a library's warning during a fit into a notice, or return None to give none."""
        return None

    def leaf_size(self, rows: int) -> tuple[float, Notice | None]:
        """Convert a minimum number of rows per leaf to the library's value, with any notice."""
        return rows, None

    def recorded(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Adjust settings that were converted to JSON's types, so that the library takes them."""
        return settings

    def written(self, setting: str, value: Any, is_per_column: bool) -> Any:
        """Convert a list of columns, or of values per column, to the library's form."""
        return value

    def for_categories(self, settings: Collection[str], are_codes: bool) -> dict[str, Any]:
        """Return the settings to add when some inputs are categorical.

        `settings` names those that are set already. The caller fills an empty list with the
        categorical columns.
        """
        return {}

    def tweedie_power(self, regressor: Any) -> float:
        """Return the power of the Tweedie loss that a regressor has, or 0 for any other loss."""
        return 0.0

    def loss_settings(self, loss: str) -> dict[str, Any]:
        """Return the settings that give its regressor the nearest loss to one of ours."""
        raise NotImplementedError

    # Fitting and scoring

    def native_form(self, estimator: Any, most_levels: int) -> Form | None:
        """Return the form in which it takes categories natively, or None if it cannot."""
        return None

    def stops_early(self, estimator: Any) -> bool:
        """Return whether the estimator is set to stop early, and so needs validation rows.

        A subclass with its own `fit` is assumed to provide those itself.
        """
        if not self.stopping:
            return False
        fitting = next(kind for kind in type(estimator).__mro__ if "fit" in vars(kind))
        is_set = any(self.value_of(estimator, name) for name in self.stopping)
        return is_set and fitting.__module__.startswith(self.library)

    def settle(self, estimator: Any) -> None:
        """Before a fit, unset the settings that have no effect but would make the fit fail."""

    def stopping_keywords(
        self, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> dict[str, Any]:
        """Return the keywords that give `fit` these validation rows for early stopping."""
        return {}

    def check_weights(self, estimator: Any) -> None:
        """Refuse a model whose `fit` accepts sample weights but would ignore them."""

    def gives_margins(self, estimator: Any) -> bool:
        """Return whether its objective makes `predict_proba` give margins, not probabilities."""
        return False

    def scoring_keywords(self, estimator: Any) -> dict[str, Any]:
        """Return the keywords to pass to its prediction methods."""
        return {}

    def own_threshold(self, estimator: Any) -> float | None:
        """Return a decision threshold that is stored in the fitted model, not in its settings."""
        return None

    def set_threshold(self, estimator: Any, threshold: float) -> None:
        """Store a decision threshold in a fitted model, where `own_threshold` reads it."""
        raise NotImplementedError

    # A model that was fitted elsewhere

    def format_of(self, content: bytes) -> str | None:
        """Return which of the library's own `file_formats` these bytes have, if any."""
        return None

    def from_file(self, content: bytes) -> Any:
        """Load a file in one of the library's own formats as an estimator."""
        raise NotImplementedError

    def file_content(self, model: Any, file_format: str) -> bytes:
        """Return a fitted estimator as a file in one of the library's own formats."""
        raise NotImplementedError

    def from_booster(self, model: Any) -> Any | None:
        """Wrap the library's own booster as an estimator. Return None for any other object."""
        return None

    def input_names(self, model: Any) -> list[str] | None:
        """Return the names of the columns that the model was fitted on, if they had any."""
        names = getattr(model, "feature_names_in_", None)
        return None if names is None else [*map(str, names)]

    def model_categories(self, model: Any, is_text: Sequence[bool]) -> dict[int, list[Any] | None]:
        """Return the position of each input that the model reads as categories.

        Each has the model's own list of levels, or None if it keeps none. `is_text` marks the
        inputs that the table holds as categories.
        """
        return {}

    def notices_of_fitted(
        self, model: Any, names: Sequence[str], categories: Mapping[int, list[Any] | None]
    ) -> Iterator[Notice]:
        """Say what had to be assumed of a fitted model, which has these columns and categories."""
        return iter(())

    def stopped_at(self, model: Any) -> dict[str, Any]:
        """Return the settings that refit a model with as many trees as early stopping left it."""
        return {}

    # Its trees and its file

    def reader(self, model: Any) -> type[TreeModel] | None:
        """Return the `TreeModel` class that reads this model's trees, or None if there is none."""
        names = (name for library, name in class_names(model) if library == self.library)
        return next((self.readers[name] for name in names if name in self.readers), None)

    def model_file(self, model: Any, n_inputs: int, favourable: int) -> ModelFile | None:
        """Return the model in the library's own format, or None if that cannot give its scores.

        `favourable` is the position of the favourable label among the model's classes.
        """
        return None
