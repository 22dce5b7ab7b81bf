"""Columns of noise with few levels and with many, and what scikit-learn makes of them."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

ROWS = 1_000
LEVELS = np.arange(2, 33)
AGREEMENT = 0.6


def make_case(case, run):
    """Codes as [row, column] and the outcome. The signal, if there is one, is the last column."""
    rng = np.random.default_rng([run, case == "signal"])
    y = rng.integers(2, size=ROWS)
    codes = rng.integers(LEVELS, size=(ROWS, len(LEVELS)))
    if case == "signal":
        codes = np.column_stack([codes, y ^ (rng.permutation(ROWS) >= AGREEMENT * ROWS)])
    return codes, y


def peer_impurity(codes, y, coding, seed):
    """scikit-learn's `feature_importances_`, with each column's dummies summed."""
    widths = codes.max(axis=0) + 1 if coding == "one-hot" else np.ones(codes.shape[1], int)
    X = codes
    if coding == "one-hot":
        X = np.hstack(
            [np.eye(width)[column] for width, column in zip(widths, codes.T, strict=True)]
        )
    shares = RandomForestClassifier(random_state=seed).fit(X, y).feature_importances_
    return np.add.reduceat(shares, np.cumsum(widths) - widths)
