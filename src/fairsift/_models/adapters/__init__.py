"""One adapter for each library. No other part of fairsift knows a library's own ways."""

from functools import cache
from typing import Any

from fairsift._models.adapters.base import Adapter
from fairsift._models.adapters.catboost import CatBoostAdapter
from fairsift._models.adapters.forest import ForestAdapter
from fairsift._models.adapters.lightgbm import LightGBMAdapter
from fairsift._models.adapters.sklearn import SklearnAdapter
from fairsift._models.adapters.xgboost import XGBoostAdapter

ADAPTERS: dict[str, Adapter] = {
    each.library: each
    for each in (
        LightGBMAdapter(),
        XGBoostAdapter(),
        CatBoostAdapter(),
        ForestAdapter(),
        SklearnAdapter(),
    )
}


def adapter_of(estimator: Any) -> Adapter:
    """Find the adapter of an estimator's library. A subclass has that of its base."""
    return _adapter_of_class(type(estimator))  # type: ignore[arg-type]


@cache
def _adapter_of_class(kind: type) -> Adapter:
    libraries = {each.__module__.partition(".")[0] for each in kind.__mro__}
    return next((ADAPTERS[name] for name in ADAPTERS if name in libraries), ADAPTERS["sklearn"])
