"""Find a version of your classifier with smaller gaps between groups, and check it on new rows."""

from importlib import import_module
from typing import TYPE_CHECKING

from fairsift._migrations.old_names import register_gone_modules
from fairsift._version import __version__

if TYPE_CHECKING:
    from fairsift._api.forest_classifier import ForestClassifier
    from fairsift._api.importance import ImportanceResult, feature_importance
    from fairsift._api.review import Review, audit, compare
    from fairsift._api.search_cv import AlternativeSearchCV
    from fairsift._api.select import Result, load_result, select
    from fairsift._api.selector import FairFeatureSelector
    from fairsift._errors import FairsiftError, FairsiftWarning, InputError

# These are imported on first use, so that `fairsift --help` does not wait for Numba or
# scikit-learn.
_HOMES = {
    "AlternativeSearchCV": "fairsift._api.search_cv",
    "FairFeatureSelector": "fairsift._api.selector",
    "FairsiftError": "fairsift._errors",
    "FairsiftWarning": "fairsift._errors",
    "ForestClassifier": "fairsift._api.forest_classifier",
    "ImportanceResult": "fairsift._api.importance",
    "InputError": "fairsift._errors",
    "Result": "fairsift._api.select",
    "Review": "fairsift._api.review",
    "audit": "fairsift._api.review",
    "compare": "fairsift._api.review",
    "feature_importance": "fairsift._api.importance",
    "load_result": "fairsift._api.select",
    "select": "fairsift._api.select",
}

__all__ = [
    "AlternativeSearchCV",
    "FairFeatureSelector",
    "FairsiftError",
    "FairsiftWarning",
    "ForestClassifier",
    "ImportanceResult",
    "InputError",
    "Result",
    "Review",
    "__version__",
    "audit",
    "compare",
    "feature_importance",
    "load_result",
    "select",
]

register_gone_modules()


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairsift' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
