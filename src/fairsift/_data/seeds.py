"""Independent random streams from a run's one seed."""

import secrets
from enum import IntEnum
from typing import Any

import numpy as np


class Stream(IntEnum):
    """Changing a number changes every seeded answer."""

    HOLDOUT = 1
    FOLDS = 2
    LEARNER = 3
    STRATEGY = 4
    FINAL_LEARNER = 5
    SCREENING = 6


class Purpose(IntEnum):
    """The evidence's streams, which lie below `Stream.FINAL_LEARNER`."""

    MODELS = 1
    COMPARISON = 2
    PROXIES = 3
    EFFECTS = 4
    OUTER = 5
    PLACEBO = 6


def draw_seed() -> int:
    """A seed for a run that was given none: short enough to type again."""
    return secrets.randbelow(1_000_000)


def plain_seed(random_state: Any) -> Any:
    """A seed drawn from a `RandomState` or a `Generator`. Anything else is given back."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    return random_state


def generator(seed: int, stream: IntEnum, *path: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *path)))


def child_seed(seed: int, stream: IntEnum, *path: int) -> int:
    return int(generator(seed, stream, *path).integers(2**31))
