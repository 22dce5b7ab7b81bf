"""One adapter for each modelling library, which holds what is specific to that library."""

from functools import cache
from typing import Any

from fairsift._models.adapters.base import Adapter
from fairsift._models.adapters.catboost import CatBoostAdapter
from fairsift._models.adapters.forest import ForestAdapter
from fairsift._models.adapters.lightgbm import LightGBMAdapter
from fairsift._models.adapters.optbinning import OptbinningAdapter
from fairsift._models.adapters.sklearn import SklearnAdapter
from fairsift._models.adapters.xgboost import XGBoostAdapter

ADAPTERS: dict[str, Adapter] = {
    each.library: each
    for each in (
        LightGBMAdapter(),
        XGBoostAdapter(),
        CatBoostAdapter(),
        ForestAdapter(),
        OptbinningAdapter(),
        SklearnAdapter(),
    )
}


def adapter_of(estimator: Any) -> Adapter:
    """Return the adapter of an estimator's library, or of the library of a base class.

    Any other estimator gets scikit-learn's adapter.
    """
    return _adapter_of_class(type(estimator))  # type: ignore[arg-type]


@cache
def _adapter_of_class(kind: type) -> Adapter:
    libraries = {each.__module__.partition(".")[0] for each in kind.__mro__}
    return next((ADAPTERS[name] for name in ADAPTERS if name in libraries), ADAPTERS["sklearn"])
