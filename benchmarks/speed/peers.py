"""Other forests, each on one thread and as near to scikit-learn's defaults as it goes."""

from typing import Any


def _scikit_learn(rows: int, features: int, leaf: int, trees: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(trees, min_samples_leaf=leaf, random_state=0)


def _intelex(rows: int, features: int, leaf: int, trees: int) -> Any:
    from sklearnex.ensemble import RandomForestClassifier

    return RandomForestClassifier(trees, min_samples_leaf=leaf, n_jobs=1, random_state=0)


def _snapml(rows: int, features: int, leaf: int, trees: int) -> Any:
    from snapml import RandomForestClassifier

    tried = int(features**0.5)
    return RandomForestClassifier(
        n_estimators=trees, min_samples_leaf=leaf, max_features=tried, n_jobs=1, random_state=0
    )


def _lightgbm(rows: int, features: int, leaf: int, trees: int) -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        boosting_type="rf",
        n_estimators=trees,
        num_leaves=rows // 4,
        min_child_samples=leaf,
        subsample=0.632,
        subsample_freq=1,
        feature_fraction_bynode=int(features**0.5) / features,
        n_jobs=1,
        random_state=0,
        verbose=-1,
    )


PEERS = {
    "scikit-learn": _scikit_learn,
    "scikit-learn-intelex": _intelex,
    "snapml": _snapml,
    "lightgbm": _lightgbm,
}
