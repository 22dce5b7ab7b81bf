"""Migrate the pickled parameters of `FairFeatureSelector` and `AlternativeSearchCV`."""

import inspect
from typing import Any


class NotGiven(int):
    """Old pickles hold this for a `population_size` or `generations` that was left unset."""


def upgraded_estimator(estimator_class: type, state: dict[str, Any]) -> dict[str, Any]:
    """Add the default of each parameter that the pickle lacks, and replace `NotGiven` by None."""
    parameters = inspect.signature(estimator_class).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    unset = [name for name, value in state.items() if isinstance(value, NotGiven)]
    return defaults | state | dict.fromkeys(unset)
