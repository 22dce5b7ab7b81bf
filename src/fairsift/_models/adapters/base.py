"""What fairsift needs to know of a library. The defaults are those of scikit-learn's protocol."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._errors import Notice
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.input_forms import Form
from fairsift._models.pipelines import class_names


class ModelFile(NamedTuple):
    """A fitted model in its library's own format, for a service.

    The source of `load` is copied into score.py, so it imports what it needs by itself. It takes
    the file's bytes, the `facts` and the scoring module. It gives a dict of functions of the
    model's inputs: the "scores" of the second class, or of the facts' "scored_class", and if the
    library has them, the "contributions" to the second's and its own "labels".
    """

    format: str
    name: str
    content: bytes
    facts: dict[str, Any]
    load: Callable[[bytes, Any, Any], dict[str, Any]]
    package: str


def own_settings(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=False))


class Adapter:
    """A library's settings, how it is fitted and called, its trees, and its own file."""

    library: ClassVar[str]
    is_booster: ClassVar[bool] = False
    # Its classifier, and that one's words for the number of trees and for the size of a leaf.
    classifier: ClassVar[str] = ""
    sizes: ClassVar[tuple[str, ...]] = ()
    # The spellings of a setting, of which the first is the one that we set.
    seeds: ClassVar[tuple[str, ...]] = ("random_state",)
    threads: ClassVar[tuple[str, ...]] = ("n_jobs",)
    quiet: ClassVar[Mapping[tuple[str, ...], Any]] = {}
    stopping: ClassVar[tuple[str, ...]] = ()
    # A setting that does nothing alone, the one that switches it on, and a value for that.
    switch: ClassVar[tuple[str, str, Any] | None] = None
    # Settings with which every split belongs to one column.
    separable: ClassVar[Mapping[str, Any]] = {}
    # By the name of a class, the reader of its trees.
    readers: ClassVar[Mapping[str, type[TreeModel]]] = {}

    refused_in_names: ClassVar[str] = ""
    takes_any_setting: ClassVar[bool] = False
    takes_any_labels: ClassVar[bool] = True
    takes_new_categories: ClassVar[bool] = True
    takes_category_codes: ClassVar[bool] = False
    takes_polars_text: ClassVar[bool] = True
    needs_ascii_levels: ClassVar[bool] = False
    reads_sparse_zero_as_missing: ClassVar[bool] = False
    can_be_cloned: ClassVar[bool] = True
    # The type of its probabilities.
    precision: ClassVar[type] = np.float64

    # Settings

    def known_settings(self, estimator: Any) -> list[str]:
        return [*estimator.get_params()]

    def main_name(self, setting: str) -> str:
        """The name for which this one is an alias."""
        return setting

    def spellings(self, estimator: Any, setting: str) -> list[str]:
        """Those of this setting's names that the estimator has."""
        main = self.main_name(setting)
        return [each for each in own_settings(estimator) if self.main_name(each) == main]

    def value_of(self, estimator: Any, setting: str) -> Any:
        settings = own_settings(estimator)
        values = [settings[each] for each in self.spellings(estimator, setting)]
        return next((value for value in reversed(values) if value is not None), None)

    def idle_switch(self, estimator: Any, setting: str) -> dict[str, Any]:
        """What must be set too, if this setting has a value that would otherwise do nothing."""
        if self.switch is None:
            return {}
        idle, switch, value = self.switch
        if self.main_name(setting) != self.main_name(idle) or self.value_of(estimator, switch):
            return {}
        return {} if self.value_of(estimator, idle) in (None, 1) else {switch: value}

    def setting_notices(self, estimator: Any) -> Iterator[Notice]:
        """Warn of settings that do nothing, or more than they say."""
        for name, value in own_settings(estimator).items() if self.switch else ():
            if value is not None and (switch := self.idle_switch(estimator, name)):
                ((needed, example),) = switch.items()
                message = (
                    f"{type(estimator).__name__} ignores {name} until {needed} is set too, such "
                    f"as to {example!r}."
                )
                yield Notice("unused_setting", None, message)

    def notice_of_warning(self, text: str) -> Notice | None:
        """Our own words for a warning that the library gave in a fit, if it is worth passing on."""
        return None

    def leaf_size(self, rows: int) -> tuple[float, Notice | None]:
        """The value of its setting for leaves of so many rows, and what to say of it."""
        return rows, None

    def recorded(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Settings in JSON's types, in a form that the library takes again."""
        return settings

    def written(self, setting: str, value: Any, is_per_column: bool) -> Any:
        """A list with a value for each column, or of columns, in the form that it takes."""
        return value

    def for_categories(self, settings: Collection[str], are_codes: bool) -> dict[str, Any]:
        """The settings to add when some inputs are categories. An empty list is filled in."""
        return {}

    # Fitting and scoring

    def native_form(self, estimator: Any, most_levels: int) -> Form | None:
        """How it takes categories itself, if it does."""
        return None

    def stops_early(self, estimator: Any) -> bool:
        """Whether it waits for rows to stop by. A subclass with its own `fit` finds them itself."""
        if not self.stopping:
            return False
        fitting = next(kind for kind in type(estimator).__mro__ if "fit" in vars(kind))
        is_set = any(self.value_of(estimator, name) for name in self.stopping)
        return is_set and fitting.__module__.startswith(self.library)

    def settle(self, estimator: Any) -> None:
        """Before a fit, remove the settings that the library ignores and would yet fail on."""

    def stopping_keywords(
        self, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> dict[str, Any]:
        """What `fit` needs to stop by these rows."""
        return {}

    def check_weights(self, estimator: Any) -> None:
        """Refuse a model whose `fit` takes weights, and would then lose them."""

    def gives_margins(self, estimator: Any) -> bool:
        """Whether its `predict_proba` gives margins, of which its `predict` does not know."""
        return False

    def scoring_keywords(self, estimator: Any) -> dict[str, Any]:
        """What its methods of prediction are called with."""
        return {}

    def own_threshold(self, estimator: Any) -> float | None:
        """A threshold that the library keeps in the fitted model, and not among its settings."""
        return None

    def set_threshold(self, estimator: Any, threshold: float) -> None:
        raise NotImplementedError

    # Its trees and its file

    def reader(self, model: Any) -> type[TreeModel] | None:
        names = (name for library, name in class_names(model) if library == self.library)
        return next((self.readers[name] for name in names if name in self.readers), None)

    def model_file(self, model: Any, n_inputs: int, favourable: int) -> ModelFile | None:
        """The library's own file, if that alone can give the model's scores.

        `favourable` is the position of the favourable label among the model's classes.
        """
        return None
